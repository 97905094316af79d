"""The file formats. Each is a module here with a function `read(file)`, and a line below. Start at `reader`."""

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    options: tuple[str, ...]  # the fields of `FileOptions` that have an effect on it


ABOUT_VALUES = ("decimal", "date_order", "missing_values")
ABOUT_READING = ("separator", "sheet", "header_row", "encoding", "value_labels", *ABOUT_VALUES)
_CODED = ("encoding", "missing_values", "transpose")
FORMATS = {
    "csv": Format("delimited", (), ("separator", "encoding", "header_row", "transpose", *ABOUT_VALUES)),
    "excel": Format(
        "excel", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("sheet", "header_row", "transpose", *ABOUT_VALUES)
    ),
    "parquet": Format("parquet", (".parquet", ".pq"), ("scheduler", "missing_values", "transpose")),
    "npy": Format("npy", (".npy",), ("transpose",)),
    "plink": Format("plink", (".bed",), ("scheduler",)),
    "stata": Format("statistical", (".dta",), ("value_labels", *_CODED)),
    "spss": Format("statistical", (".sav", ".zsav"), ("value_labels", *_CODED)),
    "sas": Format("statistical", (".sas7bdat",), _CODED),
    "sas-transport": Format("statistical", (".xpt",), _CODED),
}
