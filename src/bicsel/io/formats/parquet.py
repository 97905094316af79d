"""Any number of Parquet files as one table, which need not fit in memory."""

import glob
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.chunks.matrix import Chunks
from bicsel.io.chunks.row_groups import ParquetStore
from bicsel.io.chunks.schedulers import scheduler_for
from bicsel.io.formats.conversion import without_codes
from bicsel.io.formats.reader import File, in_natural_order, reading
from bicsel.io.frames import FrameSource, declared_levels
from bicsel.io.matrices import Matrix
from bicsel.io.source import Source
from bicsel.support import Ints, StrPath, memory, require

SMALL = 1 << 28  # bytes of values up to which the command reads the files whole
_SUFFIXES = (".parquet", ".pq", ".parq", "")
_scan = partial(pl.scan_parquet, glob=False, hive_partitioning=False)


def read(file: File) -> Any:
    """Whole if it is small, or has to be unpacked."""
    if not (file.is_many or _starts_as_parquet(file.path)):
        frame, unordered = _scan(io.BytesIO(file.content)).collect(), set[str]()
        frame = frame.with_columns(_declared([io.BytesIO(file.content)], frame.schema, unordered))
        return FrameSource(without_codes(frame, file.options.missing_values), unordered)
    # Arrow's own allocator reserves a gigabyte, which `ulimit` would count as used.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    files = open_parquet(file.path, file.options.scheduler)
    if file.options.scheduler is not None or 8 * files.rows * len(files.names) > min(SMALL, memory.limit() / 8):
        if file.options.missing_values or file.options.transpose:
            raise InputError("--missing-values and --transpose are for files that are read whole, and this one is not.")
        return files
    return FrameSource(without_codes(files.frame, file.options.missing_values), files.unordered)


def _declared(files: Sequence[Any], schema: Any, unordered: set[str]) -> list[pl.Expr]:
    """The order of the categories that pandas or R wrote, which polars would sort."""
    names = [name for name, kind in schema.items() if kind == pl.Categorical]
    if not names or not pl.read_parquet_metadata(files[0]).keys() & {"pandas", "r"}:
        return []
    parquet = require("pyarrow.parquet", "Reading the order of a Parquet file's categories")
    tables = [parquet.ParquetFile(file).read(names) for file in files]
    return declared_levels(import_module("pyarrow").concat_tables(tables, promote_options="permissive"), unordered)


def _starts_as_parquet(path: str) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):  # a pipe can be read only once
            with open(path, "rb") as file:
                return file.read(4) == b"PAR1"
    return False


def open_parquet(path: StrPath, scheduler: Any = None) -> "ParquetFiles":
    """A Parquet file, a folder of them or a glob pattern, to give to `select` or `predict` in place of a frame.

    The files are read piece by piece: in this process or, where `scheduler` is a Dask `Client` or a scheduler's
    address, by its workers.
    """
    return ParquetFiles(os.path.expanduser(path), scheduler)


class ParquetFiles(Source):
    def __init__(self, path: str, scheduler: Any) -> None:
        self.title, self.paths = path, _files(path)
        with reading(path):
            scans = list(map(_scan, self.paths))
            schemas = [part.collect_schema() for part in scans]
            for file, schema in zip(self.paths, schemas, strict=True):
                for name in sorted(set(schema) ^ set(schemas[0])):
                    raise InputError(f"Column {name!r} is in only one of {self.paths[0]} and {file}. All need it.")
            root = os.path.abspath(path) if os.path.isdir(path) else os.path.commonpath(self.paths)
            keys = [_folder_keys(os.path.relpath(file, root), schemas[0]) for file in self.paths]
            self.scan = pl.concat(
                [part.with_columns(*own) for part, own in zip(scans, keys, strict=True)], how="diagonal_relaxed"
            )
            self.unordered = set[str]()
            self.scan = self.scan.with_columns(_declared(self.paths, schemas[0], self.unordered))
            self.schema = self.scan.collect_schema()
            self.names, self.rows = self.schema.names(), self.scan.select(pl.len()).collect().item()
        if not self.rows:
            raise InputError(f"There is no data in {path}: it has column names but no rows.")
        self.in_files, self.scheduler = set(schemas[0]), scheduler_for(scheduler)

    @property
    def frame(self) -> pl.DataFrame:
        with reading(self.title):
            return self.scan.collect()

    def irregular(self) -> list[int]:
        return [
            index
            for index, (name, kind) in enumerate(self.schema.items())
            if name not in self.in_files or not (kind.is_integer() or kind.is_float() or kind == pl.Boolean)
        ]

    def series(self, index: int) -> Any:
        with reading(self.title):
            return self.scan.select(pl.nth(index)).collect().to_series()

    def _block(self, indices: Ints) -> tuple[Matrix, Ints]:
        names = [self.names[index] for index in indices.tolist()]
        narrow = (pl.Float32, pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16)  # float32 holds these exactly
        dtype = np.float32 if all(self.schema[name] in narrow for name in names) else np.float64
        return Matrix(Chunks.of(ParquetStore(self.paths, names, dtype, self.scheduler))), indices


def _files(path: str) -> list[str]:
    """In a folder, a name that starts with _ or . is not data."""
    if os.path.isfile(path):
        return [os.path.abspath(path)]
    found = []
    for match in [path] if os.path.isdir(path) else glob.glob(path, recursive=True):
        inside = [file.relative_to(match) for file in Path(match).rglob("*") if file.is_file()]
        data = (file for file in inside if file.suffix.lower() in _SUFFIXES)
        found += [Path(match, file) for file in data if not any(part.startswith(("_", ".")) for part in file.parts)]
        found += [Path(match)] if os.path.isfile(match) and not Path(match).name.startswith("_") else []
    if not found:
        raise InputError(f"Cannot read {path}: there is no Parquet file there.")
    for folder in (
        folder for folder in {*chain(*(file.parents for file in found))} if (folder / "_delta_log").is_dir()
    ):
        raise InputError(
            f"{folder} is a Delta table, whose files include superseded rows. Write out its current rows first: "
            "polars.scan_delta(FOLDER).sink_parquet('data.parquet')."
        )
    return in_natural_order(map(os.path.abspath, found))


def _folder_keys(path: str, taken: Any) -> list[pl.Expr]:
    """The columns that a partitioned data set keeps in its folders' names, such as region=north, as text."""
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return [
        pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value), pl.String).alias(name)
        for name, sign, value in pairs
        if sign and name not in taken
    ]
