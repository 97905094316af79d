"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from bicsel.errors import InputError
from bicsel.io.formats import layout
from bicsel.io.formats.conversion import typed
from bicsel.io.formats.reader import File
from bicsel.io.text import MISSING_MARKS
from bicsel.support import extras, listed

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # or it prints a line for each empty column


def read(file: File) -> pl.DataFrame:
    fastexcel, options, notes = extras.require("fastexcel", "Reading a workbook"), file.options, file.notes
    try:
        book = fastexcel.read_excel(file.content)
        sheet = _choose_sheet(book, options.sheet, notes, fastexcel.FastExcelError)

        def load(**how: Any) -> pl.DataFrame:
            return book.load_sheet(sheet, header_row=None, schema_sample_rows=None, **how).to_polars()

        top = load(skip_rows=0, n_rows=layout.SAMPLE_ROWS + (options.header_row or 0), dtypes="string")
        rows = [[cell or "" for cell in row] for row in top.rows()]
        header = layout.find_header(rows, options.header_row, notes)
        if header.first_data_row >= len(rows):
            return pl.DataFrame()
        frame = _typed_cells(partial(load, skip_rows=header.first_data_row), fastexcel.FastExcelError)
        # A number in a column with text becomes text of nine decimals, so it is fetched again in full.
        if mixed := [index for index, column in enumerate(frame) if _has_rounded_numbers(column)]:
            exact = load(skip_rows=header.first_data_row, dtypes="float")
            frame = frame.with_columns(_with_numbers(frame.to_series(at), exact.to_series(at)) for at in mixed)
    except fastexcel.FastExcelError as error:
        raise InputError(f"Cannot read the workbook: {str(error).splitlines()[0]}.") from error
    frame.columns = layout.name_columns(header.names)
    return typed(frame, file, options.decimal)


def _typed_cells(load: Callable[..., pl.DataFrame], fault: type[Exception]) -> pl.DataFrame:
    """The library gives up on a column with #NAME? in it, or with durations and text. As text it reads them all."""
    with suppress(fault):
        return load()
    text, durations = load(dtypes="string"), load(dtypes="duration")

    def column(cells: pl.Series, spans: pl.Series) -> pl.Series:
        written = cells.filter(spans.is_not_null())  # a duration is written as a date in the calendar's first year
        are_spans = len(written) and written.str.contains("^(1899|1900|1904)-").all()
        others = cells.filter(spans.is_null()).drop_nulls().str.strip_chars().str.to_lowercase()
        return spans if are_spans and others.is_in(MISSING_MARKS).all() else cells

    return pl.DataFrame(list(map(column, text, durations)))


def _choose_sheet(book: Any, wanted: str | None, notes: list[str], fault: type[Exception]) -> str:
    names = book.sheet_names
    if wanted in names:
        return str(wanted)
    if wanted is not None:
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise InputError(f"The workbook has no sheet {wanted!r}. Its sheets are {listed(names)}.")
    if len(names) == 1:
        return names[0]

    def size(name: str) -> tuple[bool, int]:
        with suppress(fault):
            sheet = book.load_sheet(name, n_rows=1, dtypes="string")
            return sheet.visible == "visible", sheet.total_height * sheet.width
        return False, 0

    largest = max(names, key=size)
    notes.append(f"Read {largest!r}, the largest of the sheets {listed(names)}. For another, give --sheet.")
    return largest


def _has_rounded_numbers(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.contains(r"^-?(0|\d+\.\d+)$").any()


def _with_numbers(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~rounded, numbers.cast(pl.String))
