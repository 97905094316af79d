"""Gives types to a file's columns of text. What is in doubt stays text, for `prepare` to judge if it is used."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bicsel.inputs import cells
from bicsel.inputs.files.layout import matching
from bicsel.inputs.text import MISSING_MARKS

_SAMPLE_ROWS = 100
_BATCH_CELLS = 5_000_000
_TRUTH = {"true": True, "false": False}
_MARKS = {"point": ".", "comma": ","}


def decimal_mark(text: pl.Series) -> str | None:
    """The convention of these cells, if they show one and not the other."""
    point, comma = cells.decimal_clues(text.str.strip_chars())
    return "point" if point and not comma else "comma" if comma and not point else None


def convert(frame: pl.DataFrame, decimal: str | None, date_order: str | None, as_text: Sequence[str]) -> pl.DataFrame:
    if not frame.height or pl.String not in set(map(type, frame.dtypes)):
        return frame
    columns = {column.name: column for column in frame.get_columns()}
    spared = matching(frame.columns, as_text)
    texts = [column for name, column in columns.items() if column.dtype == pl.String and name not in spared]
    if not texts:
        return frame
    heads = _stacked([column.head(_SAMPLE_ROWS) for column in texts])
    has_words = (~heads.str.contains(r"(?i)\d|^(true|false|[+-]?inf(inity)?)$")).fill_null(False).to_numpy()
    texts = [column for column, words in zip(texts, has_words.reshape(len(texts), -1), strict=True) if not words.any()]
    if decimal is None and heads.str.contains(",", literal=True).any():
        decimal = decimal_mark(heads)

    # Plain numbers are read many columns at a time, since a file may have 200,000 with an "NA" in each.
    step = max(1, _BATCH_CELLS // frame.height)
    for batch in (texts[start : start + step] for start in range(0, len(texts), step)):
        text = _stacked(batch)
        numbers = cells.plain_numbers(text, _MARKS[decimal or "point"])
        unread = (numbers.is_null() & text.is_not_null()).to_numpy().reshape(len(batch), -1)
        for index, (column, is_odd) in enumerate(zip(batch, np.any(unread, axis=1), strict=True)):
            rows = index * frame.height, frame.height
            values = _spelled(text.slice(*rows), decimal, date_order) if is_odd else numbers.slice(*rows)
            if values is not None:
                columns[column.name] = values.alias(column.name)
    return pl.DataFrame(list(columns.values()))


def _stacked(columns: list[pl.Series]) -> pl.Series:
    """The columns end to end, trimmed, with null for each mark of a missing value."""
    cell = pl.first().str.strip_chars()
    is_mark = cell.str.to_lowercase().is_in(MISSING_MARKS)
    return pl.concat(columns, rechunk=True).to_frame().select(pl.when(~is_mark).then(cell)).to_series()


def _spelled(text: pl.Series, decimal: str | None, date_order: str | None) -> pl.Series | None:
    """The truth values, numbers or dates that every cell spells, if they do."""
    distinct = text.drop_nulls().unique()
    words = distinct.str.to_lowercase()
    if words.is_in(list(_TRUTH)).all():
        return text.replace_strict(distinct, words.replace_strict(_TRUTH))
    reading = cells.read(distinct, decimal and _MARKS[decimal], None if date_order is None else date_order == "dmy")
    return None if reading.doubt or reading.values.has_nulls() else text.replace_strict(distinct, reading.values)
