"""Excel and OpenDocument workbooks."""

import logging
from typing import Any

import polars as pl

from bicsel.errors import InputError
from bicsel.io.formats import layout
from bicsel.io.formats.conversion import convert
from bicsel.io.formats.reader import File
from bicsel.support import extras, listed

logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # or it prints a line for each empty column


def read(file: File) -> pl.DataFrame:
    fastexcel, options, notes = extras.require("fastexcel", "Reading a workbook"), file.options, file.notes
    try:
        book = fastexcel.read_excel(file.content)
        sheet = _choose_sheet(book, options.sheet, notes)

        def load(**how: Any) -> pl.DataFrame:
            return book.load_sheet(sheet, header_row=None, schema_sample_rows=None, **how).to_polars()

        top = load(skip_rows=0, n_rows=layout.SAMPLE_ROWS + (options.header_row or 0), dtypes="string")
        rows = [[cell or "" for cell in row] for row in top.rows()]
        header = layout.find_header(rows, options.header_row, notes)
        if header.first_data_row >= len(rows):
            return pl.DataFrame()
        frame = load(skip_rows=header.first_data_row)
        # A number in a column with text becomes text of nine decimals, so it is fetched again in full.
        if mixed := [index for index, column in enumerate(frame) if _has_rounded_numbers(column)]:
            exact = load(skip_rows=header.first_data_row, dtypes="float")
            frame = frame.with_columns(_with_numbers(frame.to_series(at), exact.to_series(at)) for at in mixed)
    except fastexcel.FastExcelError as error:
        raise InputError(f"Cannot read the workbook: {str(error).splitlines()[0]}.") from error
    frame.columns = layout.name_columns(header.names)
    return convert(layout.trim(frame, notes), options.decimal, options.date_order, file.as_text)


def _choose_sheet(book: Any, wanted: str | None, notes: list[str]) -> str:
    names = book.sheet_names
    if wanted in names:
        return str(wanted)
    if wanted is not None:
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise InputError(f"The workbook has no sheet {wanted!r}. Its sheets are {listed(names)}.")
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, n_rows=1, dtypes="string") for name in names)
    largest = max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.total_height * sheet.width)).name
    notes.append(f"Read {largest!r}, the largest of the sheets {listed(names)}. For another, give --sheet.")
    return largest


def _has_rounded_numbers(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.contains(r"^-?(0|\d+\.\d+)$").any()


def _with_numbers(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~rounded, numbers.cast(pl.String))
