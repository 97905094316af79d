"""Opens a file of any supported format."""

import glob
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import PurePath

from polars.exceptions import PolarsError

from bicsel.errors import InputError
from bicsel.io.formats import ABOUT_READING, ABOUT_VALUES, FORMATS, joining
from bicsel.io.formats.options import FileOptions
from bicsel.io.frames import FrameSource
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.support import StrPath, memory, read_bytes

_BY_SUFFIX = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}  # by the first bytes
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
_CONVERSIONS = {".vcf": "--vcf FILE", ".bcf": "--bcf FILE", ".pgen": "--pfile NAME", ".bgen": "--bgen FILE ref-first"}
_COPIES = 3  # of a file that reading it whole makes: its bytes, the frame, and the matrix


class File:
    """What a format's `read` is given. Columns that match a name or pattern in `as_text` keep their spelling.

    One that `keeps_rows` has a row for each of the file's, even an empty one. `others` are more files of the data.
    """

    def __init__(
        self,
        path: StrPath,
        options: FileOptions,
        as_text: Sequence[str] = (),
        keeps_rows: bool = False,
        others: Sequence[str] = (),
    ) -> None:
        self.path, self.options, self.as_text = os.path.expanduser(path), options, as_text
        self.keeps_rows, self.others = keeps_rows, others
        self.title = "standard input" if path == "-" else str(path)
        self.notes: list[str] = []  # on how it was read

    def open(self) -> Source:
        for suffix in {_suffix(self.path), _suffix(os.path.splitext(self.path)[0])} & _CONVERSIONS.keys():
            raise InputError(
                f"bicsel does not read {suffix} files. Convert it to a .bed file first: "
                f"plink2 {_CONVERSIONS[suffix]} --make-bed --out data"
            )
        if self.others and self.format != "plink":
            raise InputError("Only .bed files can be given several at a time. For Parquet, give a quoted pattern.")
        self.options.check(self.format)
        with reading(self.title):
            source = as_source(import_module(f"bicsel.io.formats.{FORMATS[self.format].module}").read(self))
        if not source.rows:
            raise InputError(f"There is no data in {self.title}: it has column names but no rows.")
        source = joining.transposed(source) if self.options.transpose and self.format != "npy" else source
        if self.format in ("npy", "plink") or (table := self.table([*filter(None, [self.options.sample_id])])) is None:
            return source
        return joining.joined(source, table, self.options.sample_id, self.notes)

    @property
    def is_many(self) -> bool:
        """Whether the path is a folder or a glob pattern."""
        return os.path.isdir(self.path) or (glob.escape(self.path) != self.path and not os.path.exists(self.path))

    @cached_property
    def format(self) -> str:
        named = self.options.format or _BY_SUFFIX.get(_suffix(self.path)) or ("parquet" if self.is_many else None)
        return named or _BY_SUFFIX.get(_suffix(self._unpacked[1]), "parquet" if self.content[-4:] == b"PAR1" else "csv")

    @property
    def content(self) -> bytes:
        """The whole file, unpacked."""
        return self._unpacked[0]

    def table(self, as_text: Sequence[str] = ()) -> FrameSource | None:
        """The one in the file that --table names, if it does. The options for reading text are for it too."""
        if self.options.table is None:
            return None
        file = File(self.options.table, FileOptions(), [*self.as_text, *as_text])
        given = {name: getattr(self.options, name) for name in FORMATS[file.format].options if name in ABOUT_READING}
        is_shared = self.format in ("csv", "excel")  # and then those of layout are for the first file
        file.options = FileOptions(**{name: given[name] for name in given if name in ABOUT_VALUES or not is_shared})
        file.notes = self.notes
        if not isinstance(source := file.open(), FrameSource):
            raise InputError(f"--table takes a table that fits in memory, which {self.options.table} is not.")
        return source

    @cached_property
    def _unpacked(self) -> tuple[bytes, PurePath]:
        if os.path.isfile(self.path):
            memory.require(
                _COPIES * os.path.getsize(self.path),
                f"Reading {self.title} whole",
                "Convert it to Parquet, which is read piece by piece: "
                "polars.scan_csv(PATH).sink_parquet('data.parquet').",
            )
        packed = sys.stdin.buffer.read() if self.path == "-" else read_bytes(self.path)
        content, name = _unpack(packed, PurePath(self.path), self.title)
        if not content or content.isspace():
            raise InputError(f"There is no data in {self.title}: it is empty.")
        return content, name


@contextmanager
def reading(title: str) -> Iterator[None]:
    try:
        yield
    except (PolarsError, OSError) as error:
        raise InputError(f"Cannot read {title}: {str(error).splitlines()[0]}") from error


def in_natural_order(paths: Iterable[str]) -> list[str]:
    """Once each, with part-2 before part-10."""
    return sorted(set(paths), key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(20), name))


def _suffix(path: StrPath) -> str:
    return os.path.splitext(path)[1].lower()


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
