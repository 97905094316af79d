"""Newton's method on a few bounded parameters, by differences. Each value is dear, so it asks for few."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bicsel.covariance.precision import Parameter
from bicsel.support import Floats

SPAN = 0.01  # of a difference: the error that it leaves in a parameter is about its square
REACH = 2.0  # of one step
NEAR = 0.3  # the distance within which a Hessian serves again


class Curvature(NamedTuple):
    point: Floats
    hessian: Floats


def newton_step(
    height: Callable[[list[float]], float], point: list[float], parameters: Sequence[Parameter], known: Curvature | None
) -> tuple[list[float], float, Curvature | None]:
    """The next point, by how much it should be lower, and the curvature that was used."""
    _, low, high = np.array(parameters).T
    start, moves = np.array(point), SPAN * np.eye(len(point))
    centre = np.minimum(np.maximum(start, low + SPAN), high - SPAN)
    middle = height(centre.tolist())
    above = np.array([height((centre + move).tolist()) for move in moves]) - middle
    if known is None or np.abs(known.point - start).max() > NEAR:
        hessian = np.diag(above + [height((centre - move).tolist()) - middle for move in moves])
        for one, other in combinations(range(len(point)), 2):
            both = height((centre + moves[one] + moves[other]).tolist()) - middle
            hessian[one, other] = hessian[other, one] = both - above[one] - above[other]
        known = Curvature(start, hessian / SPAN**2)
    hessian = known.hessian
    slope = above / SPAN - hessian.diagonal() * (SPAN / 2) + hessian.dot(start - centre)
    free = np.where(slope > 0, start > low, start < high)
    if not (free.any() and np.isfinite(slope.sum())):
        return point, 0.0, None
    values, vectors = np.linalg.eigh(hessian if free.all() else hessian[free][:, free])
    along, step = slope[free].dot(vectors), np.zeros(len(point))
    step[free] = -vectors.dot(along / np.maximum(np.abs(values), np.abs(along) / REACH + 1e-3))
    promise, before = -float(slope.dot(step)) / 2, middle + float(slope.dot(start - centre))
    for halvings in range(8):
        target = np.minimum(np.maximum(start + step, low), high).tolist()
        if (not halvings and np.abs(step).max() < NEAR / 2) or height(target) < before + 1e-9 * abs(before):
            return target, promise, None if halvings else known
        step /= 3
    return point, 0.0, None
