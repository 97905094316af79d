"""Centring and orthonormalizing each term by a small triangular matrix, and finding the terms that are copies."""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, kernel
from bicsel.support import Flags, Floats, Ints

DEPENDENT = 1e-11  # the share of a column's variance, beyond the earlier columns of its term, that counts as none
ROUNDING = 1e-13  # relative error of a sum of squares
JITTER = 1e-30  # squared relative spread of values that differ only in their last bits


@kernel
def own_grams(gram: Floats, starts: Ints, cells: Ints, terms: Ints, out: Floats) -> None:
    """Copy each term's diagonal block of these terms' Gram matrix to its place in `out`."""
    at = 0
    for term in terms:
        width = starts[term + 1] - starts[term]
        for cell in range(width * width):
            out[cells[term] + cell] = gram[at + cell // width, at + cell % width]
        at += width


@kernel
def standardize(
    grams: Floats, cells: Ints, starts: Ints, first: int, last: int, means: Floats, shift: Floats, total: float,
    unit: float, alive: Flags, ranks: Ints,
) -> None:  # fmt: skip
    """Replace each term's Gram matrix by the lower triangle T that makes its centred columns orthonormal, times `unit`.

    A constant or dependent column gets a row of zeros. A term with a value that is not finite gets rank -1.
    """
    for term in range(first, last):
        start, width, g = starts[term], starts[term + 1] - starts[term], grams[cells[term] :]
        ranks[term] = 0
        for a in range(width):
            row, mean = g[a * width :], means[start + a]
            raw = row[a]
            if not raw < np.inf:
                ranks[term] = -1
                break
            pivot = variance = raw - total * mean * mean
            for b in range(a):  # column a's coordinates on the finished columns wait above the diagonal
                coordinate = 0.0
                for c in range(b + 1):
                    coordinate += g[b * width + c] * (row[c] - total * mean * means[start + c])
                g[b * width + a] = coordinate
                pivot -= coordinate * coordinate
            alive[start + a] = pivot > DEPENDENT * variance + ROUNDING * raw + JITTER * total * shift[start + a] ** 2
            scale = 1 / np.sqrt(pivot) if alive[start + a] else 0.0
            ranks[term] += alive[start + a]
            for c in range(a):
                row[c] = 0.0
            for b in range(a):
                share, finished = scale * g[b * width + a], g[b * width :]
                for c in range(b + 1):
                    row[c] -= share * finished[c]
            row[a] = scale
        for a in range(width):
            for b in range(width):
                g[a * width + b] = g[a * width + b] * unit if ranks[term] > 0 and b <= a else 0.0


@kernel
def transform(factors: Floats, cells: Ints, starts: Ints, terms: Ints, back: bool, matrix: Floats) -> None:
    """Apply each term's T in place to its part of every row: to products, or with `back` to coefficients."""
    if len(terms) == matrix.shape[1]:
        for row in matrix:
            for at in range(len(terms)):
                row[at] *= factors[np.uint64(cells[np.uint64(terms[at])])]
        return
    last = len(matrix) - 1
    for i in range(0, last + 1, 4):  # four rows at a time keep the short loops busy; a row named twice comes out right
        w, x, y, z, at = matrix[i], matrix[min(i + 1, last)], matrix[min(i + 2, last)], matrix[min(i + 3, last)], 0
        for term in terms:
            width, cell = starts[term + 1] - starts[term], cells[term]
            for turn in range(width):
                a = turn if back else width - 1 - turn
                b, sw, sx, sy, sz = a, 0.0, 0.0, 0.0, 0.0
                while 0 <= b < width:
                    t, c = factors[np.uint64(cell + (b * width + a if back else a * width + b))], np.uint64(at + b)
                    sw, sx, sy, sz, b = sw + t * w[c], sx + t * x[c], sy + t * y[c], sz + t * z[c], b + 2 * back - 1
                c = np.uint64(at + a)
                w[c], x[c], y[c], z[c] = sw, sx, sy, sz
            at += width


@kernel
def term_norms(matrix: Floats, starts: Ints, out: Floats) -> None:
    """The length of each term's part of every row."""
    for i in range(len(matrix)):
        for term in range(len(starts) - 1):
            total = 0.0
            for c in range(starts[term] - starts[0], starts[term + 1] - starts[0]):
                total += matrix[i, c] ** 2
            out[i, term] = np.sqrt(total)


@allocating_kernel
def find_twins(sketches: Floats, order: Ints, tolerance: float) -> Ints:
    """For each term, one with the same sketches that is earlier in `order`, which sorts the first; or -1."""
    twins = np.empty(sketches.shape[1], np.int64)
    twins.fill(-1)
    for at in range(len(order)):
        term = order[at]
        if twins[term] >= 0:
            continue
        for other in order[at + 1 :]:
            if sketches[0, other] - sketches[0, term] > tolerance:
                break
            alike = twins[other] < 0
            for row in range(1, len(sketches)):
                alike &= abs(sketches[row, other] - sketches[row, term]) <= tolerance
            if alike:
                twins[other] = term
    return twins
