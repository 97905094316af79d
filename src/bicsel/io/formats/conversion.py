"""Gives types to a file's columns of text. What is in doubt stays text, for `prepare` to judge if it is used."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io import cells
from bicsel.io.formats.layout import matching
from bicsel.io.text import MISSING_MARKS

_SAMPLE_ROWS = 100
_BATCH_CELLS = 1_000_000
_TRUTH = {"true": True, "false": False}
_MARKS = {"point": ".", "comma": ","}


def convert(frame: pl.DataFrame, decimal: str | None, date_order: str | None, as_text: Sequence[str]) -> pl.DataFrame:
    if not frame.height or pl.String not in set(map(type, frame.dtypes)):
        return frame
    columns = dict(zip(frame.columns, frame.get_columns(), strict=True))
    spared = matching(frame.columns, as_text)
    names = [name for name, kind in zip(columns, frame.dtypes, strict=True) if kind == pl.String and name not in spared]
    if not names:
        return frame
    heads = _trimmed(pl.concat([columns[name].head(_SAMPLE_ROWS) for name in names], rechunk=True))
    decimal = decimal or decimal_mark(heads)
    has_words = (~heads.str.contains(r"(?i)\d|^(true|false|[+-]?inf(inity)?)$")).fill_null(False).to_numpy()
    names = [names[at] for at in np.flatnonzero(~has_words.reshape(len(names), -1).any(axis=1)).tolist()]
    # Plain numbers are read many columns at a time, since a file may have 200,000 with an "NA" in each.
    step = max(1, _BATCH_CELLS // frame.height)
    for batch in (names[start : start + step] for start in range(0, len(names), step)):
        text = _trimmed(pl.concat([columns[name] for name in batch], rechunk=True))
        numbers = cells.plain_numbers(text, _MARKS[decimal or "point"]).rechunk()
        unread = (numbers.is_null() & text.is_not_null()).to_numpy().reshape(len(batch), -1)
        for index, name in enumerate(batch):
            rows = index * frame.height, frame.height
            values = _spelled(text.slice(*rows), decimal, date_order) if unread[index].any() else numbers.slice(*rows)
            if values is not None:
                columns[name] = values.alias(name)
    return pl.DataFrame(list(columns.values()))


def _trimmed(text: pl.Series) -> pl.Series:
    """With null for each mark of a missing value."""
    cell = pl.first().str.strip_chars()
    return text.to_frame().select(pl.when(~cell.str.to_lowercase().is_in(MISSING_MARKS)).then(cell)).to_series()


def decimal_mark(text: pl.Series, semicolons: bool = False) -> str | None:
    """The convention of these cells, if they show one and not the other."""
    if not (semicolons or text.str.contains(",", literal=True).any()):
        return None
    point, comma = cells.decimal_clues(text)
    if bool(point) != bool(comma):
        return "point" if point else "comma"
    # Semicolons come from the countries where 1.234 is more than a thousand.
    for cell in text.filter(text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$")) if semicolons else ():
        raise InputError(f"In a file with semicolons, {cell!r} has two readings. Give --decimal point or comma.")
    return None


def _spelled(text: pl.Series, decimal: str | None, date_order: str | None) -> pl.Series | None:
    """The truth values, numbers or dates that every cell spells, if they do."""
    distinct = text.drop_nulls().unique()
    words = distinct.str.to_lowercase()
    if words.is_in(list(_TRUTH)).all():
        return text.replace_strict(distinct, words.replace_strict(_TRUTH))
    reading = cells.read(distinct, decimal and _MARKS[decimal], None if date_order is None else date_order == "dmy")
    return None if reading.doubt or reading.values.has_nulls() else text.replace_strict(distinct, reading.values)
