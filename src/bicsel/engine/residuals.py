"""The weighted residuals of several fits on a working set, made orthogonal to the base model.

`gram` has their products with each other, each good to `rounding`. `mixed` gives linear combinations of them, and
`gradients` their products with the standardized columns of the set's terms past its first `known`.
"""

import numpy as np

from bicsel.engine.working_set import WorkingSet
from bicsel.support import Floats


class _Implicit:
    """Least-squares residuals are linear in the coefficients, so only the mixtures that a pass needs are formed."""

    def __init__(self, working: WorkingSet, coef: Floats, base_coef: Floats) -> None:
        self.working, self.coef, self.base_coef = working, coef, base_coef
        steps = coef - working.quadratic.anchor
        self.rounding = 1e-14 * (working.quadratic.value + float(np.square(steps).sum(axis=1).min()))

    def gram(self) -> Floats:
        quadratic = self.working.quadratic
        steps = self.coef - quadratic.anchor
        falls = steps @ quadratic.gradient
        squares = quadratic.value - self.working.problem.family.excess
        return squares - falls - falls[:, None] + steps @ quadratic.gram @ steps.T

    def mixed(self, shares: Floats) -> Floats:
        family = self.working.problem.family
        rows = self.working.quadratic.linear_predictor(-shares @ self.coef, -shares @ self.base_coef)
        for row, share in zip(rows, shares.sum(axis=1), strict=True):
            row += share * family.y
        return family.weighed(rows)

    def gradients(self, known: int) -> Floats:
        quadratic = self.working.quadratic
        first = quadratic.starts[known]
        return quadratic.gradient[first:] - (self.coef - quadratic.anchor[:first]) @ quadratic.gram[:first, first:]


class _Explicit:
    rounding = 0.0

    def __init__(self, working: WorkingSet, coef: Floats, base_coef: Floats) -> None:
        family, basis = working.problem.family, working.problem.base.basis
        self.working, self.rows = working, working.quadratic.linear_predictor(coef, base_coef)
        weighted = basis if family.weights is None else basis * family.weights
        for row in self.rows:
            residual = family.derivatives(row).residual
            np.subtract(residual, residual.dot(basis.T).dot(weighted), out=row)

    def gram(self) -> Floats:
        weights = self.working.problem.family.weights
        scaled = self.rows if weights is None else self.rows / np.sqrt(np.where(weights > 0, weights, 1))
        scaled = scaled.reshape(len(scaled), -1)
        return scaled @ scaled.T

    def mixed(self, shares: Floats) -> Floats:
        return shares @ self.rows.reshape(len(self.rows), -1)

    def gradients(self, known: int) -> Floats:
        quadratic = self.working.quadratic
        products = quadratic.objective.design.inner(quadratic.columns[quadratic.starts[known] :], self.rows)
        return quadratic.objective.scaling.standardize(products, quadratic.terms[known:])


Residuals = _Implicit | _Explicit


def residuals_of(working: WorkingSet, coef: Floats, base_coef: Floats) -> Residuals:
    return (_Implicit if working.quadratic.is_exact else _Explicit)(working, coef, base_coef)
