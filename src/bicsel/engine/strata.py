"""Where rows are compared only within strata, a column is scaled by how much it varies within them."""

import numpy as np

from bicsel.covariance.columns import dense
from bicsel.design.base import SPAN, TILE, Design, ranges
from bicsel.families.base import Family
from bicsel.support import Floats, Ints
from bicsel.support.parallel import spread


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
        widths, roots, is_dense = np.diff(design.starts), np.sqrt(self.masses), design.cheap_tiles > design.is_sparse
        # Where columns are read cheaply, a batch should stay in the cache.
        most = max(2 * TILE // design.rows, 32) if is_dense else SPAN // len(roots) + 1

        def take_off(batch: Ints) -> None:
            sums = dense(design.level_sums(design.columns_of(batch), self.codes, self.weights, len(roots)))
            sums, width = (sums / roots[:, None]).reshape(len(roots), len(batch), -1), widths[batch[0]]
            cells = ranges(design.gram_starts[batch], design.gram_starts[batch + 1])
            grams[cells] -= np.einsum("sta,stb->tab", sums, sums, optimize=bool(width > 4)).ravel()

        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            batches = np.array_split(alike, min(len(alike), 1 + len(alike) * width // most))
            list(spread(take_off, batches) if is_dense else map(take_off, batches))
