"""Positive amounts, such as costs, whose spread is proportional to their mean. The link is the logarithm."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import special

from bicsel.families.base import LARGEST_EXPONENT, Family, Totals, Words
from bicsel.families.derivatives import Derivatives
from bicsel.families.gaussian import Gaussian
from bicsel.families.student_t import SKEW, Student
from bicsel.support import Floats

_OWN = " The coefficients are those of gamma regression."
_NOISES = {
    "gamma": "The noise is gamma, with shape {shape:.3g}.",
    "log-normal": "The noise is nearer to lognormal than to gamma, so terms were chosen with normal noise in the "
    "logarithm." + _OWN,
    "student-t": "The noise has heavy tails, so terms were chosen under Student's t with {df:.3g} degrees of freedom "
    "in the logarithm." + _OWN,
    "skew-t": "The noise is skewed even in the logarithm, so terms were chosen under a skewed Student's t with "
    "{df:.3g} degrees of freedom there." + _OWN,
}


class Gamma(Gaussian):
    """`y` is the logarithm. The searches' deviance is the RSS at which normal noise there has the same likelihood."""

    name = noise = "gamma"
    words = Words(
        "gamma regression", "log mean", "mean ratio", noises=_NOISES,
        deviance="minus twice the log likelihood, but for a constant",
    )  # fmt: skip
    lowest = 5e-324
    is_quadratic = is_rowwise = False
    has_parameters = has_log_link = True

    def numbers(self, remedy: str = "") -> Floats:
        return np.log(
            super().numbers(
                "Family 'gamma' needs amounts above zero. For costs with zeros use family 'gaussian', whose default "
                "allows for them; or model whether there is a cost, and its size where there is one."
            )
        )

    def _excess(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each response over its mean, less one; and half the row's gamma deviance."""
        error = self.y - eta
        excess = np.expm1(np.minimum(error, LARGEST_EXPONENT / 2))
        return excess, np.abs(excess - error)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:  # type: ignore[override]
        excess, losses = self._excess(eta)
        shape, variance = _best_shape(2 * self.average(losses))
        rate = variance * shape if weights is None else variance * shape * weights
        return Derivatives(self.total * variance, rate * excess, rate * np.maximum(excess + 1, 1e-3))

    def first_intercept(self) -> float:
        return self.mode_of(self.y)

    def mode_of(self, errors: Floats) -> float:
        return float(errors.max()) + math.log(self.average(np.exp(errors - errors.max())) + 1e-300)

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return np.exp(eta)

    @staticmethod
    def averaged_over(eta: Floats, variances: Floats) -> Floats:
        return eta + variances / 2

    def peers(self) -> Iterator[Family]:
        yield LogNormal(self)

    def rivals(self, lean: int) -> Iterator[Family]:
        if lean:
            yield Student(self, SKEW**lean)
        yield Student(self)

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"shape": _best_shape(2 * self.average(self._excess(eta)[1]))[0]}

    def row_losses(self, eta: Floats) -> Floats:  # type: ignore[override]
        return 2 * self._excess(eta)[1]

    def reported_deviance(self, eta: Floats) -> float:
        return self.total * self.average(self.row_losses(eta))

    def estimating(self, eta: Floats) -> Derivatives:
        """With the expected slopes."""
        return Derivatives(0.0, self.weights_of(self._excess(eta)[0]), self.weights_of(np.ones(len(eta))))

    def score_variances(self, eta: Floats, spare: float) -> Floats:
        """By Pearson's dispersion, which holds whatever the law."""
        return self.weights_of(np.full(len(eta), self.total * self.average(np.square(self._excess(eta)[0])) / spare))

    def measures(self, held: Floats, eta: Floats) -> Totals:
        totals = Family.measures(self, held, eta)
        return totals | {"mae": (float(self.weights_of(held) @ np.abs(self.errors(eta))), totals["deviance"][1])}

    def pearson(self, eta: Floats) -> Floats:
        return self._excess(eta)[0]

    def errors(self, eta: Floats) -> Floats:
        return np.exp(self.numbers()) * -np.expm1(eta - self.y)

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """On the scale of the logarithm, the noise is stretched about its mean to take in those variances."""
        if len(law["quantiles"]):
            return np.exp(Gaussian.interval(eta, variances, law, levels))
        shape = law["shape"]
        centre, own = special.digamma(shape) - math.log(shape), special.polygamma(1, shape)
        with np.errstate(divide="ignore"):
            noise = np.log(special.gammaincinv(shape, levels) / shape) - centre
        return np.exp(eta + centre + noise * np.sqrt(1 + variances / own))

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        errors = self.y - eta
        variance = self.average(np.square(errors - self.average(errors)))
        return {"variance": variance, "shape": _best_shape(self.reported_deviance(eta) / spare)[0]}


class LogNormal(Gaussian):
    """The other law whose spread is proportional to its mean. It has the same terms, and as many parameters."""

    noise = "log-normal"
    is_dearer = False
    has_log_link = True

    def __init__(self, plain: Gamma) -> None:
        self.widen(plain)

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"sd": math.sqrt(self.average(np.square(self.y - eta)))}


def _best_shape(mean_deviance: float) -> tuple[float, float]:
    """It solves log(shape) - digamma(shape) = d / 2. There follows the variance of equally likely normal noise."""
    d = max(mean_deviance, 1e-300)
    if d < 1e-3:
        shape = 1 / d + 1 / 6
        return shape, math.exp(shape * d - 1 + 1 / (6 * shape)) / shape
    shape = (6 - d + math.sqrt((d - 6) ** 2 + 48 * d)) / (12 * d) if d < 1e3 else 2 / d
    for _ in range(4):  # Newton's method in 1 / shape, in which the equation is nearly linear
        miss = math.log(shape) - special.digamma(shape) - d / 2
        shape = 1 / (1 / shape + miss / (shape * (1 - shape * special.zeta(2, shape))))
    loss = shape * (d + 2 - 2 * math.log(shape)) + 2 * math.lgamma(shape)
    return float(shape), math.exp(loss - 1) / (2 * math.pi)
