"""A SciPy sparse matrix. Its products cost in proportion to the stored values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.design.base import SPAN, Design, Sums
from bicsel.design.dense import COMPILED_TYPES, NOTHING
from bicsel.design.hashes import Hashes, scrambled
from bicsel.kernels.sparse import correlate_sparse, scatter_sparse
from bicsel.support import Floats, Ints
from bicsel.support.parallel import shares, spread

FEW_ROWS, CROWDED = 2048, 0.1  # below this height or above this density, BLAS on a working set's columns is faster


class Sparse(Design):
    is_sparse = True

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix = _canonical(matrix)
        self.rows, width = matrix.shape
        self.starts, self.nbytes = np.arange(width + 1), matrix.data.nbytes + matrix.indices.nbytes
        self.holds_columns = self.rows <= FEW_ROWS or matrix.nnz > CROWDED * self.rows * width
        # A column with a zero in it has zero for a value of its own. Only the full ones need a shift.
        full = np.flatnonzero(np.diff(matrix.indptr) == self.rows)
        self.shift = np.zeros(width)
        self.shift[full] = matrix.data[matrix.indptr[full]]
        self.arrays = matrix.indptr, matrix.indices, matrix.data, self.shift

    def block(self, rows: slice, columns: Ints) -> Floats:
        span = range(self.rows)[rows]
        out = np.zeros((len(columns), len(span)))
        scatter_sparse(*self.arrays, np.ascontiguousarray(columns), span.start, out)
        return out

    def multiply(self, columns: Ints, coef: Floats) -> Floats:
        return (self._part(columns) @ coef.T).T

    def inner(self, columns: Ints, vectors: Floats) -> Floats:
        return self._pass(columns, _in_fours(vectors), NOTHING)[0][: len(vectors)]

    def gram(self, columns: Ints, weights: Floats | None, vectors: Floats) -> Sums:
        part = weighted = self._part(columns)
        if weights is not None:
            weighted = part.copy()
            weighted.data *= weights[part.indices]
        return (part.T @ weighted).toarray(order="C"), self.inner(columns, vectors)

    def level_sums(self, columns: Ints, codes: Ints, weights: Floats, levels: int) -> Any:
        return by_level(codes, weights, levels) @ self._part(columns)

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        weights = np.ones(self.rows) if weights is None else weights
        products, squares = self._pass(self.starts[:-1], _in_fours(vectors), weights)
        return products[: len(vectors)], squares

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        fours, stride = _in_fours(vectors), max(1, SPAN // len(vectors))
        for first in range(0, self.width, stride):
            yield first, self._pass(self.starts[:-1][first : first + stride], fours, NOTHING)[0][: len(vectors)]

    def row_hashes(self, columns: Ints, keys: Hashes) -> Hashes:
        part = self._part(columns)
        part.data = scrambled(part.data)
        return part @ keys

    def _part(self, columns: Ints) -> Any:
        """A shifted float64 copy of some columns, still sparse."""
        part = self.matrix[:, columns]
        part.data = part.data - np.repeat(self.shift[columns], np.diff(part.indptr))
        return part

    def _pass(self, columns: Ints, fours: Floats, weights: Floats) -> tuple[Floats, Floats]:
        out, squares = np.empty((len(fours), len(columns), 4)), np.empty(len(columns))
        columns = np.ascontiguousarray(columns)

        def run(share: tuple[int, int]) -> None:
            part = slice(*share)
            for at, four in enumerate(fours):
                once = NOTHING if at else weights
                correlate_sparse(*self.arrays, columns[part], four, once, out[at, part], squares[part])

        spread(run, shares(0, len(columns), 4 * len(fours) * len(columns) * self.matrix.nnz / self.width))
        return out.transpose(0, 2, 1).reshape(4 * len(fours), len(columns)), squares


def by_level(codes: Ints, weights: Floats, levels: int) -> Any:
    """Levels by rows, with each row's weight at its code."""
    from scipy.sparse import csc_array

    return csc_array((weights, codes, np.arange(len(codes) + 1)), (levels, len(codes)))


def _in_fours(vectors: Floats) -> Floats:
    """The vectors as the kernel takes them: four side by side in each matrix, the last filled up with zeros."""
    fours = np.zeros((-(-len(vectors) // 4), vectors.shape[1], 4))
    for at, four in enumerate(fours):
        some = vectors[4 * at : 4 * at + 4]
        four[:, : len(some)] = some.T
    return fours


def _canonical(given: Any) -> Any:
    """By columns, with each cell once and in order. It shares the user's arrays if they are so already."""
    from scipy.sparse import csc_array

    matrix = csc_array(given)
    if not (given if given.format == "csc" else matrix).has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.dtype not in COMPILED_TYPES:
        matrix.data = matrix.data.view(np.uint8) if matrix.dtype == bool else matrix.data.astype(np.float64)
    return matrix
