"""Finds the table on a page of cells: its names below any title, and its rows among empty ones."""

import fnmatch
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.names import ArrayNames, require_distinct
from bicsel.io.text import MISSING_MARKS
from bicsel.support import counted, listed

SAMPLE_ROWS = 60
_SAMPLE_COLUMNS = 200
_NUMBER = re.compile(r"\W{0,2}\d[\d.,]*(e[+-]?\d+)?\W{0,2}", re.IGNORECASE).fullmatch


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column without one
    first_data_row: int


def find_header(rows: Sequence[Sequence[str]], header_row: int | None, notes: list[str]) -> Header:
    """From the first rows of the page."""
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError("There is no table: the first rows are empty. If it starts further down, give --header-row.")
    if header_row == 0:
        return Header(list(ArrayNames(max(map(len, rows)))), 0)
    if header_row is not None:
        if header_row > len(rows):
            raise InputError(f"--header-row is {header_row}, but the file has {counted(len(rows), 'row')}.")
        return Header(_names(rows[header_row - 1]), header_row)

    sample = [[cell.strip() for cell in row[:_SAMPLE_COLUMNS]] for row in rows]
    filled = [sum(map(bool, row)) for row in sample]
    full = sorted(count for count in filled if count)[-1 - np.count_nonzero(filled) // 4] if any(filled) else 0
    at = next((index for index in range(len(sample)) if _is_header(sample[index : index + 2], full)), 0)
    data = at + 1
    if _is_second_heading(sample[at + 1 : at + 4]):
        data += 1
        if len(set(sample[at + 1]) - {""}) > len(set(sample[at]) - {""}):
            at += 1
        else:
            units = [cell for cell in sample[at + 1] if cell]
            notes.append(f"Skipped the row below the names, which has words above numbers: {listed(units)}.")
    if any(filled[:at]):
        notes.append(f"Took the column names from row {at + 1}. If they are in another, give --header-row.")
    return Header(_names(rows[at]), data)


def _is_header(rows: list[list[str]], width: int) -> bool:
    """Whether the first row has names, perhaps with gaps, and is no title, comment or "Exported by,Ann"."""
    count = sum(map(bool, rows[0]))
    if 2 * count < max(width, 1):
        return False
    if len(rows) == 1 or any(map(_NUMBER, rows[1])):
        return True
    return not rows[0][0].startswith("# ") and (count >= min(width, 3) or not rows[0][0])


def _is_second_heading(rows: list[list[str]]) -> bool:
    """Whether the first of these rows has no number, and has words where those below it have numbers."""
    if len(rows) < 2 or any(_NUMBER(cell) for cell in rows[0]):
        return False
    above_numbers = [first for first, *below in zip(*rows, strict=False) if any(map(_NUMBER, below))]
    words = sum(cell.lower() not in MISSING_MARKS for cell in above_numbers)
    return words >= 2 or (words == 1 and len(above_numbers) >= 3)


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell).strip() for cell in cells]


def name_columns(names: list[str]) -> list[str]:
    """A name for every column, as pandas gives one to those that have none."""
    names = [name or f"Unnamed: {index}" for index, name in enumerate(names)]
    require_distinct(names)
    return names


def matching(names: Sequence[str], patterns: Sequence[str]) -> set[str]:
    wild = [pattern for pattern in patterns if "*" in pattern or "?" in pattern or "[" in pattern]
    folded = {pattern.casefold() for pattern in patterns if pattern not in names}
    return {*patterns, *(name for name in names if folded and name.casefold() in folded)}.union(
        *(fnmatch.filter(names, pattern) for pattern in wild)
    )


def trim(frame: pl.DataFrame, keeps_rows: bool) -> pl.DataFrame:
    """Without columns that have neither name nor value, and unless it `keeps_rows`, without empty rows."""
    if not frame.height:
        return frame
    if margins := [name for name in frame.columns if name.startswith("Unnamed: ") and _blank(frame[name]).all()]:
        frame = frame.drop(margins)
    if keeps_rows or frame.width < 2:  # where an empty line is a missing value
        return frame
    empty = np.ones(frame.height, dtype=bool)
    for index in range(frame.width):
        empty &= _blank(frame.to_series(index))
        if not empty.any():
            break
        if index == _SAMPLE_COLUMNS:  # the few rows that are left are quicker to check one by one
            empty[empty] = [not any(cell is not None for cell in frame.row(int(at))) for at in np.flatnonzero(empty)]
            break
    return frame.filter(~empty) if empty.any() else frame


def _blank(column: pl.Series) -> np.ndarray:
    blank = (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()
    return blank.to_numpy()
