"""Counts that may vary more than their family allows, under whichever of the two laws scores better for each fit."""

import math
from abc import abstractmethod

from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats, changed


class Overdispersion(Family):
    """Its deviance is the plain law's, or where that is lower the wider law's plus the `price` of its shape.

    Both are measured from the same saturated model. The wider law tends to the plain one as its shape grows.
    """

    is_rowwise = False
    has_parameters = can_saturate = True
    shape: float | None = None  # where it is held fixed
    price = 0.0

    @abstractmethod
    def narrow(self, eta: Floats) -> tuple[Derivatives, float, float]:
        """Under the plain law; the z of a score test for overdispersion; and a first guess at the shape."""

    @abstractmethod
    def wide(self, eta: Floats, shape: float, is_free: bool) -> tuple[float, Derivatives]:
        """The best shape from that start, or that one; and the derivatives under it."""

    def at_a_price(self, plain: Family) -> None:
        self.widen(plain, price=math.log(max(plain.n * plain.efficiency, 2)) / plain.efficiency)

    def fitted(self, eta: Floats) -> tuple[float, Derivatives]:
        """Given eta with the offset. The shape is infinite for the plain law."""
        plain, z, guess = self.narrow(eta)
        if self.shape == math.inf or (self.shape is None and z < (math.sqrt(self.price / 2) or -math.inf)):
            return math.inf, plain
        shape, wide = self.wide(eta, self.shape or guess, self.shape is None)
        wide.deviance += self.price
        return (math.inf, plain) if self.shape is None and wide.deviance >= plain.deviance else (shape, wide)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        return self.fitted(eta)[1]

    def shape_at(self, eta: Floats) -> float:
        return self.shape or self.fitted(self.with_offset(eta))[0]

    def held_at(self, eta: Floats) -> Family:
        return changed(self, shape=self.shape_at(eta))

    def dispersed(self, amount: float) -> Family:
        return changed(self, shape=1 / max(amount, 1e-7), price=0.0)
