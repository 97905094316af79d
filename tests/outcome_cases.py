"""A response of each kind for a given linear predictor, with the options that `select` needs for it."""

import numpy as np
from scipy import special

import bicsel

KINDS = (
    "multinomial", "ordinal", "negative-binomial", "gamma", "student-t", "quantile", "trials", "matched", "pooled",
    "strata", "late",
)  # fmt: skip


def draw(rng, kind, eta):
    n = len(eta)
    if kind == "multinomial":
        logs = np.outer(eta, [0, 1.5, -1.5]) + rng.gumbel(size=(n, 3))
        return np.array(["a", "b", "c"])[logs.argmax(axis=1)], {}
    if kind == "ordinal":
        return np.searchsorted([-1.5, 0, 1], 1.5 * eta + rng.logistic(size=n)), {"family": kind}
    if kind == "negative-binomial":
        return rng.poisson(np.exp(1 + eta / 2) * rng.gamma(3, 1 / 3, n)), {"family": kind}
    if kind == "gamma":
        return np.exp(eta / 2) * rng.gamma(3, 10, n), {"family": kind}
    if kind in ("student-t", "quantile"):
        return eta + rng.standard_t(4, n) / 1.5, {"family": bicsel.Quantile(0.73) if kind == "quantile" else kind}
    if kind == "trials":
        trials = rng.integers(1, 20, n)
        return rng.binomial(trials, special.expit(eta / 2)), {"trials": trials}
    strata = rng.permutation(n) // {"matched": 3, "pooled": 8}.get(kind, n // 3 + 1)
    eta = eta + rng.normal(size=n)[strata]
    if kind == "matched":
        latent = 1.5 * eta + rng.gumbel(size=n)
        return (latent == [latent[strata == each].max() for each in strata]) * 1, {"strata": strata}
    if kind == "pooled":
        return (1.5 * eta + rng.logistic(size=n) > 0) * 1, {"strata": strata}
    start = np.round(rng.exponential(0.5, n), 1) * (kind == "late")
    death, leaving = rng.exponential(np.exp(-eta)), rng.exponential(4, n)
    times = start + np.ceil(50 * np.minimum(death, leaving)) / 50, (death <= leaving) * 1
    return ((start, *times) if kind == "late" else times), {"strata": strata}
