"""Whether marginal statistics and correlations can come from the same rows, and what to trust where they cannot.

With z the statistics and R the correlations, the model is z ~ N(R b, phi S) for a sparse b, where S = (1 - s) R + s I.
One sample has s = 0. Another sample's R needs s > 0, as in Zou, Carbonetto, Wang and Stephens (2022); and its errors,
times b, are noise that makes phi > 1. At a price, a column's sign in R may be flipped, or n may be another.
"""

import math
from typing import NamedTuple

import numpy as np

from bicsel.support import Floats, Ints, parallel

SHRINKAGES = (1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.06, 0.12, 0.25, 0.45, 0.7)
EXACT = 1e-6  # the largest that numbers of single precision call for
CLEAR = 12.0  # by which another sample must score better than the same one: odds of 400 to 1
CAUTION = 3.0  # times the odds s / (1 - s), since a few correlations err by much more than the rest
SMALLEST_PANEL = 100  # rows. The errors of correlations from m rows make phi about 1 + (the terms' chi-square) / m
SOME_FLIPS, UNSEEN_FLIPS = 3, 0.01  # where so many are found, fainter ones remain, and s is at least this
MOST_TERMS = 60
FEWEST_COLUMNS = 30  # that say anything of n


class Agreement(NamedTuple):
    """The regression of z on R with its noise made uncorrelated: rows `x` and `y`, and the squares `rest` besides."""

    x: Floats
    y: Floats
    rest: float
    rows: float  # that those stand for
    n: float  # as given, unless another fits far better
    flipped: Ints
    shrinkage: float  # 0 where they agree
    noise: float  # phi


class _Trial(NamedTuple):
    score: float  # minus twice the log density of the statistics, with the prices of the terms
    shrinkage: float
    noise: float
    left: float  # the squares that the terms leave


def to_scores(t: Floats, n: float) -> Floats:
    """The root of n - 1 times the correlation r, from t = r sqrt((n - 2) / (1 - r^2))."""
    return t * np.sqrt((n - 1) / (t * t + n - 2))


class _Spectrum:
    def __init__(self, correlation: Floats, n: float) -> None:
        with parallel.blas_on_all_threads():
            values, self.vectors = np.linalg.eigh(correlation)
        self.correlation, self.values, self.lowest = correlation, values.clip(0), float(values[0])
        self.squares = np.square(self.vectors)
        self.price = math.log(n) + 2 * math.log(len(values))

    def variances(self, shrinkage: float) -> Floats:
        return (1 - shrinkage) * self.values + shrinkage

    def trial(self, t: Floats, n: float, shrinkage: float, panel: float = 1e-9) -> _Trial:
        """At the best model of a forward search. phi is at most what a `panel` of so many rows would make it."""
        parts, variances, p = to_scores(t, n) @ self.vectors, self.variances(shrinkage), len(t)
        total = left = float(np.square(parts) @ (1 / variances))
        information = np.square(self.values) / variances  # R S^-1 R has these eigenvalues
        z, own = self.vectors @ (parts * self.values / variances), self.squares @ information
        constant = float(np.log(variances).sum() + 3 * np.log1p(t * t / (n - 2)).sum())  # with the slopes of z in t
        factor, best, size = np.empty((min(p, MOST_TERMS), p)), _Trial(math.inf, shrinkage, 1, total), 0
        least = 1e-6 if shrinkage < 0.001 else 0.7  # rough correlations cannot show that little of the noise is left
        for k in range(len(factor) + 1):
            noise, gains = max(left / p, 1 - (total - left) / (n - 1), least), z * z / np.where(own > 1e-7, own, np.inf)
            noise = min(noise, 1 + (total - left + 1) / panel)
            if (score := left / noise + p * math.log(noise) + k * self.price + constant) < best.score:
                best, size = _Trial(score, shrinkage, float(noise), left), k
            if k in (len(factor), size + 6) or not 0 < gains[at := int(gains.argmax())] < left:
                break
            column = self.vectors @ (information * self.vectors[at])
            factor[k] = (column - factor[:k, at] @ factor[:k]) / math.sqrt(own[at])
            z, left = z - factor[k] * z[at] / math.sqrt(own[at]), left - float(gains[at])
            own -= np.square(factor[k])
        return best

    def best(self, t: Floats, n: float, most: float = 1.0, panel: float = 1e-9) -> _Trial:
        return min(self.trial(t, n, shrinkage, panel) for shrinkage in SHRINKAGES if shrinkage <= most)

    def flips(self, z: Floats, best: _Trial) -> Floats:
        """The signs, flipped one at a time where the other statistics clearly predict the opposite one."""
        weighted = self.vectors / self.variances(best.shrinkage)
        own, pull, signs = (
            self.squares @ (1 / self.variances(best.shrinkage)),
            weighted @ (z @ self.vectors),
            np.ones(len(z)),
        )
        for _ in range(len(z)):
            gains = 4 * (signs * z) * (pull - own * signs * z)
            if gains[at := int(gains.argmax())] < self.price * max(best.noise, 1) / 2:
                break
            pull -= 2 * signs[at] * z[at] * (weighted @ self.vectors[at])
            signs[at] *= -1
        return signs

    def is_diluted(self, z: Floats) -> bool:
        """Whether the strongest column's faint correlations are not borne out, as those that chance made are not."""
        own = self.correlation[lead := np.abs(z).argmax()]
        signs = np.sign(own) * (np.abs(own) < 0.15)
        return bool(signs @ np.sign(z - own * z[lead]) < -3.5 * math.sqrt(abs(signs @ self.correlation @ signs)))


def _likeliest_n(spectrum: _Spectrum, t: Floats, n: float, best: _Trial) -> tuple[float, _Trial]:
    """A wrong one bends the large statistics, which are then no longer linear in each other."""
    from scipy.optimize import minimize_scalar

    if len(t) < FEWEST_COLUMNS or np.abs(t).max() ** 3 < n / 10 or spectrum.is_diluted(to_scores(t, n)):
        return n, best
    near = n * 2.0 ** np.array([-3, -1, 1, 3])
    if min(spectrum.trial(t, other, best.shrinkage).score for other in near[near > 3]) > best.score - CLEAR / 2:
        return n, best
    bounds = math.log(max(n / 100, 4)), math.log(100 * n)
    other = math.exp(
        minimize_scalar(
            lambda x: spectrum.best(t, math.exp(x), best.shrinkage).score, bounds=bounds, options={"xatol": 0.01}
        ).x
    )
    found, exact = spectrum.best(t, other), spectrum.best(t, other, 100 * EXACT)
    is_all_explained = exact.score < min(found.score + CLEAR / 2, best.score - spectrum.price) and exact.noise < 1.5
    return (other, found) if is_all_explained else (n, best)


def reconciled(t: Floats, correlation: Floats, given: float) -> Agreement:
    """`t` has the statistics of so many rows as are `given`."""
    spectrum, signs = _Spectrum(correlation, given), np.ones(len(t))
    best = spectrum.best(t, given)
    while ((more := signs * spectrum.flips(to_scores(signs * t, given), best)) != signs).any():
        other, count = spectrum.best(more * t, given), np.count_nonzero(more < 0) - np.count_nonzero(signs < 0)
        if not other.score + 1.25 * spectrum.price * count < best.score - 1e-6:
            break
        signs, best = more, other
    n, best = _likeliest_n(spectrum, t := signs * t, given, best)
    z, vectors, flipped = to_scores(t, n), spectrum.vectors.T * signs, np.flatnonzero(signs < 0)
    parts, exact = z @ spectrum.vectors, spectrum.best(t, n, EXACT)
    # Among a few columns, ones that mask each other are likelier than a panel; and no panel gives an exact fit.
    margin = CLEAR * (1 if len(z) >= FEWEST_COLUMNS else 3)
    fits_exactly = abs(np.square(parts) @ (1 / spectrum.variances(1e-13)) / (n - 1) - 1) < 1e-5
    if (fits_exactly or exact.score < best.score + margin) and len(flipped) < SOME_FLIPS and not spectrum.is_diluted(z):
        # A direction whose variance is within the rounding of the matrix has none.
        for least in (1e-14 * len(z), EXACT / 100, EXACT, 100 * EXACT):
            live = spectrum.values > max(least, -2 * spectrum.lowest, 30 * exact.shrinkage * (exact.shrinkage > 1e-9))
            y = parts[live] / np.sqrt(spectrum.values[live])
            if (rest := n - 1 - y @ y) > -1e-5 * n:
                x = vectors[live] * np.sqrt(spectrum.values[live])[:, None]
                return Agreement(x, y, max(rest, 0.0), n, n, flipped, 0.0, exact.noise)
    best = spectrum.best(t, n, panel=SMALLEST_PANEL)
    least = max(-spectrum.lowest / 10, UNSEEN_FLIPS / CAUTION * (len(flipped) >= SOME_FLIPS))
    odds = CAUTION * max(best.shrinkage / (1 - best.shrinkage), least)
    noise, roots = max(best.noise, 1.0), np.sqrt(spectrum.variances(shrinkage := odds / (1 + odds)))
    # The rows that the statistics do not show are given enough noise for the whole to have phi.
    rows = max(n, 2.0 * len(z) + 2)
    rest = max(noise * (rows - 1) - spectrum.trial(t, n, shrinkage).left, noise * (rows - len(z)) / 2)
    return Agreement(
        vectors * (spectrum.values / roots)[:, None], parts / roots, rest, rows, n, flipped, shrinkage, noise
    )
