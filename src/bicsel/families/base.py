"""What the engine asks of a family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from bicsel.arrays import Floats
from bicsel.families.products import weighted_gram
from bicsel.inputs.table import Response


@dataclass(slots=True)
class Local:
    """The deviance at one linear predictor, minus half its gradient, and half its Hessian. Weights are included."""

    deviance: float
    residual: Floats
    curvature: Floats | None  # the Hessian's diagonal; None for all ones

    def bend(self, block: Floats) -> Floats:
        """The Hessian times each row of `block`."""
        return block if self.curvature is None else block * self.curvature

    def gram(self, block: Floats, known: int) -> Floats:
        """The rows of block @ Hessian @ block.T from `known` on."""
        return weighted_gram(block, self.curvature, known)


class Family(ABC):
    """A response with its weights, which are scaled to sum to the number of rows, repeats included."""

    quadratic = False  # whether one Newton step is exact
    rowwise: ClassVar[bool] = True  # whether the deviance is a sum over rows, so that `at` takes any tile of them
    has_intercept: ClassVar[bool] = True

    def __init__(self, response: Response, share: Floats | None) -> None:
        self.name, self.y = response.family, response.values
        # Copies, since a result reads them again later, by when their owner may have changed them.
        self.offset = None if response.offset is None else response.offset.copy()
        self.counts = None if response.counts is None else response.counts.copy()
        if share is not None:
            self.counts = share if self.counts is None else share * self.counts
        self.rows = float(len(self.y) if self.counts is None else self.counts.sum())
        self.weights, self.efficiency = self.counts, 1.0
        if response.weights is not None:
            relative = response.weights / response.weights.max()
            weights = relative if self.counts is None else relative * self.counts
            self.efficiency = float(weights.sum() ** 2 / (weights @ relative) / self.rows)  # Kish's effective share
            self.weights = weights * (self.rows / weights.sum())
        self.n = self.rows  # what a penalty counts
        self.shift = 0.0  # taken off the response, and so off the intercept

    @abstractmethod
    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Local:
        """For some rows, given their linear predictor with the offset in it, and their part of `y` and `weights`.

        A rowwise family makes this a static method, so that it travels to a worker without the whole response.
        """

    def local(self, eta: Floats) -> Local:
        """For all rows, given the linear predictor without the offset."""
        return self.at(eta if self.offset is None else eta + self.offset, self.y, self.weights)

    @abstractmethod
    def first_intercept(self) -> float:
        """A start for Newton's method."""

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        """What Firth's correction adds to the residual, given a basis of the model, orthonormal under the Hessian."""
        raise NotImplementedError

    def mean(self, values: Floats) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights) / self.rows
