"""A yes/no response, by logistic regression."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Family, Totals, Words
from bicsel.families.concordance import concordant_pairs
from bicsel.families.derivatives import Derivatives
from bicsel.families.labels import event_level, labels_of, tidied
from bicsel.io.vectors import Labels
from bicsel.support import Flags, Floats, listed


class Binomial(Family):
    name = "binomial"
    words = Words("logistic regression", "log odds", "odds ratio")
    form = "labels"
    takes = ("trials", "strata", "event_value")
    runaway_share = 0.005
    outcomes: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self.labels, self.outcomes = yes_or_no(response)
        self.y = 1 - 2 * self.outcomes  # the sign that turns eta into the log odds of the outcome not seen

    @staticmethod
    def suits(response: Response) -> bool:
        if response.trials is not None or response.event_value is not None:
            return True
        return isinstance(values := response.y.values, Labels) or _two_numbers(values) is not None

    @classmethod
    def variant(cls, has_trials: bool, has_strata: bool) -> type[Family]:
        if has_trials and has_strata:
            raise InputError("strata cannot be used with trials. Give a row for each outcome, with counts.")
        if has_trials:
            from bicsel.families.trials import Trials

            return Trials
        if has_strata:
            from bicsel.families.conditional import Conditional

            return Conditional
        return cls

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        odds = np.exp(np.minimum(y * eta, LARGEST_EXPONENT))
        loss, total = np.log1p(odds), odds + 1
        miss = odds / total if weights is None else odds * weights / total
        return Derivatives(2 * float(loss.sum() if weights is None else loss @ weights), -y * miss, miss / total)

    def first_intercept(self) -> float:
        events = min(max(self.average(self.outcomes), 1e-9), 1 - 1e-9)
        return math.log(events / (1 - events)) - (0.0 if self.offset is None else self.average(self.offset))

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return 1 / (1 + np.exp(np.minimum(-eta, 709)))

    @staticmethod
    def averaged_over(eta: Floats, variances: Floats) -> Floats:
        """By the trapezoid rule, for the rarer outcome, whose chance keeps its digits."""
        nodes, spreads = np.linspace(-8, 8, 81), np.sqrt(variances)
        masses = np.exp(-nodes * nodes / 2)
        chance = sum(
            mass * Binomial.predict(node * spreads - np.abs(eta)) for node, mass in zip(nodes, masses, strict=True)
        )
        chance = np.maximum(chance / masses.sum(), 1e-300)
        return np.where(variances > 0, np.sign(eta) * (np.log1p(-chance) - np.log(chance)), eta)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        (deviance, total), weights = super().measures(held, eta)["deviance"], self.weights_of(held)
        rows, y, eta = held > 0, self.outcomes, self.with_offset(eta)
        return {
            "log_loss": (deviance / 2, total),
            "brier": (float(weights @ (y - self.predict(eta)) ** 2), total),
            "error_rate": (float(weights @ ((eta > 0) != y)), total),
            "auc": concordant_pairs(1 - y[rows], y[rows], eta[rows], weights[rows]),
        }

    def errors(self, eta: Floats) -> Floats:
        return self.outcomes - self.predict(self.with_offset(eta))

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        basis = root.T @ block
        leverage = np.einsum("ij,ij->j", self.derivatives(eta).hessian_times(basis), basis)
        return -leverage / 2 * np.tanh(self.with_offset(eta) / 2)

    @property
    def event_count(self) -> float | None:
        return float(self.outcomes.sum() if self.counts is None else self.outcomes @ self.counts)

    def events_in(self, rows: Flags) -> float:
        return min(events := float(self.outcomes[rows].sum()), np.count_nonzero(rows) - events)

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        if len(labels or ()) != 2:
            yield "a binomial model needs two labels"


def yes_or_no(response: Response) -> tuple[tuple[Any, Any], Floats]:
    """The two labels, of which the event is the last, and by row whether it happened."""
    variable, values = response.y, response.y.values
    if response.event_value is None and isinstance(values, np.ndarray) and (pair := _two_numbers(values)):
        return pair, (values == values.max()).astype(np.float64)
    labels, event = labels_of(variable), 1
    if len(levels := labels.levels) == 1:
        raise InputError(f"The response {variable.name!r} has one class only, {levels[0]!r}. It needs two.")
    if response.event_value is not None:
        event = event_level(variable, labels, response.event_value)
    elif len(levels) > 2:
        raise InputError(
            f"The response {variable.name!r} has {len(levels):,} values ({listed(levels)}), but one of family "
            "'binomial' must have two. Name the event in event_value, give trials if it counts successes, or use "
            "family 'multinomial' or 'ordinal'."
        )
    other = levels[1 - event] if len(levels) == 2 else f"not {levels[event]}"
    return (other, levels[event]), (labels.codes == event).astype(np.float64)


def _two_numbers(values: np.ndarray) -> tuple[Any, Any] | None:
    """The two values, if there are just two."""
    if len(set(values[:8].tolist())) > 2:
        return None
    low, high = values.min(), values.max()
    if low == high or np.count_nonzero(values == high) + np.count_nonzero(values == low) < len(values):
        return None
    return tidied(low.item()), tidied(high.item())
