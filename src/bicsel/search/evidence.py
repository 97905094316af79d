"""How much evidence a fall in the deviance is, where the winner's residuals must say.

Precisions and survey weights leave different sample sizes, and the worth of a check loss depends on the noise's shape.
"""

import math
from collections.abc import Callable

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Problem
from bicsel.families.base import Family
from bicsel.kernels.noise import fit_student
from bicsel.search.result import SearchResult
from bicsel.support import Floats, changed

_MIXTURES = 4.0 ** np.arange(-3, 4)  # of a variance that falls with the weight, beside one that does not


def with_true_evidence(problem: Problem, search: Callable[[Problem], SearchResult]) -> SearchResult:
    if problem.family.is_smoothed:
        return _with_calibrated_loss(problem, search)
    is_weighted = problem.family.is_quadratic and problem.family.rows.weights is not None
    return _with_best_variances(problem, search) if is_weighted else search(problem)


def _with_calibrated_loss(problem: Problem, search: Callable[[Problem], SearchResult]) -> SearchResult:
    base, seen = problem.base_predictor(), set()
    family = problem.family.calibrated(base, base, problem.base.rank)
    for _ in range(EFFORT.settling_rounds):
        result = search(problem if family is problem.family else problem.under(family).ready_to_search())
        found = family.calibrated(result.fitted(), base, problem.base.rank + result.fit.df)
        if found is family or result.fit.model in seen:
            break
        family = found
        seen.add(result.fit.model)
    return result


def _with_best_variances(problem: Problem, search: Callable[[Problem], SearchResult]) -> SearchResult:
    """Search until the winner's residuals bear out the sample size under which it was found."""
    family = problem.family
    found = _weighed(family, problem.base_predictor(), problem.base.rank, 0)
    # At the base model the signal passes for even noise, so the first search is the bolder for it.
    used, is_first = changed(found, efficiency=math.sqrt(found.efficiency)), found.efficiency < 1
    for _ in range(EFFORT.settling_rounds):
        result = search(changed(problem, family=used))
        found = _weighed(family, result.fitted(), problem.base.rank, result.fit.df)
        if math.isclose(found.efficiency, used.efficiency, rel_tol=0 if is_first else 0.02):
            break
        used, is_first = found, False
    return result


def _weighed(family: Family, eta: Floats, rank: int, df: int) -> Family:
    """With the likeliest variances of the form a + b / weight, and the sample size that they leave.

    Those that are not all equal cost log n, and mixtures twice that. Heavy tails keep an outlier from deciding.
    """
    assert family.rows.weights is not None
    counts = np.ones(len(eta)) if family.counts is None else family.counts
    weights = family.rows.weights / family.rows.weights.max()
    weights *= family.total / (weights @ counts)
    # A fit can follow as many of the heaviest rows as it has df, and their residuals then say nothing.
    heard = counts * (weights <= np.sort(weights)[max(len(weights) - rank - df - 1, 0)])
    errors, price, total = family.y - eta, math.log(family.total), float(heard.sum())
    squares = np.square((errors - np.median(errors)) / family.spread)

    def loss(variances: Floats) -> float:
        return float(
            total * fit_student(squares / variances, heard, total, 3.0, 1e-30, 1.0)[0] + heard @ np.log(variances)
        )

    choices = [(weights**0, 0.0), (1 / weights, price), *((1 + b / weights, 2 * price) for b in _MIXTURES)]
    variances = choices[best := int(np.argmin([loss(each) + cost for each, cost in choices]))][0]
    efficiency = 1.0 if best == 1 else _effective_rows(counts, weights, variances, df) / family.total
    return changed(family, variances=variances if best else None, efficiency=min(efficiency, 1.0))


def _effective_rows(counts: Floats, weights: Floats, variances: Floats, df: int) -> float:
    """The number of equal rows in which `df` columns of noise would explain the same share. For a few, it is Kish's.

    Many columns leave more: they follow the heaviest rows, and no row's leverage can pass 1.
    """
    masses, leverage = counts * weights * variances, weights / (counts @ weights)
    if 10 * df * (masses @ leverage) < masses.sum():
        return float(masses.sum() / (masses @ leverage))
    odds = df * leverage
    for _ in range(50):
        leverage = odds / (1 + odds)
        odds *= df / (counts @ leverage)
    return float(df * masses.sum() / (masses @ leverage))
