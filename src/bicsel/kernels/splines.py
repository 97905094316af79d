"""B-splines evaluated on the fly, a tile of rows at a time, so that the basis matrix never exists.

A term's columns are mixtures of its B-splines: the straight line, then the rows of `curves`, which grow wigglier.
"""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, kernel, step
from bicsel.kernels.products import correlate_columns
from bicsel.support import Floats, Ints

ROWS = 256  # a tile of B-splines fits the fastest cache


@kernel
def place_knots(ordered: Floats, order: int, uniform: bool, knots: Floats) -> None:
    """Knots from each row of sorted values, which it overwrites. Quantiles count a repeated value once."""
    spans = knots.shape[1] - 2 * order + 1
    for term in range(len(ordered)):
        x, distinct = ordered[term], 1
        for i in range(1, len(x)):
            if x[i] != x[distinct - 1]:
                x[distinct] = x[i]
                distinct += 1
        for k in range(knots.shape[1]):
            share = (k - order + 1) / spans
            if share <= 0 or k >= spans + order - 1 or distinct == 1:
                knots[term, k] = x[0] if share <= 0 else x[distinct - 1]
            elif uniform:
                knots[term, k] = x[0] + share * (x[distinct - 1] - x[0])
            else:
                below = int(share * (distinct - 1))
                knots[term, k] = x[below] + (share * (distinct - 1) - below) * (x[below + 1] - x[below])


@step
def _evaluate(x: Floats, rows: int, knots: Floats, order: int, splines: Floats) -> None:
    """The Cox-de Boor recursion on whole rows of `splines`. It has no branch on x, so it vectorizes."""
    count = len(knots) - order
    for k in range(count + 1):
        low = knots[k] if order - 1 <= k < count else np.inf
        high, row = knots[k + 1] if k < count - 1 else np.inf, splines[k]
        for i in range(rows):
            row[i] = 1.0 if (x[i] >= low) & (x[i] < high) else 0.0
    for degree in range(1, order):
        for k in range(order - 1 - degree, count):
            start, end = knots[k], knots[k + degree + 1]
            rise = 1 / (knots[k + degree] - start) if knots[k + degree] > start else 0.0
            fall = 1 / (end - knots[k + 1]) if end > knots[k + 1] else 0.0
            row, following = splines[k], splines[k + 1]
            for i in range(rows):
                row[i] = (x[i] - start) * rise * row[i] + (end - x[i]) * fall * following[i]


@kernel
def straight_line(knots: Floats, order: int, line: Floats) -> None:
    """The B-spline coefficients of f(x) = x: the Greville sites. Steps get their left ends."""
    for k in range(len(line)):
        total = 0.0
        for i in range(1, order):
            total += knots[k + i]
        line[k] = total / (order - 1) if order > 1 else knots[k]


@allocating_kernel
def spline_columns(x: Floats, knots: Floats, order: int, curves: Floats, owner: Ints, rank: Ints, out: Floats) -> None:
    """Row c of `out` is column `rank[c]` of the term whose values are `x[owner[c]]`."""
    count = curves.shape[1]
    splines, mix = np.empty((count + 1, ROWS)), curves.copy()
    for top in range(0, x.shape[1], ROWS):
        rows = min(ROWS, x.shape[1] - top)
        for c in range(len(owner)):
            if c == 0 or owner[c] != owner[c - 1]:
                _evaluate(x[owner[c], top:], rows, knots[owner[c]], order, splines)
                straight_line(knots[owner[c]], order, mix[0])
            _mix(mix[rank[c]], splines, rows, out[c, top:])


@step
def _mix(shares: Floats, splines: Floats, length: int, out: Floats) -> None:
    for i in range(length):
        out[i] = 0.0
    for k in range(len(shares)):
        share, row = shares[k], splines[k]
        for i in range(length):
            out[i] += share * row[i]


@allocating_kernel
def correlate_splines(
    x: Floats, knots: Floats, order: int, curves: Floats, vectors: Floats, weights: Floats, out: Floats, grams: Floats
) -> None:
    """Each term's `vectors @ columns` into `out[term]` and, given `weights`, its Gram matrix into `grams[term]`."""
    width, count = curves.shape
    flat, zeros = np.empty((count + 1) * ROWS), np.zeros(count)
    splines, mix, nothing = flat.reshape(count + 1, ROWS), curves.copy(), zeros[:0]
    sums, band, half = np.empty((len(vectors), count)), np.empty((count, count)), np.empty(count)
    for term in range(len(x)):
        sums.fill(0.0)
        band.fill(0.0)
        for top in range(0, x.shape[1], ROWS):
            rows = min(ROWS, x.shape[1] - top)
            _evaluate(x[term, top:], rows, knots[term], order, splines)
            correlate_columns(flat, ROWS, top, top + rows, 0, count, -top, zeros, vectors, nothing, sums, nothing)
            if len(weights):
                _add_band(splines, rows, order, weights[top:], band)
        straight_line(knots[term], order, mix[0])
        _project(sums, mix, out[term])
        if len(weights):
            for c in range(width):
                _mix(mix[c], band, count, half)
                _project(half.reshape(1, count), mix, grams[term, c : c + 1])


@step
def _add_band(splines: Floats, rows: int, order: int, weights: Floats, band: Floats) -> None:
    """B-splines further apart than their order never overlap, so their Gram matrix is a band."""
    for k in range(len(band)):
        for other in range(k, min(k + order, len(band))):
            a, b, total = splines[k], splines[other], 0.0
            for i in range(rows):
                total += weights[i] * a[i] * b[i]
            band[k, other] += total
            band[other, k] = band[k, other]


@step
def _project(sums: Floats, mix: Floats, out: Floats) -> None:
    for v in range(len(sums)):
        for c in range(len(mix)):
            total = 0.0
            for k in range(mix.shape[1]):
                total += mix[c, k] * sums[v, k]
            out[v, c] = total
