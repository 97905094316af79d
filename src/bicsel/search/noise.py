"""The default's choice of noise: whether another law scores better than the plain family's.

A richer law costs a second search, so it is tried only where a test of the residuals asks for it.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.design.base import Sums
from bicsel.engine import EXACT, Problem, WorkingSet
from bicsel.search.evidence import with_true_evidence
from bicsel.search.result import Estimate, SearchResult
from bicsel.support import Floats

Search = Callable[[Problem, float, SearchResult | None], SearchResult]  # given the noise's charge, and a result to beat
FEW_ROWS = 12


class Tails(NamedTuple):
    """Kurtoses, which are 3 for normal values."""

    base: float  # of the base model's residuals
    winner: float
    columns: Floats  # of the winner


def with_best_noise(problem: Problem, search: Search, charge: float, has_rival: bool) -> tuple[SearchResult, Tails]:
    """The winner under the law that scores best, with the plain family's own fit of its terms."""

    result = with_true_evidence(problem, lambda problem: search(problem, charge, None))
    tails, price = tails_of(result), math.log(max(result.scoring.sample.n, 2))
    plain, runners_up = result, list[SearchResult]()
    for rival in _rivals(plain, tails, price) if has_rival else ():
        gain = plain.scoring.sample.m * math.log(plain.problem.null_deviance / rival.null_deviance)
        other = search(rival, charge + price * rival.family.is_dearer - gain, result)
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
    """With the parameters of the law that won, and the plain family's own fit."""
    problem, fit, family = result.problem, result.refit or result.fit, result.problem.family
    if not (family.fits_noise or family.has_parameters):
        return result
    if family.holds_noise:
        result = result._replace(proven=not len(problem.candidates), gap=None)
    parameters = family.parameters(fit.linear_predictor())
    plain = problem.under(family.plain) if family.fits_noise else problem
    if family.fits_noise and (parameters or family.plain.is_quadratic):
        working = WorkingSet(plain)
        working.add(fit.quadratic.terms)
        fit = working.refit(fit.model, EXACT)
    shown = fit = fit.exactly()
    if result.refit is not None:  # the penalized coefficients stand
        own = result.fit
        shown = own._replace(deviance=plain.family.derivatives(own.linear_predictor()).deviance)
    return result._replace(estimate=Estimate(plain, shown, fit), noise_parameters=tuple(parameters.items()))


def tails_of(result: SearchResult) -> Tails:
    """One look at the winner's columns, wherever they lie."""
    problem, fit, family = result.problem, result.fit, result.problem.family
    quadratic, y = fit.quadratic, family.observed if family.has_scale else None
    fits = quadratic.to_raw(fit.coef), np.array([problem.null.base_coef, fit.base_coef])
    unit = family.total / max(problem.null_deviance, 1e-300)
    job = partial(_moments, problem.scaling.single.means[problem.design.once(quadratic.columns)], *fits, unit)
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
    if result.scoring.is_exact(fit.deviance) or not result.scoring.limits.df:
        return
    can_soak = max(tails.columns.max(initial=0), fit.df) * FEW_ROWS > problem.design.rows
    for law in family.peers():
        eta = family.y - (error := family.y - fit.linear_predictor()) + law.mode_of(error)
        if can_soak or law.derivatives(eta).deviance < fit.deviance * math.exp(price / m):
            yield problem.under(law).ready_to_search()
    if max(tails.base, tails.winner) < needed or family.holds_noise:
        return
    error = family.y - fit.linear_predictor()
    for law in family.rivals(lean_of(error, price)):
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


def lean_of(errors: Floats, price: float) -> int:
    """The sign of their skewness, if that is clear, and otherwise 0."""
    low, middle, high = np.quantile(errors, [0.1, 0.5, 0.9]).tolist()
    skewness = (high + low - 2 * middle) / (high - low + 1e-300)  # about 1 / sqrt(n) for normal noise
    return int(np.sign(skewness)) * (skewness**2 * len(errors) > price)


def _earns_its_place(rival: SearchResult, price: float) -> bool:
    """Whether it fits its own winner better than the plain law does. Heavy-tailed columns alone would favour it too."""
    family, fit = rival.problem.family, rival.fit
    if family.transforms or not family.is_dearer:
        return True
    eta = fit.linear_predictor()
    plain = family.plain.derivatives(eta + family.plain.mode_of(family.y - eta)).deviance
    return plain > fit.deviance * math.exp(price / 2 / max(rival.scoring.sample.m, 1))
