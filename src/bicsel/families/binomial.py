"""A yes/no response, by logistic regression."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Derivatives, Family, Totals, Words
from bicsel.families.concordance import concordant_pairs
from bicsel.io.vectors import Labels, as_labels
from bicsel.support import Flags, Floats, listed


class Binomial(Family):
    name = "binomial"
    words = Words("logistic regression", "log odds", "odds ratio")
    form = "labels"
    runaway_share = 0.005
    strata: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        name, values = response.y.name, response.y.values
        if isinstance(values, np.ndarray) and (classes := _two_numbers(values)):
            self.labels, events = classes, values == values.max()
        else:
            labels = as_labels(values)
            self.labels, events = tuple(labels.levels), labels.codes
        if len(self.labels) == 1:
            raise InputError(f"The response {name!r} has one class only, {self.labels[0]!r}. It needs two.")
        if len(self.labels) > 2:
            raise InputError(
                f"The response {name!r} has {len(self.labels):,} values ({listed(self.labels)}), but a response of "
                "labels, or one of family 'binomial', must have two. Merge them into two, or give numbers."
            )
        self.strata = events.astype(np.float64)
        self.y = 1 - 2 * self.strata  # the sign that turns eta into the log odds of the outcome not seen

    @staticmethod
    def suits(response: Response) -> bool:
        return isinstance(values := response.y.values, Labels) or _two_numbers(values) is not None

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        odds = np.exp(np.minimum(y * eta, LARGEST_EXPONENT))
        loss, total = np.log1p(odds), odds + 1
        miss = odds / total if weights is None else odds * weights / total
        return Derivatives(2 * float(loss.sum() if weights is None else loss @ weights), -y * miss, miss / total)

    def first_intercept(self) -> float:
        events = min(max(self.average(self.strata), 1e-9), 1 - 1e-9)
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
        rows, y, eta = held > 0, self.strata, self.with_offset(eta)
        return {
            "log_loss": (deviance / 2, total),
            "brier": (float(weights @ (y - self.predict(eta)) ** 2), total),
            "error_rate": (float(weights @ ((eta > 0) != y)), total),
            "auc": concordant_pairs(1 - y[rows], y[rows], eta[rows], weights[rows]),
        }

    def firth(self, eta: Floats, basis: Floats) -> Floats:
        leverage = np.einsum("ij,ij->j", self.derivatives(eta).hessian_times(basis), basis)
        return -leverage / 2 * np.tanh(self.with_offset(eta) / 2)

    def events_in(self, rows: Flags) -> float:
        return min(events := float(self.strata[rows].sum()), np.count_nonzero(rows) - events)

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        if len(labels or ()) != 2:
            yield "a binomial model needs two labels"


def _two_numbers(values: np.ndarray) -> tuple[Any, ...] | None:
    """The two values, if there are just two: as 1 and not 1.0, since a file's numbers are all read as floats."""
    if len(set(values[:8].tolist())) > 2:
        return None
    low, high = values.min(), values.max()
    if low == high or np.count_nonzero(values == high) + np.count_nonzero(values == low) < len(values):
        return None
    return tuple(int(x) if isinstance(x, float) and x.is_integer() else x for x in (low.item(), high.item()))
