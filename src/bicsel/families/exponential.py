"""Gaussian, binomial and Poisson responses."""

import math

import numpy as np

from bicsel.arrays import Floats
from bicsel.families.base import Family, Local
from bicsel.inputs.table import Response

LARGEST_EXPONENT = 300.0  # keeps a wild Newton step finite, so that it can be halved


class Gaussian(Family):
    quadratic = True

    def __init__(self, response: Response, share: Floats | None) -> None:
        super().__init__(response, share)
        known = self.y if self.offset is None else self.y - self.offset
        self.shift, self.offset = float(known[0]), None
        self.y = known - self.shift  # a constant response becomes exactly zero

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Local:
        error = y - eta
        residual = error if weights is None else error * weights
        return Local(float(residual @ error), residual, weights)

    def first_intercept(self) -> float:
        return self.mean(self.y)


class Binomial(Family):
    def __init__(self, response: Response, share: Floats | None) -> None:
        super().__init__(response, share)
        self.y = 1 - 2 * self.y  # the sign that turns eta into the log odds of the outcome not seen

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Local:
        odds = np.exp(np.minimum(y * eta, LARGEST_EXPONENT))
        loss, total = np.log1p(odds), odds + 1
        miss = odds / total if weights is None else odds * weights / total
        return Local(2 * float(loss.sum() if weights is None else loss @ weights), -y * miss, miss / total)

    def first_intercept(self) -> float:
        events = min(max((1 - self.mean(self.y)) / 2, 1e-9), 1 - 1e-9)
        return math.log(events / (1 - events)) - (0.0 if self.offset is None else self.mean(self.offset))

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        leverage = np.einsum("ij,ij->j", self.local(eta).bend(basis), basis)
        return -leverage / 2 * np.tanh((eta if self.offset is None else eta + self.offset) / 2)


class Poisson(Family):
    def __init__(self, response: Response, share: Floats | None) -> None:
        super().__init__(response, share)
        positive = np.where(self.y > 0, self.y, 1)
        self.y = np.stack([self.y, positive, np.log(positive)])  # what every evaluation needs

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Local:
        excess = np.minimum(eta - y[2], LARGEST_EXPONENT)  # measured from the count, so that huge counts cancel nothing
        gap = y[1] * np.expm1(excess)
        mean, residual = y[1] + gap, y[0] - y[1] - gap
        loss = y[0] * excess + residual
        if weights is None:
            return Local(-2 * float(loss.sum()), residual, mean)
        return Local(-2 * float(loss @ weights), residual * weights, mean * weights)

    def first_intercept(self) -> float:
        rate = math.log(max(self.mean(self.y[0]), 1e-9))
        if self.offset is None:
            return rate
        top = float(self.offset.max())
        return rate - top - math.log(self.mean(np.exp(self.offset - top)))

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        return np.einsum("ij,ij->j", self.local(eta).bend(basis), basis) / 2
