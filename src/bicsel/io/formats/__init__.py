"""The file formats. Each is a module here with a function `read(file)`, and a line below. Start at `reader`."""

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    options: tuple[str, ...]  # the fields of `FileOptions` that have an effect on it


_LAYOUT = ("header_row", "decimal", "date_order")
_STATISTICAL = ("encoding", "value_labels")
_OF_TABLE = ("table", "separator", "sheet", *_LAYOUT, *_STATISTICAL)
FORMATS = {
    "csv": Format("delimited", (), ("separator", "encoding", *_LAYOUT)),
    "excel": Format("excel", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("sheet", *_LAYOUT)),
    "parquet": Format("parquet", (".parquet", ".pq"), ("scheduler",)),
    "npy": Format("npy", (".npy",), _OF_TABLE),
    "plink": Format("plink", (".bed",), ("sample_id", "scheduler", *_OF_TABLE)),
    "stata": Format("statistical", (".dta",), _STATISTICAL),
    "spss": Format("statistical", (".sav", ".zsav"), _STATISTICAL),
    "sas": Format("statistical", (".sas7bdat",), ("encoding",)),
    "sas-transport": Format("statistical", (".xpt",), ("encoding",)),
}
