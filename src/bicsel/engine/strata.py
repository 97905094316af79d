"""Where rows are compared only within strata, a column is scaled by how much it varies within them."""

import numpy as np

from bicsel.covariance.columns import dense
from bicsel.design.base import SPAN, Design, ranges
from bicsel.families.base import Family
from bicsel.support import Floats


class Strata:
    def __init__(self, family: Family) -> None:
        self.codes, self.weights = family.rows.stratum, family.weights_of(np.ones(family.rows.count))
        self.masses = np.bincount(self.codes, self.weights).clip(1e-300)

    def _means(self, weighted: Floats) -> Floats:
        sums = np.array([np.bincount(self.codes, row) for row in weighted]).reshape(-1, len(self.masses))
        return (sums / self.masses)[:, self.codes]

    def centred(self, vectors: Floats) -> Floats:
        """So that their products with a column ignore its mean in each stratum."""
        return vectors - self._means(vectors) * self.weights

    def basis_within(self, basis: Floats) -> Floats:
        """The constant first row, and what the strata leave of the others, orthonormal under the weights."""
        rows = basis[1:] - self._means(basis[1:] * self.weights)
        return np.concatenate([basis[:1], np.linalg.solve(np.linalg.cholesky(rows * self.weights @ rows.T), rows)])

    def take_off(self, design: Design, grams: Floats) -> None:
        """Each term's X'WX, less the part between strata."""
        widths, levels = np.diff(design.starts), len(self.masses)
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * width * max(levels, 512) // SPAN)):
                sums = dense(design.level_sums(design.columns_of(batch), self.codes, self.weights, levels))
                sums = (sums / np.sqrt(self.masses)[:, None]).reshape(levels, -1, width)
                cells = ranges(design.gram_starts[batch], design.gram_starts[batch + 1])
                grams[cells] -= np.einsum("sta,stb->tab", sums, sums, optimize=width > 4).ravel()
