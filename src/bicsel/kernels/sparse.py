"""Reading a matrix in compressed sparse columns. `shift` is taken off the stored values only."""

from typing import Any

import numpy as np

from bicsel.kernels.jit import kernel
from bicsel.support import Floats, Ints


@kernel
def correlate_sparse(
    starts: Any, rows: Any, values: Any, shift: Floats, columns: Ints,
    vectors: Floats, weights: Floats, out: Floats, squares: Floats,
) -> None:  # fmt: skip
    """Four vectors' products with `columns` and, given `weights`, the columns' sums of squares.

    The vectors lie in the columns of `vectors`, so that each stored value costs one cache line.
    """
    for at in range(len(columns)):
        column = columns[at]
        first, last, s = np.uint64(starts[column]), np.uint64(starts[column + 1]), shift[column]
        a = b = c = d = 0.0
        for cell in range(first, last):
            x, i = values[cell] - s, np.uint64(rows[cell])
            a, b, c, d = a + x * vectors[i, 0], b + x * vectors[i, 1], c + x * vectors[i, 2], d + x * vectors[i, 3]
        out[at, 0], out[at, 1], out[at, 2], out[at, 3] = a, b, c, d
        if len(weights):
            total = 0.0
            for cell in range(first, last):
                total += weights[np.uint64(rows[cell])] * (values[cell] - s) ** 2
            squares[at] = total


@kernel
def scatter_sparse(starts: Any, rows: Any, values: Any, shift: Floats, columns: Ints, top: int, out: Floats) -> None:
    """Write the stored values of `columns`, from row `top` on, into the rows of `out`, which holds zeros."""
    for at in range(len(columns)):
        column = columns[at]
        first, last = starts[column], starts[column + 1]
        for cell in range(first + np.searchsorted(rows[first:last], top), last):
            if rows[cell] - top >= out.shape[1]:
                break
            out[at, rows[cell] - top] = values[cell] - shift[column]
