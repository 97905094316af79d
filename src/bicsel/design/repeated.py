"""A design for several linear predictors: each column of another stands there once for each of them."""

from collections.abc import Callable, Iterator

import numpy as np

from bicsel.design.base import Design, Sums
from bicsel.support import Floats, Ints, changed


class Repeated(Design):
    """Column c is the column c // `predictors` of `single`, in the predictor c % `predictors`.

    Read as data, the repeats are equal. In a product, a *vector* has the rows of one predictor after another.
    """

    def __init__(self, single: Design, count: int) -> None:
        self._single, self.predictors, self.rows, self.nbytes = single, count, single.rows, single.nbytes
        self.starts, self.shift = single.starts * count, single.shift.repeat(count)
        self.holds_columns, self.cheap_tiles = single.holds_columns, single.cheap_tiles
        self.prefers_gram, self.is_sparse = single.prefers_gram, single.is_sparse

    @property
    def single(self) -> Design:
        return self._single

    def once(self, columns: Ints) -> Ints:
        return columns[:: self.predictors] // self.predictors

    def reading(self, single: Design) -> Design:
        return changed(self, _single=single)

    def block(self, rows: slice, columns: Ints) -> Floats:
        return self.single.block(rows, columns // self.predictors)

    def fold(self, columns: Ints, job: Callable[..., Sums], *vectors: Floats | None) -> Sums:
        """Of whole terms, whose columns the job gets once."""
        return self.single.fold(self.once(columns), job, *vectors)

    def multiply(self, columns: Ints, coef: Floats) -> Floats:
        own, places = np.unique(columns // self.predictors, return_inverse=True)
        table = np.zeros((*coef.shape[:-1], self.predictors, len(own)))
        table[..., columns % self.predictors, places] = coef
        return self.single.multiply(own, table.reshape(-1, len(own))).reshape(*table.shape[:-1], -1)

    def inner(self, columns: Ints, vectors: Floats) -> Floats:
        return interleaved(self.single.inner(self.once(columns), vectors.reshape(-1, self.rows)), self.predictors)

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        runs = self.single.sweep(vectors.reshape(-1, self.rows))
        return ((first, interleaved(products, self.predictors)) for first, products in runs)


def interleaved(rows: Floats, count: int) -> Floats:
    """From a row for each predictor of each vector, to a row for each vector."""
    return rows.reshape(-1, count, rows.shape[1]).transpose(0, 2, 1).reshape(len(rows) // count, -1)


def separated(rows: Floats, count: int) -> Floats:
    """The way back."""
    return rows.reshape(len(rows), -1, count).transpose(0, 2, 1).reshape(len(rows) * count, -1)
