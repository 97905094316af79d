"""What the default criterion needs on real data, beyond its formula, once a winner is known."""

import math
from functools import partial

import numpy as np

from bicsel.engine import EXACT, SCORED, Fit, WorkingSet, fit_model, inverse_root
from bicsel.families.base import Derivatives
from bicsel.scoring.scoring import Scoring
from bicsel.search.result import SearchResult
from bicsel.support import Floats, Ints, changed

ROBUST_SHARE = 0.7  # of its price, which a term's robust statistic must reach
EXTREME = 0.005  # the share of the rows that is set aside for a second opinion


def dominant_terms(result: SearchResult) -> Ints:
    """The terms without which the deviance would be over n times larger. They inflate g, and so every other's price."""
    fit, scoring = result.fit, result.scoring
    n, quadratic, problem = scoring.sample.n, fit.quadratic, result.problem
    if not problem.family.has_scale or fit.deviance * n >= problem.null_deviance or scoring.is_exact(fit.deviance):
        return quadratic.terms[:0]
    return quadratic.terms[fit.deviances_without() > n * fit.deviance]


def without_fragile_terms(result: SearchResult) -> SearchResult:
    """Drop, weakest first, the terms that owe their place to a few rows or to uneven noise."""
    scoring, fit = result.scoring, result.fit
    dropped: list[int] = []
    cleared: set[int] = set()
    while len(fit.sizes) and not scoring.is_exact(fit.deviance) and fit.separating is None:
        prices = _prices(scoring, fit)
        if (shares := _robust_statistics(fit) / prices).min() >= ROBUST_SHARE:
            break
        for place in np.argsort(shares)[: np.count_nonzero(shares < ROBUST_SHARE)].tolist():
            term = int(fit.quadratic.terms[place])
            # A few wild rows can also drown a real effect. Then it stands firm once they are set aside.
            if term not in cleared and _without_extremes(fit, place) < prices[place]:
                break
            cleared.add(term)
        else:
            break
        dropped.append(term)
        fit = WorkingSet(result.problem, result.quadratic).refit(fit.model.without(term), EXACT)
    if not dropped:
        return result
    reason = result.stop_reason + "; then fragile terms were dropped"
    return result._replace(fit=fit, score=scoring.score_fit(fit), proven=False, stop_reason=reason, fragile=(*dropped,))


def _prices(scoring: Scoring, fit: Fit) -> Floats:
    k = len(fit.sizes)
    search = 2 * math.log(max((scoring.sample.p - k + 1) / k, 1))
    return search + (scoring.charges_in(fit) if scoring.is_charged else np.full(k, math.log(scoring.sample.n)))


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

    A term is tested in the one direction of its own fit: a rare lam has too few rows for a whole covariance.
    """
    quadratic, (basis, parts) = fit.quadratic, _directions(fit)
    rows = np.concatenate([parts, basis])
    on_columns = quadratic.to_raw(rows)
    on_base = rows.dot(quadratic.cross.T).dot(quadratic.base_root.T)
    job = partial(_variances, len(parts), on_columns, on_base, quadratic.base_root.T)
    variances, lost = quadratic.objective.total(quadratic.columns, quadratic.to_raw(fit.coef), fit.base_coef, job)
    left = parts.dot(quadratic.gram.dot(fit.coef)) - lost
    # Where most of the evidence is lost, what is left is only those rows' gradient on the other terms.
    return np.square(left) * (left > lost) / (variances + 1e-300)


def _variances(
    terms: int, on_columns: Floats, on_base: Floats, base_root: Floats,
    block: Floats, base: Floats, at: Derivatives, counts: Floats | None,
) -> tuple[Floats, Floats]:  # fmt: skip
    """A tile's part of each term's sandwich variance, and of the evidence that does not count.

    A row with a leverage over a half bends the fit to itself and shows nothing of its noise, so it is no evidence.
    """
    rows = on_columns @ block
    rows -= on_base.dot(base)
    own, basis = rows[:terms], rows[terms:]
    leverage = np.square(basis, out=basis).sum(axis=0) + np.square(base_root.dot(base)).sum(axis=0)
    residual, lost = at.residual, np.zeros(terms)
    if at.curvature is not None:
        leverage *= at.curvature
    if counts is not None:  # each repeat is a row of its own
        repeats = np.where(counts > 0, counts, 1)
        leverage, residual = leverage / repeats, residual / np.sqrt(repeats)
    if leverage.max() > 0.5:
        alone = leverage > 0.5
        lost, residual = (own * (at.hessian_times(own) + at.residual)).dot(alone), residual * ~alone
    return np.square(own, out=own).dot(np.square(residual / np.maximum(1 - leverage, 0.5))), lost


def _without_extremes(fit: Fit, place: int) -> float:
    """One term's robust statistic in a refit without the few rows that sway it most, either way."""
    quadratic, family, part = fit.quadratic, fit.quadratic.objective.family, _directions(fit)[1][place]
    own, eta = quadratic.linear_predictor(
        np.array([part, fit.coef]), np.array([-quadratic.base_root @ quadratic.cross @ part, fit.base_coef])
    )
    at, counts = family.derivatives(eta), family.counts
    sway = np.abs(own) * np.maximum(np.abs(at.residual), np.abs(at.residual + at.hessian_times(own)))
    counts = np.ones(len(sway)) if counts is None else counts
    order, left = np.argsort(-sway / counts), np.empty(len(sway))
    left[order] = np.clip(counts[order].cumsum() - math.ceil(EXTREME * counts.sum()), 0, counts[order])
    family = changed(family.on(left / counts), is_quadratic=False)  # the Hessian has to be made anew
    quadratic = changed(quadratic, objective=changed(quadratic.objective, family=family)).at(fit.coef, fit.base_coef)
    rest = fit_model(quadratic, fit.sizes, quadratic, SCORED, (fit.coef, fit.base_coef))
    return 0.0 if rest.separating is not None else float(_robust_statistics(rest)[place])
