"""A Dask frame as a `Source`, and its partitions as a store."""

import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.dataframe.dispatch import concat
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype

from bicsel.errors import InputError
from bicsel.io.chunks.matrix import Chunks
from bicsel.io.chunks.schedulers import Dask, Task
from bicsel.io.chunks.stores import Store
from bicsel.io.frames import FrameSource
from bicsel.io.matrices import Matrix
from bicsel.io.source import Source
from bicsel.support import Ints


class DaskFrame(Source):
    """Reading one column of a Dask frame computes all of it, so the columns `soon` are fetched in the first pass."""

    library = "pandas"

    def __init__(self, frame: Any, soon: Iterable[str]) -> None:
        frame = frame.to_frame() if frame.ndim == 1 else frame
        self.empty = FrameSource(frame._meta)
        self.names, wanted = self.empty.names, set(soon)
        fetch = {0, *self.irregular(), *(index for index, name in enumerate(self.names) if name in wanted)}
        self.partitions = Partitions(frame, sorted(fetch) if self.names else [])
        self.rows = int(self.partitions.row_starts[-1])

    def irregular(self) -> list[int]:
        kinds, tests = self.empty.frame.dtypes.tolist(), (is_float_dtype, is_integer_dtype, is_bool_dtype)
        return [at for at in self.empty.irregular() if kinds[at] == "category" or not any(t(kinds[at]) for t in tests)]

    def series(self, index: int) -> Any:
        fetched = self.partitions.fetched
        return fetched[index] if index in fetched else self._block(np.array([index]))[0].column(0)

    def _block(self, indices: Ints) -> tuple[Matrix, Ints]:
        return Matrix(Chunks.of(FrameStore(self.partitions, indices))), indices


class Partitions:
    """One pass finds their lengths and brings back some whole columns, such as the response."""

    def __init__(self, frame: Any, fetch: list[int]) -> None:
        self.tasks, self.scheduler = frame.to_delayed(), Dask()
        groups = ([Task(partial(_survey, fetch), (task,))] for task in self.tasks)
        lengths, self.stamps, parts = zip(*self.scheduler.totals(groups, 0, 0), strict=True)
        self.row_starts = np.cumsum([0, *lengths])
        self.fetched = {index: concat([part[at] for part in parts]) for at, index in enumerate(fetch)}

    def read(self, band: int, action: Any) -> Task:
        return Task(partial(_checked, self.stamps[band], action), (self.tasks[band],))


class FrameStore(Store):
    def __init__(self, partitions: Partitions, indices: Ints) -> None:
        self.partitions, self.indices = partitions, indices
        self.row_starts, self.scheduler = partitions.row_starts, partitions.scheduler
        self.column_starts = np.array([0, len(indices)])

    def read(self, band: int, columns: Ints) -> Task:
        return self.partitions.read(band, partial(_numbers, self.indices[columns]))


def _stamp(partition: Any) -> int:
    """A checksum of the length and of a spread of rows."""
    sample = partition.iloc[:: len(partition) // 64 + 1, :256].select_dtypes(["number", "bool"])
    values = sample.to_numpy(np.float32, na_value=np.nan)  # rounded, as threaded arithmetic may vary in its last digit
    return zlib.crc32(values.tobytes(), len(partition) % 2**32)


def _survey(fetch: Sequence[int], partition: Any) -> tuple[int, int, list[Any]]:
    return len(partition), _stamp(partition), [partition.iloc[:, at].reset_index(drop=True).copy() for at in fetch]


def _checked(stamp: int, action: Any, partition: Any) -> Any:
    if _stamp(partition) != stamp:
        raise InputError(
            "The rows of the Dask frame changed between two passes, as they may after a merge or a shuffle. "
            "Call persist() on it first, or write it to Parquet and read that."
        )
    return action(partition)


def _numbers(indices: Ints, partition: Any) -> np.ndarray:
    return partition.iloc[:, indices].to_numpy(np.float64, na_value=np.nan)
