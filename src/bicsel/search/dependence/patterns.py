"""Statistics that tell an ID from a measurement, time from a sorted table, and harmful dependence from the rest."""

import math

import numpy as np

from bicsel.covariance.columns import level_sums
from bicsel.kernels.repeats import CLIP
from bicsel.support import Floats, Ints

ROUGH = 0.4  # of the variance of level means that neighbouring values do not predict; it is about 1 for an ID
CLEAR_SLOPE = 12.0  # a squared t that one in a thousand orders of the levels would reach
LAGS = 30


def clipped(residuals: Floats) -> Floats:
    """So that no few rows decide."""
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    return (centred / (centred.std(axis=1, keepdims=True) + 1e-300)).clip(-CLIP, CLIP)


def _level_means(values: Floats, codes: Ints, residual: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """By level: its count, its value, its mean residual less a line in the values, and that line."""
    counts = np.bincount(codes).astype(np.float64)
    x, means = (np.bincount(codes, each - each.mean()) / counts for each in (values, residual))
    line = x * (counts * x @ means) / (counts * x @ x)
    return counts, x, means - line, line


def is_rough(values: Floats, codes: Ints, residual: Floats) -> bool:
    """A measurement's effect is smooth, so each level's mean is close to the line between its neighbours'."""
    counts, x, means, line = _level_means(values, codes, residual)
    within = float(np.var(residual - (means + line)[codes])) * len(codes) / (len(codes) - len(x))
    if not np.diff(x).all():  # levels that differ only by rounding
        return False
    before = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    spreads = 1 / counts[1:-1] + before**2 / counts[:-2] + (1 - before) ** 2 / counts[2:]
    bends = np.square(means[1:-1] - before * means[:-2] - (1 - before) * means[2:]) - within * spreads
    rough = np.average(bends / (1 + before**2 + (1 - before) ** 2), weights=1 / spreads)
    between = (counts @ np.square(means) - within * (len(x) - 2)) / len(codes)
    return bool(rough > ROUGH * between > 0 and (bends / spreads).mean() > within * 6 / math.sqrt(len(x)))


def has_slope(values: Floats, codes: Ints, residual: Floats) -> bool:
    counts, _, means, line = _level_means(values, codes, residual)
    return bool(counts @ np.square(line) * (len(counts) - 2) > CLEAR_SLOPE * (counts @ np.square(means)))


def _between_shares(codes: Ints, block: Floats) -> Floats:
    """Of each row's variance, beyond what chance puts between the levels."""
    counts, block = np.bincount(codes), block - block.mean(axis=1, keepdims=True)
    between = 1 / counts @ np.square(level_sums(block, codes, np.ones(len(codes)), len(counts)))
    chance = (len(counts) - 1) / (len(codes) - 1)
    return (between / (np.square(block).sum(axis=1) + 1e-300) - chance) / (1 - chance)


def cluster_design_effects(codes: Ints, residual: Floats, columns: Floats) -> Floats:
    """By how much independent rows would understate the variance of each column's score."""
    share = _between_shares(codes, residual[None])[0]
    excess = share / max(1 - share, 1e-9) * (len(codes) - 1) / int(codes.max())
    return 1 + excess * _between_shares(codes, columns)


def serial_design_effects(codes: Ints, residual: Floats, columns: Floats) -> Floats:
    """The same in time: 1 + 2 sum of the products of their autocorrelations. The rows are in order."""
    block, total = within(np.concatenate([residual[None], columns]), codes), np.zeros(len(columns))
    block /= np.linalg.norm(block, axis=1, keepdims=True) + 1e-300
    for lag in range(1, min(LAGS, len(codes) // 4)):
        same = (codes[lag:] == codes[:-lag]).astype(np.float64)
        correlations = np.einsum("ij,ij,j->i", block[:, lag:], block[:, :-lag], same)
        correlations += same.mean() * (codes[-1] + 1) / len(codes)  # what taking off the means has cost
        total += correlations[0] * correlations[1:]
    return 1 + 2 * total


def beyond_sorting(columns: Floats, y: Floats | None, codes: Ints) -> Floats:
    """What is left of the columns in each series after those that are sorted, and after the response.

    If only the response is sorted, the order is its doing, and nothing is left.
    """
    steps = np.diff(columns if y is None else np.concatenate([y[None], columns]), axis=1)[:, np.diff(codes) == 0]
    is_sorted = (steps.min(axis=1, initial=0) >= 0) ^ (steps.max(axis=1, initial=0) <= 0)
    if y is not None and is_sorted[0] and not is_sorted[1:].any():
        return columns[:0]
    is_sorted = is_sorted[y is not None :]
    explained = [*columns[is_sorted], *([] if y is None else [y, np.argsort(np.argsort(y, kind="stable"))])]
    columns = within(columns[~is_sorted], codes)
    if not explained or not len(columns):
        return columns
    basis, sizes = within(np.array(explained, np.float64), codes), np.linalg.norm(columns, axis=1)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True) + 1e-300
    columns -= np.linalg.lstsq(basis @ basis.T, basis @ columns.T, rcond=1e-12)[0].T @ basis
    return columns[np.linalg.norm(columns, axis=1) > 1e-6 * sizes]


def within(block: Floats, codes: Ints) -> Floats:
    """Less the mean of each level. The codes are sorted."""
    counts = np.bincount(codes)
    return block - np.repeat(np.add.reduceat(block, counts.cumsum() - counts, axis=1) / counts, counts, axis=1)
