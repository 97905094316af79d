"""Firth's fit: it minimizes the deviance less the log determinant of its Hessian, which keeps every estimate finite."""

import math
from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.engine.line_search import line_search
from bicsel.engine.quadratic import Quadratic
from bicsel.families.derivatives import Derivatives
from bicsel.families.products import inverse_root
from bicsel.support import Floats, Ints


class _Point(NamedTuple):
    height: float
    theta: Floats  # the base model's coefficients, and then the others
    at: Derivatives
    root: Floats  # of the Hessian's inverse


def firth_fit(
    quadratic: Quadratic, sizes: Ints, base_coef: Floats, tolerance: float, steps: int
) -> tuple[Quadratic, int, float]:
    """From `base_coef` alone, since kept terms may be at infinity too.

    Returns the quadratic anchored at the fit, the fit's rank, and what a further step would still promise.
    """
    objective, coef = quadratic.objective, quadratic.solve(sizes[None])[0][0]
    family, live = objective.family, quadratic.live(coef)
    rows = np.concatenate([objective.base, quadratic.standardized(live)])

    def examine(origin: Floats, direction: Floats, length: float) -> _Point:
        at = family.derivatives(objective.combine(theta := origin + length * direction, rows))
        root = inverse_root(at.gram(rows, 0))
        return _Point(at.deviance + 2 * np.linalg.slogdet(root)[1], theta, at, root)

    point = examine(start := np.concatenate([base_coef, np.zeros(len(live))]), start, 0.0)
    promise, last, secants = np.inf, None, deque[tuple[Floats, Floats]](maxlen=6)
    for _ in range(steps):
        height, theta, at, root = point
        at.residual = at.residual + family.firth(objective.combine(theta, rows), rows, root)
        gradient = at.gradient(rows)
        if (promise := float(np.square(gradient @ root).sum())) < tolerance:
            break
        if last is not None and promise < 1 and (theta - last[0]) @ (last[1] - gradient) > 0:
            secants.append((theta - last[0], last[1] - gradient))
        step, last = _step(gradient, root, secants), (theta, gradient)
        trial, first, fall = partial(examine, theta, step), min(1, 3 / math.sqrt(promise) + 0.3), float(step @ gradient)
        if not (
            moved := line_search(trial, lambda point: point.height, height + 1e-12 * abs(height), -fall / 2, first)
        ):
            break
        point = moved
    coef[live] = point.theta[len(base_coef) :]
    return quadratic.at(coef, point.theta[: len(base_coef)]), len(live), promise


def _step(gradient: Floats, root: Floats, secants: deque[tuple[Floats, Floats]]) -> Floats:
    """Newton's, put right by L-BFGS. The Hessian leaves out the determinant's curvature, which can be as large."""
    shares = []
    for move, change in reversed(secants):
        shares.append(move @ gradient / (move @ change))
        gradient = gradient - shares[-1] * change
    step = root @ (gradient @ root)
    for (move, change), share in zip(secants, reversed(shares), strict=True):
        step += (share - change @ step / (move @ change)) * move
    return step
