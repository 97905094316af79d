"""How much a column's repeated values say of some residuals: as clusters, and as series in the order of the rows."""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.support import Floats, Ints

LEVELS, CLUSTERED, SERIAL = range(3)
FEWEST = 5  # levels, short of which a column that keeps changing is passed over
CLIP = 3.0  # standard deviations, so that no few rows raise an alarm
RUN = 12  # rows
EVEN = 17.0  # the squared range over the variance is 12 for evenly spread codes, and over 20 for a normal sample


@step
def _number(keys: Ints, stamp: int, slots: Ints, codes: Ints) -> int:
    """Give equal keys one code, and count the codes. Slots below the `stamp` are an earlier call's."""
    levels, mask = 0, len(slots) - 1
    for i in range(len(keys)):
        slot = ((keys[i] ^ (keys[i] >> 32)) * 0x2545F4914F6CDD1D >> 32) & mask
        while slots[slot] >= stamp and keys[slots[slot] - stamp] != keys[i]:
            slot = (slot + 1) & mask
        if slots[slot] < stamp:
            slots[slot], codes[i], levels = stamp + i, levels, levels + 1
        else:
            codes[i] = codes[slots[slot] - stamp]
    return levels


@step
def _moments(values: Floats) -> tuple[float, float]:
    mean = squares = 0.0
    for i in range(len(values)):
        mean += values[i]
    mean /= len(values)
    for i in range(len(values)):
        squares += (values[i] - mean) ** 2
    return mean, squares / len(values)


@step
def _standardize(values: Floats) -> None:
    mean, variance = _moments(values)
    scale = 1 / np.sqrt(variance) if 0 < variance < np.inf else 0.0
    for i in range(len(values)):
        values[i] = min(max((values[i] - mean) * scale, -CLIP), CLIP)


@step
def _serial_gain(jumps: float, squares: float, pairs: int) -> float:
    """By von Neumann's ratio."""
    correlation = 1 - jumps / (2 * squares) if squares > 2e-9 * pairs else 0.0
    return -pairs * np.log(max(1 - correlation * correlation, 1e-9)) if correlation > 0 else 0.0


@step
def _variance_gain(between: float, df: int, within: float, pairs: int) -> float:
    """Of a variance between levels, from the sums of squares and df of an analysis of variance."""
    if not (df > 0 and between / df > within / pairs > 0):
        return 0.0
    pooled = (between + within) / (df + pairs)
    return pairs * np.log(pooled * pairs / within) + df * np.log(pooled * df / between)


@step
def _gain_in_order(residual: Floats) -> float:
    """From neighbours, or from the means of runs, which show a faint but long memory."""
    (mean, variance), jumps, between, later = _moments(residual), 0.0, 0.0, residual[1:]
    for i in range(len(later)):
        jumps += (later[i] - residual[i]) ** 2
    runs = len(residual) // RUN
    for run in range(runs):
        between += RUN * (_moments(residual[run * RUN : (run + 1) * RUN])[0] - mean) ** 2
    squares = variance * len(residual)
    by_runs = _variance_gain(between, runs - 1, squares - between, len(residual) - runs)
    return max(_serial_gain(jumps, squares, len(later)), by_runs)


@step
def _gains(values: Floats, codes: Ints, levels: int, residual: Floats, by_level: Floats, out: Floats) -> None:
    """In log likelihood, doubled: of a variance between levels beyond a slope in the values, and of AR(1) within."""
    n, jumps, product, between = len(codes), 0.0, 0.0, 0.0
    (mean, variance), (centre, spread) = _moments(residual), _moments(values)
    for level in range(levels):
        by_level[level, 0] = by_level[level, 1] = 0.0
    for i in range(n):
        own, r = by_level[np.uint64(codes[i])], residual[i] - mean
        jumps += min(own[0], 1.0) * (r - own[2]) ** 2
        own[0], own[1], own[2], product = own[0] + 1, own[1] + r, r, product + (values[i] - centre) * r
    for level in range(levels):
        between += by_level[level, 1] ** 2 / by_level[level, 0]
    within, pairs = max(n * variance - between, 1e-9 * (n - levels)), n - levels
    between -= product * product / (n * spread)
    out[CLUSTERED] = max(out[CLUSTERED], _variance_gain(between, levels - 2, within, pairs))
    out[SERIAL] = max(out[SERIAL], _serial_gain(jumps, within, pairs))


@step
def _is_sorted(values: Floats) -> bool:
    rises = falls = False
    for i in range(1, len(values)):
        rises, falls = rises or values[i] > values[i - 1], falls or values[i] < values[i - 1]
        if rises and falls:
            return False
    return rises or falls


@step
def _may_be_codes(values: Floats, is_suspect: bool, levels: int) -> bool:
    """From a column's first values and their number of levels: some repeat, and they lie together or spread evenly."""
    changes, low, high = 0, values[0], values[0]
    for i in range(1, len(values)):
        changes, low, high = changes + (values[i] != values[i - 1]), min(low, values[i]), max(high, values[i])
    if levels < FEWEST:
        return changes <= 2 * FEWEST
    return is_suspect or changes < 0.8 * len(values) or (high - low) ** 2 < EVEN * _moments(values)[1]


@allocating_kernel
def repeat_gains(block: Floats, residuals: Floats, y: Floats, probe: int, suspects: int) -> Floats:
    """For each row of `block`: its levels, and its best gains over the `residuals`, which it overwrites.

    A last row is for all the rows as one series. With a `probe`, it is the quick look: so many values decide whether
    a column is weighed, more readily for the first `suspects`, and order counts only beyond what sorting would do.
    """
    (count, n), size, keys = block.shape, 16, block.view(np.int64)
    while size < 2 * n:
        size *= 2
    out, slots, codes = np.zeros((count + 1, 3)), np.zeros(size, np.int64), np.empty(n, np.int64)
    by_level, has_order = np.zeros((n, 3)), probe == 0 or not _is_sorted(y)
    for c in range(count if probe else 0):
        values = block[c]
        if _is_sorted(values):
            has_order, (centre, spread) = True, _moments(values)
            for residual in residuals:
                slope = 0.0
                for i in range(n):
                    slope += (values[i] - centre) * residual[i]
                for i in range(n):
                    residual[i] -= slope / (n * spread) * (values[i] - centre)
    for residual in residuals:
        _standardize(residual)
        out[count, SERIAL] = max(out[count, SERIAL], _gain_in_order(residual))
    for c in range(count):
        if 0 < probe < n:
            levels = _number(keys[c, :probe], 1 + 2 * c * n, slots, codes)
            if levels == probe or not _may_be_codes(block[c, :probe], c < suspects, levels):
                continue
        out[c, LEVELS] = levels = _number(keys[c], 1 + (2 * c + 1) * n, slots, codes)
        for residual in residuals if 1 < levels < n else residuals[:0]:
            _gains(block[c], codes, levels, residual, by_level, out[c])
    for c in range(0 if has_order else count + 1):
        out[c, SERIAL] = 0
    return out
