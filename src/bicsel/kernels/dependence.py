"""The loops behind covariances of the rows. Their matrices are rows by columns, in either order in memory."""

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
    for j in range(width):
        for i in range(rows):
            out[codes[i], j] += weights[i] * values[i, j]


@kernel
def subtract_outer(grams: Floats, cells: Ints, starts: Ints, vector: Floats) -> None:
    """From each term's Gram matrix, the outer product of its part of `vector`."""
    for term in range(len(starts) - 1):
        first, width = starts[term], starts[term + 1] - starts[term]
        for cell in range(width * width):
            grams[cells[term] + cell] -= vector[first + cell // width] * vector[first + cell % width]


@kernel
def run_filter(values: Floats, kinds: Ints, taps: Floats, mode: int, out: Floats) -> None:
    """Apply L, where row t of L @ values is the sum over lags of `taps[kinds[t], lag] * values[t - lag]`.

    Rows are in the order of time. The other modes apply its transpose and its inverse. `out` starts at zero.
    """
    (rows, width), lags = values.shape, taps.shape[1]
    if mode == FORWARD and values.strides[1] < values.strides[0]:
        for t in range(rows):
            for lag in range(min(lags, t + 1)):
                tap, source, target = taps[kinds[t], lag], values[t - lag], out[t]
                for j in range(width):
                    target[j] += tap * source[j]
        return
    for j in range(width):
        for t in range(rows):
            kind, total = kinds[t], 0.0
            if mode == FORWARD:
                for lag in range(min(lags, t + 1)):
                    total += taps[kind, lag] * values[t - lag, j]
                out[t, j] = total
            elif mode == TRANSPOSED:
                for lag in range(min(lags, t + 1)):
                    out[t - lag, j] += taps[kind, lag] * values[t, j]
            else:
                for lag in range(1, min(lags, t + 1)):
                    total += taps[kind, lag] * out[t - lag, j]
                out[t, j] = (values[t, j] - total) / taps[kind, 0]
