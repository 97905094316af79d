"""The beta-binomial's likelihood. With a = shape * chance and b = shape * (1 - chance), and but for a constant, it is

rise(a, successes) + rise(b, failures) - rise(shape, trials), where rise(a, k) = log(a (a + 1) ... (a + k - 1)).
"""

import math

from bicsel.kernels.jit import kernel, step
from bicsel.kernels.noise import SETTLED, next_step, stirling_error
from bicsel.support import Floats

LEAST_SHAPE, MOST_SHAPE = 1e-3, 1e10


@step
def _tails(x: float) -> tuple[float, float]:
    """log(x) - digamma(x), and trigamma(x) - 1 / x, by their series."""
    u = 1 / (x * x)
    return 0.5 / x + u * (1 / 12 - u * (1 / 120 - u / 252)), u * (0.5 + (1 / 6 - u * (1 / 30 - u / 42)) / x)


@step
def _rise(a: float, k: float) -> tuple[float, float, float]:
    """With a times its first derivative, and a^2 times minus its second."""
    product, first, second, x = 1.0, 0.0, 0.0, a
    while k > 0 and (x <= 12 or k <= 4):
        product, share = product * x, a / x
        first, second, x, k = first + share, second + share * share, x + 1, k - 1
    if k <= 0:
        return math.log(product), first, second
    growth, (near, bend), (far, flat) = math.log1p(k / x), _tails(x), _tails(x + k)
    value = math.log(product) + (x - 0.5) * growth + k * (math.log(x + k) - 1) + stirling_error(x + k)
    return (
        value - stirling_error(x),
        first + a * (growth + near - far),
        second + a * a * (k / (x * (x + k)) + bend - flat),
    )


@kernel
def fit_beta_binomial(
    y: Floats, chances: Floats, weights: Floats, shape: float, is_free: bool, out: Floats
) -> tuple[float, float]:
    """The shape from a first guess, and minus the log likelihood. `out` gets the residuals and curvatures in eta."""
    low, high, at, loss = math.log(LEAST_SHAPE), math.log(MOST_SHAPE), math.log(shape), 0.0
    for _ in range(100):
        shape, loss, slope, bend, trials, whole = math.exp(at), 0.0, 0.0, 0.0, -1.0, (0.0, 0.0, 0.0)
        for i in range(len(weights)):
            if y[1, i] != trials:
                trials = y[1, i]
                whole = _rise(shape, trials)
            p, q, weight = chances[0, i], chances[1, i], weights[i]
            yes, no = _rise(shape * p, y[0, i]), _rise(shape * q, trials - y[0, i])
            rise = yes[1] + no[1] - whole[1]
            loss, slope = loss - weight * (yes[0] + no[0] - whole[0]), slope - weight * rise
            bend += weight * (yes[2] + no[2] - whole[2] - rise)
            score, information = q * yes[1] - p * no[1], q * q * yes[2] + p * p * no[2]
            # Far from a row's own share its curvature is negative. A floor keeps every Newton step downhill.
            out[0, i], out[1, i] = weight * score, weight * max(information - score * (q - p), 0.3 * information)
        if not is_free or high - low < 1e-7 or slope**2 < SETTLED**2 * bend:
            break
        at, low, high = next_step(at, slope, bend, low, high)
    return shape, loss
