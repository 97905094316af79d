"""Parquet files as a store of numbers."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from bicsel.io.chunks import stores
from bicsel.io.chunks.schedulers import Scheduler, Task
from bicsel.support import Ints, parallel, require


class Band(NamedTuple):
    path: str
    groups: range
    rows: int


class ParquetStore(stores.Store):
    """A band is a run of row groups, and only the columns that are asked for are read."""

    def __init__(self, paths: Sequence[str], names: Sequence[str], dtype: type, scheduler: Scheduler) -> None:
        self.names, self.dtype, self.scheduler = names, dtype, scheduler
        self.bands = [band for path in paths for band in _bands(path, len(names))]
        self.row_starts = np.cumsum([0, *(band.rows for band in self.bands)])
        self.column_starts = np.array([0, len(names)])

    def read(self, band: int, columns: Ints) -> Task:
        return Task(partial(read_band, self.bands[band], [self.names[at] for at in columns], self.dtype))

    def read_top(self, band: int, columns: Ints) -> Task:
        return Task(partial(_read_top, self.bands[band], [self.names[at] for at in columns]))


def _library() -> Any:
    """polars does not say where row groups start, and its allocator outgrows a cap on memory."""
    return require("pyarrow.parquet", "Reading Parquet files piece by piece")


def _open(path: str, **settings: Any) -> Any:
    status = os.stat(path)
    metadata = _footer(path, status.st_mtime_ns, status.st_size)
    return _library().ParquetFile(path, metadata=metadata, pre_buffer=False, **settings)


@lru_cache(maxsize=8)
def _footer(path: str, *version: int) -> Any:
    """It describes every row group, so to parse it for each band would take time that grows as their square."""
    return _library().read_metadata(path)


def _bands(path: str, width: int) -> Iterator[Band]:
    metadata, first, rows = _library().read_metadata(path), 0, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows * width >= stores.CHUNK or group == metadata.num_row_groups - 1:
            yield Band(path, range(first, group + 1), rows)
            first, rows = group + 1, 0


def _read_top(band: Band, names: list[str]) -> np.ndarray:
    """With a buffer, only each column's first page is read."""
    with stores.reading(band.path), _open(band.path, buffer_size=1 << 16) as file:
        top = next(file.iter_batches(1, band.groups, names, use_threads=False))
        return np.array([column.to_numpy(zero_copy_only=False) for column in top.columns], np.float64).T


def read_band(band: Band, names: list[str], dtype: type) -> np.ndarray:
    """A few columns at a time, so that little more than the result is ever in memory."""
    values: np.ndarray = np.empty((len(names), band.rows), dtype)
    stride = max(stores.CHUNK // 4 // band.rows, 1)

    def read(share: tuple[int, int]) -> None:
        with stores.reading(band.path), _open(band.path) as file:
            for first in range(*share, stride):
                table = file.read_row_groups(
                    band.groups, names[first : min(first + stride, share[1])], use_threads=False
                )
                for at, column in enumerate(table.columns, first):
                    values[at] = column.to_numpy()

    parallel.spread(read, parallel.shares(0, len(names), values.size, parallel.allowed()))
    return values.T
