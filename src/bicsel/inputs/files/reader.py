"""Opens a file of any supported format."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import PurePath

import polars as pl

from bicsel.errors import InputError
from bicsel.files import StrPath, read_bytes
from bicsel.inputs.files.conversion import convert
from bicsel.inputs.files.delimited import read_delimited
from bicsel.inputs.files.excel import read_excel
from bicsel.inputs.files.options import FileOptions
from bicsel.inputs.files.statistical import read_statistical

_SUFFIXES = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    ".dta": "stata",
    ".sas7bdat": "sas",
    ".xpt": "sas-transport",
}
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}  # by the first bytes
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


def read_table(
    path: StrPath, options: FileOptions | None = None, as_text: Sequence[str] = ()
) -> tuple[pl.DataFrame, list[str]]:
    """The table in a file ("-" is standard input), and notes on how it was read.

    Columns that match a name or pattern in `as_text` hold labels, and keep their spelling.
    """
    options = options or FileOptions()
    title = "standard input" if path == "-" else str(path)
    content, name = _unpack(sys.stdin.buffer.read() if path == "-" else read_bytes(path), PurePath(path), title)
    if not content or content.isspace():
        raise InputError(f"There is no data in {title}: it is empty.")
    kind = options.format or _SUFFIXES.get(name.suffix.lower(), "parquet" if content[-4:] == b"PAR1" else "csv")
    options.check(kind)
    notes: list[str] = []
    if kind == "csv":
        frame, decimal = read_delimited(content, options, as_text, notes)
        frame = convert(frame, decimal, options.date_order, as_text)
    elif kind == "excel":
        frame = convert(read_excel(content, options, notes), options.decimal, options.date_order, as_text)
    elif kind == "parquet":
        try:
            frame = pl.read_parquet(content)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"Cannot read {title} as Parquet: {str(error).splitlines()[0]}") from error
    else:
        frame = read_statistical(content, kind, options, notes)
    if not frame.height:
        raise InputError(f"There is no data in {title}: it has column names but no rows.")
    return frame, notes


def _unpack(content: bytes, name: PurePath, title: str) -> tuple[bytes, PurePath]:
    """What a compressed file holds, and the name that it would have."""
    suffix = name.suffix.lower()
    try:
        if suffix == ".zip":
            return _only_member(content)
        for start, module in _COMPRESSIONS.items():
            if content.startswith(start[:3] if suffix == ".bz2" else start):
                content = import_module(module).decompress(content)
    except Exception as error:  # each codec has errors of its own
        raise InputError(f"Cannot unpack {title}: {error}.") from error
    return content, PurePath(name.stem) if suffix in _PACKED_SUFFIXES else name


def _only_member(content: bytes) -> tuple[bytes, PurePath]:
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(content)) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise ValueError(f"it holds {len(members)} files, so take out the one with the data")
        return archive.read(members[0]), PurePath(members[0])
