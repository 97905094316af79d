"""The default's choice of noise: how weights bear on the variance, and whether heavy tails score better.

A richer law costs a second search, so it is tried only where a test of the residuals asks for it.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.design.base import Sums
from bicsel.effort import EFFORT
from bicsel.engine import EXACT, Problem, WorkingSet
from bicsel.families.base import Family
from bicsel.search.result import Estimate, SearchResult
from bicsel.support import Floats, changed

Search = Callable[[Problem, float, SearchResult | None], SearchResult]  # given the noise's charge, and a result to beat
FEW_ROWS = 12
_MIXTURES = 4.0 ** np.arange(-3, 4)  # of a variance that falls with the weight, beside one that does not


class Tails(NamedTuple):
    """Kurtoses, which are 3 for normal values."""

    base: float  # of the base model's residuals
    winner: float
    columns: Floats  # of the winner


def with_best_noise(problem: Problem, search: Search, charge: float, has_rival: bool) -> tuple[SearchResult, Tails]:
    """The winner under the law that scores best, with the plain family's own fit of its terms."""
    weighted = problem.family.is_quadratic and problem.family.rows.weights is not None
    result = _with_best_variances(problem, search, charge) if weighted else search(problem, charge, None)
    tails, price = tails_of(result), math.log(max(result.scoring.sample.n, 2))
    plain, runners_up = result, list[SearchResult]()
    for rival in _rivals(plain, tails, price) if has_rival else ():
        gain = plain.scoring.sample.m * math.log(plain.problem.null_deviance / rival.null_deviance)
        other = search(rival, charge + price - gain, result)
        if not _earns_its_place(other, price):
            continue
        result, other = (other, result) if other.score < result.score - 1e-6 else (result, other)
        runners_up.append(other)
    if result.fit is not plain.fit:
        tails = tails._replace(columns=tails_of(result).columns)
    if any(other.score < result.score + price / 2 and not other.proven for other in runners_up):
        result = result._replace(proven=False)  # too close to call by a local search
    return with_estimate(result), tails


def with_estimate(result: SearchResult) -> SearchResult:
    problem, fit = result.problem, result.refit or result.fit
    if not (family := problem.family).fits_noise:
        return result
    parameters, plain = family.parameters(fit.linear_predictor()), problem.under(family.plain)
    if parameters or family.plain.is_quadratic:
        working = WorkingSet(plain)
        working.add(fit.quadratic.terms)
        fit = working.refit(fit.model, EXACT)
    shown = fit
    if result.refit is not None:  # the penalized coefficients stand
        own = result.fit
        shown = own._replace(deviance=plain.family.derivatives(own.linear_predictor()).deviance)
    return result._replace(estimate=Estimate(plain, shown, fit), noise_parameters=tuple(parameters.items()))


def tails_of(result: SearchResult) -> Tails:
    """One look at the winner's columns, wherever they lie."""
    problem, fit, family = result.problem, result.fit, result.problem.family
    quadratic, y = fit.quadratic, family.y if family.has_scale else None
    fits = quadratic.to_raw(fit.coef), np.array([problem.null.base_coef, fit.base_coef])
    unit = family.total / max(problem.null_deviance, 1e-300)
    job = partial(_moments, problem.scaling.means[quadratic.columns], *fits, unit)
    vectors = (None,) * 4 if y is None else (problem.base.free, y, family.variances, family.counts)
    squares, fourths = quadratic.objective.design.fold(quadratic.columns, job, *vectors)
    kurtoses = fourths / (squares + 1e-300) / (squares + 1e-300)
    base, winner = (0.0, 0.0) if y is None else (kurtoses[:2] * family.total).tolist()
    return Tails(base, winner, kurtoses[0 if y is None else 2 :] * problem.design.rows)


def _moments(
    means: Floats, raw: Floats, base_coef: Floats, unit: float,
    block: Floats, base: Floats | None, y: Floats | None, variances: Floats | None, counts: Floats | None,
) -> Sums:  # fmt: skip
    first = 0 if y is None else 2
    values = np.empty((first + len(block), block.shape[1]))
    np.subtract(block, means[:, None], out=values[first:])
    if y is not None and base is not None:
        np.subtract(y, base_coef.dot(base), out=values[:2])
        values[1] -= raw @ block
        values[:2] *= math.sqrt(unit) if variances is None else np.sqrt(unit / variances)
    np.square(values, out=values)
    with np.errstate(over="ignore"):
        counted = values
        if counts is not None:
            counted = values.copy()
            counted[:2] *= counts
        return counted.sum(axis=1), np.einsum("ij,ij->i", counted, values)


def _rivals(result: SearchResult, tails: Tails, price: float) -> Iterator[Problem]:
    """The problem under each law that would fit the winner better, or would earn its price at the base model.

    Kurtosis is the score test. The base model is asked too where the winner could have soaked up the outliers: with
    a column that rests on a few rows, or with a column for every few rows.
    """
    problem, fit, family = result.problem, result.fit, result.problem.family
    needed, m = 3 + math.sqrt(12 * price / family.total), result.scoring.sample.m
    if max(tails.base, tails.winner) < needed or result.scoring.is_exact(fit.deviance) or not result.scoring.limits.df:
        return
    can_soak = max(tails.columns.max(initial=0), fit.df) * FEW_ROWS > problem.design.rows
    error = family.y - fit.linear_predictor()
    low, middle, high = np.quantile(error, [0.1, 0.5, 0.9]).tolist()
    skewness = (high + low - 2 * middle) / (high - low + 1e-300)  # about 1 / sqrt(n) for normal noise
    for law in family.rivals(int(np.sign(skewness)) * (skewness**2 * family.total > price)):
        if law.transforms:
            asks_at_winner, asks_at_base = False, True
        else:
            eta = family.y - error + law.mode_of(error)
            asks_at_winner = tails.winner > needed and law.derivatives(eta).deviance < fit.deviance
            asks_at_base = tails.base > needed and can_soak
        if asks_at_winner or asks_at_base:
            rival = problem.under(law)
            if asks_at_winner or m * math.log(problem.null_deviance / max(rival.null_deviance, 1e-300)) > price:
                yield rival.ready_to_search()


def _earns_its_place(rival: SearchResult, price: float) -> bool:
    """Whether it fits its own winner better than the plain law does. Heavy-tailed columns alone would favour it too."""
    family, fit = rival.problem.family, rival.fit
    if family.transforms:
        return True
    eta = fit.linear_predictor()
    plain = family.plain.derivatives(eta + family.average(family.y - eta)).deviance
    return plain > fit.deviance * math.exp(price / 2 / max(rival.scoring.sample.m, 1))


def _with_best_variances(problem: Problem, search: Search, charge: float) -> SearchResult:
    """Precisions and survey weights leave different sample sizes, and a winner's residuals tell them apart."""
    family = problem.family
    found = _variances(family, problem.null.base_coef @ problem.base.free, problem.base.rank)
    # At the base model the signal passes for even noise, so the first search is the bolder for it.
    used = changed(found, efficiency=math.sqrt(found.efficiency))
    for _ in range(EFFORT.settling_rounds):
        result = search(changed(problem, family=used), charge, None)
        found = _variances(family, result.fit.linear_predictor(), problem.base.rank + result.fit.df)
        if math.isclose(found.efficiency, used.efficiency, rel_tol=1e-9):
            break
        used = found
    return result


def _variances(family: Family, eta: Floats, rank: int) -> Family:
    """With the likeliest variances of the form a + b / weight, and the sample size that they leave.

    Those that are not all equal cost log n, and mixtures twice that.
    """
    assert family.rows.weights is not None
    counts = np.ones(len(eta)) if family.counts is None else family.counts
    weights = family.rows.weights / family.rows.weights.max()
    weights *= family.total / (weights @ counts)
    # A fit can follow as many of the heaviest rows as it has df, and their residuals then say nothing.
    heard = counts * (weights <= np.sort(weights)[max(len(weights) - rank - 1, 0)])
    squares, price = np.square(family.y - eta) * heard, math.log(family.total)
    choices = [(weights**0, 0.0), (1 / weights, price), *((1 + b / weights, 2 * price) for b in _MIXTURES)]
    losses = [heard.sum() * math.log(squares @ (1 / v) + 1e-300) + heard @ np.log(v) + cost for v, cost in choices]
    variances = choices[best := int(np.argmin(losses))][0]
    efficiency = min(float((counts * weights) @ variances / ((counts * weights**2) @ variances)), 1.0)
    return changed(family, variances=variances if best else None, efficiency=1.0 if best == 1 else efficiency)
