"""The numeric columns of a table, and the few things done to them before a search, for each kind of storage."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bicsel.errors import InputError
from bicsel.io.chunks.matrix import Chunks, by_columns, without_rows
from bicsel.io.chunks.stores import ArrayStore, DaskArrayStore
from bicsel.support import Flags, Floats, Ints, memory

NATIVE_TYPES = frozenset(np.dtype(code) for code in "dfbhilqBHILQ?")


class Tally(NamedTuple):
    """By column. All but the first count only the rows of positive weight."""

    not_finite: Floats
    blank: Floats
    infinite: Floats
    total: Floats  # the weighted sum of the finite values
    weight: Floats  # and their weight


class Matrix:
    """Numbers that stay where they lie, in chunks or in a mapped file: a change applies to each chunk as it is read."""

    def __init__(self, values: Any) -> None:
        self.values = values

    @property
    def chunks(self) -> Chunks:
        return self.values if isinstance(self.values, Chunks) else Chunks.of(ArrayStore(self.values))

    def column(self, index: int) -> np.ndarray:
        return (
            self.columns(np.array([index]))[:, 0]
            if isinstance(self.values, Chunks)
            else np.asarray(self.values[:, index])
        )

    def columns(self, indices: Ints) -> np.ndarray:
        """Rising ones, as a dense array."""
        if not isinstance(chunks := self.values, Chunks):
            return np.asarray(self.values[:, indices])
        return np.concatenate(list(chunks.by_band(np.array, list(chunks.bands), indices, len(indices))))

    def take_rows(self, rows: Flags) -> "Matrix":
        return Matrix(self.chunks.only_rows(rows))

    def take_columns(self, columns: Flags) -> "Matrix":
        return Matrix(self.chunks.only_columns(columns))

    def filled(self, fills: Floats) -> "Matrix":
        """With each column's fill in place of NaN."""
        return Matrix(replace(self.chunks, fills=fills))  # even with no gap, the fills spare a read for the shift

    def joined(self, positions: Ints, extra: dict[int, Floats]) -> tuple["Matrix", Ints]:
        """With more columns, given by their positions; and the position of each column of the whole."""
        return Matrix(self.chunks.beside(np.array(list(extra.values())).T)), np.append(positions, list(extra))

    def tally(self, weights: Floats) -> Tally:
        """One pass."""
        chunks = self.chunks
        parts = [part for (part,) in chunks.by_strip(lambda _: _tally_chunk, chunks.strips(), 5, weights)]
        return Tally(*np.concatenate([np.empty((5, 0)), *parts], axis=1))

    def rows_with_gaps(self, columns: Ints) -> Flags:
        chunks, found = self.chunks, np.zeros(self.values.shape[0], bool)
        for strip in chunks.strips(columns):
            found |= np.concatenate(list(chunks.by_band(_has_gap, list(chunks.bands), strip, 1)))
        return found


class ArrayMatrix(Matrix):
    """An array in memory. A change makes a copy, which every later pass then reads at full speed."""

    def __init__(self, values: np.ndarray) -> None:
        # Compiled code cannot read half precision or a foreign byte order.
        self.values = values if values.dtype in NATIVE_TYPES else values.astype(np.float64)

    def take_rows(self, rows: Flags) -> Matrix:
        return ArrayMatrix(without_rows(self.values, rows))

    def take_columns(self, columns: Flags) -> Matrix:
        return ArrayMatrix(self.values[:, columns])

    def filled(self, fills: Floats) -> Matrix:
        if not np.isnan(self.values.min(initial=0)):
            return self
        values = np.array(self.values)
        np.copyto(values, fills, where=np.isnan(values))
        return ArrayMatrix(values)

    def joined(self, positions: Ints, extra: dict[int, Floats]) -> tuple[Matrix, Ints]:
        ordered = np.sort([*positions.tolist(), *extra])
        values = np.empty((len(self.values), len(ordered)), order="F")
        values[:, np.searchsorted(ordered, positions)] = self.values
        for position, column in extra.items():
            values[:, np.searchsorted(ordered, position)] = column
        return ArrayMatrix(values), ordered


class SparseMatrix(Matrix):
    """A SciPy matrix in compressed columns."""

    def column(self, index: int) -> np.ndarray:
        return self.columns(np.array([index]))[:, 0]

    def columns(self, indices: Ints) -> np.ndarray:
        return self.values[:, indices].toarray()

    def take_rows(self, rows: Flags) -> Matrix:
        return SparseMatrix(self.values[rows])

    def take_columns(self, columns: Flags) -> Matrix:
        return SparseMatrix(self.values[:, columns])

    def filled(self, fills: Floats) -> Matrix:
        if not (gaps := np.isnan(self.values.data)).any():
            return self
        return SparseMatrix(self._with(np.where(gaps, np.repeat(fills, np.diff(self.values.indptr)), self.values.data)))

    def tally(self, weights: Floats) -> Tally:
        data, counted, gaps = self.values.data, np.sign(weights), ~np.isfinite(self.values.data)
        return Tally(
            np.ones(len(weights)) @ self._with(gaps), counted @ self._with(np.isnan(data)),
            counted @ self._with(np.isinf(data)), weights @ self._with(np.where(gaps, 0, data)),
            weights.sum() - weights @ self._with(gaps),
        )  # fmt: skip

    def rows_with_gaps(self, columns: Ints) -> Flags:
        part = self.values[:, columns]
        return np.bincount(part.indices[np.isnan(part.data)], minlength=part.shape[0]) > 0

    def _with(self, data: np.ndarray) -> Any:
        matrix = self.values
        return type(matrix)((data.astype(np.float64), matrix.indices, matrix.indptr), matrix.shape)


def stored_matrix(X: Any) -> Matrix | None:
    """For a sparse matrix, a Dask array or a mapped file, none of which may be turned into an array."""
    if isinstance(X, np.memmap) and X.ndim == 2 and X.dtype.kind in "fiub":
        # Where passes go to the disk, the chunked design makes fewer of them.
        return Matrix(Matrix(X).chunks if memory.share(X.nbytes) < X.nbytes else X)
    if hasattr(X, "compute_chunk_sizes"):
        return Matrix(Chunks.of(DaskArrayStore(X)))
    if not hasattr(X, "tocsc"):
        return None
    if X.ndim != 2 or X.dtype.kind not in "fiub":
        raise InputError(f"A sparse X must have rows and columns of real numbers, not {X.dtype} of shape {X.shape}.")
    return SparseMatrix(X.tocsc())


def _tally_chunk(values: np.ndarray, vectors: tuple[Floats]) -> tuple[Floats]:
    from bicsel.kernels.gaps import tally_gaps

    out = np.empty((5, values.shape[1]))
    tally_gaps(by_columns(values), np.array(vectors[0]), out)
    return (out,)


def _has_gap(values: np.ndarray) -> Any:
    return np.isnan(values).any(axis=1)
