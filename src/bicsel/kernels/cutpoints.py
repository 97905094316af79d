"""The cutpoints of a proportional odds model, for a given linear predictor.

With the logistic function F, a row between the cutpoints a and b has the chance F(b - eta) F(eta - a) (1 - exp(a - b)).
Arrays over `edges` have the cutpoints between two more, at minus and plus infinity.
"""

import math

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.support import Floats, Ints


@step
def _evaluate(
    eta: Floats, odds: Floats, codes: Ints, weights: Floats, masses: Floats, edges: Floats, sums: Floats, out: Floats
) -> float:
    """Minus the log likelihood. Rows of `sums`, by edge: its slope, the Hessian's diagonal, the next one, scratch."""
    slope, bend, beside, down, up = sums[0], sums[1], sums[2], sums[3], sums[4]
    loss, product, is_tame = 0.0, 1.0, len(odds) > 0
    for k in range(len(edges)):
        slope[k] = bend[k] = beside[k] = 0.0
        down[k], up[k] = math.exp(edges[k]), math.exp(-edges[k])
        is_tame &= k == 0 or k == len(masses) or abs(edges[k]) < 100
    for k in range(1, len(masses) - 1):
        width = edges[k + 1] - edges[k]
        if not width > 0:
            return np.inf
        share = 1 / math.expm1(min(width, 700.0))
        loss, pull, beside[k] = loss + masses[k] * math.log1p(share), masses[k] * share, masses[k] * share * (1 + share)
        slope[k], slope[k + 1] = slope[k] - pull, slope[k + 1] + pull
        bend[k], bend[k + 1] = bend[k] + beside[k], bend[k + 1] + beside[k]
    for i in range(len(eta)):
        own, top, weight = np.uint64(codes[i]), np.uint64(codes[i] + 1), weights[i] if len(weights) else 1.0
        if is_tame:
            lower, higher = down[own] / odds[i], odds[i] * up[top]  # the odds of such a class
        else:
            lower, higher = edges[own] - eta[i], eta[i] - edges[top]
            loss += weight * (max(lower - 200, 0.0) + max(higher - 200, 0.0))
            lower, higher = math.exp(min(lower, 200.0)), math.exp(min(higher, 200.0))
        both = (1 + lower) * (1 + higher)
        not_lower, not_higher = (1 + higher) / both, (1 + lower) / both
        if len(weights):
            loss += weight * math.log(both)
        else:  # one logarithm serves hundreds of rows
            product *= both
            if product > 1e100:
                loss, product = loss + math.log(product), 1.0
        lower, higher = weight * lower * not_lower, weight * higher * not_higher
        out[0, i], out[2, i], out[3, i] = lower - higher, lower * not_lower, higher * not_higher
        out[1, i] = out[2, i] + out[3, i]
        slope[own], bend[own] = slope[own] - lower, bend[own] + out[2, i]
        slope[top] += higher
        bend[top] += out[3, i]
    return loss + math.log(product)


@step
def _solve(bend: Floats, beside: Floats, pivots: Floats, x: Floats) -> None:
    """In place, for the inner edges, whose matrix has the diagonal `bend` and minus `beside` next to it."""
    last = len(x) - 2
    for k in range(1, last + 1):
        share = beside[k - 1] / pivots[k - 1] if k > 1 else 0.0
        pivots[k] = max(bend[k] - share * beside[k - 1], 1e-15 * bend[k] + 1e-200)
        x[k] += share * x[k - 1]
    x[0] = x[last + 1] = 0.0
    for k in range(last, 0, -1):
        x[k] = (x[k] + beside[k] * x[k + 1]) / pivots[k]


@allocating_kernel
def fit_cutpoints(
    eta: Floats, odds: Floats, codes: Ints, weights: Floats, masses: Floats, cutpoints: Floats, out: Floats
) -> tuple[float, Floats]:
    """Improve `cutpoints` by Newton's method. Returns minus the log likelihood, and the inverse of its Hessian by edge.

    `out` gets each row's residual, its curvature, and the two parts of that. `odds` is exp(eta), or empty.
    """
    count = len(masses) + 1
    edges, move, sums, inverse = np.empty(count), np.empty(count), np.empty((5, count)), np.empty((count, count))
    edges[0], edges[-1], length, reach, loss, promise = -np.inf, np.inf, 0.0, 4.0, np.inf, 1.0
    move.fill(0.0)
    for _ in range(300):
        for k in range(1, count - 1):
            edges[k] = cutpoints[k - 1] + length * move[k]
        trial = _evaluate(eta, odds, codes, weights, masses, edges, sums, out)
        if length > 1e-10 and not trial <= loss + 1e-13 * len(eta):
            length, reach = length / 2, reach / 2
            continue
        loss, before, promise, longest = trial, promise, 0.0, 1e-300
        for k in range(count):
            move[k] = sums[0, k]
        _solve(sums[1], sums[2], sums[3], move)
        for k in range(1, count - 1):
            cutpoints[k - 1], promise, longest = edges[k], promise + move[k] * sums[0, k], max(longest, abs(move[k]))
        if not promise > 1e-15 or before / 2 < promise < 1e-10:
            break
        length, reach = min(1.0, reach / longest), 2 * reach
    inverse.fill(0.0)
    for k in range(1, count - 1):
        inverse[k, k] = 1.0
        _solve(sums[1], sums[2], sums[3], inverse[k])
    return loss, inverse


@allocating_kernel
def sums_by_cutpoint(block: Floats, codes: Ints, ties: Floats, count: int) -> Floats:
    """Each row of `block`, summed over the rows on either side of each edge, with the weights `ties`."""
    out, last = np.empty((len(block), count)), len(block) - 1
    sums = np.empty((count, 4))
    for c in range(0, len(block), 4):  # four sums at once hide each one's wait
        w, x, y, z = block[c], block[min(c + 1, last)], block[min(c + 2, last)], block[min(c + 3, last)]
        sums.fill(0.0)
        for i in range(len(codes)):
            for side in range(2):
                at, tie = np.uint64(codes[i] + side), ties[side, i]
                sums[at, 0], sums[at, 1] = sums[at, 0] + tie * w[i], sums[at, 1] + tie * x[i]
                sums[at, 2], sums[at, 3] = sums[at, 2] + tie * y[i], sums[at, 3] + tie * z[i]
        for j in range(min(4, len(block) - c)):
            for k in range(count):
                out[c + j, k] = sums[k, j]
    return out
