"""Counts, with a log link."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Family, Totals, Words
from bicsel.families.derivatives import Derivatives
from bicsel.support import Flags, Floats

_NOISES = {
    "poisson": "The counts vary no more than Poisson counts do.",
    "negative-binomial": "The counts are overdispersed, so terms and standard errors come from a negative binomial "
    "with shape {shape:.3g}. The coefficients are those of Poisson regression.",
}


class Poisson(Family):
    name = "poisson"
    words = Words("Poisson regression", "log rate", "rate ratio", noises=_NOISES)
    lowest = 0.0
    noise = "poisson"
    has_outliers = True

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        counts, name = self.numbers(f"Family {self.name!r} needs counts of 0 or more."), response.y.name
        if not counts.any():
            raise InputError(f"Every count in {name!r} is zero, so there is no rate to model.")
        if (counts != np.floor(counts)).any():
            self.notes = (f"Some values of {name!r} are not whole. For a rate, give the count and an offset.",)
        positive = np.where(counts > 0, counts, 1)
        self.y = np.stack([counts, positive, np.log(positive)])  # what every evaluation needs
        if self.offset is not None and rows.counts is None and self.offset.min() > 0:
            given, logged, none = (
                self._deviance_under(each) for each in (self.offset, np.log(self.offset), 0 * counts)
            )
            if given > 3 * none and logged < none:
                raise InputError("The offset fits far worse than none, and its logarithm better. Give the logarithm.")

    def _deviance_under(self, offset: Floats) -> float:
        means = np.exp(offset - offset.max())
        level = math.log(self.average(self.y[0]) / self.average(means)) - offset.max()
        return Poisson.at(offset + level, self.y, self.weights).deviance

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        excess = np.minimum(eta - y[2], LARGEST_EXPONENT)  # measured from the count, so that huge counts cancel nothing
        gap = y[1] * np.expm1(excess)
        mean, residual = y[1] + gap, y[0] - y[1] - gap
        loss = y[0] * excess + residual
        if weights is None:
            return Derivatives(-2 * float(loss.sum()), residual, mean)
        return Derivatives(-2 * float(loss @ weights), residual * weights, mean * weights)

    def first_intercept(self) -> float:
        rate = math.log(max(self.average(self.y[0]), 1e-9))
        if self.offset is None:
            return rate
        top = float(self.offset.max())
        return rate - top - math.log(self.average(np.exp(self.offset - top)))

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return np.exp(eta)

    @staticmethod
    def averaged_over(eta: Floats, variances: Floats) -> Floats:
        return eta + variances / 2

    def measures(self, held: Floats, eta: Floats) -> Totals:
        totals, rows = super().measures(held, eta), held > 0
        misses = np.abs(self.y[0, rows] - np.exp(self.with_offset(eta)[rows]))
        return totals | {"mae": (float(self.weights_of(held)[rows] @ misses), totals["deviance"][1])}

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """From the negative binomial with a new count's mean and variance."""
        from scipy.stats import nbinom

        shape = 1 / np.maximum(np.exp(variances) * (1 + 1 / law["shape"]) - 1, 1e-10)
        return nbinom.ppf(levels, shape, shape / (shape + np.exp(eta + variances / 2)))

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        return {"shape": noise.get("shape", math.inf)}

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        basis = root.T @ block
        return np.einsum("ij,ij->j", self.derivatives(eta).hessian_times(basis), basis) / 2

    def events_in(self, rows: Flags) -> float:
        return int(np.count_nonzero(self.y[0, rows]))

    def with_free_noise(self) -> Family:
        from bicsel.families.negative_binomial import Overdispersed

        return Overdispersed(self)

    def log_likelihood(self, deviance: float) -> float:
        """The saturated model's part is by Gosper's form of Stirling's formula."""
        return -(deviance + self.total * self.average(np.log(2 * np.pi * (self.y[0] + 1 / 6)))) / 2
