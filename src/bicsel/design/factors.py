"""Factors as their codes. The indicator columns, one per level but the first, are built only on request."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from bicsel.design.base import Design, starts_of
from bicsel.io.vectors import Labels
from bicsel.support import Floats, Ints


class Factors(Design):
    def __init__(self, factors: Sequence[Labels]) -> None:
        self.codes = np.array([factor.codes for factor in factors], np.int16)
        # A factor with one level gets a column of zeros, and is left out like any constant.
        self.starts = starts_of([max(len(factor.levels) - 1, 1) for factor in factors])
        self.rows, self.nbytes = self.codes.shape[1], 8 * self.codes.size
        self.shift = np.zeros(self.starts[-1])

    def part(self, terms: Ints, rows: slice) -> "Factors":
        """Some of the factors at some of the rows, with all their levels."""
        part = copy(self)
        vars(part).pop("gram_starts", None)
        part.codes, part.starts = self.codes[terms, rows], starts_of(np.diff(self.starts)[terms])
        part.rows, part.shift = part.codes.shape[1], np.zeros(part.starts[-1])
        return part

    def block(self, rows: slice, columns: Ints) -> Floats:
        terms = np.searchsorted(self.starts, columns, side="right") - 1
        return (self.codes[terms, rows] == (columns - self.starts[terms] + 1)[:, None]).astype(np.float64)

    def correlate(self, vectors: Floats, first: int, last: int) -> Floats:
        return np.array([np.concatenate([self._sums(t, vector) for t in range(first, last)]) for vector in vectors])

    def fill_grams(self, terms: Ints, weights: Floats | None, grams: Floats) -> None:
        for term in terms.tolist():
            grams[self.gram_starts[term] : self.gram_starts[term + 1]] = np.diag(self._sums(term, weights)).ravel()

    def _sums(self, term: int, vector: Floats | None) -> Floats:
        levels = self.starts[term + 1] - self.starts[term] + 1
        return np.bincount(self.codes[term], vector, levels)[1:].astype(np.float64)
