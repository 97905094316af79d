"""Cox's partial likelihood, with Efron's treatment of ties. Its deviance is -2 log likelihood."""

from dataclasses import dataclass

import numpy as np

from bicsel.arrays import Floats
from bicsel.errors import InputError
from bicsel.families.base import Family, Local
from bicsel.families.exponential import LARGEST_EXPONENT
from bicsel.inputs.table import Response
from bicsel.kernels.risk_sets import bend_by_risk_sets


@dataclass(slots=True)
class _RiskSets(Local):
    family: "Cox"
    risk: Floats
    denominators: Floats

    def bend(self, block: Floats) -> Floats:
        cox, squares = self.family, self.family.tie_weights / self.denominators**2
        moments = np.array([cox.by_time(squares * cox.fractions**power) for power in range(3)])
        return bend_by_risk_sets(np.ascontiguousarray(block), cox.cells, self.risk, self.curvature, moments)

    def gram(self, block: Floats, known: int) -> Floats:
        return self.bend(block[known:]) @ block.T


class Cox(Family):
    """Each event, repeats included, is one *tie*: a term of Efron's formula. Time 0 stands for before any event."""

    rowwise = False
    has_intercept = False

    def __init__(self, response: Response, share: Floats | None) -> None:
        super().__init__(response, share)
        assert response.event is not None
        repeats = response.event if self.counts is None else response.event * self.counts
        if (repeats != np.round(repeats)).any():
            raise InputError("With a Cox model, counts must be whole numbers. Use weights for relative weights.")
        self.n = float(repeats.sum())
        self.times = np.unique(self.y[repeats > 0])
        time = np.searchsorted(self.times, self.y, side="right")
        self.cells = 2 * time + (repeats > 0)
        self.events = response.event if self.weights is None else response.event * self.weights
        tied = np.bincount(time, repeats, len(self.times) + 1).astype(np.int64)
        self.tie_times = np.repeat(np.arange(len(tied)), tied)
        self.fractions = (np.arange(len(self.tie_times)) - (tied.cumsum() - tied)[self.tie_times]) / tied[
            self.tie_times
        ]
        self.tie_weights = np.bincount(time, self.events, len(tied))[self.tie_times] / tied[self.tie_times]

    def by_time(self, per_tie: Floats) -> Floats:
        return np.bincount(self.tie_times, per_tie, len(self.times) + 1)  # type: ignore[return-value]

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _RiskSets:
        eta = np.maximum(eta - eta.max(), -LARGEST_EXPONENT)
        risk = np.exp(eta) if weights is None else np.exp(eta) * weights
        sums = np.bincount(self.cells, risk, 2 * len(self.times) + 2)
        at_risk, failing = sums[::-1].cumsum()[::-2], sums[1::2]
        denominators = at_risk[self.tie_times] - self.fractions * failing[self.tie_times]
        steps = self.tie_weights / denominators
        hazards = np.repeat(self.by_time(steps).cumsum(), 2)
        hazards[1::2] -= self.by_time(steps * self.fractions)
        expected = risk * hazards[self.cells]
        deviance = 2 * float(self.tie_weights @ np.log(denominators) - self.events @ eta)
        return _RiskSets(deviance, self.events - expected, expected, self, risk, denominators)

    def first_intercept(self) -> float:
        return 0.0

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        """Half the gradient of log det(Hessian), by central differences along each vector of the basis."""
        total = np.zeros(len(eta))
        for vector in basis[:, None]:
            step = 1e-4 / np.abs(vector).max()
            ahead, behind = (self.local(eta + sign * step * vector[0]).bend(vector)[0] for sign in (1, -1))
            total += (ahead - behind) / (4 * step)
        return total

    def cumulative_hazard(self, eta: Floats) -> Floats:
        """At each of `times`, for a linear predictor of zero."""
        eta = eta if self.offset is None else eta + self.offset
        steps = self.tie_weights / self.at(eta, self.y, self.weights).denominators
        return self.by_time(steps).cumsum()[1:] * np.exp(-eta.max())
