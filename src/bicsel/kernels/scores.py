"""Every criterion as one small table, the *rule*, that kernels can evaluate and invert.

Row 0 holds the constants named below. Row BY_DF holds the charge for d degrees of freedom and row BY_TERMS that for
k terms; both are infinite past the size limits. Each term may add a charge of its own.
"""

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.support import Floats, Ints

FORM, N, M, NULL, FLOOR, LARGE_DF, LARGE_FLOOR, OVERSTATEMENT, NOISE, COLUMN_CHARGE, GIANT_DF, GIANT_LEFT = range(12)
CONSTANTS, BY_DF, BY_TERMS = 12, 1, 2
# The fit counts as n log(deviance / n); as the deviance; or as the g-prior says, of an RSS or of a likelihood.
LOG, PLAIN, MARGINAL, LIKELIHOOD = 0.0, 1.0, 2.0, 3.0


@kernel
def prior_scale(n: float, m: float, u: float, df: float) -> float:
    """Zellner's g = max(n, F - 1), for `df` columns that leave a share u of the deviance of m spare rows."""
    return max(n, (1 - u) * (m - df) / (u * df) - 1)


@kernel
def marginal(n: float, m: float, u: float, df: float) -> float:
    """Minus twice the log of their Bayes factor. A g that was fitted to the data pays for that."""
    g = prior_scale(n, m, u, df)
    return m * np.log(1 + g * u) - (m - df) * np.log(1 + g) + (2 * np.log(g / n) if g > n else 0.0)


@kernel
def share_left(rule: Floats, deviance: float, df: int) -> float:
    """u in the formula."""
    if rule[0, FORM] == LIKELIHOOD:
        return np.exp(max((max(deviance, 0.0) - rule[0, NULL]) / (rule[0, N] * rule[0, OVERSTATEMENT]), -600.0))
    return max(deviance, rule[0, LARGE_FLOOR] if df > rule[0, LARGE_DF] else rule[0, FLOOR]) / rule[0, NULL]


@kernel
def beyond_giants(rule: Floats, u: float, df: int) -> float:
    """The same in two steps with a g for each: first the giant effects, then the rest. Infinite if there is no rest."""
    n, m, first, left = rule[0, N], rule[0, M], rule[0, GIANT_DF], rule[0, GIANT_LEFT]
    if not (0 < first < df and u <= left):
        return np.inf
    return marginal(n, m, left, first) + marginal(n, m - first, u / left, df - first)


@kernel
def score(rule: Floats, deviance: float, df: int, terms: int, charge: float) -> float:
    """It rises with the deviance and with df, which every bound relies on."""
    if df >= rule.shape[1] or terms >= rule.shape[1]:
        return np.inf
    total = rule[BY_DF, df] + rule[BY_TERMS, terms] + charge + rule[0, NOISE]
    if total == np.inf:
        return total
    n, m = rule[0, N], rule[0, M]
    extra = charge - terms * rule[0, COLUMN_CHARGE]
    if df > 0 and extra > 1e-9:
        # As a model uses up the rows, a column of noise gains more than 1 on average. Wide terms pay in step with that.
        total += extra * (-np.log1p(-min(df / max(m, 1.0), 0.999)) * m / df - 1)
    if rule[0, FORM] == PLAIN:
        return total + max(deviance, 0.0) / rule[0, OVERSTATEMENT]
    if rule[0, FORM] == LOG:
        return total + n * np.log(max(deviance, rule[0, LARGE_FLOOR if df > rule[0, LARGE_DF] else FLOOR]) / n)
    if df == 0:
        return total
    u = share_left(rule, deviance, df)
    return total + min(marginal(n, m, u, float(df)), beyond_giants(rule, u, df))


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
        return rule[0, N] * np.exp(
            (target - rule[BY_DF, df] - rule[BY_TERMS, terms] - charge - rule[0, NOISE]) / rule[0, N]
        )
    # The score rises by at most m per unit of log deviance, so these steps climb to the answer from below.
    for _ in range(60):
        rise = (target - score(rule, low, df, terms, charge)) / rule[0, M]
        low = min(low * np.exp(rise), high)
        if rise < 1e-7 and score(rule, low * (1 + 1e-6), df, terms, charge) >= target:
            return low * (1 + 1e-6)
        if low == high:
            break
    return high
