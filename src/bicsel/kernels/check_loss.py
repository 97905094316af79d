"""The smoothed check loss that `families.quantile` describes."""

import math

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.kernels.noise import next_step
from bicsel.support import Floats


@step
def _nearness(errors: Floats, weights: Floats, count: int, stride: int, bandwidth: float) -> tuple[float, float]:
    """The mean of bandwidth / sqrt(bandwidth^2 + error^2), and its slope in the bandwidth's logarithm."""
    first, second, total, scale = 0.0, 0.0, 1e-300, 1 / bandwidth
    if stride == 1 and not len(weights):
        for i in range(count):
            near = 1 / math.sqrt(1 + (errors[i] * scale) ** 2)
            first, second = first + near, second + near * (1 - near * near)
        return first / count, second / count
    for i in range(0, count, stride):
        near, weight = 1 / math.sqrt(1 + (errors[i] * scale) ** 2), weights[i] if len(weights) else 1.0
        first, second, total = first + weight * near, second + weight * near * (1 - near * near), total + weight
    return first / total, second / total


@kernel
def smooth_check_loss(
    errors: Floats, weights: Floats, total: float, level: float, share: float, least: float, out: Floats
) -> tuple[float, float]:
    """The loss and its best bandwidth. `out` gets each row's slope and curvature. Empty `weights` are all ones."""
    count, floor, guess = len(errors), math.log(least), 0.0
    for i in range(min(count, 64)):
        guess += abs(errors[i]) / 64
    at = math.log(max(guess * share, least))
    for stride in (count // 256 + 1, 1):  # a sample gives a start
        low, high = floor - 1.0, np.inf
        for _ in range(200):
            near, rise = _nearness(errors, weights, count, stride, math.exp(at))
            if (at <= floor and near > share) or high - low < 1e-9:
                break
            is_last = abs(near - share) < (1e-5 if stride == 1 else 1e-2) * rise
            at, low, high = next_step(at, near - share, rise, low, high)
            at = max(at, floor)
            if is_last:
                break
    bandwidth = math.exp(at)
    loss = -share * bandwidth * total / 2
    for i in range(count):
        weight, length = weights[i] if len(weights) else 1.0, math.sqrt(bandwidth**2 + errors[i] ** 2)
        loss += weight * ((level - 0.5) * errors[i] + length / 2)
        # Far rows have next to no curvature. A floor keeps a step that rests on a few of them from overshooting.
        out[0, i] = weight * (level - 0.5 + errors[i] / (2 * length))
        out[1, i] = weight * max((bandwidth / length) ** 2, 0.1) / (2 * length)
    return loss, bandwidth
