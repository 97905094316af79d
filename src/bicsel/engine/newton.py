"""The unpenalized fit of one model: Newton's method on its quadratic, and Firth's correction where that has no end."""

import math
from copy import copy
from dataclasses import dataclass

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.quadratic import NO_TERMS, Quadratic, inverse_root

MOST_STEPS = 100
SCORED, EXACT = 1e-3, 1e-13  # the fall in deviance that a last Newton step may promise: for a score, for coefficients


@dataclass(slots=True)
class Fit:
    """One fitted model. `quadratic` has just its terms, and is anchored at or next to `coef`."""

    quadratic: Quadratic
    sizes: Ints
    coef: Floats
    base_coef: Floats
    deviance: float
    df: int
    converged: bool = True
    separating: Ints | None = None  # where this is Firth's fit, the terms whose own estimates are infinite

    def deviances_without(self) -> Floats:
        """Per term, the deviance of the model less that term, as the quadratic gives it."""
        return self.quadratic.solve(self.sizes * ~np.eye(len(self.sizes), dtype=bool))[1]


def fit_base(null: Quadratic) -> bool:
    """Anchor a quadratic of no terms at the base model's fit. Returns whether that has no finite estimates."""
    family, base = null.family, null.base
    if family.quadratic and len(base) == 1:
        null.base_coef = np.array([family.first_intercept() / base[0, 0]])
        return False
    start = np.zeros(len(base))
    start[:1] = family.first_intercept() * math.sqrt(family.rows) * family.has_intercept
    null.move_to(null.anchor, start, refresh=True)
    if not family.quadratic:
        return _descend(null, NO_TERMS, EXACT)[1] is not None
    for _ in range(2):  # the second projection removes the rounding of the first
        null.move_to(null.anchor, null.base_at(null.anchor), refresh=False)
    return False


def fit_model(
    quadratic: Quadratic, sizes: Ints, null: Quadratic, tolerance: float, start: tuple[Floats, Floats] | None
) -> Fit:
    """Fit the model that has `sizes` of all the quadratic's terms, from `start` or else the quadratic's solution."""
    if quadratic.family.quadratic:
        return _least_squares(quadratic, sizes, null.value)
    fit, escape = maximize_likelihood(quadratic, sizes, null, tolerance, start)
    if escape is not None:
        quadratic.move_to(np.zeros(len(fit.coef)), null.base_coef, refresh=True)
        fit = _firth(quadratic, sizes, tolerance)
        lengths = np.sqrt(np.add.reduceat(escape**2, quadratic.starts[:-1])) if len(escape) else escape
        fit.separating = quadratic.terms[lengths > 0.05 * max(lengths.max(initial=0), 1e-2)]
    return fit


def _least_squares(quadratic: Quadratic, sizes: Ints, null: float) -> Fit:
    (coef,), (deviance,), (df,), pivot = quadratic.solve(sizes[None])
    # Rounding in the Gram matrix shows only near collinearity or a near-exact fit. There, refine on the residuals.
    for _ in range(2 * (pivot < 1e-3 or deviance < 1e-4 * quadratic.value)):
        quadratic.move_to(coef, quadratic.base_at(coef), refresh=False)
        (coef,), (deviance,), _, _ = quadratic.solve(sizes[None])
        if pivot > 1e-6 and deviance > 1e-8 * null:
            break
    return Fit(quadratic, sizes, coef, quadratic.base_at(coef), float(deviance), int(df))


def maximize_likelihood(
    quadratic: Quadratic, sizes: Ints, null: Quadratic, tolerance: float, start: tuple[Floats, Floats] | None
) -> tuple[Fit, Floats | None]:
    """The fit, and the direction in which its estimates run off to infinity if they do."""
    if start is None:
        coef = quadratic.solve(sizes[None])[0][0]
        start = coef, quadratic.base_at(coef)
    quadratic.move_to(*start, refresh=True)
    _, _, (rank,), pivot = quadratic.solve(sizes[None])
    # From a start near infinity, a separating term would look converged, or pass for an alias.
    if not quadratic.deviance <= null.deviance or rank < sizes.sum() or pivot < 1e-4:
        quadratic.move_to(np.zeros(len(start[0])), null.base_coef, refresh=True)
    return _descend(quadratic, sizes, tolerance)


def _descend(quadratic: Quadratic, sizes: Ints, tolerance: float) -> tuple[Fit, Floats | None]:
    previous, slow, rank, step = np.nan, 0, 0, quadratic.anchor
    for _ in range(MOST_STEPS):
        (coef,), (deviance,), (df,), _ = quadratic.solve(sizes[None])
        fit = Fit(quadratic, sizes, coef, quadratic.base_at(coef), float(deviance), int(df), converged=False)
        if df < rank:  # the curvature has vanished in some direction
            return fit, step
        step, base_step, rank = coef - quadratic.anchor, fit.base_coef - quadratic.base_coef, df
        promise = float(step.dot(quadratic.gradient) + quadratic.base_pull.dot(quadratic.base_pull))
        # Near a finite optimum each promise is about the square of the last. On the way to infinity it is 1/e of it.
        slow = slow + 1 if 1e-9 < promise < 0.02 and 0.2 * previous < promise < 0.6 * previous else 0
        if slow == 3:
            fit.converged = True  # as far as the deviance goes
            return fit, step
        stalled = promise <= 1e-22 * (abs(deviance) + 1) or previous / 2 <= promise < 1e-9
        if stalled or (promise < tolerance and promise < 0.1 * previous):
            fit.converged = True
            return fit, None
        previous, before = promise, copy(quadratic)
        for halvings in range(40):
            length = 0.5**halvings
            quadratic.move_to(before.anchor + length * step, before.base_coef + length * base_step, refresh=True)
            if promise < 1e-6 or quadratic.deviance <= before.deviance:  # rounding could hide so small a fall
                break
        else:
            fit.converged = promise < SCORED
            return fit, None
    return fit, step


def _firth(quadratic: Quadratic, sizes: Ints, tolerance: float) -> Fit:
    """Minimize the deviance less the log determinant of its Hessian, which keeps every estimate finite."""
    family, coef = quadratic.family, quadratic.solve(sizes[None])[0][0]
    live = np.flatnonzero(coef)
    standardized = quadratic.scaling.to_raw(np.eye(len(coef))[live], quadratic.terms)
    rows = np.concatenate([quadratic.base, quadratic.source.multiply(quadratic.columns, standardized)])

    def examine(theta: Floats) -> tuple[float, Floats, Floats]:
        local = family.local(theta @ rows)
        root = inverse_root(local.gram(rows, 0))
        return local.deviance + 2 * np.linalg.slogdet(root)[1], local.residual, root

    theta = np.concatenate([quadratic.base_coef, np.zeros(len(live))])
    theta[int(family.has_intercept) : len(quadratic.base)] = 0  # the kept terms may be the ones at infinity
    theta[: int(family.has_intercept)] = family.first_intercept() * math.sqrt(family.rows)
    objective, residual, root = examine(theta)
    promise = np.inf
    for _ in range(MOST_STEPS * (1 if tolerance == SCORED else 4)):
        basis = root.T @ rows
        pull = basis @ (residual + family.firth(theta @ rows, basis))
        if (promise := float(pull @ pull)) < max(tolerance / 100, 1e-13):
            break
        for length in 0.5 ** np.arange(30) * min(1, 3 / math.sqrt(promise) + 0.3):
            trial = examine(moved := theta + length * (root @ pull))
            if trial[0] <= objective - 0.5 * length * promise + 1e-12 * abs(objective):
                break
        else:
            break
        theta, (objective, residual, root) = moved, trial
    coef[live] = theta[len(quadratic.base) :]
    quadratic.move_to(coef, theta[: len(quadratic.base)], refresh=True)
    return Fit(quadratic, sizes, coef, quadratic.base_coef, quadratic.deviance, len(live), promise < SCORED)
