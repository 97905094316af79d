"""The noise model for counts: a negative binomial with the shape that is best for each fit, or its limit, Poisson."""

import math

import numpy as np

from bicsel.families.base import LARGEST_EXPONENT, NO_WEIGHTS, Derivatives, Family
from bicsel.families.poisson import Poisson
from bicsel.kernels.noise import excess_variance, fit_shape
from bicsel.support import Floats, changed


class NegativeBinomial(Poisson):
    """Its deviance is the Poisson's, or where that is lower the negative binomial's plus the price of its shape.

    Both are measured from the same saturated model. The variance is mean + mean^2 / shape.
    """

    noise = "negative-binomial"
    is_rowwise = False
    fits_noise = can_saturate = True
    shape: float | None = None  # where it is held fixed

    def __init__(self, plain: Poisson) -> None:
        vars(self).update(vars(plain), widens=plain)
        self.values, codes = np.unique(self.y[0], return_inverse=True)
        self.masses = np.bincount(codes, self.weights).astype(np.float64)
        self.price = math.log(max(self.n * self.efficiency, 2)) / self.efficiency

    def _fitted(self, eta: Floats) -> tuple[float, Derivatives]:
        """The shape, which is infinite for the Poisson, and the derivatives under it."""
        counts, weights = self.y[0], NO_WEIGHTS if self.weights is None else self.weights
        poisson = Poisson.at(eta, self.y, self.weights)
        z, guess = excess_variance(poisson.residual, poisson.curvature, counts, weights)
        if self.shape == math.inf or (self.shape is None and z < math.sqrt(self.price / 2)):
            return math.inf, poisson
        eta = np.minimum(eta, LARGEST_EXPONENT)
        means = np.exp(eta)
        shape, deviance = fit_shape(
            counts, means, weights, self.values, self.masses, self.shape or guess, not self.shape
        )
        deviance += self.price - 2 * self.total * self.average(counts * (eta - self.y[2]))
        if self.shape is None and deviance >= poisson.deviance:
            return math.inf, poisson
        trust = shape / (means + shape) * (1 if self.weights is None else self.weights)
        return shape, Derivatives(
            deviance, trust * (counts - means), trust * means * (counts + shape) / (means + shape)
        )

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:  # type: ignore[override]
        return self._fitted(eta)[1]

    def held_at(self, eta: Floats) -> Family:
        return changed(self, shape=self._fitted(self.with_offset(eta))[0])

    def dispersed(self, amount: float) -> Family:
        return changed(self, shape=1 / max(amount, 1e-7), price=0.0)

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        share = np.exp(np.minimum(self.with_offset(eta), LARGEST_EXPONENT)) / (self.shape or math.inf)
        return super().firth(eta, basis) * (1 - share) / (1 + share)

    def parameters(self, eta: Floats) -> dict[str, float]:
        shape = self._fitted(self.with_offset(eta))[0]
        return {"shape": shape} if shape < math.inf else {}

    def inflation(self, eta: Floats, parameters: dict[str, float]) -> Floats | None:
        own = super().inflation(eta, parameters)
        if not parameters:
            return own
        return (1 + np.exp(self.with_offset(eta)) / parameters["shape"]) * (1 if own is None else own)
