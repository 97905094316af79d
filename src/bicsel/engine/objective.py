"""The deviance as a function of coefficients: a family on a design. A `Quadratic` knows the rows only through this."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bicsel.covariance import Columns
from bicsel.design.base import SPAN, Design, Sums
from bicsel.engine.scaling import Scaling
from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats, Ints


class Objective:
    """eta = base_coef @ base + raw @ design[columns], where `raw` may be None for all zeros."""

    scaling: Scaling  # from the first pass
    gram: Floats | None = None  # of all the raw columns under the weights, where many responses share it
    columns: Columns | None = None  # whose sums serve every covariance

    def __init__(self, design: Design, family: Family, base: Floats) -> None:
        self.design, self.family, self.base = design, family, base

    def combine(self, coef: Floats, block: Floats) -> Floats:
        """The linear predictor that these columns give, for one fit or several."""
        return coef @ block

    def linear_predictor(self, columns: Ints, raw: Floats | None, base_coef: Floats) -> Floats:
        """For one fit or several, without the offset."""
        eta = self.combine(base_coef, self.base)
        if raw is not None and len(used := np.flatnonzero(np.atleast_2d(raw).any(axis=0))):
            eta += self.design.multiply(columns[used], raw[..., used])
        return eta

    def expand(self, columns: Ints, raw: Floats | None, base_coef: Floats, known: int | None) -> Sums:
        """The deviance, and the residual's products with the base and with the raw `columns`.

        Unless `known` is None there follow the Hessian's parts: base by base, and for the columns from `known` on,
        base by those and those by all.
        """
        if self.family.precision is not None:
            return self._by_products(columns, raw, base_coef, known)
        if self.gram is not None and known is not None and self.family.is_quadratic and len(columns):
            base = self.family.weighed(self.base)
            own = self.design.inner(columns[known:], base), self.gram[columns[known:, None], columns]
            return *self.expand(columns, raw, base_coef, None), base @ self.base.T, *own
        family, tile = self.family, partial(_tile, self.family.at, raw, base_coef, known)
        is_large = not (family.is_rowwise or family.couples_rows) and self.design.rows * len(columns) > SPAN
        if len(columns) and (self.design.is_sparse or is_large):
            return self._by_products(columns, raw, base_coef, known)
        vectors = self.base, family.y, family.weights, family.offset
        if family.is_rowwise:
            return self.design.fold(columns, tile, *vectors)
        return tile(self.design.block(slice(None), columns), *vectors)

    def _by_products(self, columns: Ints, raw: Floats | None, base_coef: Floats, known: int | None) -> Sums:
        """The sums of `expand` from the design's own products, where tiles would be nearly all zeros or too large."""
        design, base = self.design, self.base
        at = self.family.derivatives(self.linear_predictor(columns, raw, base_coef))
        sums = at.deviance, base.dot(at.residual)
        if known is None:
            return *sums, design.inner(columns, at.residual[None])[0] if len(columns) else np.empty(0)
        curved = at.hessian_times(base)
        vectors = np.concatenate([at.residual[None], curved])
        if (precision := self.family.precision) is not None:
            is_known = self.columns is not None and np.array_equal(self.columns.indices, columns)
            gram = precision.gram(self.columns if is_known else Columns(design, columns))
            products, rows = design.inner(columns, vectors), gram[known:].copy()
        elif not self.family.couples_rows:
            gram, products = design.gram(columns, at.curvature, vectors)
            rows = gram[known:]
        else:  # the Hessian is not diagonal, so a few columns at a time are made dense
            products, stride = design.inner(columns, vectors), max(4, SPAN // design.rows)
            blocks = (design.block(slice(None), columns[i : i + stride]) for i in range(known, len(columns), stride))
            rows = np.concatenate([design.inner(columns, at.hessian_times(block)) for block in blocks])
        return *sums, products[0], curved.dot(base.T), products[1:, known:], rows


def _tile(
    derivatives: Callable[..., Derivatives], raw: Floats | None, base_coef: Floats, known: int | None,
    block: Floats, base: Floats, y: Floats, weights: Floats | None, offset: Floats | None,
) -> Sums:  # fmt: skip
    """The sums of `expand` for some rows, which can be worked on wherever they lie."""
    eta = base_coef.dot(base)
    if raw is not None:
        eta += raw @ block
    if offset is not None:
        eta += offset
    at = derivatives(eta, y, weights)
    sums = at.deviance, base.dot(at.residual), at.gradient(block)
    if known is None:
        return sums
    curved = at.hessian_times(base)
    return *sums, curved.dot(base.T), curved @ block[known:].T, at.gram(block, known)


class SeveralPredictors(Objective):
    """eta has a row for each predictor. Coefficients run by column of `base` or of `design.single`, then predictor."""

    def combine(self, coef: Floats, block: Floats) -> Floats:
        return _combine(coef, block)

    def expand(self, columns: Ints, raw: Floats | None, base_coef: Floats, known: int | None) -> Sums:
        family, tile = self.family, partial(_tile_of_several, self.family.at, raw, base_coef, known)
        if family.is_rowwise:
            return self.design.fold(columns, tile, self.base, family.y, family.weights)
        return tile(
            self.design.single.block(slice(None), self.design.once(columns)), self.base, family.y, family.weights
        )


def _combine(coef: Floats, block: Floats) -> Floats:
    return coef.reshape(*coef.shape[:-1], len(block), -1).swapaxes(-1, -2) @ block


def _tile_of_several(
    derivatives: Callable[..., Derivatives], raw: Floats | None, base_coef: Floats, known: int | None,
    block: Floats, base: Floats, y: Floats, weights: Floats | None,
) -> Sums:  # fmt: skip
    eta, rank = _combine(base_coef, base), len(base_coef)
    if raw is not None:
        eta += _combine(raw, block)
    at = derivatives(eta, y, weights)
    sums = at.deviance, at.gradient(base), at.gradient(block)
    if known is None:
        return sums
    gram = at.gram(np.concatenate([base, block]), 0)
    return *sums, gram[:rank, :rank], gram[:rank, rank + known :], gram[rank + known :, rank:]
