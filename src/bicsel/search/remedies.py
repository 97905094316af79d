"""What the default criterion needs on real data, beyond its formula, once a winner is known."""

import math
from functools import partial

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import EXACT
from bicsel.families.base import Local
from bicsel.search.outcome import Outcome

ROBUST_SHARE = 0.7  # of its price, which a term's robust statistic must reach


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
    without = quadratic.solve(fit.sizes * ~np.eye(len(fit.sizes), dtype=bool))[1]
    return quadratic.terms[without > n * fit.deviance]


def drop_fragile_terms(outcome: Outcome) -> None:
    """Drop, weakest first, the terms that owe their place to a few rows or to uneven noise."""
    working, scoring = outcome.working, outcome.scoring
    dropped: list[int] = []
    while len(outcome.fit.sizes) and not scoring.is_exact(outcome.fit.deviance) and outcome.fit.separating is None:
        shares = _robust_statistics(outcome) / _prices(outcome)
        weakest = int(shares.argmin())
        if shares[weakest] >= ROBUST_SHARE:
            break
        dropped.append(int(outcome.fit.quadratic.terms[weakest]))
        outcome.sizes = outcome.sizes.copy()
        outcome.sizes[outcome.sizes.nonzero()[0][weakest]] = 0
        outcome.fit = working.refit(outcome.sizes, EXACT)
    if dropped:
        outcome.score, outcome.proven, outcome.level = scoring.score_fit(outcome.fit), False, None
        outcome.stop_reason += "; then fragile terms were dropped"
        outcome.fragile = dropped


def _prices(outcome: Outcome) -> Floats | float:
    scoring, fit, k = outcome.scoring, outcome.fit, len(outcome.fit.sizes)
    search = 2 * math.log(max((scoring.p - k + 1) / k, 1))
    if not scoring.is_charged:
        return math.log(scoring.n) + search
    return scoring.charges_of(fit.quadratic)[fit.quadratic.starts[:-1] + fit.sizes - 1] + search


def _robust_statistics(outcome: Outcome) -> Floats:
    """Each term's HC3 Wald statistic, which does not assume that the noise is normal or of even spread."""
    fit = outcome.fit
    quadratic, live = fit.quadratic, fit.coef.nonzero()[0]
    gram = quadratic.gram if len(live) == len(fit.coef) else quadratic.gram[np.ix_(live, live)]
    root = np.zeros((len(fit.coef), len(live)))
    root[live] = np.linalg.inv(np.linalg.cholesky(gram)).T
    on_columns = quadratic.scaling.to_raw(root.T, quadratic.terms)
    on_base = root.T.dot(quadratic.cross.T).dot(quadratic.base_root.T)
    noise = math.sqrt(fit.deviance)
    job = partial(_meat, on_columns, on_base, quadratic.base_root.T, noise)
    covariance = root.dot(quadratic.sum_at(fit.coef, fit.base_coef, job)[0]).dot(root.T)
    if len(fit.coef) == len(fit.sizes):
        return fit.coef**2 / (covariance.diagonal() + 1e-300)
    statistics = np.zeros(len(fit.sizes))
    for term in range(len(fit.sizes)):
        # One direction per term, that of its own fit: a rare level has too few rows to estimate a whole covariance.
        mine = live[(live >= quadratic.starts[term]) & (live < quadratic.starts[term + 1])]
        direction = np.linalg.solve(root[mine] @ root[mine].T, fit.coef[mine])
        spread = direction @ covariance[np.ix_(mine, mine)] @ direction
        statistics[term] = (direction @ fit.coef[mine]) ** 2 / (spread + 1e-300)
    return statistics


def _meat(
    on_columns: Floats, on_base: Floats, base_root: Floats, noise: float,
    block: Floats, base: Floats, local: Local, counts: Floats | None,
) -> tuple[Floats]:  # fmt: skip
    """A tile's part of the sandwich's filling, in coordinates in which the model's Gram matrix is the identity."""
    basis = on_columns @ block
    basis -= on_base.dot(base)
    base = base_root.dot(base)
    leverage = np.einsum("ij,ij->j", basis, basis) + np.einsum("ij,ij->j", base, base)
    if local.curvature is not None:
        leverage *= local.curvature
    spread = local.residual
    if counts is not None:  # each repeat is a row of its own
        leverage, spread = leverage / counts, spread / np.sqrt(counts)
    # A row that a term fits alone has no residual to show its noise, and so counts as no evidence.
    basis *= np.where(leverage < 1 - 1e-7, spread / np.maximum(1 - leverage, 1e-7), noise)
    return (basis @ basis.T,)
