"""The one path loop: many steps on the working set, then one pass that checks them all against every other term."""

from copy import copy
from typing import NamedTuple

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.engine.newton import EXACT
from bicsel.engine.quadratic import Quadratic
from bicsel.engine.residuals import residuals_of
from bicsel.engine.working_set import WorkingSet
from bicsel.kernels.descent import trace_grid
from bicsel.kernels.homotopy import trace_knots
from bicsel.search.penalties import Weighting
from bicsel.search.stationarity import count_stationary

SWEEPS = 2000  # of descent at one lambda, before the fit is reported as not converged
NEWTON_STEPS = 30
SEPARATED = 0.005  # the share of the null deviance below which a yes/no or survival fit is taken to have run away
LOWEST = 1e-13  # lambda, relative to its start


class Points(NamedTuple):
    """Fits along a path, one in each row."""

    levels: Floats
    coef: Floats
    base_coef: Floats
    sizes: Ints
    deviance: Floats
    converged: Flags
    unshrunk: Floats  # the deviance without the penalty; from the quadratic, so exact only for Gaussian data
    rank: Ints

    def head(self, count: int) -> "Points":
        return Points._make(part[:count] for part in self)


class Path:
    """`points[:checked]` are stationary over all terms. The later ones are so only within the working set."""

    def __init__(
        self,
        working: WorkingSet,
        weighting: Weighting,
        top: float | None = None,
        *,
        knots: bool = True,
        rough: bool = False,
        confined: bool = False,
    ) -> None:
        """A `rough` path is solved just well enough to suggest supports. A `confined` one is never checked."""
        self.rough, self.confined = rough, confined
        self.working, self.weighting, problem = working, weighting, working.problem
        self.knots = knots and weighting.has_knots
        entries = weighting.entry_levels(problem.pulls)
        if not working.complete and not len(working.quadratic.terms):
            working.outside &= weighting.factors < np.inf
            working.add_best(entries)
        own = float(entries[problem.candidates].max()) if len(problem.candidates) else 0.0
        self.top = own if top is None else top
        # A grid of 100 points spans two decades of lambda on wide data and four on tall, and then carries on.
        self.ratio = (0.01 if problem.width >= problem.design.rows else 1e-4) ** (1 / 99)
        quadratic, level = working.quadratic, max(self.top, own) if self.knots else self.top
        self.points = Points(
            np.array([level]), np.zeros((1, len(quadratic.columns))), problem.null.base_coef[None],
            np.zeros((1, len(quadratic.terms)), np.int64), np.array([problem.null_deviance]), np.array([True]),
            np.array([problem.null_deviance]), np.array([0]),
        )  # fmt: skip
        self.checked = 1
        self.most_df = problem.design.rows  # a fit with more nonzeros is not worth finishing

    @property
    def ended(self) -> bool:
        """Whether the last point is as good as unpenalized, or has run away."""
        points = self.points
        if not points.converged[-1] and (self.runs_away or np.count_nonzero(points.coef[-1]) > self.most_df):
            return True
        return bool(points.levels[-1] <= LOWEST * self.top or self._settled)

    @property
    def runs_away(self) -> bool:
        """Whether a fit that fails to converge is on its way to separating the data, as every later one would be."""
        return not self.working.problem.family.quadratic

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
        problem, waiting = self.working.problem, len(self.points.levels) - self.checked
        if not problem.family.quadratic and problem.width < 10 * len(self.working.quadratic.columns):
            return True
        room = max(1 << 20, problem.design.nbytes // 256) // problem.design.rows
        return waiting >= (100 if problem.family.quadratic else min(max(room, 4), 100))

    def advance(self, count: int, most_terms: int) -> None:
        """Up to `count` more points on the working set, ending early at one that has over `most_terms` terms."""
        quadratic, points = self.working.quadratic, self.points
        level, start = points.levels[-1], points.coef[-1]
        if not quadratic.family.quadratic:
            new = self._newton_points(level * self.ratio ** np.arange(1, count + 1), most_terms)
        else:
            if self.knots:
                factors = self.weighting.factors[quadratic.terms]
                levels, coef, sizes, deviance = trace_knots(*quadratic.arrays, factors, level, start, count, most_terms)
                converged = levels >= 0
            else:
                levels = level * self.ratio ** np.arange(1, count + 1)
                coef, sizes, deviance, converged = self._descend(quadratic, levels, start, most_terms, True)
            _, unshrunk, rank, _ = quadratic.solve(sizes)
            new = Points(levels[: len(coef)], coef, quadratic.base_at(coef), sizes, deviance, converged, unshrunk, rank)
            if unshrunk[-1] < quadratic.resolution and len(coef) > 1:  # stop at the first such point, to re-anchor
                new = new.head(int((unshrunk < quadratic.resolution).argmax()) + 1)
        self.points = Points._make(map(np.concatenate, zip(points, new, strict=True)))
        if self.working.complete:
            self.checked = len(self.points.levels)
        self._sharpen()

    def _sharpen(self) -> None:
        """Where the last model's own fit is beyond the Gram matrix's digits, anchor there and score it again."""
        quadratic, points = self.working.quadratic, self.points
        if quadratic.family.quadratic and points.unshrunk[-1] < quadratic.resolution:
            self.working.anchor_at(points.sizes[-1])
            step = points.coef[-1] - quadratic.anchor
            points.unshrunk[-1] = self.working.refit(points.sizes[-1]).deviance
            points.deviance[-1] = quadratic.value + step @ (quadratic.gram @ step - 2 * quadratic.gradient)

    def _descend(self, quadratic: Quadratic, levels: Floats, start: Floats, most_terms: int, exact: bool) -> tuple:
        weighting = self.weighting
        factors, estimates, ridges = weighting.of(quadratic.terms)
        effort = (1e-3, 25) if self.rough else (1e-9, SWEEPS) if exact else (1e-5, 200)
        penalty = factors, estimates, weighting.pieces, weighting.power, ridges
        return trace_grid(*quadratic.arrays, *penalty, levels, start, most_terms, self.most_df, *effort)

    def _newton_points(self, levels: Floats, most_terms: int) -> Points:
        quadratic, rows = self.working.quadratic, []
        coef = self.points.coef[-1]
        tolerance = (1e-4 if self.rough else 1e-5) * self.working.problem.null_deviance
        for level in levels.tolist():
            coef, sizes, deviance, converged = self.solve_at(quadratic, level, coef, min(tolerance, 4e-3 * level**2))
            _, (unshrunk,), (rank,), _ = quadratic.solve(sizes[None])
            rows.append((level, coef, quadratic.base_at(coef), sizes, deviance, converged, unshrunk, rank))
            if np.count_nonzero(sizes) > most_terms or not converged:
                break
        return Points(*map(np.array, zip(*rows, strict=True)))

    def solve_at(
        self, quadratic: Quadratic, level: float, coef: Floats, tolerance: float
    ) -> tuple[Floats, Ints, float, bool]:
        """Proximal Newton at one lambda, with a new Hessian every few steps. It gives up on a fit that runs away."""
        levels, exact = np.array([level]), tolerance == EXACT
        separated = SEPARATED * self.working.problem.null_deviance * (quadratic.family.name != "poisson")
        for attempt in range(NEWTON_STEPS * (2 if exact else 1)):
            (coef,), (sizes,), (predicted,), (converged,) = self._descend(quadratic, levels, coef, len(coef), exact)
            step = coef - quadratic.anchor
            length = float(step.dot(quadratic.gram).dot(step) + quadratic.base_pull.dot(quadratic.base_pull))
            if length <= tolerance:
                return coef, sizes, predicted, converged or self.rough
            if np.count_nonzero(coef) > self.most_df or quadratic.deviance < separated:
                break
            base_coef, before = quadratic.base_at(coef), copy(quadratic)
            quadratic.move_to(coef, base_coef, refresh=attempt % 2 == 1 or exact)
            if not attempt % 2 and not exact:
                quadratic.learn_from(before)
            share, excess = 1.0, quadratic.deviance - predicted
            while not excess <= 0.9 * share * length + 1e-12 * abs(predicted) and share > 1e-6:
                share /= 2  # the step may have made things worse
                coef = before.anchor + share * step
                quadratic.move_to(coef, before.base_coef + share * (base_coef - before.base_coef), refresh=True)
                excess = quadratic.deviance - before.deviance - share * (predicted - before.deviance - length)
        return coef, sizes, quadratic.deviance, False

    def check(self) -> bool:
        """Check the new points against all terms. Those that fail are dropped, and the terms that they missed join."""
        working, points, first = self.working, self.points, self.checked
        self.checked = len(points.levels)
        if first == self.checked or self.confined or not working.outside.any():
            return True
        levels = np.maximum(points.levels[first:], LOWEST * self.top)
        residuals = residuals_of(working, points.coef[first:], points.base_coef[first:])
        self.checked = first + count_stationary(working, self.weighting, residuals, levels)
        quadratic, kept = working.quadratic, points.head(self.checked)
        self.points = kept._replace(
            coef=working.padded(kept.coef, len(quadratic.columns)),
            sizes=working.padded(kept.sizes, len(quadratic.terms)),
        )
        if self.checked == len(points.levels):
            return True
        if not quadratic.family.quadratic:
            quadratic.move_to(self.points.coef[-1], self.points.base_coef[-1], refresh=True)
        return False
