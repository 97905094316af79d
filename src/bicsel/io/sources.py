"""The `Source` of each kind of value that a user can give as X."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.io.matrices import ArrayMatrix, Matrix, stored_matrix
from bicsel.io.names import ArrayNames, require_distinct
from bicsel.io.source import Source
from bicsel.io.vectors import NUMERIC_KINDS, as_array, is_frame_or_series
from bicsel.support import Ints


def as_source(X: Any, soon: Iterable[str] = ()) -> Source:
    """`soon` names the columns that will be asked for one by one, for a source that would rather fetch them at once."""
    if isinstance(X, Source):
        return X
    if hasattr(X, "map_partitions"):
        from bicsel.io.dask_frames import DaskFrame

        return DaskFrame(X, soon)
    if is_frame_or_series(X):
        from bicsel.io.frames import FrameSource

        return FrameSource(X)
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        return ColumnsSource(list(map(str, X)), list(X.values()), named=True)
    if matrix := stored_matrix(X):
        return MatrixSource(matrix)
    array = as_array(X, "X")
    if array.dtype.names:
        return ColumnsSource(array.dtype.names, [array[name] for name in array.dtype.names], named=True)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        found = type(X).__name__ if array.ndim == 0 else f"an array of shape {array.shape}"
        raise InputError(f"X must be a data frame or an array of rows by columns, not {found}.")
    if array.dtype.kind not in NUMERIC_KINDS:
        return ColumnsSource(ArrayNames(array.shape[1]), list(array.T), named=False)
    return MatrixSource(ArrayMatrix(array))


class MatrixSource(Source):
    named = False

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, (self.rows, self.width) = matrix, matrix.values.shape
        self.names = ArrayNames(self.width)

    def irregular(self) -> list[int]:
        return []

    def series(self, index: int) -> Any:
        return self.matrix.column(index)

    def block(self, indices: Ints) -> tuple[Matrix, Ints]:
        return self.matrix, np.arange(self.width)


class MatrixAndTable(MatrixSource):
    """The columns of a large matrix, then those of a table that has the same rows."""

    named = True

    def __init__(self, matrix: Matrix, names: Sequence[str] | None, table: Source) -> None:
        super().__init__(matrix)
        self.table, self.names = table, [*(names or self.names[:]), *table.names]
        self.unordered = table.unordered
        require_distinct(self.names)

    def irregular(self) -> list[int]:
        return [self.width + index for index in self.table.irregular()]

    def series(self, index: int) -> Any:
        return self.matrix.column(index) if index < self.width else self.table.series(index - self.width)

    def block(self, indices: Ints) -> tuple[Matrix, Ints]:
        extra, held = self.table.block(indices[indices >= self.width] - self.width)
        numbers = Matrix(self.matrix.chunks.beside(extra.values)) if len(held) else self.matrix
        return numbers, np.concatenate([np.arange(self.width), self.width + held])


class ColumnsSource(Source):
    """Columns that each have a type of their own: a mapping, or an array with text in it."""

    def __init__(self, names: Sequence[str], columns: Sequence[Any], named: bool) -> None:
        self.names, self.named = names, named
        self.columns = [column if np.ndim(column) else [column] for column in columns]
        self.rows = len(self.columns[0]) if self.columns else 0
        for name, column in zip(names, self.columns, strict=True):
            if len(column) != self.rows:
                raise InputError(f"Column {name!r} has {len(column):,} values, and {names[0]!r} has {self.rows:,}.")

    def series(self, index: int) -> Any:
        return self.columns[index]
