"""The exact path of a weighted lasso on single columns. It is linear between knots, so only those are found."""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.supports import add_multiple, append, backward, forward, gradient_at
from bicsel.support import Floats, Ints


@step
def record(
    gradient: Floats, anchor: Floats, value: float, starts: Ints, coef: Floats, grad: Floats, out: Floats, sizes: Ints
) -> tuple[float, int]:
    """Copy out a point of a path, whose gradient is `grad`. Returns its deviance and its number of terms."""
    deviance, terms = value, 0
    for t in range(len(sizes)):
        sizes[t] = 0
        for c in range(starts[t], starts[t + 1]):
            out[c] = coef[c]
            deviance -= (coef[c] - anchor[c]) * (gradient[c] + grad[c])
            if coef[c]:
                sizes[t] = starts[t + 1] - starts[t]
        terms += sizes[t] > 0
    return max(deviance, 1e-14 * value), terms


@step
def _next_entry(grad: Floats, drift: Floats, factors: Floats, lam: float, sign: Floats, left: int) -> tuple[float, int]:
    """How far lambda can fall before another column's gradient reaches its penalty, and which column that is."""
    fall, entering = lam, -1
    for c in range(len(grad)):
        if sign[c] == 0:
            for side in (1.0, -1.0):
                room, rate = max(lam * factors[c] - side * grad[c], 0.0), factors[c] - side * drift[c]
                # The column that has just left is still on its bound, but moving away from it.
                if rate > 1e-11 * factors[c] and room < fall * rate and not (c == left and side * grad[c] > 0):
                    fall, entering = room / rate, c
    return fall, entering


@allocating_kernel
def trace_knots(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, factors: Floats,
    lam: float, start: Floats, most_points: int, most_terms: int,
) -> tuple[Floats, Floats, Ints, Floats]:  # fmt: skip
    """The knots that follow the point `start` at lambda = `lam`: their lambdas, coefficients, sizes and deviances."""
    m = len(gram)
    lambdas, deviance = np.empty(most_points), np.empty(most_points)
    points, sizes = np.empty((most_points, m)), np.empty((most_points, m), np.int64)
    room = min(m, most_terms + most_points + 2)
    lower, order, direction = np.empty((room, room)), np.empty(room, np.int64), np.empty(room)
    coef, grad, drift, sign = np.empty(m), np.empty(m), np.empty(m), np.empty(m)  # sign 0 is out, and nan is aliased
    gradient_at(gram, gradient, anchor, start, grad)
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
        fall, entering = _next_entry(grad, drift, factors, lam, sign, left)
        if entering >= 0 and not (size < room and append(lower, size, gram, order, entering)):
            sign[entering] = np.nan
            continue
        leaving = -1
        for i in range(size):
            if direction[i] * sign[order[i]] < 0 and abs(coef[order[i]]) <= fall * abs(direction[i]):
                fall, leaving = abs(coef[order[i]] / direction[i]), i
        moved = fall > 1e-12 * lam
        if moved:
            for i in range(size):
                coef[order[i]] += fall * direction[i]
            add_multiple(grad, -fall, drift, m)
            lam -= fall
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
            sign[entering] = 1.0 if grad[entering] > 0 else -1.0
            size += 1
        if moved:
            lambdas[count] = lam
            deviance[count], terms = record(gradient, anchor, value, starts, coef, grad, points[count], sizes[count])
            count += 1
            if count == most_points or terms > most_terms or lam <= 0:
                break
    return lambdas[:count], points[:count], sizes[:count], deviance[:count]
