"""The blend's sparse parts: subsets, for a few clear effects, and the lasso, for more and fainter ones."""

import math

import numpy as np

from bicsel.criteria import MarginalBIC
from bicsel.effort import EFFORT
from bicsel.engine import Model, Problem, WorkingSet
from bicsel.inference.averaging.fits import Fits
from bicsel.options.methods import Lasso
from bicsel.scoring.scoring import Scoring, masses_of
from bicsel.search.path import Path
from bicsel.search.penalties import weighting_of
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Watch, changed

REBATES = (0.0, 0.3, 0.6)  # shares of a term's price: a term may predict well before there is evidence for it


def subset_fits(problem: Problem, start: Model) -> Fits:
    """For each rebate, the posterior mean over the best model of each size."""
    search = SubsetSearch(WorkingSet(problem), Scoring.of(problem, MarginalBIC()), Watch(False))
    search.start_from(start)
    search.improve(depth=min(EFFORT.blended_terms, int(search.scoring.sample.m / 4)))
    scoring, quadratic = search.scoring, search.working.quadratic
    sizes = np.concatenate([quadratic.sizes_of([Model(), search.leader]), quadratic.sizes_of(search.found)])
    scores, counts = scoring.estimate(quadratic, sizes), np.count_nonzero(sizes, axis=1)
    scores[1:2] = np.inf if (sizes[2:] == sizes[1]).all(axis=1).any() or not search.leader else scores[1]
    scores[2:][counts[2:] == 0] = np.inf
    masses = np.array([masses_of(scores.clip(max=1e300) - rebate * scoring.price * counts) for rebate in REBATES])
    # The prior holds the information of one row, which matters where the classes are nearly separate.
    ridge = 0.0 if quadratic.is_exact else 1 / scoring.sample.n
    gram, gradient = quadratic.gram + ridge * np.eye(len(quadratic.gram)), quadratic.gradient - ridge * quadratic.anchor
    coef = masses @ changed(quadratic, gram=gram, gradient=gradient).solve(sizes)[0]
    return Fits.on(quadratic, coef, quadratic.base_at(coef))


def lasso_path(problem: Problem, whole: Path | None = None) -> Path:
    """On a coarse grid. A fold's lambdas mean what those of the `whole` do."""
    top = None if whole is None else whole.top * math.sqrt(problem.family.total / whole.working.problem.family.total)
    path = Path(WorkingSet(problem), weighting_of(Lasso(), problem), top, knots=False, rough=True)
    path.ratio = whole.ratio if whole else path.ratio**EFFORT.blended_stride
    return path


def lasso_fits(path: Path, count: int) -> Fits:
    """A path that has ended, or has run away, stays at its last sound point."""
    reach = path.extend(count, len(path.weighting.factors))
    reach -= reach > 1 and path.runs_away and not path.points.converged[reach - 1]
    points, indices = path.points, np.minimum(np.arange(count), reach - 1)
    return Fits.on(path.working.quadratic, points.coef[indices], points.base_coef[indices])
