"""Every criterion as one small table, the *rule*, that kernels can evaluate and invert.

Row 0 holds the constants named below. Row BY_DF holds the charge for d degrees of freedom and row BY_TERMS that for
k terms; both are infinite past the size limits. Each term may add a charge of its own.
"""

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.support import Floats, Ints

FORM, N, M, NULL, FLOOR, LARGE_DF, LARGE_FLOOR, DISPERSION = range(8)
BY_DF, BY_TERMS = 1, 2
LOG, MARGINAL, PLAIN = 0.0, 1.0, 2.0  # the fit counts as n log(deviance / n), as the g-prior says, or as the deviance


@kernel
def prior_scale(rule: Floats, u: float, df: int) -> float:
    """Zellner's g = max(n, F - 1), for a model that leaves a share u of the base model's deviance."""
    return max(rule[0, N], (1 - u) * (rule[0, M] - df) / (u * df) - 1)


@kernel
def score(rule: Floats, deviance: float, df: int, terms: int, charge: float) -> float:
    """It rises with the deviance and with df, which every bound relies on."""
    if df >= rule.shape[1] or terms >= rule.shape[1]:
        return np.inf
    total = rule[BY_DF, df] + rule[BY_TERMS, terms] + charge
    if total == np.inf:
        return total
    if rule[0, FORM] == PLAIN:
        return total + max(deviance, 0.0) / rule[0, DISPERSION]
    n, m = rule[0, N], rule[0, M]
    deviance = max(deviance, rule[0, LARGE_FLOOR] if df > rule[0, LARGE_DF] else rule[0, FLOOR])
    if rule[0, FORM] == LOG:
        return total + n * np.log(deviance / n)
    if df == 0:
        return total
    u = deviance / rule[0, NULL]
    g = prior_scale(rule, u, df)
    return total + m * np.log(1 + g * u) - (m - df) * np.log(1 + g)


@kernel
def score_models(
    rule: Floats, starts: Ints, charges: Floats, sizes: Ints, deviance: Floats, df: Ints, out: Floats
) -> None:
    """`sizes[i, t]` is how many of term t's columns model i has; `charges` is by a term's last column in the model."""
    for i in range(len(sizes)):
        terms, charge = 0, 0.0
        for t in range(sizes.shape[1]):
            if sizes[i, t]:
                terms += 1
                charge += charges[starts[t] + sizes[i, t] - 1]
        out[i] = score(rule, deviance[i], df[i], terms, charge)


@step
def threshold(rule: Floats, target: float, df: int, terms: int, charge: float) -> float:
    """A deviance at or above which a model of this size cannot score below `target`; -inf if none can."""
    low, high = rule[0, FLOOR], 2 * rule[0, NULL]
    if not score(rule, 0.0, df, terms, charge) < target:
        return -np.inf
    if rule[0, FORM] == LOG:
        return rule[0, N] * np.exp((target - rule[BY_DF, df] - rule[BY_TERMS, terms] - charge) / rule[0, N])
    # The score rises by at most m per unit of log deviance, so these steps climb to the answer from below.
    for _ in range(60):
        rise = (target - score(rule, low, df, terms, charge)) / rule[0, M]
        low = min(low * np.exp(rise), high)
        if rise < 1e-7 and score(rule, low * (1 + 1e-6), df, terms, charge) >= target:
            return low * (1 + 1e-6)
        if low == high:
            break
    return high
