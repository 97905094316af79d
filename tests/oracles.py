"""Slow, plain reference code for the engine's tests. It imports nothing from bicsel."""

import itertools
import math
import re
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, linalg, optimize, special, stats

NAMED_CRITERIA = ("modified-bic", "semiparametric-bic", "bic", "ebic", "hbic", "aic", "aicc", "gcv")
CRITERIA = ("marginal-bic", *NAMED_CRITERIA)


def correlated(rng, n, p, rho=0.0):
    """Normal columns whose correlation is rho ** distance."""
    X = rng.standard_normal((n, p))
    for j in range(1, p if rho else 0):
        X[:, j] = rho * X[:, j - 1] + math.sqrt(1 - rho**2) * X[:, j]
    return X


def draw_response(rng, family, eta):
    """A response of the family. Survival times come with events, and are rounded so that many tie."""
    if family == "gaussian":
        return eta + rng.standard_normal(len(eta))
    if family == "binomial":
        return (rng.random(len(eta)) < special.expit(eta)).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(np.minimum(eta, 8))).astype(float)
    death, censoring = rng.exponential(np.exp(-eta)), rng.exponential(3, len(eta))
    return np.ceil(20 * np.minimum(death, censoring)), (death <= censoring).astype(float)


def least_squares(X, y, weights=None):
    """The coefficients, an intercept first, and the residual sum of squares."""
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    design = np.column_stack([np.ones(len(y)), X]) * root[:, None]
    coef = np.linalg.lstsq(design, y * root)[0]
    return coef, float(np.sum((y * root - design @ coef) ** 2))


def log_models(p, k):
    """M(k) for each k."""
    i = np.arange(min(p, int(np.max(k))) + 1)
    table = special.gammaln(p + 1) - special.gammaln(i + 1) - special.gammaln(p - i + 1)
    return np.maximum.accumulate(table)[np.minimum(k, p)]


def marginal(n, m, u, d):
    g = np.maximum(n, ((1 - u) / d) / (u / (m - d)) - 1)
    return np.where(d == 0, 0.0, m * np.log1p(g * u) - (m - d) * np.log1p(g) + 2 * np.log(g / n))


def giants_of(selection):
    """What its formula says of the giant effects, if there are any."""
    parts, record = selection.record.parts, selection.record
    return (parts["h"], record.deviance / record.null_deviance / parts["u"]) if "h" in parts else None


def criterion_score(name, deviance, d, k, *, n, p, base_rank=1, null=None, gaussian=True, giants=None):
    """The score of each model, infinite where the formula has no value. `giants` are their df and share left."""
    d, size = np.asarray(d, float), np.asarray(d, float) + base_rank
    with np.errstate(all="ignore"):
        fit = n * np.log(deviance / n) if gaussian else deviance
        if name == "marginal-bic" and gaussian:
            m, u = n - base_rank, deviance / null
            fit = marginal(n, m, u, d)
            if giants is not None:
                h, left = giants
                second = marginal(n, m, left, h) + marginal(n, m - h, u / left, d - h)
                fit = np.where((d > h) & (u <= left), np.minimum(fit, second), fit)
            return fit + 2 * log_models(p, k)
        if name in ("marginal-bic", "ebic"):
            return fit + d * math.log(n) + 2 * log_models(p, k)
        if name == "aicc":
            size = size + gaussian  # the variance is a parameter too (Hurvich and Tsai 1989)
            return np.where(size < n - 1, fit + 2 * size + 2 * size * (size + 1) / (n - size - 1), np.inf)
        if name == "gcv":
            return np.where(size < n, deviance / (n * (1 - size / n) ** 2), np.inf)
        price = {
            "bic": np.log(n),
            "aic": 2,
            "modified-bic": np.log(n) * max(1, np.log(np.log(max(p, 2)))),
            "semiparametric-bic": np.log(n) + np.log(max(p, 1)),
            "hbic": max(2, np.log(max(p, 1)) * np.log(np.log(n))),
        }
        return fit + d * price[name]


def size_limits(name, room, base_rank, width, max_terms=None, gaussian=True):
    """The most terms and df in a candidate, where `room` df would interpolate the distinct rows."""
    if max_terms is not None:
        return max_terms, room - 1
    if (name != "marginal-bic" or not gaussian) and 2 * width > room + base_rank and room > 1:
        return int(room / math.log(room)), room // 2
    return width, room - 1


def span(block, root):
    """An orthonormal basis of the centred columns, with each row scaled by `root`."""
    block = block - block[0]
    block = (block - np.average(block, axis=0, weights=root**2)) * root[:, None]
    lengths = np.linalg.norm(block, axis=0)
    block = block[:, lengths > 1e-12] / lengths[lengths > 1e-12]
    return linalg.orth(block, rcond=1e-7) if block.size else block


@dataclass
class Subsets:
    """Every model: how many columns it takes of each term, its deviance, and the rank that it adds."""

    sizes: np.ndarray
    deviance: np.ndarray
    df: np.ndarray

    @property
    def terms(self):
        return np.count_nonzero(self.sizes, axis=1)

    def index(self, sizes):
        return int(np.flatnonzero((self.sizes == sizes).all(axis=1))[0])


def all_subsets(blocks, y, nested=False):
    """Least squares without an intercept on every subset of blocks, by Gram-Schmidt on all branches at once.

    Columns must have length at most one. With `nested`, a model may take any leading columns of a block.
    """
    left = np.linalg.qr(np.column_stack([*blocks, y]), mode="r")[None]
    sizes, df = np.zeros((1, 0), int), np.zeros(1, int)
    for block in blocks:
        width = block.shape[1]
        branches = [(0, left[:, :, width:], df)]
        for size in range(1, width + 1):
            squares = np.square(left[:, :, 0]).sum(axis=1)
            adds = squares > 1e-10
            unit = left[:, :, :1] * (adds / np.sqrt(np.maximum(squares, 1e-300)))[:, None, None]
            left, df = left[:, :, 1:] - unit * (unit * left[:, :, 1:]).sum(axis=1, keepdims=True), df + adds
            if nested or size == width:
                branches.append((size, left[:, :, width - size :], df))
        sizes = np.concatenate([np.column_stack([sizes, np.full(len(sizes), size)]) for size, _, _ in branches])
        left, df = (np.concatenate([branch[part] for branch in branches]) for part in (1, 2))
    return Subsets(sizes, np.square(left[:, :, 0]).sum(axis=1), df)


def risk_sets(time, event, weights):
    """For each death in Efron's formula: every row's share in its risk set, and the death's own weight."""
    shares, masses = [], []
    for moment in np.unique(time[event > 0]):
        dying = (time == moment) & (event > 0)
        for gone in range(dying.sum()):
            shares.append(weights * ((time >= moment) - dying * gone / dying.sum()))
            masses.append(weights[dying].mean())
    return np.array(shares), np.array(masses)


class Likelihood:
    """A family's deviance as a function of the linear predictor."""

    def __init__(self, family, y, weights=None, offset=None):
        self.family, self.y = family, y[1] if family == "cox" else y
        self.weights = np.ones(len(self.y)) if weights is None else weights
        self.offset = 0.0 if offset is None else offset
        if family == "cox":
            self.shares, self.masses = risk_sets(*y, self.weights)

    def at(self, eta, design=None):
        """The deviance, minus half its gradient in eta, and half its Hessian in the coefficients of `design`."""
        eta, y, w = eta + self.offset, self.y, self.weights
        correction = 0.0
        if self.family == "gaussian":
            deviance, mean, curvature = w @ (y - eta) ** 2, w * eta, w
        elif self.family == "binomial":
            mean = w * special.expit(eta)
            deviance, curvature = 2 * w @ (np.logaddexp(0, eta) - y * eta), mean * special.expit(-eta)
        elif self.family == "poisson":
            mean = curvature = w * np.exp(eta)
            deviance = 2 * (w @ (special.xlogy(y, y) - y * eta - y) + mean.sum())
        else:
            eta = eta - eta.max()
            risks = self.shares * np.exp(eta)
            chances = risks / risks.sum(axis=1, keepdims=True)
            deviance = 2 * (self.masses @ np.log(risks.sum(axis=1)) - (w * y) @ eta)
            mean = curvature = self.masses @ chances
            if design is not None:
                averages = chances @ design
                correction = (averages.T * self.masses) @ averages
        hessian = curvature if design is None else (design.T * curvature) @ design - correction
        return float(deviance), w * y - mean, hessian

    def design(self, X):
        return X if self.family == "cox" else np.column_stack([np.ones(len(X)), X])

    def fit(self, X):
        """The maximum-likelihood coefficients, any intercept first, and their deviance."""
        design = self.design(X)
        coef = np.zeros(design.shape[1])
        for _ in range(100 * bool(len(coef))):
            deviance, residual, hessian = self.at(design @ coef, design)
            step = np.linalg.lstsq(hessian, design.T @ residual, rcond=1e-13)[0]
            with np.errstate(all="ignore"):
                while not self.at(design @ (coef + step))[0] <= deviance + 1e-9 * (1 + deviance):
                    step /= 2
            coef = coef + step
            if np.abs(design @ step).max() < 1e-9:
                break
        return coef, self.at(design @ coef)[0]

    def firth(self, X):
        """The coefficients that minimize the deviance less the log determinant of the information."""
        design = self.design(X)

        def objective(coef):
            deviance, _, hessian = self.at(design @ coef, design)
            return deviance - np.linalg.slogdet(hessian)[1]

        return optimize.minimize(objective, np.zeros(design.shape[1]), jac="3-point", options={"gtol": 1e-8}).x

    def all_subsets(self, blocks, kept):
        """One fit for each subset of blocks, which must have full rank together."""
        sizes = np.array(list(itertools.product(*((0, block.shape[1]) for block in blocks))))
        fits = [self.fit(np.column_stack([kept, *itertools.compress(blocks, row)])) for row in sizes]
        return Subsets(sizes, np.array([deviance for _, deviance in fits]), sizes.sum(axis=1))


def penalty_slope(name, t, level, *, a=3.7, gamma=3.0, q=0.5):
    """The derivative at t > 0, or the limit of it at zero."""
    if name == "scad":
        return level if t <= level else max(a * level - t, 0) / (a - 1)
    if name == "mcp":
        return max(level - t / gamma, 0)
    if name == "bridge":
        return level * q * t ** (q - 1) if t else np.inf
    assert name == "lasso"
    return level


def stepwise(score, count):
    """The models visited by always taking the best single add or drop, from the empty set of `count` terms."""
    steps = [frozenset()]
    while True:
        best = min((steps[-1] ^ {term} for term in range(count)), key=score)
        if not score(best) < score(steps[-1]):
            return steps
        steps.append(best)


def spline_basis(x, interior, order=4):
    """All the B-splines on the range of x with these interior knots."""
    knots = np.concatenate([[x.min()] * order, interior, [x.max()] * order])
    return interpolate.BSpline.design_matrix(x, knots, order - 1).toarray()


def term_charge(rank, n, p):
    """What the default charges a whole term of this rank: noise pays it as rarely as one column pays log n."""
    search = 2 * math.log(p)
    return stats.chi2.isf(stats.chi2.sf(math.log(n) + search, 1), rank) - search


def wide_charge(total, d, k, n, m):
    """C in the formula, for models whose terms' charges add up to `total`."""
    share = np.clip(d / max(m, 1), 1e-300, 0.999)
    growth = np.where(d > 0, -np.log1p(-share) * m / np.maximum(d, 1), 1)
    return (total - k * math.log(n)) * growth - (d - k) * math.log(n)


def curve_charges(most, n):
    """For 0 to `most` df: log n each, less twice the log prior, which is a half for the line and even on the rest."""
    return np.arange(most + 1) * math.log(n) - 2 * np.log([1, 0.5, *[0.5 / (most - 1)] * (most - 1)])


def columns_in(names):
    """The numbers in a table's cell such as "x3, x17" or "group 2"."""
    return frozenset(map(int, re.findall(r"\d+", names)))
