"""One solver for every penalty, single or grouped: block descent on a quadratic, finished by Newton steps.

It minimizes deviance / 2 + sum of pen(|b_t|). A penalty is data. Row (end, height, slope) of `pieces` says that up to
|b| = end * lam / scale the derivative is height * lam + slope * scale * |b|, where each term has its own `lam` and
`scale`. With `power` below 1 the penalty is the bridge instead, and `lam` is the gradient at which a term jumps in.
So under every penalty a term stays at zero just as long as its gradient is within its `lam`.
"""

import numpy as np

from bicsel.kernels.homotopy import record
from bicsel.kernels.jit import allocating_kernel, kernel, step
from bicsel.kernels.supports import add_multiple, backward, dot, forward, gradient_at
from bicsel.support import Flags, Floats, Ints


@step
def _penalty(pieces: Floats, power: float, lam: float, scale: float, t: float) -> tuple[float, float, float]:
    """The penalty at t > 0, and its first two derivatives."""
    if power < 1:
        jump = lam * 2 * (1 - power) / (2 - power)
        value = jump * jump * (t / jump) ** power / (2 * (1 - power))
        return value, value * power / t, value * power * (power - 1) / (t * t)
    value = start = height = slope = 0.0
    for i in range(len(pieces)):
        height, slope = pieces[i, 1] * lam, pieces[i, 2] * scale
        end = t if i == len(pieces) - 1 else min(t, pieces[i, 0] * lam / scale)
        value += (end - start) * (height + slope * (start + end) / 2)
        start = end
        if end == t:
            break
    return value, height + slope * t, slope


@step
def _shrink(pieces: Floats, power: float, lam: float, scale: float, z: float, curvature: float) -> float:
    """The t >= 0 that minimizes curvature t^2 / 2 - z t + pen(t), for z > lam."""
    if power < 1:
        t = z / curvature
        if z <= lam * curvature ** ((1 - power) / (2 - power)):
            return 0.0
        for _ in range(50):  # Newton's method descends to the larger root
            _, first, second = _penalty(pieces, power, lam, scale, t)
            change = (curvature * t - z + first) / (curvature + second)
            t -= change
            if change < 1e-14 * t:
                break
        return t
    t = 0.0
    for i in range(len(pieces)):
        t = (z - pieces[i, 1] * lam) / (curvature + pieces[i, 2] * scale)
        if t * scale <= pieces[i, 0] * lam:
            break
    return t


@kernel
def term_lambda(pieces: Floats, lam: float, factor: float, estimate: float) -> float:
    """A term's own lambda. For one-step SCAD it is the derivative of `pieces` at a first `estimate`."""
    if estimate == 0:
        return lam * factor
    return max(_penalty(pieces, 1.0, lam * factor, 1.0, estimate)[1], 0.0)


@step
def bound_curvatures(gram: Floats, starts: Ints, pieces: Floats, power: float, scales: Floats, out: Floats) -> None:
    """Per term, a curvature that its block does not exceed and that keeps the update convex."""
    concave = 0.0
    for i in range(len(pieces)):
        concave = max(concave, -pieces[i, 2])
    for t in range(len(starts) - 1):
        out[t] = 1.0 if power < 1 else max(1.001 * concave * scales[t], 1e-12)
        for a in range(starts[t], starts[t + 1]):
            total = 0.0
            for b in range(starts[t], starts[t + 1]):
                total += abs(gram[a, b])
            out[t] = max(out[t], total)


@step
def _newton(
    gram: Floats, starts: Ints, pieces: Floats, power: float, lambdas: Floats, scales: Floats,
    coef: Floats, grad: Floats, lower: Floats, order: Ints, move: Floats,
) -> bool:  # fmt: skip
    """A Newton step on the nonzero terms, which descent alone needs thousands of sweeps for when they are collinear.

    Returns whether it was cut short where a coefficient reached zero, so that another should follow.
    """
    m, size = len(coef), 0
    for concave in (1.0, 0.0):  # if the true Hessian is indefinite, majorize the penalty by its tangent
        size, definite = 0, True
        for t in range(len(starts) - 1):
            first, width = size, starts[t + 1] - starts[t]
            norm = np.sqrt(dot(coef[starts[t] :], coef[starts[t] :], width))
            if norm == 0:
                continue
            if size + width > len(lower):
                return False
            _, slope, second = _penalty(pieces, power, lambdas[t], scales[t], norm)
            second = second * concave if second < 0 else second
            for c in range(starts[t], starts[t + 1]):
                row, order[size], move[size] = lower[size], c, grad[c] - slope * coef[c] / norm
                for i in range(size + 1):
                    row[i] = gram[c, order[i]]
                for i in range(first, size + 1):
                    along = coef[c] / norm * (coef[order[i]] / norm)
                    row[i] += second * along + (slope / norm * ((i == size) - along) if width > 1 else 0.0)
                forward(lower, row, size)
                pivot = row[size] - dot(row, row, size)
                definite &= pivot > -1e-10
                row[size] = np.sqrt(max(pivot, 1e-11))
                size += 1
            if not definite:
                break
        if definite:
            break
    if not definite:
        return False
    forward(lower, move, size)
    backward(lower, move, size)
    length, vanishing, gain, curve, at = 1.0, -1, 0.0, 0.0, 0
    for i in range(size):
        gain += grad[order[i]] * move[i]
        for j in range(size):
            curve += move[i] * gram[order[i], order[j]] * move[j]
    for t in range(len(starts) - 1):
        if at < size and order[at] == starts[t]:
            b, width = coef[starts[t]], starts[t + 1] - starts[t]
            if width == 1 and lambdas[t] > 0 and b * (b + length * move[at]) < 0:
                length, vanishing = -b / move[at], at
            at += width
    for _ in range(12):
        change, at = length * (length * curve / 2 - gain), 0
        for t in range(len(starts) - 1):
            if at < size and order[at] == starts[t]:
                before = after = 0.0
                for c in range(starts[t], starts[t + 1]):
                    before += coef[c] ** 2
                    after += (coef[c] + length * move[at]) ** 2 * (at != vanishing)
                    at += 1
                change -= _penalty(pieces, power, lambdas[t], scales[t], np.sqrt(before))[0]
                change += _penalty(pieces, power, lambdas[t], scales[t], np.sqrt(after))[0] if after else 0.0
        if change <= 1e-9 * abs(gain):
            for i in range(size):
                shift = -coef[order[i]] if i == vanishing else length * move[i]
                coef[order[i]] += shift
                add_multiple(grad, -shift, gram[order[i]], m)
            return vanishing >= 0
        length, vanishing = length / 2, -1
    return False


@step
def descend(
    gram: Floats, starts: Ints, pieces: Floats, power: float, lambdas: Floats, scales: Floats, curvatures: Floats,
    tolerance: float, sweeps: int, coef: Floats, grad: Floats, lower: Floats, order: Ints, move: Floats,
) -> tuple[bool, int]:  # fmt: skip
    """Improve `coef`, keeping `grad` as its gradient, to within `tolerance`. Returns whether it did, and the work."""
    m, work, since_newton = len(coef), 0, 0
    for sweep in range(sweeps):
        largest, active = 0.0, 0
        for t in range(len(starts) - 1):
            first, last, curvature, z = starts[t], starts[t + 1], curvatures[t], 0.0
            if last - first == 1:
                if coef[first] == 0 and abs(grad[first]) <= lambdas[t]:
                    continue
                z = abs(grad[first] + curvature * coef[first])
            else:
                for c in range(first, last):
                    z += (grad[c] + curvature * coef[c]) ** 2
                z = np.sqrt(z)
            enters = z > lambdas[t] * (1 + 1e-12)
            share = _shrink(pieces, power, lambdas[t], scales[t], z, curvature) / z if enters else 0.0
            for c in range(first, last):
                move[c - first] = share * (grad[c] + curvature * coef[c]) - coef[c]
            for c in range(first, last):
                shift = move[c - first]
                active += share > 0
                if shift:
                    largest = max(largest, abs(shift) * curvature - 1e-15 * z)
                    coef[c] += shift
                    add_multiple(grad, -shift, gram[c], m)
        work += (active + 8) * (m + 16)
        if largest <= tolerance:
            return True, work
        since_newton += (active + 8) * (m + 16)
        cost = active * active * (active + 100) // 4
        if since_newton > cost // 2 or sweep == 20:
            since_newton = 0
            for _ in range(active):
                work += cost
                if not _newton(gram, starts, pieces, power, lambdas, scales, coef, grad, lower, order, move):
                    break
    return False, work


@allocating_kernel
def trace_grid(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, factors: Floats, estimates: Floats,
    pieces: Floats, power: float, ridges: Floats, grid: Floats, start: Floats, most_terms: int, most_df: int,
    precision: float, sweeps: int,
) -> tuple[Floats, Ints, Floats, Flags]:  # fmt: skip
    """The fits at the lambdas of `grid`, from `start` on: coefficients, sizes, deviances, and which converged.

    With `estimates` the penalty is the lasso that they and `pieces` weight; with `ridges` it is the elastic net.
    It returns early, after at least one fit, past `most_terms` terms, `most_df` nonzeros, or a fraction of a second's
    work. `precision` is the stationarity that counts as convergence, relative to lambda.
    """
    m, terms = len(gram), len(starts) - 1
    points, sizes = np.empty((len(grid), m)), np.empty((len(grid), terms), np.int64)
    deviance, converged = np.empty(len(grid)), np.empty(len(grid), np.bool_)
    coef, grad, move, order = np.empty(m), np.empty(m), np.empty(m), np.empty(m, np.int64)
    lambdas, scales, curvatures, lower = np.empty(terms), np.empty(terms), np.empty(terms), np.empty((m, m))
    shape = pieces[:1] if len(estimates) else pieces  # SCAD's first piece is the lasso
    for c in range(m):
        coef[c] = start[c]
    gradient_at(gram, gradient, anchor, coef, grad)
    scales.fill(1.0)
    bound_curvatures(gram, starts, shape, power, scales, curvatures)
    count, work, batch = 0, 0, max(min(sweeps, 25), 1)
    for lam in grid:
        for t in range(terms):
            lambdas[t] = term_lambda(pieces, lam, factors[t], estimates[t] if len(estimates) else 0.0)
            if len(ridges):
                scales[t] = lam * ridges[t]
        tolerance = precision * min(lam, np.sqrt(value))
        done = crowded = False
        for _ in range(0, sweeps, batch):
            done, spent = descend(
                gram, starts, shape, power, lambdas, scales, curvatures, tolerance, batch, coef, grad, lower, order,
                move,
            )  # fmt: skip
            work, df = work + spent, 0
            for c in range(m):
                df += coef[c] != 0
            crowded = df > most_df  # such a fit is slow to settle, and is never a candidate
            if done or crowded:
                break
        deviance[count], size = record(gradient, anchor, value, starts, coef, grad, points[count], sizes[count])
        converged[count], count = done, count + 1
        if size > most_terms or crowded or work > 5e8:
            break
    return points[:count], sizes[:count], deviance[:count], converged[:count]


@kernel
def find_suspects(
    grads: Floats, starts: Ints, doubts: Floats, grid: Floats, pieces: Floats, factors: Floats, estimates: Floats,
    earliest: Ints, urgency: Floats,
) -> None:  # fmt: skip
    """Per term, the first point at which its gradient, plus `doubts`, passes its lambda; and its worst ratio."""
    for i in range(len(grid) - 1, -1, -1):
        row, lam, doubt = grads[i], grid[i], doubts[i]
        if len(factors) == len(row) and not len(estimates):
            for t in range(len(row)):
                ratio = (abs(row[t]) + doubt) / (lam * factors[t])
                urgency[t] = max(urgency[t], ratio)
                earliest[t] = i if ratio > 1 + 1e-9 else earliest[t]
            continue
        for t in range(len(factors)):
            part = row[starts[t] - starts[0] :]
            size = np.sqrt(dot(part, part, starts[t + 1] - starts[t])) + doubt
            ratio = size / term_lambda(pieces, lam, factors[t], estimates[t] if len(estimates) else 0.0)
            urgency[t] = max(urgency[t], ratio)
            earliest[t] = i if ratio > 1 + 1e-9 else earliest[t]
