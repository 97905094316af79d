"""Passes over a dense matrix of any number type, as it lies in memory.

The matrix comes as flat `values` with a `stride` between its columns or rows, so a slice of a larger one needs no copy.
Each value is widened to float64 and shifted as it is read, so that no sum cancels.
Both kernels add `vectors @ (X - shift)` to `out`. Given `weights`, they add the columns' sums of squares to `squares`.
"""

from typing import Any

from bicsel.kernels.jit import inlined_step, kernel
from bicsel.support import Floats

ROWS_AT_ONCE = 2048  # so that the vectors' part of a tile stays in the cache
COLUMNS_AT_ONCE = 1024


@inlined_step
def tile_sums(
    v0: Floats, v1: Floats, v2: Floats, v3: Floats, x0: Any, x1: Any, x2: Any, x3: Any,
    s0: float, s1: float, s2: float, s3: float, rows: int,
) -> tuple[float, ...]:  # fmt: skip
    """The products of four vectors with four shifted columns. All sixteen sums stay in vector registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = 0.0
    for i in range(rows):
        e0, e1, e2, e3 = x0[i] - s0, x1[i] - s1, x2[i] - s2, x3[i] - s3
        a, b, c, d = v0[i], v1[i], v2[i], v3[i]
        a0, a1, a2, a3 = a0 + a * e0, a1 + a * e1, a2 + a * e2, a3 + a * e3
        b0, b1, b2, b3 = b0 + b * e0, b1 + b * e1, b2 + b * e2, b3 + b * e3
        c0, c1, c2, c3 = c0 + c * e0, c1 + c * e1, c2 + c * e2, c3 + c * e3
        d0, d1, d2, d3 = d0 + d * e0, d1 + d * e1, d2 + d * e2, d3 + d * e3
    return a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3


@kernel
def correlate_columns(
    values: Any, stride: int, top: int, bottom: int, first: int, last: int, origin: int,
    shift: Floats, vectors: Floats, weights: Floats, out: Floats, squares: Floats,
) -> None:  # fmt: skip
    """For X stored by columns; X[i, j] is values[origin + j * stride + i]."""
    count = len(vectors)
    for start in range(top, bottom, ROWS_AT_ONCE):
        rows, at = min(ROWS_AT_ONCE, bottom - start), origin + start
        for j0 in range(first, last, 4):
            j1, j2, j3 = min(j0 + 1, last - 1), min(j0 + 2, last - 1), min(j0 + 3, last - 1)
            x0, x1 = values[at + j0 * stride :], values[at + j1 * stride :]
            x2, x3 = values[at + j2 * stride :], values[at + j3 * stride :]
            s0, s1, s2, s3 = shift[j0], shift[j1], shift[j2], shift[j3]
            for k in range(0, count, 4):
                v0, v1 = vectors[k, start:], vectors[min(k + 1, count - 1), start:]
                v2, v3 = vectors[min(k + 2, count - 1), start:], vectors[min(k + 3, count - 1), start:]
                sums = tile_sums(v0, v1, v2, v3, x0, x1, x2, x3, s0, s1, s2, s3, rows)
                for cell in range(16):
                    if k + cell // 4 < count and j0 + cell % 4 < last:
                        out[k + cell // 4, j0 + cell % 4] += sums[cell]
            if len(weights):
                w = weights[start:]
                for j in range(j0, j3 + 1):
                    x, s, total = values[at + j * stride :], shift[j], 0.0
                    for i in range(rows):
                        e = x[i] - s
                        total += w[i] * e * e
                    squares[j] += total


@kernel
def correlate_rows(
    values: Any, stride: int, top: int, bottom: int, first: int, last: int, origin: int,
    shift: Floats, vectors: Floats, weights: Floats, out: Floats, squares: Floats,
) -> None:  # fmt: skip
    """For X stored by rows; X[i, j] is values[origin + i * stride + j].

    It takes eight rows and two vectors at a time, so the rows must number a multiple of eight, and the vectors of two.
    """
    for start in range(first, last, COLUMNS_AT_ONCE):
        width, s = min(COLUMNS_AT_ONCE, last - start), shift[start:]
        for i in range(top, bottom, 8):
            at = origin + i * stride + start
            x0, x1, x2, x3 = values[at:], values[at + stride :], values[at + 2 * stride :], values[at + 3 * stride :]
            at += 4 * stride
            x4, x5, x6, x7 = values[at:], values[at + stride :], values[at + 2 * stride :], values[at + 3 * stride :]
            for k in range(0, len(vectors), 2):
                a, b, first_out, second_out = vectors[k, i:], vectors[k + 1, i:], out[k, start:], out[k + 1, start:]
                a0, a1, a2, a3, a4, a5, a6, a7 = a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]
                b0, b1, b2, b3, b4, b5, b6, b7 = b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7]
                for j in range(width):
                    t = s[j]
                    e0, e1, e2, e3 = x0[j] - t, x1[j] - t, x2[j] - t, x3[j] - t
                    e4, e5, e6, e7 = x4[j] - t, x5[j] - t, x6[j] - t, x7[j] - t
                    first_out[j] += a0 * e0 + a1 * e1 + a2 * e2 + a3 * e3 + a4 * e4 + a5 * e5 + a6 * e6 + a7 * e7
                    second_out[j] += b0 * e0 + b1 * e1 + b2 * e2 + b3 * e3 + b4 * e4 + b5 * e5 + b6 * e6 + b7 * e7
            if len(weights):
                total = squares[start:]
                for row in range(i, i + 8):
                    x, w = values[origin + row * stride + start :], weights[row]
                    for j in range(width):
                        e = x[j] - s[j]
                        total[j] += w * e * e
