"""Counts with the variance mean + mean^2 / shape and a log link: as a family, and as the noise model of Poisson's."""

import math
from collections.abc import Mapping

import numpy as np

from bicsel.data import Response, Rows
from bicsel.families.base import LARGEST_EXPONENT, NO_WEIGHTS, Family, Words
from bicsel.families.derivatives import Derivatives
from bicsel.families.overdispersion import Overdispersion
from bicsel.families.poisson import Poisson
from bicsel.support import Floats

_NOISES = {"negative-binomial": "The counts have the variance mean + mean^2 / shape, with shape {shape:.3g}."}


class NegativeBinomial(Overdispersion, Poisson):  # type: ignore[misc]
    name = noise = "negative-binomial"
    words = Words("negative binomial regression", "log rate", "rate ratio", None, noises=_NOISES)

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self._tally()

    def _tally(self) -> None:
        self.values, codes = np.unique(self.y[0], return_inverse=True)
        self.masses = np.bincount(codes, self.weights).astype(np.float64)

    def narrow(self, eta: Floats) -> tuple[Derivatives, float, float]:
        from bicsel.kernels.noise import excess_variance  # not at the top, so that a prediction needs no compiler

        at = Poisson.at(eta, self.y, self.weights)
        weights = NO_WEIGHTS if self.weights is None else self.weights
        z, guess = excess_variance(at.residual, at.curvature, self.y[0], weights)
        return at, z, guess

    def wide(self, eta: Floats, shape: float, is_free: bool) -> tuple[float, Derivatives]:
        from bicsel.kernels.noise import fit_shape

        counts, weights = self.y[0], NO_WEIGHTS if self.weights is None else self.weights
        means = np.exp(eta := np.minimum(eta, LARGEST_EXPONENT))
        shape, deviance = fit_shape(counts, means, weights, self.values, self.masses, shape, is_free)
        deviance -= 2 * self.total * self.average(counts * (eta - self.y[2]))
        trust = shape / (means + shape) * (1 if self.weights is None else self.weights)
        curvature = trust * means * (counts + shape) / (means + shape)
        return shape, Derivatives(deviance, trust * (counts - means), curvature)

    def _means(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(self.with_offset(eta), LARGEST_EXPONENT))

    def with_free_noise(self) -> Family:
        return self

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        share = self._means(eta) / (self.shape or math.inf)
        return super().firth(eta, block, root) * (1 - share) / (1 + share)

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"shape": self.shape_at(eta)}

    def estimating(self, eta: Floats) -> Derivatives:
        """With the expected slopes."""
        (shape, at), means = self.fitted(self.with_offset(eta)), self._means(eta)
        return Derivatives(at.deviance, at.residual, self.weights_of(means / (1 + means / shape)))

    def score_variances(self, eta: Floats, spare: float) -> Floats | None:
        return self.estimating(eta).curvature

    def row_losses(self, eta: Floats) -> Floats:  # type: ignore[override]
        from scipy.special import betaln

        (counts, _, logs), shape, means = self.y, min(self.shape_at(eta), 1e8), self._means(eta)
        likelihood = counts * np.log(means / (means + shape) + 1e-300) - shape * np.log1p(means / shape)
        likelihood -= np.where(counts > 0, betaln(shape, self.y[1]) + logs, 0)
        return -2 * likelihood

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        return {"shape": noise.get("shape") or self.shape_at(eta)}


class Overdispersed(NegativeBinomial):
    def __init__(self, plain: Poisson) -> None:
        self.at_a_price(plain)
        self._tally()

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"shape": shape} if (shape := self.shape_at(eta)) < math.inf else {}

    def inflation(self, eta: Floats, parameters: dict[str, float]) -> Floats | None:
        own = super().inflation(eta, parameters)
        return (1 + self._means(eta) / parameters["shape"]) * (1 if own is None else own) if parameters else own
