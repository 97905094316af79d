"""Sources whose numbers stay where they lie. Only the response, text and dates are read into this process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bicsel.arrays import Ints
from bicsel.inputs import storages
from bicsel.inputs.names import ArrayNames, require_distinct
from bicsel.inputs.vectors import Vector, as_vector


class Stored(ABC):
    """A `Source` that can stand where a frame does."""

    names: Sequence[str]
    rows: int
    named = True
    library = "polars"
    imputes = False  # whether missing="auto" fills gaps, because nearly every row has one
    ids: Sequence[int] = ()  # the columns that name the rows, and are no candidates

    @abstractmethod
    def series(self, index: int) -> Any:
        """A whole column, as a series or an array."""

    @abstractmethod
    def irregular(self) -> list[int]: ...

    @abstractmethod
    def block(self, indices: Ints) -> tuple[Any, Ints]: ...

    @property
    def columns(self) -> Sequence[str]:
        return self.names

    def column(self, index: int) -> Vector:
        return as_vector(self.series(index), f"Column {self.names[index]!r}")

    def to_series(self, index: int) -> Any:
        import polars as pl

        return pl.Series(self.names[index], self.series(index))

    def __repr__(self) -> str:
        return f"<{self.rows:,} rows and {len(self.names):,} columns, read on demand>"


class DaskFrame(Stored):
    """Reading one column of a Dask frame computes all of it, so the columns `soon` are fetched in the first pass."""

    library = "pandas"

    def __init__(self, frame: Any, soon: Iterable[str]) -> None:
        from bicsel.chunks.frames import Partitions
        from bicsel.inputs.frames import FrameSource

        frame = frame.to_frame() if frame.ndim == 1 else frame
        self.empty = FrameSource(frame._meta)
        self.names, wanted = self.empty.names, set(soon)
        fetch = {0, *self.irregular(), *(index for index, name in enumerate(self.names) if name in wanted)}
        self.partitions = Partitions(frame, sorted(fetch) if self.names else [])
        self.rows = int(self.partitions.row_starts[-1])

    def irregular(self) -> list[int]:
        from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype

        kinds, tests = self.empty.frame.dtypes.tolist(), (is_float_dtype, is_integer_dtype, is_bool_dtype)
        return [at for at in self.empty.irregular() if kinds[at] == "category" or not any(t(kinds[at]) for t in tests)]

    def series(self, index: int) -> Any:
        fetched = self.partitions.fetched
        return fetched[index] if index in fetched else self._chunks(np.array([index])).column(0)

    def block(self, indices: Ints) -> tuple[Any, Ints]:
        return self._chunks(indices) if len(indices) else np.empty((self.rows, 0)), indices

    def _chunks(self, indices: Ints) -> Any:
        from bicsel.chunks.frames import FrameStore

        return storages.Chunks.of(FrameStore(self.partitions, indices))


class MatrixAndTable(Stored):
    """The columns of a large matrix, then those of a polars frame that has the same rows."""

    def __init__(self, matrix: Any, names: Sequence[str] | None, table: Any) -> None:
        from bicsel.inputs.frames import FrameSource

        self.matrix = matrix
        self.rows, self.width = matrix.shape
        self.table = FrameSource(table)
        self.names = [*(names or ArrayNames(self.width)[:]), *self.table.names]
        require_distinct(self.names)

    def irregular(self) -> list[int]:
        return [self.width + index for index in self.table.irregular()]

    def series(self, index: int) -> Any:
        if index < self.width:
            return storages.column(self.matrix, index)
        return self.table.frame.to_series(index - self.width)

    def block(self, indices: Ints) -> tuple[Any, Ints]:
        extra, held = self.table.block(indices[indices >= self.width] - self.width)
        numbers = storages.chunked(self.matrix).beside(extra) if len(held) else self.matrix
        return numbers, np.concatenate([np.arange(self.width), self.width + held])
