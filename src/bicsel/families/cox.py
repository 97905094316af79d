"""Survival times, by Cox's partial likelihood with Efron's treatment of ties. The deviance is -2 log likelihood."""

from dataclasses import dataclass

import numpy as np

from bicsel.data import Response, Rows, Variable
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Derivatives, Family, Totals, Words
from bicsel.families.concordance import concordant_pairs
from bicsel.families.products import symmetric_product
from bicsel.io.vectors import as_labels
from bicsel.support import Flags, Floats, Ints
from bicsel.support.parallel import shares, spread

_EVENT_WORDS = {"1", "yes", "y", "true", "t", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_CENSORED_WORDS = {"0", "no", "n", "false", "f", "censored", "alive", "living"}

ROUNDING = 1e-11  # of a time: what one day's difference of two ages in years can be off by


@dataclass(slots=True)
class _RiskSets(Derivatives):
    cells: Ints
    risk: Floats
    decay: Floats
    moments: Floats
    peaks: Floats
    denominators: Floats

    def hessian_times(self, block: Floats) -> Floats:
        from bicsel.kernels.risk_sets import hessian_times  # not at the top, so that a prediction needs no compiler

        block, out = np.ascontiguousarray(block), np.empty(block.shape)

        def run(share: tuple[int, int]) -> None:
            part = slice(*share)
            hessian_times(block[part], self.cells, self.risk, self.decay, self.curvature, self.moments, out[part])

        spread(run, shares(0, len(block), 4 * block.size))
        return out

    def gram(self, block: Floats, known: int) -> Floats:
        return symmetric_product(self.hessian_times(block), block)[known:]


class Cox(Family):
    """Each event, repeats included, is one *tie*: a term of Efron's formula. Time 0 stands for before any event."""

    name = "cox"
    words = Words(
        "Cox proportional hazards", "log hazard", "hazard ratio", None, "martingale residual",
        "minus twice the log partial likelihood, with Efron's ties", "the number of events",
    )  # fmt: skip
    form = "time and event"
    lowest = 0.0
    runaway_share = 0.005
    is_rowwise = has_intercept = False
    can_saturate = True
    strata: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        assert response.event is not None
        self.y = _with_near_ties_joined(self.numbers("A survival time cannot be negative."))
        self.strata = self._events(response.event)
        repeats = self.strata if self.counts is None else self.strata * self.counts
        if (repeats != np.round(repeats)).any():
            raise InputError("With a Cox model, counts must be whole numbers. Use weights for relative weights.")
        self.n = float(repeats.sum())
        # A row that is held out must not set the scale of the risks.
        self.held_out = None if self.counts is None or self.counts.all() else self.counts == 0
        self.times = np.unique(self.y[repeats > 0])
        time = np.searchsorted(self.times, self.y, side="right")
        self.cells = 2 * time + (repeats > 0)
        self.events = self.weights_of(self.strata)
        tied = np.bincount(time, repeats, len(self.times) + 1).astype(np.int64)
        self.tie_starts = np.append(0, tied.cumsum())
        self.tie_weights = np.repeat(np.bincount(time, self.events, len(tied)) / np.maximum(tied, 1), tied)

    def _events(self, status: Variable) -> Floats:
        labels = as_labels(status.values)
        words = [str(level).lower().removesuffix(".0") for level in labels.levels]
        if words == ["1", "2"]:
            self.notes = (f"In {status.name!r}, 2 is read as an event and 1 as a censored time.",)
            return labels.codes.astype(np.float64)
        for level, word in enumerate(words):
            if word not in _EVENT_WORDS | _CENSORED_WORDS:
                raise InputError(
                    f"{status.title} has {labels.levels[level]!r} in {self.rows.name(labels.first_row(level))}. "
                    "Write 1 for an event and 0 for a censored time."
                )
        if _EVENT_WORDS.isdisjoint(words):
            raise InputError(f"{status.title} marks no event, and a Cox model needs some. Write 1 for an event.")
        return np.array([word in _EVENT_WORDS for word in words], np.float64)[labels.codes]

    @staticmethod
    def suits(response: Response) -> bool:
        return response.event is not None

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _RiskSets:
        from bicsel.kernels.risk_sets import expect_events, rescale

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

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return np.exp(eta)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        columns = self.y, self.strata, self.with_offset(eta), self.weights_of(held)
        return super().measures(held, eta) | {"concordance": concordant_pairs(*(part[held > 0] for part in columns))}

    def events_in(self, rows: Flags) -> float:
        return float(self.strata[rows].sum())

    def row_keys(self) -> Floats:
        return self.y * (2 * self.strata - 1)

    def row_scores(self, eta: Floats, block: Floats) -> Floats:
        """Each row's part of the score: its event's distance from the risk set's mean, less what was expected of it."""
        full = self.with_offset(eta)
        risk = self.weights_of(np.exp(np.maximum(full - full.max(), -600)))
        tied = np.diff(self.tie_starts)
        times = np.repeat(np.arange(len(tied)), tied)
        fractions = (np.arange(len(times)) - self.tie_starts[times]) / tied[times]

        def over_risk_sets(values: Floats) -> Floats:
            """For each term of Efron's formula."""
            sums = np.bincount(self.cells, values, 2 * len(tied))
            return sums[::-1].cumsum()[::-2][times] - fractions * sums[1::2][times]

        totals = over_risk_sets(risk)
        means = np.array([np.bincount(times, over_risk_sets(risk * row) / totals, len(tied)) for row in block])
        centres = (means / np.maximum(tied, 1))[:, self.cells // 2]
        return self.events * (block - centres) - self.derivatives(eta).hessian_times(block)

    def residuals(self, eta: Floats) -> tuple[Floats, Floats]:
        return self.derivatives(eta).residual, np.ones(len(eta))

    def baseline_hazard(self, eta: Floats) -> tuple[Floats, Floats]:
        at = self.at(self.with_offset(eta), self.y, self.weights)
        steps = np.add.reduceat(self.tie_weights / at.denominators, self.tie_starts[1:-1])
        return self.times, np.cumsum(steps * np.exp(np.minimum(-at.peaks[1:], LARGEST_EXPONENT)))


def _with_near_ties_joined(times: Floats) -> Floats:
    """A time is often a difference, such as of two ages. Those that differ only by its rounding are tied."""
    ordered = np.sort(times)
    steps = np.diff(ordered, prepend=-np.inf)
    if not (near := (steps > 0) & (steps < ROUNDING * ordered)).any():
        return times
    firsts = ordered[(steps > 0) & ~near]
    return firsts[np.searchsorted(firsts, times, side="right") - 1]
