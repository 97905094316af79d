"""The part of a quadratic that is still undecided in a branch of the exact search, and the diagonal that bounds it.

For any D with gram - D positive semidefinite, and any point b0 with gradient g,
    deviance(b) >= deviance(b0) - 2 g'(b - b0) + (b - b0)' D (b - b0).
The right side is separable, so its minimum over all subsets of each size takes only a sort. It holds whatever b0 is:
the perspective relaxation merely finds the b0 that makes it tightest.
"""

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.kernels.jit import step
from bicsel.kernels.supports import ALIASED, add_multiple, dot

EPSILON = 2.3e-16


@step
def eliminate(matrix: Floats, size: int, first: int, last: int, skip: bool) -> tuple[int, float]:
    """Cholesky steps on the rows `first` to `last` of an upper triangle. Returns where it stopped and the least pivot.

    It stops at an aliased column or, with `skip`, zeroes its row. A finished row holds its part of the factor.
    """
    least = 1.0
    for a in range(first, last):
        row, pivot = matrix[a], matrix[a, a]
        if not pivot > ALIASED:
            if not skip:
                return a, least
            for c in range(a, size):
                row[c] = 0.0
            continue
        least, scale = min(least, pivot), 1 / np.sqrt(pivot)
        for c in range(a, size):
            row[np.uint64(c)] *= scale
        for b in range(a + 1, size):
            add_multiple(matrix[b, b:], -row[b], row[b:], size - b)
    return last, least


@step
def invert(factor: Floats, size: int, inverse: Floats, work: Floats) -> None:
    """The inverse of R'R from the upper triangle R, from the last row up."""
    for a in range(size - 1, -1, -1):
        rest, row, scale = size - a - 1, factor[a, a + 1 :], 1 / factor[a, a]
        for b in range(rest):
            work[b] = -scale * dot(inverse[a + 1 + b, a + 1 :], row, rest)
        for b in range(rest):
            inverse[a, a + 1 + b] = inverse[a + 1 + b, a] = work[b]
        inverse[a, a] = scale * (scale - dot(work, row, rest))


@step
def choose_diagonal(
    gram: Floats, inverse: Floats, starts: Ints, factor: Floats, work: Floats, diagonal: Floats
) -> None:
    """A large D, constant within each term, with gram - D verified to be positive definite.

    That is D <= 1 / inverse. A column whose estimate is entangled with many others gets a smaller share, so that one
    collinear cluster does not shrink the share of all; then the whole is scaled up to the limit.
    """
    size, vector, image, reciprocal = len(gram), work[0], work[1], work[2]
    for c in range(size):
        reciprocal[c] = 1 / inverse[c, c]
    for t in range(len(starts) - 1):
        most = 0.0
        for a in range(starts[t], starts[t + 1]):
            row, total = inverse[a], 0.0
            for c in range(size):
                total += row[c] * row[c] * reciprocal[c]
            most = max(most, total)
        for a in range(starts[t], starts[t + 1]):
            diagonal[t], reciprocal[size + a], vector[a] = 1 / most, 1 / np.sqrt(most), 1.0 + (a * 7919 % 13) - 6.5
    root, largest = reciprocal[size:], 1.0
    for _ in range(8 + size // 16):
        norm = np.sqrt(dot(vector, vector, size))
        for c in range(size):
            image[c] = vector[c] * root[c] / norm
        for c in range(size):
            vector[c] = root[c] * dot(inverse[c], image, size)
        largest = np.sqrt(dot(vector, vector, size))
    scale = 0.97 / largest
    for attempt in range(30):
        for t in range(len(starts) - 1):
            for a in range(starts[t], starts[t + 1]):
                for c in range(a, size):
                    factor[a, np.uint64(c)] = gram[a, np.uint64(c)]
                factor[a, a] -= scale * diagonal[t]
        if eliminate(factor, size, 0, size, False)[0] == size:
            break
        scale *= 0.0 if attempt == 29 else 0.92 if attempt < 3 else 0.5
    for t in range(len(starts) - 1):
        diagonal[t] *= scale
