"""One problem of the broad battery, and how effects and noise are put into its columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

NOISES = {
    "gaussian": ("normal", "t3", "lognormal", "gamma", "uneven", "mistyped", "costs", "rounded"),
    "binomial": ("even", "rare"),
    "poisson": ("plain", "large", "negative binomial", "lognormal", "extra zeros"),
    "cox": ("plain", "censored", "tied"),
}


@dataclass
class Case:
    name: str
    X: pd.DataFrame
    y: object
    family: str
    truth: list  # names of terms
    kinds: dict  # by aspect
    options: dict = field(default_factory=dict)
    clean: pd.DataFrame | None = None  # X before a cell was mistyped

    def members(self, term):
        groups = self.options.get("groups", {})
        return [name for name, label in groups.items() if label == term] or [term]

    def block(self, term):
        """Its columns as numbers, with NaN for gaps."""
        part = (self.X if self.clean is None else self.clean)[self.members(term)]
        values = np.array(pd.get_dummies(part, drop_first=True).astype(float))
        values[part.isna().any(axis=1)] = np.nan
        if term in self.options.get("smooth", ()):
            values = ((values - np.nanmean(values)) / np.nanstd(values)).clip(-3, 3) ** np.arange(1, 4)
        return values


def signal(case, random, strength=1.0):
    """The true terms' linear predictor. Alone under unit noise, each would have a z between 3 and 25."""
    n, eta = len(case.X), 0.0
    for term in case.truth:
        part = case.block(term)
        part = (part - np.nanmean(part, axis=0)) / (np.nanstd(part, axis=0) + 1e-300)
        own = np.nan_to_num(part) @ random.normal(size=part.shape[1])
        eta = eta + own / (own.std() + 1e-300) * np.exp(random.uniform(np.log(3), np.log(25))) / np.sqrt(n)
    return np.zeros(n) + strength * eta


def respond(family, noise, eta, spread, random):
    """A response. `spread` is a standardized column, on which uneven noise depends."""
    n = len(eta)
    if family == "gaussian":
        if noise == "costs":
            return (random.random(n) < 0.6) * np.exp(eta.clip(-4, 4) + random.normal(size=n))
        errors = {
            "t3": lambda: random.standard_t(3, n),
            "lognormal": lambda: random.lognormal(0, 1, n) / 1.5,
            "gamma": lambda: random.gamma(1, 1, n),
            "uneven": lambda: random.normal(size=n) * np.exp(0.5 * spread.clip(-2.5, 2.5)),
        }.get(noise, lambda: random.normal(size=n))()
        y = np.round(eta + errors) if noise == "rounded" else eta + errors
        if noise == "mistyped":
            y[random.choice(n, 1 + (n > 60), replace=False)] = 999 * y.std()
        return y
    if family == "binomial":
        return (2 * eta - 2.5 * (noise == "rare") + random.logistic(size=n) > 0) * 1
    if family == "cox":
        times = random.exponential(np.exp(-eta.clip(-30, 30)))
        ends = random.exponential(0.4 if noise == "censored" else 4, n)
        seen = np.minimum(times, ends)
        return np.ceil(seen * 4) if noise == "tied" else seen, (times <= ends) * 1
    means = np.exp(0.7 * eta.clip(-8, 8) + (6 if noise == "large" else 0.7))
    if noise == "negative binomial":
        means *= random.gamma(1.5, 1 / 1.5, n)
    elif noise == "lognormal":
        means *= random.lognormal(0, 0.8, n)
    return random.poisson(means) * (random.random(n) > 0.4 * (noise == "extra zeros"))


def pick(random, choices):
    return choices[random.integers(len(choices))]
