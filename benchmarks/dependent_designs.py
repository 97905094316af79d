"""Simulated tables whose rows are not independent. Each draws a frame, its true terms, and the options that name it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter


class Sample(NamedTuple):
    table: pd.DataFrame  # with the response "y"
    truth: set[str]
    options: dict
    harmless: frozenset[str] = frozenset()  # real effects that the design does not ask for, such as a trend's


def _sample(rng, X, noise, sizes, signal, columns, options, family="gaussian", harmless=()):
    true = np.linspace(0, X.shape[1] - 1, len(sizes)).astype(int)
    eta = noise + signal * X[:, true] @ (np.asarray(sizes) * rng.choice([-1, 1], len(sizes)))
    y = {"gaussian": lambda: eta, "binomial": lambda: rng.random(len(eta)) < 1 / (1 + np.exp(-eta))}.get(
        family, lambda: rng.poisson(np.exp(eta))
    )()
    table = pd.DataFrame({**columns, **{f"x{at}": values for at, values in enumerate(X.T)}, "y": y * 1})
    options = options | ({"family": family} if family == "poisson" else {})
    return Sample(table, {f"x{at}" for at in true} if signal else set(), options, frozenset(harmless))


def _clustered_columns(rng, codes, p):
    """A third are constant in a cluster. The others have a third of their variance between clusters."""
    shares = np.where(np.arange(p) % 3 == 0, 1.0, 1 / 3)
    between = rng.standard_normal((codes.max() + 1, p))[codes]
    return np.sqrt(shares) * between + np.sqrt(1 - shares) * rng.standard_normal((len(codes), p))


def clusters(rng, signal, count, size, p, icc, family="gaussian", unequal=False, slopes=0.0, shuffled=False):
    sizes = np.maximum(rng.lognormal(np.log(size) - 0.5, 1, count).round(), 1).astype(int) if unequal else size
    codes = np.repeat(np.arange(count), sizes)
    codes = rng.permutation(codes) if shuffled else codes
    X, effects = _clustered_columns(rng, codes, p), rng.standard_normal(count)[codes]
    noise = np.sqrt(icc) * effects + np.sqrt(1 - icc) * rng.standard_normal(len(codes))
    if family != "gaussian":
        noise = np.sqrt(icc / (1 - icc) * (3.29 if family == "binomial" else 1)) * effects
    for at in (1, 2, X.shape[1] - 1) if slopes else ():  # two of these have no effect on average
        noise += slopes * rng.standard_normal(count)[codes] * X[:, at]
    effect_sizes = np.full(6, {"gaussian": 0.5, "binomial": 0.8, "poisson": 0.35}[family])
    return _sample(rng, X, noise, effect_sizes, signal, {"school": 100 + 7 * codes}, {"clusters": "school"}, family)


def crossed(rng, signal, first=50, second=30, n=1200, p=150):
    one, other = np.sort(rng.integers(first, size=n)), rng.integers(second, size=n)
    X = np.where(np.arange(p) % 2 == 0, _clustered_columns(rng, one, p), _clustered_columns(rng, other, p))
    noise = 0.5 * (rng.standard_normal(first)[one] + rng.standard_normal(second)[other]) + 0.7 * rng.standard_normal(n)
    columns = {"rater": one, "item": other}
    return _sample(rng, X, noise, np.full(6, 0.6), signal, columns, {"clusters": ["rater", "item"]})


def _series(rng, shape, slopes):
    """Autoregressive with unit variance, or for the slope 1 a random walk with unit steps."""
    if slopes == (1.0,):
        return rng.standard_normal(shape).cumsum(axis=0)
    taps = [1, *-np.array(slopes)]
    response = lfilter([1], taps, np.eye(1, 2000)[0])
    return lfilter([1], taps, rng.standard_normal((shape[0] + 300, *shape[1:])), axis=0)[300:] / np.linalg.norm(
        response
    )


def series(rng, signal, n, p, columns, noise, size=0.6, season=0, trend=False, family="gaussian"):
    steps = np.arange(n)
    X, errors = _series(rng, (n, p), columns), _series(rng, (n,), noise)
    if season:
        waves = np.sin(2 * np.pi * (steps[:, None] / season + rng.random(p + 1)))
        patterns = waves + 0.5 * rng.standard_normal((season, p + 1))[steps % season]
        X, errors = X + patterns[:, 1:], errors + patterns[:, 0]
    if trend:
        X, errors = X + np.outer(steps / n, 4 * rng.standard_normal(p)), errors + 5 * steps / n
    named = {"month": pd.date_range("1980-01-01", periods=n, freq="MS")} if n < 2000 else {"month": steps + 1980.0}
    return _sample(rng, X, errors, np.full(5, size), signal, named, {"time": "month"}, family, ["month"] * trend)


def panel(rng, signal, units=50, years=20, p=100):
    X = _series(rng, (years, units * p), (1.0,)).reshape(years, units, p) / 2 + rng.standard_normal((units, p))
    noise = _series(rng, (years, units), (0.8,)) + rng.standard_normal(units)
    columns = {"state": np.repeat([f"s{at}" for at in range(units)], years), "year": np.tile(np.arange(years), units)}
    X, options = X.transpose(1, 0, 2).reshape(-1, p), {"clusters": "state", "time": "year"}
    return _sample(rng, X, noise.T.ravel(), np.full(5, 0.4), signal, columns, options)


DESIGNS: dict[str, Callable[..., Sample]] = {
    "60 clusters of 15": partial(clusters, count=60, size=15, p=300, icc=0.4),
    "200 clusters of 4": partial(clusters, count=200, size=4, p=900, icc=0.6),
    "25 clusters of 80": partial(clusters, count=25, size=80, p=60, icc=0.1),
    "logistic, 100 clusters of 20": partial(clusters, count=100, size=20, p=150, icc=0.25, family="binomial"),
    "AR(0.8) columns and noise": partial(series, n=300, p=200, columns=(0.8,), noise=(0.8,)),
    "random walks": partial(series, n=250, p=100, columns=(1.0,), noise=(1.0,)),
    "random-walk columns, AR(0.6) noise": partial(series, n=250, p=100, columns=(1.0,), noise=(0.6,), size=0.15),
    "counts, 80 clusters of 8": partial(clusters, count=80, size=8, p=150, icc=0.25, family="poisson"),
    "logistic in time": partial(series, n=1000, p=100, columns=(0.9,), noise=(0.9,), size=1.0, family="binomial"),
    "panel, 50 units over 20 years": panel,
    # From here on the working model is wrong.
    "random slopes": partial(clusters, count=40, size=30, p=150, icc=0.3, slopes=0.4),
    "unequal clusters, shuffled": partial(clusters, count=60, size=15, p=300, icc=0.4, unequal=True, shuffled=True),
    "crossed clusters": crossed,
    "AR(2)": partial(series, n=300, p=200, columns=(1.3, -0.6), noise=(1.3, -0.6)),
    "seasons": partial(series, n=300, p=200, columns=(0.5,), noise=(0.5,), season=12),
    "a trend": partial(series, n=300, p=200, columns=(0.5,), noise=(0.5,), trend=True),
}
