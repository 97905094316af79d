"""Simulated data with a known answer. Needs numpy alone (and SciPy for `sparse`).

data = Design("mine", linear, n=200, p=2000, k=10, columns="ar", rho=0.5).sample(seed=1, index=0)
data.errors(bicsel.select(data.X, data.y, **data.options).support)
"""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Data:
    X: np.ndarray  # column-major
    y: np.ndarray | tuple[np.ndarray, ...]
    truth: np.ndarray | None  # positions of the true columns; unknown for real data
    family: str = "gaussian"
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # 0, 1, ... in column order
    smooth: bool = False
    straight: list[int] = field(default_factory=list)  # the true columns that act through a straight line
    trials: np.ndarray | None = None
    strata: np.ndarray | None = None
    shape: float | None = None  # of a negative binomial, which a peer must be told

    @property
    def options(self):
        """What `bicsel.select` must be told about these data."""
        smooth = "all" if self.smooth else None
        given = {"family": self.family, "weights": self.weights, "groups": self.groups, "smooth": smooth}
        given |= {"trials": self.trials, "strata": self.strata}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def predictors(self):
        """The df of one column."""
        return int(self.y.max()) if self.family == "multinomial" else 1

    def corner(self, rows, columns):
        y = tuple(part[:rows] for part in self.y) if self.family == "cox" else self.y[:rows]
        own = {name: part[:rows] for name in ("trials", "strata") if (part := getattr(self, name)) is not None}
        return replace(self, X=np.asfortranarray(self.X[:rows, :columns]), y=y, **own)

    def terms(self, columns):
        return {int(j if self.groups is None else self.groups[j]) for j in columns}

    def errors(self, support):
        """The numbers of false and of missed terms."""
        chosen, true = self.terms(support), self.terms(self.truth)
        return len(chosen - true), len(true - chosen)


class Design:
    """A generator with its settings. `samples` is how many an error suite draws by default."""

    def __init__(self, name, generator, samples=20, **settings):
        self.name, self.generator, self.samples, self.settings = name, generator, samples, settings

    def __repr__(self):
        return f"{self.name}: {self.generator.__name__}({self.settings})"

    def sample(self, seed=0, index=0):
        return self.generator(np.random.default_rng([seed, index, zlib.crc32(self.name.encode())]), **self.settings)


def predictors(rng, n, p, columns="ar", rho=0.0, margin="normal"):
    """Normal columns with the correlation pattern `columns`, then transformed to `margin`."""
    X = rng.standard_normal((p, n))
    if columns == "ar":
        for j in range(1, p if rho else 0):
            X[j] = rho * X[j - 1] + np.sqrt(1 - rho**2) * X[j]
    elif columns == "factors":  # five hidden factors explain a share rho of the variance
        X = np.sqrt(1 - rho) * X + np.sqrt(rho / 5) * rng.standard_normal((p, 5)) @ rng.standard_normal((5, n))
    else:
        block = np.arange(p) // {"equi": p, "blocks": 20}[columns]
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.standard_normal((block[-1] + 1, n))[block]
    return np.asfortranarray(MARGINS[margin](rng, X.T), dtype=float)


def _genotypes(rng, X):
    cut = rng.uniform(0, 1, X.shape[1])
    return 1.0 * (cut < X) + (cut + 1.2 < X)


def _mixed(rng, X):
    for start, margin in enumerate(["binary", "lognormal", "genotype"]):
        X[:, start::4] = MARGINS[margin](rng, X[:, start::4])
    return X


MARGINS = {
    "normal": lambda rng, X: X,
    "lognormal": lambda rng, X: np.exp(X),
    "binary": lambda rng, X: rng.uniform(0, 1, X.shape[1]) < X,
    "rare": lambda rng, X: X > 2.05,  # about 2% ones
    "genotype": _genotypes,
    "mixed": _mixed,
}
NOISES = {
    "normal": lambda rng, X: rng.standard_normal(len(X)),
    "t3": lambda rng, X: rng.standard_t(3, len(X)) / np.sqrt(3),
    "skewed": lambda rng, X: (rng.lognormal(size=len(X)) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1)),
    "growing": lambda rng, X: rng.standard_normal(len(X)) * np.exp(0.75 * X[:, 0] - 0.75**2),
}


def _signal(rng, p, k, size=(0.5, 1.5), place="random", signs="random", beta=None):
    """The true columns' positions and coefficients."""
    if place == "random":
        truth = np.sort(rng.choice(p, k, replace=False))
    elif place == "pairs":
        truth = (np.sort(rng.choice(p // 2, k // 2, replace=False))[:, None] * 2 + [0, 1]).ravel()
    else:  # evenly spaced, `place` apart
        truth = np.arange(k) * place
    if beta is None:
        sign = {"random": rng.choice([-1, 1], k), "positive": 1, "alternating": (-1) ** np.arange(k)}[signs]
        beta = rng.uniform(*size, k) * sign
    return truth, np.asarray(beta)


def regression_of(rng, n, p, k, columns="ar", rho=0.0, margin="normal", **signal):
    """X, the true positions and the linear predictor. Effects are per standard deviation of their column."""
    X = predictors(rng, n, p, columns, rho, margin)
    truth, beta = _signal(rng, p, k, **signal)
    true = X[:, truth]
    if margin != "normal":
        true = (true - true.mean(0)) / np.maximum(true.std(0), 1e-12)
    return X, truth, true @ beta


def linear(rng, sd=1.0, noise="normal", smooth=False, **regression):
    X, truth, eta = regression_of(rng, **regression)
    return Data(X, eta + sd * NOISES[noise](rng, X), truth, smooth=smooth, straight=truth.tolist())


def paper_example(rng, example, n):
    """Examples 1 and 2 of Wang, Li and Leng (2009)."""
    if example == 1:
        shape = {"p": int(4 * n**0.25) - 5, "k": 5, "beta": [11 / 4, -23 / 6, 37 / 12, -13 / 9, 1 / 3]}
    else:
        shape = {"p": int(7 * n**0.25), "k": int(7 * n**0.25) // 3, "signs": "positive"}
    return linear(rng, n=n, columns="equi", rho=0.5, place=1, **shape)


def survey(rng, **settings):
    """Lognormal row weights that say nothing about the noise."""
    data = linear(rng, **settings)
    return replace(data, weights=rng.lognormal(size=len(data.y)))


def factor(rng, share, levels=30, **settings):
    """Adds one factor, as a group of indicators, whose effects explain `share` of the response's variance."""
    data = linear(rng, **settings)
    n, p = data.X.shape
    level = rng.permutation(n) % levels
    effect = rng.standard_normal(levels)[level]
    y = data.y + effect / effect.std() * data.y.std() * np.sqrt(share / (1 - share))
    X = np.asfortranarray(np.c_[data.X, level[:, None] == np.arange(1, levels)])
    truth = np.r_[data.truth, np.arange(p, X.shape[1]) if share else []].astype(int)
    return Data(X, y, truth, groups=np.minimum(np.arange(X.shape[1]), p))


def giant(rng, n, p, k):
    """k effects with t statistics near 5, and one more that is a million times as large."""
    return linear(rng, n=n, p=p, k=k + 1, beta=np.r_[1e6, np.ones(k)] * 5 / np.sqrt(n))


def stacked(rng, **settings):
    """Every row appears twice."""
    data = linear(rng, **settings)
    return Data(np.asfortranarray(np.tile(data.X, (2, 1))), np.tile(data.y, 2), data.truth)


def glm(rng, family, intercept=0.0, dispersion=0.0, censored=0.3, **regression):
    """Counts have variance mean + dispersion * mean^2. About a share `censored` of survival times is censored."""
    X, truth, eta = regression_of(rng, **regression)
    rate = np.exp(intercept + eta)
    if family == "binomial":
        y = 1.0 * (rng.random(len(X)) < rate / (1 + rate))
    elif family == "poisson":
        y = 1.0 * rng.poisson(rate * (rng.gamma(1 / dispersion, dispersion, len(X)) if dispersion else 1))
    else:
        death, leaving = rng.exponential(1 / rate), rng.exponential(size=len(X))
        leaving *= np.quantile(death / leaving, 1 - censored)
        y = np.minimum(death, leaving), 1.0 * (death <= leaving)
    return Data(X, y, truth, family)


def four_functions(rng, n, p=1000, t=0.0, sd=1.27):
    """The additive test problem of Huang, Horowitz and Wei; `t` sets the correlation."""
    X = rng.random((p, n)).T
    X[:, :4] += t * rng.random((n, 1))
    X[:, 4:] += t * rng.random((n, 1))
    X /= 1 + t
    s, c = np.sin(2 * np.pi * X[:, 2:4].T), np.cos(2 * np.pi * X[:, 3])
    y = 5 * X[:, 0] + 3 * (2 * X[:, 1] - 1) ** 2 + 4 * s[0] / (2 - s[0])
    y += 6 * (0.1 * s[1] + 0.2 * c + 0.3 * s[1] ** 2 + 0.4 * c**3 + 0.5 * s[1] ** 3)
    return Data(X, y + sd * rng.standard_normal(n), np.arange(4), smooth=True, straight=[0])


CURVES = {
    "line": lambda x: x,
    "square": np.square,
    "sine": lambda x: np.sin(1.5 * x),
    "abs": np.abs,
    "tanh": lambda x: np.tanh(2 * x),
    "log": np.log,
    "bump": lambda x: np.exp(-((x - 1) ** 2)),
    "middle": lambda x: x == 1,
}


def additive(rng, effects, n, p=1000, sd=1.0, noise="normal", **pattern):
    """`effects` holds a (coefficient, name of a curve) for each true column."""
    X = predictors(rng, n, p, **pattern)
    truth = rng.choice(p, len(effects), replace=False)
    y = sum(size * CURVES[curve](X[:, j]) for j, (size, curve) in zip(truth, effects, strict=True))
    straight = [int(j) for j, (_, curve) in zip(truth, effects, strict=True) if curve == "line"]
    return Data(X, y + sd * NOISES[noise](rng, X), np.sort(truth), smooth=True, straight=straight)


def sparse(rng, n, p, k, density, **signal):
    from scipy.sparse import csc_matrix

    count = round(n * p * density)
    X = csc_matrix((rng.standard_normal(count), (rng.integers(n, size=count), rng.integers(p, size=count))), (n, p))
    truth, beta = _signal(rng, p, k, **signal)
    return Data(X, X[:, truth] @ beta + rng.standard_normal(n), truth)


def real(rng, file):
    """A CSV file whose first column is the response."""
    if not (REAL_DATA / file).exists():
        raise FileNotFoundError(f"{file} is not in ../shared/data")
    table = np.loadtxt(REAL_DATA / file, delimiter=",", skiprows=1)
    return Data(np.asfortranarray(table[:, 1:]), table[:, 0].copy(), None)
