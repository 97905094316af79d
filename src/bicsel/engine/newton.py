"""The unpenalized fit of one model: Newton's method on its quadratic, and Firth's correction where that has no end."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine.models import Model
from bicsel.engine.objective import Objective
from bicsel.engine.quadratic import NO_COEF, NO_TERMS, Quadratic, inverse_root
from bicsel.engine.scaling import norms
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats, Ints, changed

SCORED, EXACT = 1e-3, 1e-13  # the fall in deviance that a last Newton step may promise: for a score, for coefficients
Point = TypeVar("Point")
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


def line_search(
    at: Callable[[float], Point], height: Callable[[Point], float], start: float, rise: float, first: float = 1.0
) -> Point | None:
    """Halve a step from the length `first` until the height is at most `start + length * rise`, if that can be."""
    for halvings in range(40):
        length = first * 0.5**halvings
        if height(point := at(length)) <= start + length * rise:
            return point
    return None


def along(quadratic: Quadratic, coef: Floats, base_coef: Floats, length: float) -> Quadratic:
    """The quadratic at this share of the way from its anchor to these coefficients."""
    anchor, base = quadratic.anchor, quadratic.base_coef
    return quadratic.at(anchor + length * (coef - anchor), base + length * (base_coef - base))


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
    fit = _firth(quadratic.at(np.zeros(len(fit.coef)), null.base_coef), sizes, tolerance)
    return fit._replace(separating=quadratic.terms[lengths > 0.05 * max(lengths.max(initial=0), 1e-2)])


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
    quadratic = quadratic.at(*start)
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


def _firth(quadratic: Quadratic, sizes: Ints, tolerance: float) -> Fit:
    """Minimize the deviance less the log determinant of its Hessian, which keeps every estimate finite."""
    objective, coef = quadratic.objective, quadratic.solve(sizes[None])[0][0]
    family, live, rank = objective.family, quadratic.live(coef), len(quadratic.base_coef)
    rows = np.concatenate([objective.base, quadratic.standardized(live)])

    def examine(origin: Floats, direction: Floats, length: float) -> tuple[float, Floats, Derivatives, Floats]:
        at = family.derivatives(objective.combine(theta := origin + length * direction, rows))
        root = inverse_root(at.gram(rows, 0))
        return at.deviance + 2 * np.linalg.slogdet(root)[1], theta, at, root

    theta = np.concatenate([_intercept_alone(objective), np.zeros(len(live))])  # kept terms may be at infinity too
    (height, theta, at, root), promise = examine(theta, theta, 0.0), np.inf
    for _ in range(EFFORT.newton_steps * (1 if tolerance == SCORED else 4)):
        at.residual = at.residual + family.firth(objective.combine(theta, rows), rows, root)
        gradient = at.gradient(rows) @ root
        if (promise := float(gradient @ gradient)) < max(tolerance / 100, 1e-13):
            break
        trial, first = partial(examine, theta, root @ gradient), min(1, 3 / math.sqrt(promise) + 0.3)
        if not (point := line_search(trial, lambda point: point[0], height + 1e-12 * abs(height), -promise / 2, first)):
            break
        height, theta, at, root = point
    coef[live] = theta[rank:]
    quadratic = quadratic.at(coef, theta[:rank])
    return Fit(quadratic, sizes, coef, quadratic.base_coef, quadratic.deviance, len(live), promise < SCORED)
