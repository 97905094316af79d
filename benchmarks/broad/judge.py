"""A selection against the truth, and against statsmodels' fit of the true model."""

import time
import warnings
from typing import NamedTuple

import numpy as np
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bicsel

CLEAR = 8.0  # the z of an effect that nobody should miss
LOG = sm.families.links.Log()


class Verdict(NamedTuple):
    name: str
    kinds: dict
    shape: tuple
    has_signal: bool
    false: int
    missed: int
    clear: int
    clear_missed: list  # of terms and their z
    ebic: int  # its errors
    seconds: float
    refusal: str


def judge(case):
    started = time.perf_counter()
    try:
        found = _selected(case)
        seconds, rival = time.perf_counter() - started, _selected(case, criterion="ebic")
    except bicsel.InputError as error:
        return Verdict(case.name, case.kinds, case.X.shape, bool(case.truth), 0, 0, 0, [], 0, 0.0, str(error))
    truth, clear = set(case.truth), {term: z for term, z in z_scores(case).items() if z >= CLEAR}
    lost = [(term, round(z, 1)) for term, z in clear.items() if term not in found]
    counts = len(found - truth), len(truth - found), len(clear), lost, len(rival ^ truth)
    return Verdict(case.name, case.kinds, case.X.shape, bool(truth), *counts, seconds, "")


def _selected(case, **more):
    """A copy of a true column counts as that column."""
    selection = bicsel.select(case.X, case.y, threads=1, **{"family": case.family} | case.options, **more)
    copies = {term: [term, *selection.aliases.get(term, ())] for term in selection.terms}
    return {next((name for name in names if name in case.truth), term) for term, names in copies.items()}


def z_scores(case):
    """Each true term's, beyond the other true terms and all other columns; on wide data, the ones most like it."""
    if not case.truth:
        return {}
    blocks = [case.block(term) for term in case.truth]
    rows = ~np.isnan(own := np.hstack(blocks)).any(axis=1)
    if "mistyped" in case.kinds.get("Noise", ""):
        rows &= case.y < case.y.max()
    members = {name for term in case.truth for name in case.members(term)}
    rest = case.X.drop(columns=list(members))
    others = [rest.select_dtypes("number").to_numpy(float), *map(case.block, rest.select_dtypes(exclude="number"))]
    if rows.sum() < own.shape[1] + 4:
        return {}
    with warnings.catch_warnings(action="ignore"):
        own, others = (np.nan_to_num(stats.zscore(part[rows], nan_policy="omit")) for part in (own, np.hstack(others)))
        if (room := max((len(own) - own.shape[1]) // 8, 1)) < others.shape[1]:
            others = others[:, np.argsort(-np.abs(own.T @ others).max(axis=0))[: min(room, 60)]]
        X = np.hstack([own, others[:, others.any(axis=0)]])
        try:
            coef, covariances, spare = _fit(case, X, rows)
        except (np.linalg.LinAlgError, ValueError, RuntimeError):
            return {}
        ends, found = np.cumsum([block.shape[1] for block in blocks]), {}
        null = np.linalg.svd(X, full_matrices=False)
        aliased = np.abs(null.Vh[1e-7 * null.S[0] > null.S]).sum(axis=0) > 1e-6
        for term, block, end in zip(case.truth, blocks, ends, strict=True):
            at, width = slice(end - block.shape[1], end), block.shape[1]
            if not aliased[at].any() and not _rests_on_one_row(X[:, at]) and np.isfinite(covariances).all():
                wald = min(coef[at] @ np.linalg.pinv(each[at, at]) @ coef[at] for each in covariances)
                found[term] = float(-special.ndtri(max(stats.f.sf(wald / width, width, spare), 1e-300) / 2))
    return found


def _rests_on_one_row(block):
    """Then the row's residual is zero, and the HC3 error has no value."""
    return (np.square(block).max(axis=0) > 0.999 * (len(block) - 1)).any()


def _fit(case, X, rows):
    """The coefficients, their covariances by the model and by a sandwich, and the residual df."""
    weights = case.options.get("weights", np.ones(len(rows)))[rows]
    weights, spare = weights / weights.mean(), len(X) - X.shape[1] - 1
    family, kish, strata = case.family, np.mean(weights**2), case.options.get("strata", np.zeros(len(rows)))[rows]
    # Where a fit takes no weights, Kish's design effect stands in.
    if family == "cox":
        *entry, stop, event = (part[rows] for part in case.y)
        fit = _cox(stop, X, event, entry[0] if entry else None, strata)
        return fit.params, [fit.cov_params() * kish], spare
    y = np.asarray(case.y)[rows]
    if family == "matched":  # exact for one case in each set, and otherwise on the safe side
        fit = _cox(np.ones(len(y)), X, y, None, strata)
        return fit.params, [fit.cov_params()], spare
    if family == "ordinal":
        fit = OrderedModel(y, X, distr="logit").fit(method="bfgs", maxiter=300, disp=False)
        return fit.params, [fit.cov_params() * kish], spare
    X = np.c_[X, np.ones(len(X))]
    if family == "quantile":
        fit = sm.QuantReg(y, X).fit(getattr(case.options.get("family"), "level", 0.5), max_iter=200)
        return fit.params, [fit.cov_params() * kish, _by_bootstrap(fit) * kish], spare
    if family == "multinomial":  # the odd classes against the others, which is the least that could be seen
        y, family = np.array([int(label.split()[-1]) % 2 for label in y]), "binomial"
    laws = {"binomial": sm.families.Binomial(), "trials": sm.families.Binomial(), "gamma": sm.families.Gamma(LOG)}
    laws |= dict.fromkeys(("poisson", "negative-binomial"), sm.families.Poisson())
    y = (y == y.max()) * 1.0 if family == "binomial" else y.astype(float)
    if family == "trials":
        y, weights = y / (trials := case.options["trials"][rows]), weights * trials
    fit = sm.GLM(y, X, laws.get(family, sm.families.Gaussian()), var_weights=weights).fit(maxiter=30)
    residuals = weights * (y - fit.mu) / (fit.mu if family == "gamma" else 1)
    bread = fit.normalized_cov_params
    leverage = fit.model.weights * ((X @ bread) * X).sum(axis=1)
    influence = X @ bread * (residuals / np.maximum(1 - leverage, 1e-3))[:, None]
    return fit.params, [fit.cov_params(), influence.T @ influence], spare


def _cox(*data):
    fit = sm.PHReg(*data, ties="efron").fit()
    if not np.abs(fit.model.score(fit.params)).max() < 1e-3:
        raise ValueError("Its Newton steps are never halved, and can run off.")
    return fit


def _by_bootstrap(fit):
    """A quantile's kernel errors are far too small where a column rests on a few rows."""
    X, y, random = fit.model.exog, fit.model.endog, np.random.default_rng(0)
    draws = [random.exponential(size=len(y)) for _ in range(20)]
    return np.cov([sm.QuantReg(y * w, X * w[:, None]).fit(fit.q, max_iter=30).params for w in draws], rowvar=False)
