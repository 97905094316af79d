"""One problem of the broad battery, and how effects and noise are put into its columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

import bicsel

NOISES = {
    "gaussian": ("normal", "t3", "lognormal", "gamma", "uneven", "mistyped", "costs", "rounded"),
    "binomial": ("even", "rare"),
    "poisson": ("plain", "large", "negative binomial", "lognormal", "extra zeros"),
    "cox": ("plain", "censored", "tied", "strata", "late entry"),
    "multinomial": ("even", "rare classes", "many classes"),
    "ordinal": ("even", "lopsided", "normal latent"),
    "negative-binomial": ("plain", "large", "negative binomial", "lognormal", "extra zeros"),
    "gamma": ("gamma", "exponential", "lognormal", "inverse normal"),
    "student-t": ("normal", "t3", "cauchy", "uneven", "mistyped", "rounded"),
    "quantile": ("normal", "t3", "cauchy", "lognormal", "mistyped", "rounded", "costs"),
    "trials": ("plain", "few", "many", "overdispersed"),
    "matched": ("pairs", "one to four", "centres"),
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


def respond(case, noise, eta, spread, random):
    """Give the case a response, and any options that it needs. Uneven noise depends on the standardized `spread`."""
    n, family = len(eta), case.family
    if family == "quantile":
        case.options["family"] = bicsel.Quantile(pick(random, (0.5, 0.5, 0.25, 0.9)))
    if family in ("trials", "matched"):
        case.options["family"] = "binomial"
    if family == "trials":
        case.options["trials"] = trials = random.integers(1, {"few": 5, "many": 2000}.get(noise, 40), n)
        extra = random.normal(size=n) * 0.7 * (noise == "overdispersed")
        case.y = random.binomial(trials, special.expit(0.7 * eta - 0.5 + extra))
    elif family == "matched" or noise == "strata":
        size = {"pairs": 2, "one to four": 5}.get(noise, max(n // 8, 6))
        case.options["strata"] = strata = random.permutation(n) // size
        eta = eta + random.normal(size=n)[strata]
        if size > 5:
            case.y = _response("cox" if family == "cox" else "binomial", "plain", eta, spread, random)
        else:
            latent = pd.Series(2 * eta + random.gumbel(size=n))
            case.y = (latent == latent.groupby(strata).transform("max")).to_numpy() * 1
    else:
        case.y = _response(family, noise, eta, spread, random)
    if noise == "late entry":
        case.y = (start := random.exponential(0.5, n)), start + case.y[0] + 1e-6, case.y[1]


def _response(family, noise, eta, spread, random):
    n = len(eta)
    if family == "multinomial":  # half of the classes go one way with eta, and the others each their own
        classes = random.integers(6, 10) if noise == "many classes" else random.integers(3, 6)
        ways = np.where(np.arange(classes) % 2, 1.0, random.uniform(-1.5, 0, classes))
        logs = (
            np.outer(1.5 * eta, ways)
            - np.arange(classes) * (noise == "rare classes")
            + random.gumbel(size=(n, classes))
        )
        return np.array([f"class {at}" for at in logs.argmax(axis=1)])
    if family == "ordinal":
        latent = 2 * eta + (1.7 * random.normal(size=n) if noise == "normal latent" else random.logistic(size=n))
        shares = [0.7, 0.9, 0.97] if noise == "lopsided" else np.linspace(0, 1, random.integers(4, 9))[1:-1]
        return np.searchsorted(np.quantile(latent, shares), latent)
    if family == "gamma":
        noises = {
            "gamma": (random.gamma, 4, 1),
            "exponential": (random.gamma, 1, 1),
            "lognormal": (random.lognormal, 0, 1),
        }
        draw, *settings = noises.get(noise, (random.wald, 1, 1))
        return np.exp(eta.clip(-30, 30)) * draw(*settings, n)
    if family in ("gaussian", "student-t", "quantile"):
        if noise == "costs":
            return (random.random(n) < 0.6) * np.exp(eta.clip(-4, 4) + random.normal(size=n))
        errors = {
            "t3": lambda: random.standard_t(3, n),
            "cauchy": lambda: random.standard_cauchy(n) / 2,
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
