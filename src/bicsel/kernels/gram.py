"""A symmetric product in one pass over its factors, for processors with 32 wide registers.

There it matches the best BLAS on wide blocks and beats it on narrow ones, and weights cost it nothing.
"""

import numpy as np
from llvmlite.binding import get_host_cpu_features

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.products import tile_sums
from bicsel.support import Floats

HAS_WIDE_REGISTERS = bool(get_host_cpu_features().get("avx512f", False))
PANEL = 192  # columns of a packed tile that fit the second-level cache
DEPTH = 512  # its rows


@step
def _pack(values: Floats, steps: tuple[int, int], count: int, top: int, rows: int, root: Floats, tile: Floats) -> None:
    """Copy a block from row `top` on into `tile`, times `root`. `steps` are its strides in `values`."""
    if steps[1] == 1:
        for c in range(count):
            source, target = values[c * steps[0] + top :], tile[c]
            for i in range(rows):
                target[i] = source[i] * root[i]
        return
    for start in range(0, rows, 8):
        for c in range(count):
            at = c * steps[0] + top * steps[1]
            for i in range(start, start + 8):
                row = min(i, rows - 1)
                tile[c, np.uint64(i)] = values[np.uint64(at + row * steps[1])] * root[np.uint64(row)]


@step
def _add_products(left: Floats, right: Floats, k: int, j: int, rows: int, out: Floats) -> None:
    v0, v1, v2, v3 = left[k], left[k + 1], left[k + 2], left[k + 3]
    x0, x1, x2, x3 = right[j], right[j + 1], right[j + 2], right[j + 3]
    sums = tile_sums(v0, v1, v2, v3, x0, x1, x2, x3, 0.0, 0.0, 0.0, 0.0, rows)
    for cell in range(16):
        out[k + cell // 4, j + cell % 4] += sums[cell]


@allocating_kernel
def symmetric_rows(
    values: Floats, steps: tuple[int, int], other: Floats, count: int, length: int, weights: Floats, known: int
) -> Floats:
    """The rows from `known` on of block @ diag(weights) @ block.T. Either `weights` or `other` may be empty.

    Given `other`, a contiguous block of the same shape, it is other @ block.T, which must be symmetric.
    """
    padded, pitch = (count + 3) // 4 * 4, DEPTH + 8
    room = np.empty((1 + (len(other) > 0)) * padded * pitch + 8)
    room = room[-(room.ctypes.data // 8) & 7 :]  # loads that straddle cache lines cost double
    right, out, root = room[: padded * pitch].reshape(padded, pitch), np.empty((padded, padded)), np.empty(DEPTH)
    left = room[padded * pitch : 2 * padded * pitch].reshape(padded, pitch) if len(other) else right
    for tile in (left[count:], right[count:], out[known // 4 * 4 :]):
        tile.fill(0.0)
    for top in range(0, length, DEPTH):
        rows = min(DEPTH, length - top)
        for i in range(rows):
            root[i] = np.sqrt(weights[top + i]) if len(weights) else 1.0
        _pack(values, steps, count, top, rows, root, right)
        if len(other):
            _pack(other, (length, 1), count, top, rows, root, left)
        for panel in range(0, padded, PANEL):
            for k in range(max(known // 4 * 4, panel), padded, 4):
                for j in range(panel, min(panel + PANEL, k + 4), 4):
                    _add_products(left, right, k, j, rows, out)
    result = np.empty((count - known, count))
    for a in range(known, count):
        for b in range(count):
            result[a - known, b] = out[max(a, b), min(a, b)]
    return result
