"""Parquet files as a store. A band is a run of row groups, and only the columns that are asked for are read."""

import io
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from bicsel.io.chunks import stores
from bicsel.io.chunks.schedulers import Scheduler, Task
from bicsel.support.arrays import Ints
from bicsel.support.extras import require


class Band(NamedTuple):
    path: str
    top: int
    rows: int


class ParquetStore(stores.Store):
    def __init__(self, paths: Sequence[str], names: Sequence[str], dtype: type, scheduler: Scheduler) -> None:
        self.names, self.dtype, self.scheduler = names, dtype, scheduler
        self.bands = [band for path in paths for band in _bands(path, len(names))]
        self.row_starts = np.cumsum([0, *(band.rows for band in self.bands)])
        self.column_starts = np.array([0, len(names)])

    def read(self, band: int, columns: Ints) -> Task:
        return Task(partial(read_band, self.bands[band], [self.names[at] for at in columns], self.dtype))

    def read_top(self, band: int, columns: Ints) -> Task:
        top = self.bands[band]._replace(rows=1)
        return Task(partial(read_band, top, [self.names[at] for at in columns], self.dtype))


def scan(file: str | bytes) -> pl.LazyFrame:
    """The one reader of Parquet values, from a path or from a file's content."""
    if isinstance(file, bytes):
        return _scan.__wrapped__(io.BytesIO(file))
    status = os.stat(file)
    return _scan(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _scan(file: str | io.BytesIO, *version: int) -> pl.LazyFrame:
    """It keeps the footer, which describes every row group: to parse that for each band would take quadratic time."""
    frame = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    frame.collect_schema()
    return frame


def _bands(path: str, width: int) -> Iterator[Band]:
    """polars does not say where row groups start, and a band that cut through one would decode it twice."""
    metadata, top, rows = require("pyarrow.parquet", "Reading Parquet files piece by piece").read_metadata(path), 0, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        if rows * width >= stores.CHUNK or group == metadata.num_row_groups - 1:
            yield Band(path, top, rows)
            top, rows = top + rows, 0


def read_band(band: Band, names: list[str], dtype: type) -> np.ndarray:
    """A few columns at a time, so that little more than the result is ever in memory."""
    values: np.ndarray = np.empty((len(names), band.rows), dtype)
    stride = max(stores.CHUNK // band.rows, 1)
    with stores.reading(band.path, pl.exceptions.PolarsError):
        rows = scan(band.path).slice(band.top, band.rows)
        for first in range(0, len(names), stride):
            part = rows.select(pl.selectors.by_name(names[first : first + stride])).collect()
            for at, column in enumerate(part, first):
                values[at] = column.to_numpy()
    return values.T
