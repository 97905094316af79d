"""One view of whatever holds the predictors, for selection and for prediction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from bicsel.arrays import Ints
from bicsel.errors import InputError
from bicsel.inputs import storages
from bicsel.inputs.names import ArrayNames
from bicsel.inputs.stored import DaskFrame, Stored
from bicsel.inputs.vectors import NUMERIC_KINDS, Vector, as_array, as_vector, is_frame_or_series


class Source(Protocol):
    """An *index* counts all of its columns, the response's too."""

    @property
    def names(self) -> Sequence[str]: ...

    rows: int
    named: bool
    library: str

    def irregular(self) -> list[int]:
        """The columns that cannot be part of a block, because they may hold something else than numbers."""

    def column(self, index: int) -> Vector: ...

    def block(self, indices: Ints) -> tuple[Any, Ints]:
        """A matrix with these columns, and the index of each of its columns. It has more if that saves a copy."""


class MatrixSource:
    """Numbers only: a matrix of any kind that `storages` knows."""

    named = False
    library = "polars"

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.rows = matrix.shape[0]
        self.names = ArrayNames(matrix.shape[1])

    def irregular(self) -> list[int]:
        return []

    def column(self, index: int) -> Vector:
        return storages.column(self.matrix, index)

    def block(self, indices: Ints) -> tuple[Any, Ints]:
        return self.matrix, np.arange(len(self.names))


class ColumnsSource:
    """Columns that each have a type of their own: a mapping, or an array with text in it."""

    library = "polars"

    def __init__(self, names: Sequence[str], columns: Sequence[Any], named: bool) -> None:
        self.names, self.named = names, named
        self.columns = [column if np.ndim(column) else [column] for column in columns]
        self.rows = len(self.columns[0]) if self.columns else 0
        for name, column in zip(names, self.columns, strict=True):
            if len(column) != self.rows:
                raise InputError(f"Column {name!r} has {len(column):,} values, and {names[0]!r} has {self.rows:,}.")

    def irregular(self) -> list[int]:
        return list(range(len(self.names)))

    def column(self, index: int) -> Vector:
        return as_vector(self.columns[index], f"Column {self.names[index]!r}")

    def block(self, indices: Ints) -> tuple[Any, Ints]:
        return np.empty((self.rows, 0)), indices


def as_source(X: Any, soon: Iterable[str] = ()) -> Source:
    """`soon` names the columns that will be asked for one by one, for a source that would rather fetch them at once."""
    if isinstance(X, Stored):
        return X
    if hasattr(X, "map_partitions"):
        return DaskFrame(X, soon)
    if is_frame_or_series(X):
        from bicsel.inputs.frames import FrameSource

        return FrameSource(X)
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        return ColumnsSource(list(map(str, X)), list(X.values()), named=True)
    if storages.is_matrix(X):
        return MatrixSource(storages.as_matrix(X))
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
    return MatrixSource(storages.native(array))
