"""How much a column's repeated values say of some residuals: as clusters, and as series in the order of the rows."""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.support import Floats, Ints

LEVELS, CLUSTERED, SERIAL = range(3)
FEWEST = 5  # levels, short of which a column that keeps changing is passed over
CLIP = 3.0  # standard deviations, so that no few rows raise an alarm


@step
def _number(keys: Ints, stamp: int, probe: int, slots: Ints, codes: Ints) -> int:
    """Give equal keys one code, and count the codes; or 0 if the first `probe` rows show too many or too few."""
    levels = changes = 0
    mask = len(slots) - 1
    for i in range(len(keys)):
        if i == probe and (levels == i or (levels < FEWEST and changes > 2 * FEWEST)):
            return 0
        changes += i > 0 and keys[i] != keys[i - 1]
        slot = ((keys[i] ^ (keys[i] >> 32)) * 0x2545F4914F6CDD1D >> 32) & mask
        while slots[slot] >= stamp and keys[slots[slot] - stamp] != keys[i]:  # an earlier column's are below the stamp
            slot = (slot + 1) & mask
        if slots[slot] < stamp:
            slots[slot], codes[i], levels = stamp + i, levels, levels + 1
        else:
            codes[i] = codes[slots[slot] - stamp]
    return levels


@step
def _standardize(values: Floats) -> None:
    mean = squares = 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        squares += (value - mean) ** 2
    scale = np.sqrt(len(values) / squares) if 0 < squares < np.inf else 0.0
    for i in range(len(values)):
        values[i] = min(max((values[i] - mean) * scale, -CLIP), CLIP)


@step
def _gains(values: Floats, codes: Ints, levels: int, residual: Floats, by_level: Floats, out: Floats) -> None:
    """In log likelihood, doubled: of a variance between levels beyond a slope in the values, and of AR(1) within."""
    n = len(codes)
    for level in range(levels):
        by_level[level, 0] = by_level[level, 1] = 0.0
    total = squares = jumps = x_total = x_squares = product = 0.0
    for i in range(n):
        own, r, x = by_level[codes[i]], residual[i], values[i] - values[0]
        if own[0]:
            jumps += (r - own[2]) ** 2
        own[0], own[1], own[2] = own[0] + 1, own[1] + r, r
        total, squares, x_total, x_squares, product = (
            total + r,
            squares + r * r,
            x_total + x,
            x_squares + x * x,
            product + x * r,
        )
    between = 0.0
    for level in range(levels):
        between += by_level[level, 1] ** 2 / by_level[level, 0]
    within, pairs = max(squares - between, 1e-9 * n), n - levels
    if levels > 2:
        between -= total * total / n + (product - x_total * total / n) ** 2 / (x_squares - x_total * x_total / n)
        if between / (levels - 2) > within / pairs:
            gain = (n - 2) * np.log((between + within) / (n - 2)) - pairs * np.log(within / pairs)
            out[CLUSTERED] = max(out[CLUSTERED], gain - (levels - 2) * np.log(between / (levels - 2)))
    correlation = 1 - jumps / (2 * within)  # von Neumann's ratio
    if within > 2e-9 * n and correlation > 0:
        out[SERIAL] = max(out[SERIAL], -pairs * np.log(max(1 - correlation * correlation, 1e-9)))


@allocating_kernel
def repeat_gains(block: Floats, keys: Ints, residuals: Floats, probe: int) -> Floats:
    """For each row of `block`, whose bits `keys` has: its levels, and its best gains over the `residuals`.

    A last row is for all the rows as one series. The residuals are standardized in place.
    """
    (count, n), size = block.shape, 16
    while size < 2 * n:
        size *= 2
    out, slots, codes, by_level = (
        np.zeros((count + 1, 3)),
        np.zeros(size, np.int64),
        np.zeros(n, np.int64),
        np.empty((n, 3)),
    )
    for residual in residuals:
        _standardize(residual)
        _gains(residual, codes, 1, residual, by_level, out[count])
    for c in range(count):
        out[c, LEVELS] = levels = _number(keys[c], 1 + c * n, probe, slots, codes)
        if 1 < levels < n:
            for residual in residuals:
                _gains(block[c], codes, levels, residual, by_level, out[c])
    return out
