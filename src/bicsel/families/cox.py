"""Survival times, by Cox's partial likelihood with Efron's treatment of ties. The deviance is -2 log likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from bicsel.data import Response, Rows, Variable
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Family, Totals, Words
from bicsel.families.concordance import concordant_pairs
from bicsel.families.derivatives import Coupled
from bicsel.families.labels import event_level, labels_of
from bicsel.support import Flags, Floats, Ints

_EVENT_WORDS = {"1", "yes", "y", "true", "t", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_CENSORED_WORDS = {"0", "no", "n", "false", "f", "censored", "alive", "living"}

ROUNDING = 1e-11  # of a time: what one day's difference of two ages in years can be off by
LEAST_RISK = 1e-9  # of a risk set, beside that of rows which enter later; a smaller sum has lost its digits


@dataclass(slots=True)
class _RiskSets(Coupled):
    cells: Ints
    late: Ints
    risk: Floats
    decay: Floats
    moments: Floats
    peaks: Floats
    denominators: Floats

    def apply(self, block: Floats, out: Floats) -> None:
        from bicsel.kernels.risk_sets import hessian_times

        hessian_times(block, self.cells, self.late, self.risk, self.decay, self.curvature, self.moments, out)


class Cox(Family):
    """Each event, repeats included, is one *tie*: a term of Efron's formula.

    The event `times` of one stratum follow those of another, and each starts with one that stands for before any event.
    """

    name = "cox"
    words = Words(
        "Cox proportional hazards", "log hazard", "hazard ratio", None, "martingale residual",
        "minus twice the log partial likelihood, with Efron's ties", "the number of events",
    )  # fmt: skip
    form = "time and event"
    takes = ("strata", "event_value")
    runaway_share = 0.005
    is_rowwise = has_intercept = False
    couples_rows = can_saturate = True
    outcomes: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        assert response.event is not None
        self.outcomes, self.stratum = self._events(response.event), rows.stratum
        self.starts, self.y = self._spans()
        repeats = self.outcomes if self.counts is None else self.outcomes * self.counts
        if (repeats != np.round(repeats)).any():
            raise InputError("With a Cox model, counts must be whole numbers. Use weights for relative weights.")
        self.n, self.events = float(repeats.sum()), self.weights_of(self.outcomes)
        time, entry = self._number_times(repeats > 0)
        # A row that is held out, or is at risk at no event, must not set the scale of the risks.
        idle = (time == entry) if self.counts is None else (time == entry) | (self.counts == 0)
        self.idle = idle if idle.any() else None
        self.late = np.flatnonzero(~idle & (self.times[entry] > -np.inf))
        self.cells = np.concatenate([2 * time + (repeats > 0), 2 * entry[self.late]])
        tied = np.bincount(time, repeats, len(self.times)).astype(np.int64)
        self.tie_starts = np.append(0, tied.cumsum())
        self.tie_weights = np.repeat(np.bincount(time, self.events, len(tied)) / np.maximum(tied, 1), tied)
        if rows.strata and (empty := np.count_nonzero(np.bincount(self.stratum, repeats) == 0)):
            strata = int(self.stratum.max()) + 1
            self.notes += (f"There is no event in {empty:,} of {strata:,} strata, whose rows say nothing of any term.",)

    def _spans(self) -> tuple[Floats | None, Floats]:
        """When each row starts, if that is given, and when it stops."""
        stop, start = self.response.y._replace(values=(stops := self.numbers())), self.response.start
        if start is None:
            stop.refuse(stops < 0, "A survival time cannot be negative.", self.rows.name)
            return None, _with_near_ties_joined(stops)
        starts, stops = np.split(_with_near_ties_joined(np.concatenate([start.floats(), stops])), 2)
        stop.refuse(stops < starts, f"That is before its start in {start.name!r}. Correct the row.", self.rows.name)
        remedy = f"An event needs a stop after the start in {start.name!r}. Add a little to the stop."
        stop.refuse((stops == starts) & (self.outcomes > 0), remedy, self.rows.name)
        return starts, stops

    def _number_times(self, are_events: Flags) -> tuple[Ints, Ints]:
        """Set `times` and `links`. Returns the last of them that is up to each row's stop, and up to its start."""
        distinct = np.append(-np.inf, np.unique(self.y[are_events]))
        firsts = self.stratum * len(distinct)
        ends, begins = (
            firsts if values is None else firsts + np.searchsorted(distinct, values, side="right") - 1
            for values in (self.y, self.starts)
        )
        keys = np.union1d(firsts, ends[are_events]) if self.rows.strata else np.arange(len(distinct))
        self.times = distinct[keys % len(distinct)]
        self.links = np.append(self.times[1:] > -np.inf, False)
        if not self.rows.strata:
            return ends, begins
        return np.searchsorted(keys, ends, side="right") - 1, np.searchsorted(keys, begins, side="right") - 1

    def _events(self, status: Variable) -> Floats:
        labels = labels_of(status)
        if (value := self.response.event_value) is not None:
            return (labels.codes == event_level(status, labels, value)).astype(np.float64)
        words = [str(level).lower().removesuffix(".0") for level in labels.levels]
        if words == ["1", "2"]:
            self.notes = (f"In {status.name!r}, 2 is read as an event and 1 as a censored time.",)
            return labels.codes.astype(np.float64)
        for level, word in enumerate(words):
            if word not in _EVENT_WORDS | _CENSORED_WORDS:
                raise InputError(
                    f"{status.title} has {labels.levels[level]!r} in {self.rows.name(labels.first_row(level))}. "
                    "Write 1 for an event and 0 for a censored time, or name the event in event_value."
                )
        if _EVENT_WORDS.isdisjoint(words):
            raise InputError(f"{status.title} marks no event, and a Cox model needs some. Write 1 for an event.")
        return np.array([word in _EVENT_WORDS for word in words], np.float64)[labels.codes]

    @staticmethod
    def suits(response: Response) -> bool:
        return response.event is not None

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _RiskSets:
        from bicsel.kernels.risk_sets import expect_events, rescale  # here, so that a prediction needs no compiler

        count, late, seen = len(eta), self.late, eta if self.idle is None else np.where(self.idle, -1e301, eta)
        peaks, relative, decay = np.empty(len(self.times)), np.empty(len(self.cells)), np.zeros(len(self.times))
        rescale(np.concatenate([seen, seen[late]]) if len(late) else seen, self.cells, self.links, peaks, relative)
        np.exp(peaks[1:] - peaks[:-1], out=decay[:-1], where=self.links[:-1])
        risk = np.exp(relative)
        if weights is not None:
            risk *= np.concatenate([weights, weights[late]])
        risk[count:] *= -1
        expected, denominators, moments = expect_events(self.cells, risk, decay, self.tie_starts, self.tie_weights)
        if len(late):
            if not (denominators > LEAST_RISK * self.tie_weights).all() and eta.any():
                return replace(self.at(np.zeros(count), y, weights), deviance=np.inf)  # the step is then halved
            expected[late] += expected[count:]
            expected = expected[:count].clip(0)
        deviance = 2 * float(self.tie_weights.dot(np.log(denominators)) - self.events.dot(relative[:count]))
        parts = self.cells, late, risk, decay, moments, peaks, denominators
        return _RiskSets(deviance, self.events - expected, expected, *parts)

    def first_intercept(self) -> float:
        return 0.0

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return np.exp(eta)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        columns = self.y, self.outcomes, self.with_offset(eta), self.weights_of(held), self.stratum
        parts: list[np.ndarray] = [part[held > 0] for part in columns]
        if self.starts is not None:  # each row's double takes back the pairs from before its start
            doubles = self.starts[held > 0], 0 * parts[1], parts[2], -parts[3], parts[4]
            parts = [np.concatenate(both) for both in zip(parts, doubles, strict=True)]
        return super().measures(held, eta) | {"concordance": concordant_pairs(*parts)}

    def events_in(self, rows: Flags) -> float:
        return float(self.outcomes[rows].sum())

    def row_keys(self) -> Floats:
        return self.y * (2 * self.outcomes - 1)

    def row_scores(self, eta: Floats, block: Floats) -> Floats:
        """Each row's part of the score: its event's distance from the risk set's mean, less what was expected of it."""
        at = self.at(self.with_offset(eta), self.y, self.weights)
        return self.events * self._from_risk_sets(at, block) - at.hessian_times(block)

    @property
    def event_count(self) -> float:
        return self.n

    def drift(self, eta: Floats, block: Floats) -> tuple[Floats, Floats, Floats]:
        """Schoenfeld's residuals."""
        rows, at = self.events > 0, self.at(self.with_offset(eta), self.y, self.weights)
        return self.y[rows], self.events[rows], self._from_risk_sets(at, block)[:, rows]

    def _from_risk_sets(self, at: _RiskSets, block: Floats) -> Floats:
        """Each row's distance from the mean of those at risk at its time."""
        from bicsel.kernels.risk_sets import accumulate

        tied = np.diff(self.tie_starts)
        times = np.repeat(np.arange(len(tied)), tied)
        fractions = (np.arange(len(times)) - self.tie_starts[times]) / tied[times]

        def mean_at_risk(values: Floats) -> Floats:
            """By time, over the terms of Efron's formula."""
            sums = np.bincount(self.cells, at.risk * np.concatenate([values, values[self.late]]), 2 * len(tied))
            accumulate(at.decay, sums)
            means = (sums[::2][times] - fractions * sums[1::2][times]) / at.denominators
            return np.bincount(times, means, len(tied)) / np.maximum(tied, 1)

        return block - np.array(list(map(mean_at_risk, block)))[:, self.cells[: len(self.y)] // 2]

    def residuals(self, eta: Floats) -> tuple[Floats, Floats]:
        return self.derivatives(eta).residual, np.ones(len(eta))

    def errors(self, eta: Floats) -> Floats:
        return self.derivatives(eta).residual / self.weights_of(np.ones(len(eta)))

    def baseline_hazards(self, eta: Floats) -> list[tuple[Floats, Floats]]:
        at, tied = self.at(self.with_offset(eta), self.y, self.weights), np.diff(self.tie_starts)
        steps = np.bincount(np.repeat(np.arange(len(tied)), tied), self.tie_weights / at.denominators, len(tied))
        steps *= np.exp(np.minimum(-at.peaks, LARGEST_EXPONENT))
        parts = (np.split(values, np.flatnonzero(self.times == -np.inf)[1:]) for values in (self.times, steps))
        return [(times[1:], rises[1:].cumsum()) for times, rises in zip(*parts, strict=True)]


def _with_near_ties_joined(times: Floats) -> Floats:
    """A time is often a difference, such as of two ages. Those that differ only by its rounding are tied."""
    ordered = np.sort(times)
    steps = np.diff(ordered, prepend=-np.inf)
    if not (near := (steps > 0) & (steps < ROUNDING * np.abs(ordered))).any():
        return times
    firsts = ordered[(steps > 0) & ~near]
    return firsts[np.searchsorted(firsts, times, side="right") - 1]
