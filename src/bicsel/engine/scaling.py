"""The map between each term's raw columns and its centred, orthonormal ones. X itself is never changed."""

from collections.abc import Callable

import numpy as np

from bicsel.design.base import Design
from bicsel.design.repeated import interleaved, separated
from bicsel.errors import NotFinite
from bicsel.kernels.scaling import standardize, term_norms, transform
from bicsel.support import Floats, Ints
from bicsel.support.parallel import shares, spread


class Scaling:
    """A standardized term has as many columns as the raw one; those that add nothing are zero and not `alive`."""

    def __init__(self, design: Design, grams: Floats, means: Floats, total: float, unit: float) -> None:
        self.starts, self.cells, self.factors, self.means = design.starts, design.gram_starts, grams, means
        count = len(self.starts) - 1
        squares = grams if len(grams) == design.width else grams[diagonal_cells(design)]
        self.variances = squares / total - means * means  # of the raw columns
        self.alive, self.ranks = np.empty(design.width, bool), np.empty(count, np.int64)

        def run(share: tuple[int, int]) -> None:
            standardize(
                grams, self.cells, self.starts, *share, means, design.shift, total, unit, self.alive, self.ranks
            )

        spread(run, shares(0, count, 8 * len(grams)))

    @property
    def single(self) -> "Scaling":
        """As `Design.single`."""
        return self

    def require_finite(self, terms: Ints) -> None:
        ranks = self.ranks[terms]
        if len(terms) and ranks[worst := ranks.argmin()] < 0:
            raise NotFinite(int(self.starts[terms[worst]]))

    def standardize(self, products: Floats, terms: Ints) -> Floats:
        """Turn rows of products with these terms' raw columns into products with their standardized ones, in place.

        The other factor of each product must sum to zero, for the centring is left to it.
        """
        products = np.ascontiguousarray(products)
        transform(self.factors, self.cells, self.starts, terms, False, products.reshape(-1, products.shape[-1] or 1))
        return products

    def to_raw(self, coef: Floats, terms: Ints) -> Floats:
        """Coefficients on the raw columns that give the same fit, but for a constant."""
        raw = np.array(coef, order="C")
        transform(self.factors, self.cells, self.starts, terms, True, raw.reshape(-1, raw.shape[-1] or 1))
        return raw


class RepeatedScaling(Scaling):
    """The same map in each of several linear predictors."""

    def __init__(self, single: Scaling, predictors: int) -> None:
        self._single, self.predictors, self.ranks = single, predictors, single.ranks * predictors
        self.alive = single.alive.repeat(predictors)

    @property
    def single(self) -> Scaling:
        return self._single

    def standardize(self, products: Floats, terms: Ints) -> Floats:
        return self._in_each(self.single.standardize, products, terms)

    def to_raw(self, coef: Floats, terms: Ints) -> Floats:
        return self._in_each(self.single.to_raw, coef, terms)

    def _in_each(self, action: Callable[[Floats, Ints], Floats], values: Floats, terms: Ints) -> Floats:
        if not values.size:
            return np.array(values)
        rows = separated(values.reshape(-1, values.shape[-1]), self.predictors)
        return np.ascontiguousarray(interleaved(action(rows, terms), self.predictors)).reshape(values.shape)


def within_scaling(design: Design, grams: Floats, plain: Scaling, total: float, unit: float, least: float) -> Scaling:
    """From the terms' Gram matrices beyond some effects. A column with under `least` of its square left has none."""
    cells = diagonal_cells(design)
    grams[cells[grams[cells] <= least * total * (plain.variances + plain.means**2)]] = 0
    scaling = Scaling(design, grams, np.zeros(design.width), total, unit)
    scaling.means, scaling.variances = plain.means, plain.variances
    return scaling


def diagonal_cells(design: Design) -> Ints:
    """Where each column's own square lies among the terms' Gram matrices."""
    widths = np.diff(design.starts)
    within = np.arange(design.width) - np.repeat(design.starts[:-1], widths)
    return np.repeat(design.gram_starts[:-1], widths) + within * (np.repeat(widths, widths) + 1)


def norms(matrix: Floats, starts: Ints) -> Floats:
    """The length of each term's part of each row."""
    if len(starts) > matrix.shape[1]:
        return np.abs(matrix)
    out = np.empty((len(matrix), len(starts) - 1))
    term_norms(np.ascontiguousarray(matrix), starts, out)
    return out
