"""Gives types to a file's columns of text. What is in doubt stays text, for `prepare` to judge if it is used."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io import cells
from bicsel.io.formats.layout import matching, trim
from bicsel.io.formats.reader import File
from bicsel.io.formats.totals import summary_rows
from bicsel.io.text import MISSING_MARKS, are_codes
from bicsel.support import row_name

_SAMPLE_ROWS = 100
_MOST_CLUES = 20_000
_FEW_LISTS = 64  # the answers to a question with six boxes to tick
_BATCH_CELLS = 1_000_000
_TRUTH = {"true": True, "false": False}
_MARKS = {"point": ".", "comma": ","}


def typed(cells: pl.DataFrame, file: File, decimal: str | None) -> pl.DataFrame:
    """From the cells below a table's names."""
    cells = without_codes(trim(cells, file.keeps_rows), file.options.missing_values, decimal)
    frame = _convert(cells, decimal, file.options.date_order, file.as_text)
    if not len(rows := summary_rows(frame)):
        return frame
    if file.keeps_rows:  # any that went would take later rows out of line
        rows = rows[rows == np.arange(frame.height - len(rows), frame.height)]
    places = ", ".join(map(row_name, rows[:5])) + " and more" * (len(rows) > 5)
    file.notes += [f"Left out {places}, for holding the totals or the means of the rows above."] * bool(len(rows))
    # Their labels may have kept a column from being read as numbers.
    return _convert(
        cells.filter(~np.isin(np.arange(cells.height), rows)), decimal, file.options.date_order, file.as_text
    )


def without_codes(frame: pl.DataFrame, codes: Sequence[str] | None, decimal: str | None = None) -> pl.DataFrame:
    """With null for each of the user's own codes for a missing value, in any letter case."""
    if not codes:
        return frame
    words, mark = [code.lower() for code in codes], _MARKS[decimal or "point"]
    values = plain_numbers(pl.Series(list(codes)), mark).drop_nulls().to_list()

    def cleared(column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric():
            is_code = column.cast(pl.Float64).is_in(values)
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
            text = column.cast(pl.String).str.strip_chars()
            is_code = text.str.to_lowercase().is_in(words) | plain_numbers(text, mark).is_in(values)
        else:
            return column
        return column.zip_with(~is_code.fill_null(False), column.clear(len(column))) if is_code.any() else column

    return pl.DataFrame(list(map(cleared, frame.get_columns())))


def plain_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Digits and a decimal mark only: far quicker than `cells.read`."""
    if decimal == ",":
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def _convert(frame: pl.DataFrame, decimal: str | None, date_order: str | None, as_text: Sequence[str]) -> pl.DataFrame:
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
        numbers = plain_numbers(text, _MARKS[decimal or "point"]).rechunk()
        unread = (numbers.is_null() & text.is_not_null()).to_numpy().reshape(len(batch), -1)
        is_empty: Any = text.is_null().to_numpy().reshape(len(batch), -1).all(axis=1)
        is_padded: Any = text.str.contains(r"^0\d").fill_null(False).to_numpy().reshape(len(batch), -1).any(axis=1)
        for index, name in enumerate(batch):
            rows = index * frame.height, frame.height
            if is_empty[index] or (is_padded[index] and are_codes(text.slice(*rows).drop_nulls().unique().to_list())):
                continue
            values = _spelled(text.slice(*rows), decimal, date_order) if unread[index].any() else numbers.slice(*rows)
            if values is not None:
                columns[name] = values.alias(name)
    return pl.DataFrame(list(columns.values()))


def _trimmed(text: pl.Series) -> pl.Series:
    """With null for each mark of a missing value."""
    cell = pl.first().str.strip_chars()
    return text.to_frame().select(pl.when(~cell.str.to_lowercase().is_in(MISSING_MARKS)).then(cell)).to_series()


def decimal_mark(text: pl.Series, semicolons: bool = False) -> str | None:
    """The convention of these cells, where more of them show the one than the other."""
    if not (semicolons or text.str.contains(",", literal=True).any()):
        return None
    point, comma = cells.decimal_clues(text.filter(text.str.contains("[.,]")).head(_MOST_CLUES).to_list())
    if point != comma:
        return "point" if point > comma else "comma"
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
    listed = distinct.to_list()
    reading = cells.read(listed, decimal and _MARKS[decimal], None if date_order is None else date_order == "dmy")
    if not (reading.doubt or reading.unread):
        return text.replace_strict(distinct, pl.Series(reading.values))
    # Beside the file's other numbers, "1,3" is a list of the boxes that were ticked.
    are_lists = decimal == "point" and distinct.str.contains(r"^\d+(, ?\d+)*$").all()
    return text.cast(pl.Categorical) if are_lists and len(listed) <= min(_FEW_LISTS, len(text) / 3) else None
