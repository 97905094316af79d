"""The one pass that checks many points of a path against every term outside the working set."""

import math

import numpy as np

from bicsel.engine import Residuals, WorkingSet
from bicsel.kernels.descent import find_suspects
from bicsel.search.penalties import Weighting
from bicsel.support import Floats, Ints

DOUBT = 0.06  # the share of lambda by which the pass may leave a gradient uncertain
CLOSE = 0.75  # outside least squares a wrong step is dear, so terms join once they have this share of their lambda


def count_stationary(working: WorkingSet, weighting: Weighting, residuals: Residuals, lambdas: Floats) -> int:
    """How many points, from the first on, no outside term would enter. The terms that might enter join the set."""
    earliest, urgency = _suspects(working, weighting, residuals, lambdas)
    suspects = np.flatnonzero(working.outside & (urgency > (1 if working.problem.family.is_quadratic else CLOSE)))
    known = len(working.quadratic.terms)
    if not len(suspects):
        return len(lambdas)
    if len(suspects) <= working.batch:
        working.add(suspects)
    else:  # the earliest come first, so that the path always gains ground; the most urgent save later passes
        count = working.batch * (2 if len(suspects) > 4 * working.batch else 1)
        working.add_best(np.minimum(urgency, 1e6) / 2e6 - earliest, urgency, count=count)
    # Those that joined are now tested exactly.
    starts, new = working.quadratic.starts[known:], working.quadratic.terms[known:]
    exact, penalty = np.full(len(new), len(lambdas)), (weighting.pieces, *weighting.of(new)[:2])
    find_suspects(
        residuals.gradients(known), starts, np.zeros(len(lambdas)), lambdas, *penalty, exact, np.zeros(len(new))
    )
    return int(min(exact.min(), earliest[working.outside].min(initial=len(lambdas))))


def _suspects(working: WorkingSet, weighting: Weighting, residuals: Residuals, lambdas: Floats) -> tuple[Ints, Floats]:
    """Per term, the first point at which it may enter, and the largest ratio of its gradient to its lambda."""
    problem = working.problem
    # One-step SCAD's lambdas can be zero, and then leave no room for doubt.
    room = 0.0 if len(weighting.estimates) else DOUBT * float(weighting.factors[working.outside].min()) / problem.unit
    shares, mix, doubts = _few_directions(residuals, lambdas, room)
    doubts *= problem.unit
    earliest, urgency = np.full(problem.terms.count, len(lambdas)), np.zeros(problem.terms.count)
    for span, starts, products in working.sweep(residuals.mixed(shares)):
        stride = max(1, 1024 * len(starts) // (starts[-1] + 1))  # a part of the gradients that stays in the cache
        for at in range(0, len(starts) - 1, stride):
            part = slice(span.start + at, min(span.start + at + stride, span.stop))
            bounds = starts[at : at + stride + 1]
            gradients = products[:, bounds[0] : bounds[-1]]
            gradients = np.ascontiguousarray(gradients) if mix is None else mix @ gradients
            penalty = weighting.pieces, *weighting.of(part)[:2]
            find_suspects(gradients, bounds, doubts, lambdas, *penalty, earliest[part], urgency[part])
    return earliest, urgency


def _few_directions(residuals: Residuals, lambdas: Floats, room: float) -> tuple[Floats, Floats | None, Floats]:
    """The residuals along a path lie close to a few directions, so the pass takes only those.

    Returns the directions as shares of the residuals, the mix of them that comes closest to each residual, and the
    length of what that misses. A standardized column has length one, so this bounds the error of its gradient.
    """
    values, vectors = np.linalg.eigh(residuals.gram() / np.outer(lambdas, lambdas))
    missed = np.cumsum(vectors**2 * np.maximum(values, 0), axis=1)
    missed += 1e-13 * values[-1] + residuals.rounding / lambdas[:, None] ** 2
    spare = int(np.count_nonzero(missed.max(axis=0) < room**2))
    rank = 4 * math.ceil(max(len(lambdas) - spare, 1) / 4)  # the kernels take four at a time
    if rank >= len(lambdas):
        return np.eye(len(lambdas)), None, np.zeros(len(lambdas))
    leading = vectors[:, -rank:]
    return leading.T / lambdas, leading * lambdas[:, None], np.sqrt(missed[:, -rank - 1]) * lambdas
