"""The diagonal D that the exact search's bound rests on: as large as can be, with gram - D positive definite.

D is constant within each term. The matrices here use only their upper triangles.
"""

import numpy as np

from bicsel.kernels.jit import step
from bicsel.kernels.supports import ALIASED, add_multiple, dot
from bicsel.support import Floats, Ints

BARRIER = 0.005  # its weight beside the bound, in prices of one term


@step
def eliminate(matrix: Floats, size: int, first: int, last: int, skip: bool) -> tuple[int, float]:
    """Cholesky steps on the rows `first` to `last`. Returns where it stopped, and the least pivot.

    It stops at an aliased column or, with `skip`, passes over it. A finished row holds its part of the factor.
    """
    least = 1.0
    for a in range(first, last):
        row, pivot = matrix[a], matrix[a, a]
        if pivot > ALIASED:
            least, scale = min(least, pivot), 1 / np.sqrt(pivot)
            for c in range(a, size):
                row[np.uint64(c)] *= scale
            for b in range(a + 1, size):
                add_multiple(matrix[b, b:], -row[b], row[b:], size - b)
        elif not skip:
            return a, least
    return last, least


@step
def invert(factor: Floats, size: int, inverse: Floats, work: Floats) -> float:
    """The whole inverse of R'R from the upper triangle R, from the last row up. Returns its trace."""
    trace = 0.0
    for a in range(size - 1, -1, -1):
        rest, row, scale = size - a - 1, factor[a, a + 1 :], 1 / factor[a, a]
        for b in range(rest):
            work[b] = -scale * dot(inverse[a + 1 + b, a + 1 :], row, rest)
            inverse[a, a + 1 + b] = inverse[a + 1 + b, a] = work[b]
        inverse[a, a] = scale * (scale - dot(work, row, rest))
        trace += inverse[a, a]
    return trace


@step
def first_diagonal(inverse: Floats, starts: Ints, work: Floats, diagonal: Floats) -> None:
    """A guess from the Gram matrix's `inverse` alone, which 1 / D has to exceed.

    A column whose estimate is entangled with many others gets a smaller share, so that one collinear cluster does not
    shrink the share of all. Power iteration then scales the whole to just inside the limit.
    """
    size, vector, image, root = starts[-1], work[0], work[1], work[2]
    for t in range(len(starts) - 1):
        most = 0.0
        for a in range(starts[t], starts[t + 1]):
            total = 0.0
            for c in range(size):
                total += inverse[a, c] * inverse[a, c] / inverse[c, c]
            most = max(most, total)
        for a in range(starts[t], starts[t + 1]):
            root[a], vector[a] = 1 / np.sqrt(most), a * 7919 % 13 - 5.5
    largest = 1.0
    for _ in range(8 + size // 16):
        for c in range(size):
            image[c] = vector[c] * root[c] / largest
        for c in range(size):
            vector[c] = root[c] * dot(inverse[c], image, size)
        largest = np.sqrt(dot(vector, vector, size))
    for t in range(len(starts) - 1):
        diagonal[t] = 0.93 * root[starts[t]] * root[starts[t]] / largest


@step
def make_valid(gram: Floats, starts: Ints, diagonal: Floats, factor: Floats) -> None:
    """Shrink D until gram - D has a Cholesky `factor`. The proof needs this check of D, and nothing else."""
    size = len(gram)
    for attempt in range(30):
        for t in range(len(starts) - 1):
            for a in range(starts[t], starts[t + 1]):
                for c in range(a, size):
                    factor[a, np.uint64(c)] = gram[a, np.uint64(c)]
                factor[a, a] -= diagonal[t]
        if eliminate(factor, size, 0, size, False)[0] == size:
            return
        for t in range(len(starts) - 1):
            diagonal[t] *= 0.92 if attempt < 3 else 0.5 if attempt < 29 else 0.0


@step
def tune_diagonal(
    gram: Floats, starts: Ints, coef: Floats, grad: Floats, price: float, inverse: Floats, diagonal: Floats
) -> None:
    """Move D's room to the terms that the relaxation half includes, for the bound leaks only through those.

    This is one sweep of coordinate ascent on the bound plus the barrier log det(gram - D) + log det(D).
    It keeps the `inverse` of gram - D up to date for the columns still to come.
    """
    size = len(gram)
    for t in range(len(starts) - 1):
        first, last, now = starts[t], starts[t + 1], diagonal[t]
        reach, curvature, tight, mean = 0.0, np.inf, 0.0, 0.0
        for c in range(first, last):
            z, total = grad[c] + gram[c, c] * coef[c], 0.0
            for b in range(first, last):
                total += abs(inverse[min(b, c), max(b, c)])
            reach, curvature, tight = reach + z * z, min(curvature, gram[c, c]), max(tight, total)
            mean += inverse[c, c] / (last - first)
        low, high, cost = 0.3 * now, now + 0.8 / tight, price * np.sqrt(last - first)
        for _ in range(8):  # bisection for where the bound's rise meets the barrier's fall
            d = (low + high) / 2
            length = max(np.sqrt(reach) - np.sqrt(cost * d), 0.0) / (curvature - d)
            rise = length * max(np.sqrt(cost / d) - length, 0.0)
            if rise + BARRIER * cost * (1 / d - mean / (1 - (d - now) * tight)) > 0:
                low = d
            else:
                high = d
        if abs(low - now) * tight > 0.02:
            diagonal[t] = low
            for c in range(first, last):
                row, share = inverse[c], (low - now) / (1 - (low - now) * inverse[c, c])
                for b in range(c + 1, size):
                    add_multiple(inverse[b, b:], share * row[b], row[b:], size - b)
