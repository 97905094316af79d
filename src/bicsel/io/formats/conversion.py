"""Gives types to a file's columns of text. What is in doubt stays text, for `prepare` to judge if it is used."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io import cells
from bicsel.io.formats.layout import matching
from bicsel.io.formats.options import FileOptions
from bicsel.io.text import MISSING_MARKS
from bicsel.support import parallel
from bicsel.support.arrays import Flags

_SAMPLE_ROWS, _SAMPLE_CELLS = 100, 100_000
_BATCH_CELLS = 1_000_000
_TRUTH = {"true": True, "false": False}
_MARKS = {"point": ".", "comma": ","}


def convert(
    frame: pl.DataFrame, options: FileOptions, as_text: Sequence[str], semicolons: bool = False
) -> pl.DataFrame:
    columns = dict(zip(frame.columns, frame.get_columns(), strict=True))
    spared = matching(frame.columns, as_text)
    names = [name for name, kind in zip(columns, frame.dtypes, strict=True) if kind == pl.String and name not in spared]
    if not names or not frame.height:
        return frame
    rows = min(max(_SAMPLE_CELLS // len(names), 5), _SAMPLE_ROWS)
    heads = _trimmed(pl.concat([columns[name].head(rows) for name in names], rechunk=True))
    decimal = options.decimal or _decimal_mark(heads, semicolons)
    has_words = (~heads.str.contains(r"(?i)\d|^(true|false|[+-]?inf(inity)?)$")).fill_null(False).to_numpy()
    names = [names[at] for at in np.flatnonzero(~has_words.reshape(len(names), -1).any(axis=1)).tolist()]
    step = max(1, _BATCH_CELLS // frame.height)

    def read(batch: list[str]) -> None:
        """Many columns at a time, since a file may have 200,000 with an "NA" in each."""
        numbers, is_odd = _plain_numbers(pl.concat([columns[name] for name in batch]), len(batch), decimal)
        for index, (name, odd) in enumerate(zip(batch, is_odd.tolist(), strict=True)):
            if not odd:
                columns[name] = numbers.slice(index * frame.height, frame.height).rename(name)
            elif (values := _spelled(_trimmed(columns[name]), decimal, options.date_order)) is not None:
                columns[name] = values.rename(name)

    with parallel.using(None):
        parallel.spread(read, [names[start : start + step] for start in range(0, len(names), step)])
    return pl.DataFrame(list(columns.values()))


def _trimmed(text: pl.Series) -> pl.Series:
    """With null for each mark of a missing value."""
    cell = pl.first().str.strip_chars()
    return text.to_frame().select(pl.when(~cell.str.to_lowercase().is_in(MISSING_MARKS)).then(cell)).to_series()


def _decimal_mark(text: pl.Series, semicolons: bool) -> str | None:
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


def _plain_numbers(text: pl.Series, count: int, decimal: str | None) -> tuple[pl.Series, Flags]:
    """From `count` columns end to end: their numbers, and which of them have a cell that is no plain number."""
    mark, is_odd = _MARKS[decimal or "point"], np.zeros(count, bool)
    numbers = cells.plain_numbers(text, mark)
    unread = (numbers.is_nan().fill_null(True) & text.is_not_null()).arg_true()
    if len(unread):  # few as a rule, so only these are trimmed
        rest = _trimmed(text.gather(unread))
        found = cells.plain_numbers(rest, mark)
        is_odd[unread.filter(found.is_null() & rest.is_not_null()).to_numpy() // (len(text) // count)] = True
        numbers = numbers.scatter(unread, found)
    return numbers, is_odd


def _spelled(text: pl.Series, decimal: str | None, date_order: str | None) -> pl.Series | None:
    """The truth values, numbers or dates that every cell spells, if they do."""
    distinct = text.drop_nulls().unique()
    words = distinct.str.to_lowercase()
    if words.is_in(list(_TRUTH)).all():
        return text.replace_strict(distinct, words.replace_strict(_TRUTH))
    reading = cells.read(distinct, decimal and _MARKS[decimal], None if date_order is None else date_order == "dmy")
    return None if reading.doubt or reading.values.has_nulls() else text.replace_strict(distinct, reading.values)
