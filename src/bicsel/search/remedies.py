"""What the default criterion needs on real data, beyond its formula, once a winner is known."""

import math
from copy import copy
from functools import partial

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import EXACT, SCORED, Fit, fit_model
from bicsel.engine.problem import Problem
from bicsel.engine.quadratic import inverse_root
from bicsel.families import family_of
from bicsel.families.base import Local
from bicsel.search.outcome import Outcome

ROBUST_SHARE = 0.7  # of its price, which a term's robust statistic must reach
EXTREME = 0.005  # the share of the rows that is set aside for a second opinion


def giant_terms(outcome: Outcome) -> Ints:
    """The terms without which the deviance would be over n times larger. They inflate g, and so every other's price."""
    fit, scoring = outcome.fit, outcome.scoring
    n, quadratic = scoring.n, fit.quadratic
    if (
        not quadratic.family.quadratic
        or fit.deviance * n >= scoring.problem.null_deviance
        or scoring.is_exact(fit.deviance)
    ):
        return quadratic.terms[:0]
    return quadratic.terms[fit.deviances_without() > n * fit.deviance]


def drop_fragile_terms(outcome: Outcome) -> None:
    """Drop, weakest first, the terms that owe their place to a few rows or to uneven noise."""
    working, scoring = outcome.working, outcome.scoring
    dropped: list[int] = []
    cleared: set[int] = set()
    while len(outcome.fit.sizes) and not scoring.is_exact(outcome.fit.deviance) and outcome.fit.separating is None:
        fit, prices = outcome.fit, _prices(outcome)
        shares = _robust_statistics(fit) / prices
        if shares.min() >= ROBUST_SHARE:
            break
        for place in np.argsort(shares)[: np.count_nonzero(shares < ROBUST_SHARE)].tolist():
            term = int(fit.quadratic.terms[place])
            # A few wild rows can also drown a real effect. Then it stands firm once they are set aside.
            if term not in cleared and _without_extremes(fit, place, working.problem) < prices[place]:
                break
            cleared.add(term)
        else:
            break
        dropped.append(term)
        outcome.sizes = outcome.sizes.copy()
        outcome.sizes[outcome.sizes.nonzero()[0][place]] = 0
        outcome.fit = working.refit(outcome.sizes, EXACT)
    if dropped:
        outcome.score, outcome.proven, outcome.level = scoring.score_fit(outcome.fit), False, None
        outcome.stop_reason += "; then fragile terms were dropped"
        outcome.fragile = dropped


def _prices(outcome: Outcome) -> Floats:
    scoring, fit, k = outcome.scoring, outcome.fit, len(outcome.fit.sizes)
    search = 2 * math.log(max((scoring.p - k + 1) / k, 1))
    if not scoring.is_charged:
        return np.full(k, search + math.log(scoring.n))
    return search + scoring.charges_of(fit.quadratic)[fit.quadratic.starts[:-1] + fit.sizes - 1]


def _directions(fit: Fit) -> tuple[Floats, Floats]:
    """An orthonormal basis of the model, and per term the part of its fit that the others cannot make up.

    Both are rows of standardized coefficients. The squared length of a term's part is its classical statistic.
    """
    quadratic, live = fit.quadratic, fit.coef.nonzero()[0]
    if len(live) == len(fit.sizes) == len(fit.coef):
        basis = np.linalg.inv(np.linalg.cholesky(quadratic.gram))
        inverse = basis.T.dot(basis)
        return basis, inverse * (fit.coef / inverse.diagonal())[:, None]
    basis, parts = np.zeros((len(live), len(fit.coef))), np.zeros((len(fit.sizes), len(fit.coef)))
    basis[:, live] = inverse_root(quadratic.gram[np.ix_(live, live)]).T
    inverse = basis.T.dot(basis)
    for term in range(len(fit.sizes)):
        mine = live[(live >= quadratic.starts[term]) & (live < quadratic.starts[term + 1])]
        parts[term] = np.linalg.solve(inverse[np.ix_(mine, mine)], fit.coef[mine]) @ inverse[mine]
    return basis, parts


def _robust_statistics(fit: Fit) -> Floats:
    """Each term's HC3 Wald statistic, which does not assume that the noise is normal or of even spread.

    A term is tested in the one direction of its own fit: a rare level has too few rows for a whole covariance.
    """
    quadratic, (basis, parts) = fit.quadratic, _directions(fit)
    rows = np.concatenate([parts, basis])
    on_columns = quadratic.scaling.to_raw(rows, quadratic.terms)
    on_base = rows.dot(quadratic.cross.T).dot(quadratic.base_root.T)
    job = partial(_variances, len(parts), on_columns, on_base, quadratic.base_root.T)
    variances, lost = quadratic.sum_at(fit.coef, fit.base_coef, job)
    left = parts.dot(quadratic.gram.dot(fit.coef)) - lost
    # Where most of the evidence is lost, what is left is only those rows' pull on the other terms.
    return np.square(left) * (left > lost) / (variances + 1e-300)


def _variances(
    terms: int, on_columns: Floats, on_base: Floats, base_root: Floats,
    block: Floats, base: Floats, local: Local, counts: Floats | None,
) -> tuple[Floats, Floats]:  # fmt: skip
    """A tile's part of each term's sandwich variance, and of the evidence that does not count.

    A row with a leverage over a half bends the fit to itself and shows nothing of its noise, so it is no evidence.
    """
    rows = on_columns @ block
    rows -= on_base.dot(base)
    own, basis = rows[:terms], rows[terms:]
    leverage = np.square(basis, out=basis).sum(axis=0) + np.square(base_root.dot(base)).sum(axis=0)
    residual, lost = local.residual, np.zeros(terms)
    if local.curvature is not None:
        leverage *= local.curvature
    if counts is not None:  # each repeat is a row of its own
        repeats = np.where(counts > 0, counts, 1)
        leverage, residual = leverage / repeats, residual / np.sqrt(repeats)
    if leverage.max() > 0.5:
        alone = leverage > 0.5
        lost, residual = (own * (local.bend(own) + local.residual)).dot(alone), residual * ~alone
    return np.square(own, out=own).dot(np.square(residual / np.maximum(1 - leverage, 0.5))), lost


def _without_extremes(fit: Fit, place: int, problem: Problem) -> float:
    """One term's robust statistic in a refit without the few rows that sway it most, either way."""
    quadratic, part = copy(fit.quadratic), _directions(fit)[1][place]
    own, eta = quadratic.linear_predictor(
        np.array([part, fit.coef]), np.array([-quadratic.base_root @ quadratic.cross @ part, fit.base_coef])
    )
    local, counts = quadratic.family.local(eta), quadratic.family.counts
    sway = np.abs(own) * np.maximum(np.abs(local.residual), np.abs(local.residual + local.bend(own)))
    counts = np.ones(len(sway)) if counts is None else counts
    order, left = np.argsort(-sway / counts), np.empty(len(sway))
    left[order] = np.clip(counts[order].cumsum() - math.ceil(EXTREME * counts.sum()), 0, counts[order])
    quadratic.family = family = family_of(problem.terms.table.response, left / counts)
    family.quadratic = False  # the Hessian has to be made anew
    quadratic.move_to(fit.coef, fit.base_coef, refresh=True)
    rest = fit_model(quadratic, fit.sizes, copy(quadratic), SCORED, (fit.coef, fit.base_coef))
    return 0.0 if rest.separating is not None else float(_robust_statistics(rest)[place])
