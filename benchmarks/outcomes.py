"""Classes, grades, costs, proportions, matched sets, strata and late entry: their designs, errors and speed."""

import numpy as np

from benchmarks import errors
from benchmarks.designs import Data, regression_of
from benchmarks.race import Entry, race
from benchmarks.rows import row
from benchmarks.workers import Job


def multinomial(rng, classes=4, skew=0.0, **regression):
    """Each true column moves the classes' log odds in a direction of its own. `skew` makes the later classes rare."""
    X, truth, _ = regression_of(rng, **regression)
    ways = rng.standard_normal((len(truth), classes))
    ways -= ways.mean(axis=1, keepdims=True)
    ways *= rng.uniform(*regression["size"], (len(truth), 1)) / np.linalg.norm(ways, axis=1, keepdims=True)
    logs = X[:, truth] @ ways - skew * np.arange(classes) + rng.gumbel(size=(len(X), classes))
    return Data(X, 1.0 * logs.argmax(axis=1), truth, "multinomial")


def ordinal(rng, shares=(0.2, 0.4, 0.6, 0.8), **regression):
    X, truth, eta = regression_of(rng, **regression)
    latent = eta + rng.logistic(size=len(X))
    return Data(X, 1.0 * np.searchsorted(np.quantile(latent, shares), latent), truth, "ordinal")


def negative_binomial(rng, shape=2.0, intercept=1.0, **regression):
    X, truth, eta = regression_of(rng, **regression)
    counts = rng.poisson(np.exp(intercept + eta) * rng.gamma(shape, 1 / shape, len(X)))
    return Data(X, 1.0 * counts, truth, "negative-binomial", shape=shape)


def gamma(rng, shape=2.0, lognormal=False, **regression):
    X, truth, eta = regression_of(rng, **regression)
    noise = rng.lognormal(size=len(X)) if lognormal else rng.gamma(shape, 1, len(X))
    return Data(X, np.exp(eta) * noise, truth, "gamma")


def heavy(rng, family, df=3, **regression):
    X, truth, eta = regression_of(rng, **regression)
    return Data(X, eta + rng.standard_t(df, len(X)), truth, family)


def proportions(rng, correlation=0.0, **regression):
    X, truth, eta = regression_of(rng, **regression)
    chance, trials = 1 / (1 + np.exp(0.5 - eta)), rng.integers(5, 30, len(X))
    if correlation:
        chance = rng.beta(chance * (1 / correlation - 1), (1 - chance) * (1 / correlation - 1))
    return Data(X, 1.0 * rng.binomial(trials, chance), truth, "binomial", trials=1.0 * trials)


def matched(rng, members=4, **regression):
    """One case in each set, which the peers fit as a stratified Cox model."""
    X, truth, eta = regression_of(rng, **regression)
    latent = (eta + rng.gumbel(size=len(X))).reshape(-1, members)
    cases = (latent == latent.max(axis=1, keepdims=True)).ravel()
    return Data(X, 1.0 * cases, truth, "binomial", strata=np.arange(len(X)) // members)


def survival(rng, strata=10, late=False, censored=0.3, **regression):
    X, truth, eta = regression_of(rng, **regression)
    stratum = np.sort(rng.integers(strata, size=len(X)))
    death = rng.exponential(np.exp(-eta - rng.standard_normal(strata)[stratum]))
    leaving = rng.exponential(size=len(X))
    leaving *= np.quantile(death / leaving, 1 - censored)
    start, span, event = rng.exponential(np.median(death), len(X)), np.minimum(death, leaving), 1.0 * (death <= leaving)
    y = (start, start + span + 1e-9, event) if late else (span, event)
    return Data(X, y, truth, "cox", strata=stratum if strata > 1 else None)


# Each kind's generator, the sizes of its effects, its peers, and the settings of one awkward design.
KINDS = {
    "multinomial": (multinomial, {"size": (0.8, 2.0)}, ("glmnet", "adelie", "abess"), {"classes": 6, "skew": 0.4}),
    "ordinal": (ordinal, {"size": (0.4, 1.2)}, ("abess",), {"shares": (0.7, 0.9, 0.97)}),
    "negative-binomial": (negative_binomial, {"size": (0.2, 0.5)}, ("glmnet",), {"shape": 0.5}),
    "gamma": (gamma, {"size": (0.15, 0.5)}, ("glmnet", "abess"), {"lognormal": True}),
    "student-t": (heavy, {"size": (0.3, 0.8), "family": "student-t"}, (), {"df": 1.5}),
    "quantile": (heavy, {"size": (0.3, 0.8), "family": "quantile"}, ("quantreg",), {"df": 1.5}),
    "trials": (proportions, {"size": (0.1, 0.4)}, ("glmnet", "adelie"), {"correlation": 0.1}),
    "matched": (matched, {"size": (0.6, 1.5)}, ("glmnet", "adelie"), {"members": 2}),
    "strata": (survival, {"size": (0.3, 0.8)}, ("glmnet", "adelie"), {"censored": 0.7}),
    "late entry": (survival, {"size": (0.3, 0.8), "late": True, "strata": 1}, ("glmnet", "adelie"), {"censored": 0.7}),
}


def _design(kind, label, *shape, **more):
    generator, settings = KINDS[kind][:2]
    return row(f"{kind} {label}", *shape, generator=generator, samples=10, **settings | more)


def error_suite(run):
    jobs = {"glmnet": Job("glmnet", "lasso + EBIC"), "adelie": Job("adelie", "lasso + EBIC")}
    jobs |= {"abess": Job("abess", "to 12 terms", {"cap": 12})}
    groups = []
    for kind, (*_, tools, awkward) in KINDS.items():
        designs = [
            _design(kind, "narrow", 300, 20, 5),
            _design(kind, "wide", 300, 1000, 6),
            _design(kind, "correlated", 400, 200, 6, rho=0.85),
            _design(kind, "blocks", 400, 200, 6, "blocks", 0.6),
            _design(kind, "awkward", 500, 200, 5, **awkward),
        ]
        if kind in ("matched", "strata", "late entry"):  # glmnet takes minutes a fit there, for adelie's path
            tools = ("adelie",)
        groups.append((kind, designs, [errors.DEFAULT, *(jobs[tool] for tool in tools if tool in jobs)], 0.6))
    errors.suite(run, groups)


def speed_suite(run):
    for kind, (*_, tools, _) in KINDS.items():
        settings = {"adelie": [{"threads": t} for t in sorted({1, run.pool.threads})], "abess": [{}, {"golden": True}]}
        entries = [
            Entry(Job(tool, ", ".join(f"{name} {value}" for name, value in each.items()), each), "path")
            for tool in tools
            for each in settings.get(tool, [{}])
        ]
        own = {"lasso, EBIC": {"method": "lasso", "criterion": "ebic"}, "lasso": {"method": "lasso"}, "default": {}}
        entries += [Entry(Job("bicsel", label, each), targets={"path": 3}) for label, each in own.items()]
        for shape in [("wide", 1000, 10_000, 10), ("tall", 20_000, 100, 15)]:
            race(run, _design(kind, *shape), entries, limit=3)
