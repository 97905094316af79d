"""The exact path of a weighted lasso on single columns. It is linear between knots, so only those are found."""

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.supports import add_multiple, append, backward, forward, gradient_at


@step
def record(
    gradient: Floats, anchor: Floats, value: float, starts: Ints, coef: Floats, pull: Floats, out: Floats, sizes: Ints
) -> tuple[float, int]:
    """Copy out a point of a path, whose gradient is `pull`. Returns its deviance and its number of terms."""
    deviance, terms = value, 0
    for t in range(len(sizes)):
        sizes[t] = 0
        for c in range(starts[t], starts[t + 1]):
            out[c] = coef[c]
            deviance -= (coef[c] - anchor[c]) * (gradient[c] + pull[c])
            if coef[c]:
                sizes[t] = starts[t + 1] - starts[t]
        terms += sizes[t] > 0
    return max(deviance, 1e-14 * value), terms


@step
def _next_entry(
    pull: Floats, drift: Floats, factors: Floats, level: float, sign: Floats, left: int
) -> tuple[float, int]:
    """How far lambda can fall before another column's gradient reaches its penalty, and which column that is."""
    fall, entering = level, -1
    for c in range(len(pull)):
        if sign[c] == 0:
            for side in (1.0, -1.0):
                room, rate = max(level * factors[c] - side * pull[c], 0.0), factors[c] - side * drift[c]
                # The column that has just left is still on its bound, but moving away from it.
                if rate > 1e-11 * factors[c] and room < fall * rate and not (c == left and side * pull[c] > 0):
                    fall, entering = room / rate, c
    return fall, entering


@allocating_kernel
def trace_knots(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, factors: Floats,
    level: float, start: Floats, most_points: int, most_terms: int,
) -> tuple[Floats, Floats, Ints, Floats]:  # fmt: skip
    """The knots that follow the point `start` at lambda = `level`: their lambdas, coefficients, sizes and deviances."""
    m = len(gram)
    levels, deviance = np.empty(most_points), np.empty(most_points)
    points, sizes = np.empty((most_points, m)), np.empty((most_points, m), np.int64)
    room = min(m, most_terms + most_points + 2)
    lower, order, direction = np.empty((room, room)), np.empty(room, np.int64), np.empty(room)
    coef, pull, drift, sign = np.empty(m), np.empty(m), np.empty(m), np.empty(m)  # sign 0 is out, and nan is aliased
    gradient_at(gram, gradient, anchor, start, pull)
    size = count = 0
    for c in range(m):
        coef[c], sign[c] = start[c], 0.0
        if coef[c] and size < room and append(lower, size, gram, order, c):
            sign[c] = 1.0 if coef[c] > 0 else -1.0
            size += 1
    left = -1
    for _ in range(8 * (most_points + m)):  # ties make knots of no length, but never this many
        for i in range(size):
            direction[i] = sign[order[i]] * factors[order[i]]
        forward(lower, direction, size)
        backward(lower, direction, size)
        drift.fill(0.0)
        for i in range(size):
            add_multiple(drift, direction[i], gram[order[i]], m)
        fall, entering = _next_entry(pull, drift, factors, level, sign, left)
        if entering >= 0 and not (size < room and append(lower, size, gram, order, entering)):
            sign[entering] = np.nan
            continue
        leaving = -1
        for i in range(size):
            if direction[i] * sign[order[i]] < 0 and abs(coef[order[i]]) <= fall * abs(direction[i]):
                fall, leaving = abs(coef[order[i]] / direction[i]), i
        moved = fall > 1e-12 * level
        if moved:
            for i in range(size):
                coef[order[i]] += fall * direction[i]
            add_multiple(pull, -fall, drift, m)
            level -= fall
        left = -1
        if leaving >= 0:
            left, rest, size = order[leaving], size, leaving
            coef[left] = sign[left] = 0.0
            for i in range(leaving + 1, rest):
                size += append(lower, size, gram, order, order[i])
            for c in range(m):
                if sign[c] != sign[c]:
                    sign[c] = 0.0
        elif entering >= 0:
            sign[entering] = 1.0 if pull[entering] > 0 else -1.0
            size += 1
        if moved:
            levels[count] = level
            deviance[count], terms = record(gradient, anchor, value, starts, coef, pull, points[count], sizes[count])
            count += 1
            if count == most_points or terms > most_terms or level <= 0:
                break
    return levels[:count], points[:count], sizes[:count], deviance[:count]
