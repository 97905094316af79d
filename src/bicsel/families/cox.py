"""Cox's partial likelihood, with Efron's treatment of ties. Its deviance is -2 log likelihood."""

from dataclasses import dataclass

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.errors import InputError
from bicsel.families.base import Family, Local
from bicsel.families.exponential import LARGEST_EXPONENT
from bicsel.families.products import symmetric_product
from bicsel.inputs.table import Response
from bicsel.kernels.risk_sets import bend_by_risk_sets, expect_events, rescale
from bicsel.parallel import shares, spread


@dataclass(slots=True)
class _RiskSets(Local):
    cells: Ints
    risk: Floats
    decay: Floats
    moments: Floats
    peaks: Floats
    denominators: Floats

    def bend(self, block: Floats) -> Floats:
        block, out = np.ascontiguousarray(block), np.empty(block.shape)

        def run(share: tuple[int, int]) -> None:
            part = slice(*share)
            bend_by_risk_sets(block[part], self.cells, self.risk, self.decay, self.curvature, self.moments, out[part])

        spread(run, shares(0, len(block), 4 * block.size))
        return out

    def gram(self, block: Floats, known: int) -> Floats:
        return symmetric_product(self.bend(block), block)[known:]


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
        self.held_out = None if share is None else share == 0  # such a row must not set the scale of the risks
        self.times = np.unique(self.y[repeats > 0])
        time = np.searchsorted(self.times, self.y, side="right")
        self.cells = 2 * time + (repeats > 0)
        self.events = response.event if self.weights is None else response.event * self.weights
        tied = np.bincount(time, repeats, len(self.times) + 1).astype(np.int64)
        self.tie_starts = np.append(0, tied.cumsum())
        self.tie_weights = np.repeat(np.bincount(time, self.events, len(tied)) / np.maximum(tied, 1), tied)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _RiskSets:
        peaks, relative = np.empty(len(self.times) + 1), np.empty(len(eta))
        rescale(eta if self.held_out is None else np.where(self.held_out, -1e300, eta), self.cells, peaks, relative)
        risk, decay = np.exp(relative) if weights is None else np.exp(relative) * weights, np.zeros(len(peaks))
        np.exp(peaks[1:] - peaks[:-1], out=decay[:-1])
        expected, denominators, moments = expect_events(self.cells, risk, decay, self.tie_starts, self.tie_weights)
        deviance = 2 * float(self.tie_weights.dot(np.log(denominators)) - self.events.dot(relative))
        residual = self.events - expected
        return _RiskSets(deviance, residual, expected, self.cells, risk, decay, moments, peaks, denominators)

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
        local = self.at(eta if self.offset is None else eta + self.offset, self.y, self.weights)
        steps = np.add.reduceat(self.tie_weights / local.denominators, self.tie_starts[1:-1])
        return np.cumsum(steps * np.exp(np.minimum(-local.peaks[1:], LARGEST_EXPONENT)))
