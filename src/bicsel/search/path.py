"""The one path loop: many steps on the working set, then one pass that checks them all against every other term."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import EXACT, Models, Quadratic, WorkingSet, along, line_search, residuals_of
from bicsel.kernels.descent import trace_grid
from bicsel.kernels.homotopy import trace_knots
from bicsel.search.penalties import Weighting
from bicsel.search.stationarity import count_stationary
from bicsel.support import Flags, Floats, Ints

LOWEST = 1e-13  # lambda, relative to its start


class Points(NamedTuple):
    """Fits along a path, one in each row."""

    lambdas: Floats
    coef: Floats
    base_coef: Floats
    sizes: Ints
    deviance: Floats
    converged: Flags
    unshrunk: Floats  # the deviance without the penalty; from the quadratic, so exact only for least squares
    rank: Ints

    def head(self, count: int) -> "Points":
        return Points._make(part[:count] for part in self)


class Path:
    """`points[:checked]` are stationary over all terms. The later ones are so only within the working set."""

    def __init__(
        self, working: WorkingSet, weighting: Weighting, top: float | None = None,
        *, knots: bool = True, rough: bool = False, confined: bool = False,
    ) -> None:  # fmt: skip
        """A `rough` path is solved just well enough to suggest supports. A `confined` one is never checked."""
        self.rough, self.confined = rough, confined
        self.working, self.weighting, problem = working, weighting, working.problem
        self.knots = knots and weighting.has_knots
        entries = weighting.entry_lambdas(problem.gradients)
        if not working.complete and not len(working.quadratic.terms):
            working.outside &= weighting.factors < np.inf
            working.add_best(entries)
        own = float(entries[problem.candidates].max()) if len(problem.candidates) else 0.0
        self.top = own if top is None else top
        # A grid of 100 points spans two decades of lambda on wide data and four on tall, and then carries on.
        self.ratio = (0.01 if problem.width >= problem.design.rows else 1e-4) ** (1 / 99)
        quadratic, lam = working.quadratic, max(self.top, own) if self.knots else self.top
        self.points = Points(
            np.array([lam]), np.zeros((1, len(quadratic.columns))), problem.null.base_coef[None],
            np.zeros((1, len(quadratic.terms)), np.int64), np.array([problem.null_deviance]), np.array([True]),
            np.array([problem.null_deviance]), np.array([0]),
        )  # fmt: skip
        self.checked = 1
        self.most_df = (
            problem.design.rows * problem.design.predictors
        )  # a fit with more nonzeros is not worth finishing

    @property
    def models(self) -> Models:
        return Models(self.working.quadratic.terms, self.points.sizes)

    @property
    def ended(self) -> bool:
        """Whether the last point is as good as unpenalized, or has run away."""
        points = self.points
        if not points.converged[-1] and (self.runs_away or np.count_nonzero(points.coef[-1]) > self.most_df):
            return True
        return bool(points.lambdas[-1] <= LOWEST * self.top or self._settled)

    @property
    def runs_away(self) -> bool:
        """Whether a fit that fails to converge is on its way to separating the data, as every later one would be."""
        return self.working.problem.family.can_separate

    @property
    def _settled(self) -> bool:
        """Every term that can enter is in, and shrinkage has ceased to matter."""
        points = self.points
        if self.knots or points.deviance[-1] > points.unshrunk[-1] * (1 + 1e-7):
            return False
        return bool(np.count_nonzero(points.sizes[-1]) >= np.count_nonzero(self.weighting.factors < np.inf))

    @property
    def is_due(self) -> bool:
        """Whether to check now: before residuals crowd memory, or because a pass costs less than wasted steps."""
        problem, waiting = self.working.problem, len(self.points.lambdas) - self.checked
        if not problem.family.is_quadratic and problem.width < 10 * len(self.working.quadratic.columns):
            return True
        room = max(1 << 20, problem.design.nbytes // 256) // (problem.design.rows * problem.design.predictors)
        return waiting >= min(np.inf if problem.family.is_quadratic else max(room, 4), EFFORT.unchecked_points)

    def extend(self, count: int, most_terms: int) -> int:
        """Give it `count` checked points if it goes that far, and return how many of them it has."""
        problem = self.working.problem
        room = (problem.family.total - problem.base.df - 1) * problem.design.predictors
        while not self.ended and (short := count - len(self.points.lambdas)) > 0:
            if np.count_nonzero(self.points.sizes[-1]) > most_terms or self.points.rank[-1] >= room:
                break
            self.advance(short, most_terms)
            self.check()
        return min(count, len(self.points.lambdas))

    def advance(self, count: int, most_terms: int) -> None:
        """Up to `count` more points on the working set, ending early at one that has over `most_terms` terms."""
        quadratic, points = self.working.quadratic, self.points
        lam, start = points.lambdas[-1], points.coef[-1]
        if not quadratic.is_exact:
            new = self._newton_points(lam * self.ratio ** np.arange(1, count + 1), most_terms)
        else:
            if self.knots:
                factors = self.weighting.factors[quadratic.terms]
                lambdas, coef, sizes, deviance = trace_knots(*quadratic.arrays, factors, lam, start, count, most_terms)
                sizes, converged = self._with_parents(sizes), lambdas >= 0
            else:
                lambdas = lam * self.ratio ** np.arange(1, count + 1)
                coef, sizes, deviance, converged = self._descend(quadratic, lambdas, start, most_terms, True)
                lambdas = lambdas[: len(coef)]
            _, unshrunk, rank, _ = quadratic.solve(sizes)
            new = Points(lambdas, coef, quadratic.base_at(coef), sizes, deviance, converged, unshrunk, rank)
            if unshrunk[-1] < quadratic.resolution and len(coef) > 1:  # stop at the first such point, to re-anchor
                new = new.head(int((unshrunk < quadratic.resolution).argmax()) + 1)
        self.points = Points._make(map(np.concatenate, zip(points, new, strict=True)))
        if self.working.complete:
            self.checked = len(self.points.lambdas)
        self._sharpen()

    def _sharpen(self) -> None:
        """Where the last model's own fit is beyond the Gram matrix's digits, anchor there and score it again."""
        quadratic, points = self.working.quadratic, self.points
        if quadratic.is_exact and points.unshrunk[-1] < quadratic.resolution:
            self.working.anchor_at(last := self.models.at(-1))
            quadratic = self.working.quadratic
            step = points.coef[-1] - quadratic.anchor
            points.unshrunk[-1] = self.working.refit(last).deviance
            points.deviance[-1] = quadratic.value + step @ (quadratic.gram @ step - 2 * quadratic.gradient)

    def _descend(self, quadratic: Quadratic, lambdas: Floats, start: Floats, most_terms: int, exact: bool) -> tuple:
        weighting = self.weighting
        factors, estimates, ridges = weighting.of(quadratic.terms)
        effort = (1e-9, EFFORT.sweeps) if exact else (1e-5, EFFORT.inner_sweeps)
        effort = (1e-3, EFFORT.rough_sweeps) if self.rough else effort
        penalty = factors, estimates, weighting.pieces, weighting.power, ridges
        coef, sizes, *rest = trace_grid(*quadratic.arrays, *penalty, lambdas, start, most_terms, self.most_df, *effort)
        return coef, self._with_parents(sizes), *rest

    def _with_parents(self, sizes: Ints) -> Ints:
        """A parent is in the model, and is charged for, even where the penalty holds its own coefficient at zero."""
        quadratic, hierarchy = self.working.quadratic, self.working.problem.hierarchy
        return sizes if hierarchy is None else hierarchy.completed(quadratic.terms, sizes, quadratic.widths)

    def _newton_points(self, lambdas: Floats, most_terms: int) -> Points:
        quadratic, rows = self.working.quadratic, []
        coef = self.points.coef[-1]
        tolerance = (1e-4 if self.rough else 1e-5) * self.working.problem.null_deviance
        for lam in lambdas.tolist():
            near = min(tolerance, 4e-3 * lam**2)
            quadratic, coef, sizes, deviance, converged = self.solve_at(quadratic, lam, coef, near)
            _, (unshrunk,), (rank,), _ = quadratic.solve(sizes[None])
            rows.append((lam, coef, quadratic.base_at(coef), sizes, deviance, converged, unshrunk, rank))
            if np.count_nonzero(sizes) > most_terms or not converged:
                break
        self.working.quadratic = quadratic
        return Points(*map(np.array, zip(*rows, strict=True)))

    def solve_at(
        self, quadratic: Quadratic, lam: float, coef: Floats, tolerance: float
    ) -> tuple[Quadratic, Floats, Ints, float, bool]:
        """Proximal Newton at one lambda, with a new Hessian every few steps. It gives up on a fit that runs away."""
        lambdas, exact, problem = np.array([lam]), tolerance == EXACT, self.working.problem
        for attempt in range(EFFORT.proximal_steps * (2 if exact else 1)):
            (coef,), (sizes,), (predicted,), (converged,) = self._descend(quadratic, lambdas, coef, len(coef), exact)
            step, before = coef - quadratic.anchor, quadratic
            length = float(step.dot(quadratic.gram).dot(step) + quadratic.base_gradient.dot(quadratic.base_gradient))
            if length <= tolerance:
                return quadratic, coef, sizes, predicted, converged or self.rough
            ran_away = quadratic.deviance < problem.family.runaway_share * problem.null_deviance
            if ran_away or np.count_nonzero(coef) > self.most_df:
                break
            base_coef, renewed = quadratic.base_at(coef), attempt % 2 == 1 or exact
            quadratic = before.at(coef, base_coef, renewed)
            quadratic = quadratic if renewed else quadratic.corrected_from(before)
            if not quadratic.deviance <= predicted + 0.9 * length + (rounding := 1e-12 * abs(predicted)):
                trial, rise = partial(along, before, coef, base_coef), predicted - before.deviance - 0.1 * length
                shorter = line_search(trial, lambda point: point.deviance, before.deviance + rounding, rise, 0.5)
                quadratic, coef = shorter or before, (shorter or before).anchor
        return quadratic, coef, sizes, quadratic.deviance, False

    def check(self) -> bool:
        """Check the new points against all terms. Those that fail are dropped, and the terms that they missed join."""
        working, points, models, first = self.working, self.points, self.models, self.checked
        self.checked = len(points.lambdas)
        if first == self.checked or self.confined or not working.outside.any():
            return True
        lambdas = np.maximum(points.lambdas[first:], LOWEST * self.top)
        residuals = residuals_of(working, points.coef[first:], points.base_coef[first:])
        self.checked = first + count_stationary(working, self.weighting, residuals, lambdas)
        quadratic, kept = working.quadratic, points.head(self.checked)
        coef = np.zeros((self.checked, len(quadratic.columns)))
        coef[:, : kept.coef.shape[1]] = kept.coef
        self.points = kept._replace(coef=coef, sizes=quadratic.sizes_of(models.take(slice(self.checked))))
        if self.checked == len(points.lambdas):
            return True
        if not quadratic.is_exact:
            working.quadratic = quadratic.at(
                coef[-1], kept.base_coef[-1], new_hessian=False
            )  # the terms that joined renewed it
        return False
