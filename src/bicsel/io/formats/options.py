"""What a user can say about a file where detection goes wrong. The command makes a flag of each field."""

from dataclasses import dataclass, fields

from bicsel.errors import InputError
from bicsel.io.formats import ABOUT_READING, FORMATS
from bicsel.options.options import option
from bicsel.support import require_count


@dataclass(frozen=True)
class FileOptions:
    format: str | None = option(None, "choice", "The kind of file (default: by its suffix).", tuple(FORMATS))
    separator: str | None = option(None, "text", "The character between fields, or 'tab' or 'space'.")
    decimal: str | None = option(None, "choice", "The decimal mark.", ("point", "comma"))
    date_order: str | None = option(None, "choice", "Whether 01/02/2024 starts with its day or month.", ("dmy", "mdy"))
    encoding: str | None = option(None, "text", "The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    header_row: int | None = option(None, "integer", "The row that has the names, from 1; 0 if none has.")
    sheet: str | None = option(None, "text", "A workbook's sheet, by name or from 1 (default: the largest).")
    value_labels: bool | None = option(None, "switch", "Read labelled Stata and SPSS codes as factors (the default).")
    missing_values: list[str] | None = option(
        None, "values", "Further codes for a missing value, as in -9,999,unknown."
    )
    transpose: bool | None = option(
        None, "switch", "Each row is a variable, named in the first column; each column a sample."
    )
    table: str | None = option(None, "text", "A file with more columns, such as the response, joined by sample ID.")
    sample_id: str | None = option(None, "column", "The column of sample IDs by which --table is joined.")
    scheduler: str | None = option(None, "text", "For Parquet and .bed: a Dask scheduler's address, tcp://HOST:PORT.")

    def check(self, kind: str) -> None:
        for_table = () if self.table is None else (*ABOUT_READING, *["sample_id"] * (kind != "npy"))
        for name in (item.name for item in fields(self)):
            if getattr(self, name) is not None and name not in ("format", "table", *for_table, *FORMATS[kind].options):
                unless = " without --table" * (self.table is None and name in (*ABOUT_READING, "sample_id"))
                raise InputError(f"--{name.replace('_', '-')} has no effect on a file of format {kind}{unless}.")
        if self.header_row is not None:
            require_count("--header-row", self.header_row, 0)
