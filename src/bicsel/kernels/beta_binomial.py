"""The beta-binomial's likelihood. With a = shape * chance and b = shape * (1 - chance), and but for a constant, it is

rise(a, successes) + rise(b, failures) - rise(shape, trials), where rise(a, k) = log(a (a + 1) ... (a + k - 1)).
"""

import math

from bicsel.kernels.jit import inlined_step, kernel, step
from bicsel.kernels.noise import SETTLED, next_step, stirling_error
from bicsel.support import Floats

LEAST_SHAPE, MOST_SHAPE = 1e-3, 1e10


@step
def _tails(x: float) -> tuple[float, float]:
    """log(x) - digamma(x), and trigamma(x) - 1 / x, by their series."""
    u = 1 / (x * x)
    return 0.5 / x + u * (1 / 12 - u * (1 / 120 - u / 252)), u * (0.5 + (1 / 6 - u * (1 / 30 - u / 42)) / x)


@inlined_step
def _rise(a: float, k: float) -> tuple[float, float, float, float]:
    """Its exponential's first factors and the log of the rest; a times its slope; and a^2 times minus its curvature."""
    # The first factors, as a polynomial in a with its derivatives, need no logarithm and one division.
    product, first, second, x = 1.0, 0.0, 0.0, a
    for _ in range(int(k if k <= 24 else 12)):
        second, first, product, x = second * x + 2 * first, first * x + product, product * x, x + 1
    share = a / product
    first, second = first * share, (first * share) ** 2 - a * second * share
    if k <= 24:
        return product, 0.0, first, second
    k -= 12
    growth, (near, bend), (far, flat) = math.log1p(k / x), _tails(x), _tails(x + k)
    rest = (x - 0.5) * growth + k * (math.log(x + k) - 1) + stirling_error(x + k) - stirling_error(x)
    return product, rest, first + a * (growth + near - far), second + a * a * (k / (x * (x + k)) + bend - flat)


@step
def _sums(y: Floats, odds: Floats, weights: Floats, shape: float, out: Floats) -> tuple[float, float, float]:
    """Minus the log likelihood, with its derivatives in the shape's logarithm."""
    loss, slope, bend = 0.0, 0.0, 0.0
    for i in range(len(weights)):
        q, weight = 1 / (1 + odds[i]), weights[i]
        p = odds[i] * q
        yes, no = _rise(shape * p, y[0, i]), _rise(shape * q, y[1, i] - y[0, i])
        loss -= weight * (math.log(yes[0]) + math.log(no[0]) + yes[1] + no[1])
        slope, bend = slope - weight * (yes[2] + no[2]), bend + weight * (yes[3] + no[3] - yes[2] - no[2])
        score, information = q * yes[2] - p * no[2], q * q * yes[3] + p * p * no[3]
        # Far from a row's own share its curvature is negative. A floor keeps every Newton step downhill.
        out[0, i], out[1, i] = weight * score, weight * max(information - score * (q - p), 0.3 * information)
        out[2, i] = weight * (score - q * yes[3] + p * no[3])
    return loss, slope, bend


@kernel
def fit_beta_binomial(
    y: Floats, odds: Floats, weights: Floats, trials: Floats, masses: Floats, shape: float, is_free: bool, out: Floats
) -> tuple[float, float]:
    """The shape from a first guess, and minus the log likelihood. `masses` are the weights of the distinct `trials`.

    `out` gets each row's residual and curvature in eta, and the residual's slope in the shape's logarithm.
    """
    low, high, at, loss = math.log(LEAST_SHAPE), math.log(MOST_SHAPE), math.log(shape), 0.0
    for _ in range(100):
        shape = math.exp(at)
        loss, slope, bend = _sums(y, odds, weights, shape, out)
        for j in range(len(trials)):
            whole = _rise(shape, trials[j])
            loss, slope = loss + masses[j] * (math.log(whole[0]) + whole[1]), slope + masses[j] * whole[2]
            bend += masses[j] * (whole[2] - whole[3])
        if not is_free or high - low < 1e-7:
            break
        if abs(slope) ** 3 < SETTLED * bend * bend and abs(slope) < 0.01 * bend:  # the last step is taken on trust
            for i in range(len(weights)):
                out[0, i] -= out[2, i] * slope / bend
            return shape * math.exp(-slope / bend), loss - slope**2 / (2 * bend)
        at, low, high = next_step(at, slope, bend, low, high)
    return shape, loss
