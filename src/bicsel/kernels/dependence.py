"""The loops behind covariances of the rows. Their matrices are rows by columns, in either order in memory."""

import numpy as np

from bicsel.kernels.jit import kernel
from bicsel.support import Floats, Ints

FORWARD, TRANSPOSED, INVERSE = range(3)


@kernel
def add_by_level(values: Floats, codes: Ints, weights: Floats, out: Floats) -> None:
    """Add each weighted row of `values` to the row of `out` that its code names."""
    rows, width = values.shape
    if values.strides[1] < values.strides[0]:
        for i in range(rows):
            source, target, weight = values[i], out[codes[i]], weights[i]
            for j in range(width):
                target[j] += weight * source[j]
        return
    last = width - 1
    for j in range(0, width, 4):  # four sums at once hide each one's wait; a column named twice adds nothing more
        k, m, o = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        w, x, y, z, i = values[:, j], values[:, k], values[:, m], values[:, o], 0
        while i < rows:
            code = codes[i]
            target = out[code]
            a, b, c, d = target[j], target[k], target[m], target[o]
            while i < rows and codes[np.uint64(i)] == code:
                at = np.uint64(i)
                weight = weights[at]
                a, b, c, d, i = a + weight * w[at], b + weight * x[at], c + weight * y[at], d + weight * z[at], i + 1
            target[j], target[k], target[m], target[o] = a, b, c, d


@kernel
def subtract_outer(grams: Floats, cells: Ints, starts: Ints, vector: Floats) -> None:
    """From each term's Gram matrix, the outer product of its part of `vector`."""
    for term in range(len(starts) - 1):
        first, width = starts[term], starts[term + 1] - starts[term]
        for cell in range(width * width):
            grams[cells[term] + cell] -= vector[first + cell // width] * vector[first + cell % width]


@kernel
def run_filter(values: Floats, taps: Floats, top: int, mode: int, out: Floats) -> None:
    """Apply L, where row t of L @ values is the sum over lags of `taps[lag, top + t] * values[t - lag]`.

    Rows are in the order of time. The other modes apply its transpose and its inverse.
    """
    (rows, width), lags = values.shape, min(len(taps), len(values))
    if mode == FORWARD and values.strides[1] < values.strides[0]:
        for t in range(rows):
            tap, source, target = taps[0, top + t], values[t], out[t]
            for j in range(width):
                target[j] = tap * source[j]
            for lag in range(1, min(lags, t + 1)):
                tap, source = taps[lag, top + t], values[t - lag]
                for j in range(width):
                    target[j] += tap * source[j]
        return
    for j in range(width):
        column, result = values[:, j], out[:, j]
        if mode == INVERSE:
            for t in range(rows):
                total = column[t]
                for lag in range(1, min(lags, t + 1)):
                    total -= taps[lag, top + t] * result[t - lag]
                result[t] = total / taps[0, top + t]
            continue
        own = taps[0, top:]
        for t in range(rows):
            result[t] = own[t] * column[t]
        for lag in range(1, lags):
            ahead = lag if mode == FORWARD else 0
            own, earlier, later = taps[lag, top + lag :], column[lag - ahead :], result[ahead:]
            for t in range(rows - lag):
                later[t] += own[t] * earlier[t]
