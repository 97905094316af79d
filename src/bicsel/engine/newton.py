"""The unpenalized fit of one model: Newton's method on its quadratic, and Firth's correction where that has no end."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine.firth import firth_fit
from bicsel.engine.line_search import along, line_search
from bicsel.engine.models import Model
from bicsel.engine.objective import Objective
from bicsel.engine.quadratic import NO_COEF, NO_TERMS, Quadratic, inverse_root
from bicsel.engine.scaling import norms
from bicsel.support import Floats, Ints, changed

SCORED, EXACT = 1e-3, 1e-13  # the fall in deviance that a last Newton step may promise: for a score, for coefficients
Start = tuple[Floats, Floats]  # coefficients, and those of the base model


class Fit(NamedTuple):
    """One fitted model. `quadratic` has just its terms, and is anchored at or next to `coef`."""

    quadratic: Quadratic
    sizes: Ints
    coef: Floats
    base_coef: Floats
    deviance: float
    df: int
    converged: bool = True
    separating: Ints | None = None  # where this is Firth's fit, the terms whose own estimates are infinite

    @property
    def model(self) -> Model:
        return Model(zip(self.quadratic.terms.tolist(), self.sizes.tolist(), strict=True))

    def linear_predictor(self) -> Floats:
        return self.quadratic.linear_predictor(self.coef, self.base_coef)

    def predictor_and_columns(self) -> Floats:
        """The linear predictor, and then the standardized columns that have a coefficient, net of the base model."""
        quadratic, units = self.quadratic, np.eye(len(self.coef))[np.flatnonzero(self.coef)]
        base = np.concatenate([self.base_coef[None], -(units @ quadratic.cross.T) @ quadratic.base_root.T])
        return quadratic.linear_predictor(np.concatenate([self.coef[None], units]), base)

    def columns(self) -> Floats:
        return self.predictor_and_columns()[1:]

    def exactly(self) -> "Fit":
        """With the coefficients of the real loss, where the searches see a smoothed one."""
        objective, live, coef = self.quadratic.objective, np.flatnonzero(self.coef), self.coef.copy()
        if not objective.family.is_smoothed:
            return self
        block, rank = np.concatenate([objective.base, self.quadratic.standardized(live)]), len(objective.base)
        step = objective.family.exact_step(np.concatenate([self.base_coef, coef[live]]) @ block, block)
        coef[live] += step[rank:]
        coef[live[coef[live] == 0]] = 1e-300  # an exact zero would pass for an aliased column
        return self._replace(coef=coef, base_coef=self.base_coef + step[:rank])

    def owners(self) -> Ints:
        """The term of each of `columns`."""
        return np.repeat(self.quadratic.terms, self.quadratic.widths)[self.coef != 0]

    def strengths(self) -> Floats:
        """Per term, the sum of what dropping each of its columns would add to the quadratic."""
        live, z = np.flatnonzero(self.coef), np.zeros((1, len(self.coef)))
        z[0, live] = self.coef[live] / np.linalg.norm(inverse_root(self.quadratic.gram[np.ix_(live, live)]), axis=1)
        return np.square(norms(z, self.quadratic.starts)[0])

    def deviances_without(self) -> Floats:
        """Per term, the deviance of the model less that term, as the quadratic gives it."""
        return self.quadratic.solve(self.sizes * ~np.eye(len(self.sizes), dtype=bool))[1]


def fit_base(objective: Objective) -> tuple[Quadratic, bool]:
    """The quadratic of no terms at the base model's fit, and whether that has no finite estimates."""
    family, base = objective.family, objective.base
    if family.is_quadratic and len(base) == 1 and family.precision is None:  # the first pass evaluates it
        return Quadratic.empty(objective, family.first_intercept() / base[0, :1]), False
    start = _intercept_alone(objective)
    null = Quadratic.empty(objective, start).at(NO_COEF, start)
    if not family.is_quadratic:
        fit, escape = _newton(null, NO_TERMS, EXACT)
        return fit.quadratic, escape is not None
    for _ in range(2):  # the second projection removes the rounding of the first
        null = null.at(NO_COEF, null.base_at(NO_COEF))
    return null, False


def _intercept_alone(objective: Objective) -> Floats:
    family, count = objective.family, objective.design.predictors
    start = np.zeros(len(objective.base) * count)
    if family.has_intercept and family.precision is None:
        start[:count] = family.first_intercept() * math.sqrt(family.total)
    return start


def fit_model(quadratic: Quadratic, sizes: Ints, null: Quadratic, tolerance: float, start: Start | None) -> Fit:
    """Fit the model that has `sizes` of all the quadratic's terms, from `start` or else the quadratic's solution."""
    if quadratic.is_exact:
        return _least_squares(quadratic, sizes, null.value)
    fit, escape = maximize_likelihood(quadratic, sizes, null, tolerance, start)
    if escape is None:
        return fit
    lengths = np.sqrt(np.add.reduceat(escape**2, quadratic.starts[:-1])) if len(escape) else escape
    if (family := quadratic.objective.family).has_parameters:
        held = changed(quadratic.objective, family=family.held_at(fit.linear_predictor()))
        quadratic = changed(quadratic, objective=held)
    culprits = quadratic.terms[lengths > 0.05 * max(lengths.max(initial=0), 1e-2)]
    return fit_separating(quadratic, sizes, null, tolerance, culprits)


def fit_separating(quadratic: Quadratic, sizes: Ints, null: Quadratic, tolerance: float, culprits: Ints) -> Fit:
    """Firth's fit of a model in which these terms have no finite estimates."""
    steps, start = EFFORT.newton_steps * (1 if tolerance == SCORED else 4), _intercept_alone(quadratic.objective)
    quadratic = quadratic.at(np.zeros(len(quadratic.anchor)), null.base_coef)
    quadratic, df, promise = firth_fit(quadratic, sizes, start, max(tolerance / 100, 1e-13), steps)
    return Fit(
        quadratic, sizes, quadratic.anchor, quadratic.base_coef, quadratic.deviance, df, promise < SCORED, culprits
    )


def _least_squares(quadratic: Quadratic, sizes: Ints, null: float) -> Fit:
    (coef,), (deviance,), (df,), pivot = quadratic.solve(sizes[None])
    # Rounding in the Gram matrix shows only near collinearity or a near-exact fit. There, refine on the residuals.
    for _ in range(2 * (pivot < 1e-3 or deviance < 1e-4 * quadratic.value)):
        quadratic = quadratic.at(coef, quadratic.base_at(coef))
        (coef,), (deviance,), _, _ = quadratic.solve(sizes[None])
        if pivot > 1e-6 and deviance > 1e-8 * null:
            break
    return Fit(quadratic, sizes, coef, quadratic.base_at(coef), float(deviance), int(df))


def maximize_likelihood(
    quadratic: Quadratic, sizes: Ints, null: Quadratic, tolerance: float, start: Start | None
) -> tuple[Fit, Floats | None]:
    """The fit, and the direction in which its estimates run off to infinity if they do."""
    if start is None:
        coef = quadratic.solve(sizes[None])[0][0]
        start = coef, quadratic.base_at(coef)
    before, quadratic, family = quadratic, quadratic.at(*start), quadratic.objective.family
    if family.has_scale and quadratic.deviance > before.deviance * (1 + 20 / family.total):
        # Where a dropped term held an outlier, the quadratic bends the others to reach it, and a fit can stick there.
        still = before.at(before.anchor * (start[0] != 0), before.base_coef)
        quadratic = still if still.deviance < quadratic.deviance else quadratic
    _, _, (rank,), pivot = quadratic.solve(sizes[None])
    # From a start near infinity, a separating term would look converged, or pass for an alias.
    if not quadratic.deviance <= null.deviance or rank < sizes.sum() or pivot < 1e-4:
        quadratic = quadratic.at(np.zeros(len(start[0])), null.base_coef)
    return _newton(quadratic, sizes, tolerance)


def _newton(quadratic: Quadratic, sizes: Ints, tolerance: float) -> tuple[Fit, Floats | None]:
    previous, slow, rank, step, family = np.nan, 0, 0, quadratic.anchor, quadratic.objective.family
    for _ in range(EFFORT.newton_steps):
        (coef,), (deviance,), (df,), _ = quadratic.solve(sizes[None])
        fit = Fit(quadratic, sizes, coef, quadratic.base_at(coef), float(deviance), int(df))
        if df < rank and family.can_separate:  # the curvature has vanished in some direction
            break
        step, rank = coef - quadratic.anchor, df
        promise = float(step.dot(quadratic.gradient) + quadratic.base_gradient.dot(quadratic.base_gradient))
        if family.has_scale:
            promise *= family.total / quadratic.deviance
        # Near a finite optimum each promise is about the square of the last. On the way to infinity it is 1/e of it.
        slow = slow + 1 if 1e-9 < promise < 0.02 and 0.2 * previous < promise < 0.6 * previous else 0
        if slow == 3 and family.can_separate:
            return fit, step  # converged, as far as the deviance goes
        stalled = (
            promise <= 1e-22 * (family.total if family.has_scale else abs(deviance) + 1)
            or previous / 2 <= promise < 1e-9
        )
        if stalled or (promise < tolerance and promise < (0.1 if family.can_separate else 0.7) * previous):
            return fit, None
        ceiling = np.inf if promise < 1e-6 else quadratic.deviance  # rounding could hide so small a fall
        moved = line_search(partial(along, quadratic, coef, fit.base_coef), lambda point: point.deviance, ceiling, 0.0)
        if moved is None:
            return (fit if promise < SCORED else _unfinished(fit)), None
        quadratic, previous = moved, promise
    return (fit._replace(converged=False), step) if family.can_separate else (_unfinished(fit), None)


def _unfinished(fit: Fit) -> Fit:
    """The last point that was really reached, since the step beyond it may promise anything."""
    last = fit.quadratic
    return fit._replace(coef=last.anchor, base_coef=last.base_coef, deviance=last.deviance, converged=False)
