"""The conditional likelihood of matched sets, exactly, in time linear in the rows however many are cases.

A set's eta is shifted until its chances p sum to its m cases. The chance of just m is then a mean over N points t
on the circle, of c = exp(-i m t) prod(1 - p + p exp(i t)). That is exact once N passes every count with any chance,
and in a large set only a dozen points near 0 matter. With z = p exp(i t) / (1 - p + p exp(i t)), the means under the
weights c of z_i and of z_i z_j are the chances, given m, that row i is a case and that both are.

So the Hessian is a diagonal plus the real part of V V', where V has a column for each point. `factors` holds V's real
and imaginary parts in turn, by row in `order`.
"""

import cmath
import math

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.noise import next_step
from bicsel.support import Floats, Ints

MOST_NODES = 26
ONE_CASE = -1  # in place of a set's number of points: V is then i times the chances


@step
def _one_case(eta: Floats, y: Floats, repeats: Floats, rows: Ints, chances: Floats) -> float:
    """Minus the log likelihood, and each row's chance of being the case."""
    top, total, loss = -np.inf, 0.0, 0.0
    for i in rows:
        top = max(top, eta[i]) if repeats[i] else top
    for at, i in enumerate(rows):
        chances[at] = math.exp(min(eta[i] - top, 0.0))
        total, loss = total + repeats[i] * chances[at], loss - y[i] * repeats[i] * (eta[i] - top)
    for at in range(len(rows)):
        chances[at] /= total
    return loss + math.log(total)


@step
def _tilt(eta: Floats, y: Floats, repeats: Floats, rows: Ints, cases: float, p: Floats) -> tuple[float, float]:
    """Fill in p. Returns minus the log likelihood of independent rows, and the variance of their sum."""
    size = shift = variance = loss = 0.0
    low, high = np.inf, -np.inf
    for i in rows:
        if repeats[i]:
            size, shift, low, high = (
                size + repeats[i],
                shift - repeats[i] * eta[i],
                min(low, -eta[i]),
                max(high, -eta[i]),
            )
    odds = math.log(cases / (size - cases))
    shift, low, high = shift / size + odds, low + odds, high + odds
    for turn in range(200):
        excess, variance = -cases, 0.0
        for at, i in enumerate(rows):
            p[at] = 1 / (1 + math.exp(min(-eta[i] - shift, 700.0)))
            excess, variance = excess + repeats[i] * p[at], variance + repeats[i] * p[at] * (1 - p[at])
        if abs(excess) < 0.1 or turn == 199:
            break
        shift, low, high = next_step(shift, excess, variance, low, high)
        shift = (low + high) / 2 if turn > 5 else shift
    for at, i in enumerate(rows):
        against = (eta[i] + shift) * (1 - 2 * y[i])
        loss += repeats[i] * (max(against, 0.0) - math.log(max(p[at], 1 - p[at])))
    return loss, variance


@allocating_kernel
def condition(
    eta: Floats, y: Floats, repeats: Floats, order: Ints, starts: Ints, cases: Floats, weights: Floats,
    ranks: Ints, factors: Floats, out: Floats,
) -> float:  # fmt: skip
    """Minus the log likelihood. `out` gets the residuals, the variances, and in `order` the Hessian's diagonal."""
    p, loss = np.empty(len(eta)), 0.0
    turns, masses = np.empty(MOST_NODES, np.complex128), np.empty(MOST_NODES, np.complex128)
    z, roots = np.empty(MOST_NODES, np.complex128), np.empty(MOST_NODES, np.complex128)
    for s in range(len(cases)):
        rows, first, m, weight, size = order[starts[s] : starts[s + 1]], starts[s], cases[s], weights[s], 0.0
        for i in rows:
            size += repeats[i]
        if not 0 < m < size:
            continue
        if m == 1:
            loss, ranks[s] = loss + weight * _one_case(eta, y, repeats, rows, p), ONE_CASE
        else:
            own, variance = _tilt(eta, y, repeats, rows, m, p)
            count = int(min(max(m, size - m) + 1, 14 + 7.6 * math.sqrt(variance))) // 2 * 2 + 1  # odd: no z is infinite
            nodes, total = 0, 0.0
            while nodes < min((count + 1) // 2, MOST_NODES):
                angle = 2 * math.pi * nodes / count
                if variance * (1 - math.cos(angle)) > 32:
                    break
                turn, mass = cmath.exp(1j * angle), cmath.exp(-1j * m * angle) * (2 if nodes else 1)
                for at, i in enumerate(rows):
                    factor = 1 - p[at] + p[at] * turn
                    mass *= factor if repeats[i] == 1 else cmath.exp(repeats[i] * cmath.log(factor))
                turns[nodes], masses[nodes], total, nodes = turn, mass, total + mass.real, nodes + 1
            loss, ranks[s] = loss + weight * (own + math.log(total / count)), nodes
            for k in range(nodes):
                masses[k] /= total
                roots[k] = cmath.sqrt(masses[k])
        for at, i in enumerate(rows):
            row, chance, scale = factors[first + at], p[at], repeats[i] * math.sqrt(weight)
            if m == 1:
                row[1], diagonal = scale * chance, chance
            else:
                chance = 0.0
                for k in range(ranks[s]):
                    factor = 1 - p[at] + p[at] * turns[k]
                    z[k] = turns[k] * factor.conjugate() * (p[at] / (factor.real**2 + factor.imag**2))
                    chance += (masses[k] * z[k]).real
                diagonal = chance * (1 - chance)
                for k in range(ranks[s]):
                    v = roots[k] * (z[k] - chance)
                    row[2 * k], row[2 * k + 1], diagonal = scale * v.real, scale * v.imag, diagonal - (v * v).real
            each = weight * repeats[i]
            out[0, i], out[1, i] = each * (y[i] - chance), each * max(chance * (1 - chance), 0.0)
            out[2, first + at] = each * diagonal
    return loss


@allocating_kernel
def hessian_times(
    block: Floats, order: Ints, starts: Ints, ranks: Ints, diagonal: Floats, factors: Floats, out: Floats
) -> None:
    sums = np.empty(2 * MOST_NODES)
    for c in range(len(block)):
        values, image = block[c], out[c]
        for s in range(len(ranks)):
            width = 2 * ranks[s]
            if ranks[s] == ONE_CASE:
                total = 0.0
                for at in range(starts[s], starts[s + 1]):
                    total += factors[at, 1] * values[np.uint64(order[at])]
                for at in range(starts[s], starts[s + 1]):
                    i = np.uint64(order[at])
                    image[i] = diagonal[at] * values[i] - factors[at, 1] * total
                continue
            for k in range(width):
                sums[k] = 0.0
            for at in range(starts[s], starts[s + 1]):
                value, row = values[np.uint64(order[at])], factors[at]
                for k in range(width):
                    sums[k] += row[k] * value
            for k in range(1, width, 2):
                sums[k] = -sums[k]
            for at in range(starts[s], starts[s + 1]):
                i, row, total = np.uint64(order[at]), factors[at], 0.0
                for k in range(width):
                    total += row[k] * sums[k]
                image[i] = diagonal[at] * values[i] + total
