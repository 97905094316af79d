"""Matched sets with a yes/no response, by the exact likelihood given each set's number of cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bicsel.data import Response, Rows, is_nested
from bicsel.design.base import starts_of
from bicsel.errors import InputError
from bicsel.families.base import Family, Totals, Words
from bicsel.families.binomial import Binomial, yes_or_no
from bicsel.families.concordance import concordant_pairs
from bicsel.families.derivatives import Coupled
from bicsel.support import Flags, Floats, Ints, counted


@dataclass(slots=True)
class _Sets(Coupled):
    order: Ints
    starts: Ints
    ranks: Ints
    diagonal: Floats
    factors: Floats

    def apply(self, block: Floats, out: Floats) -> None:
        from bicsel.kernels.matched_sets import hessian_times

        hessian_times(block, self.order, self.starts, self.ranks, self.diagonal, self.factors, out)


class Conditional(Family):
    name, takes = Binomial.name, Binomial.takes
    words = Words(
        "conditional logistic regression", "log odds", "odds ratio", None,
        deviance="minus twice the log conditional likelihood",
        size="the number of cases, or in a set with fewer controls the number of those",
    )  # fmt: skip
    runaway_share = 0.005
    is_rowwise = has_intercept = False
    couples_rows = can_saturate = True
    outcomes: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self.labels, self.outcomes = yes_or_no(response)
        self.y, self.sets = self.outcomes, rows.stratum
        self.repeats = np.ones(rows.count) if self.counts is None else self.counts
        if (self.repeats != np.round(self.repeats)).any():
            raise InputError("With matched sets, counts must be whole numbers. Use weights for relative weights.")
        if rows.weights is not None and not is_nested(self.sets, rows.weights):
            raise InputError("With matched sets, all the rows of a set need one weight. To repeat rows, use counts.")
        self.cases, sizes = np.bincount(self.sets, self.repeats * self.y), np.bincount(self.sets, self.repeats)
        self.fewer = np.minimum(self.cases, sizes - self.cases)
        self.set_weights = np.bincount(self.sets, self.weights_of(np.ones(rows.count))) / sizes.clip(1)
        self.n = float(self.fewer.sum())
        self.order, self.starts = self.sets.argsort(kind="stable"), starts_of(np.bincount(self.sets))
        self.nodes = int(np.where(self.cases > 1, (sizes - self.fewer) // 2 + 2, 1)[self.fewer > 0].max(initial=1))
        if not self.n:
            raise InputError(
                f"No stratum has both values of {response.y.name!r}, so nothing can be compared within one. If the "
                "rows of a stratum belong together but were not matched, give it as clusters."
            )
        if idle := np.count_nonzero(self.fewer == 0):
            self.notes = (
                f"In {idle:,} of {counted(len(sizes), 'set')} all rows have one outcome, which says nothing.",
            )

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _Sets:
        from bicsel.kernels.matched_sets import MOST_NODES, condition  # here, so that a prediction needs no compiler

        factors, out = np.empty((len(eta), 2 * min(self.nodes, MOST_NODES))), np.zeros((3, len(eta)))
        ranks, sets = np.zeros(len(self.cases), np.int64), (self.order, self.starts, self.cases, self.set_weights)
        loss = condition(eta, y, self.repeats, *sets, ranks, factors, out)
        return _Sets(2 * loss, out[0], out[1], self.order, self.starts, ranks, out[2], factors)

    def first_intercept(self) -> float:
        return 0.0

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return np.exp(eta)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        columns: list[np.ndarray] = [1 - self.y, self.y, self.with_offset(eta), self.weights_of(held), self.sets]
        return super().measures(held, eta) | {"concordance": concordant_pairs(*(part[held > 0] for part in columns))}

    def _sums(self, values: Floats) -> Floats:
        """By row, over its set."""
        return np.add.reduceat(values[..., self.order], self.starts[:-1], axis=-1)[..., self.sets]

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        """With one case in each set it has the multinomial's closed form."""
        if self.nodes > 1:
            return super().firth(eta, block, root)
        weights = self.set_weights[self.sets] * (self.fewer > 0)[self.sets]
        chances = (self.y * self.repeats - self.derivatives(eta).residual / weights.clip(1e-300)) * (weights > 0)
        variances = np.square((basis := root.T @ block) - self._sums(basis * chances)).sum(axis=0)
        return weights * chances * (variances - self._sums(variances * chances)) / 2

    @property
    def event_count(self) -> float:
        return float(self.outcomes.sum() if self.counts is None else self.outcomes @ self.counts)

    def events_in(self, rows: Flags) -> float:
        cases, sizes = (np.bincount(self.sets, values * rows) for values in (self.y, 1.0))
        return float(np.minimum(cases, sizes - cases).sum())

    def row_scores(self, eta: Floats, block: Floats) -> Floats:
        """A set of up to ten rows is one piece of evidence, and its first row carries all of its score."""
        at, sizes = self.derivatives(eta), np.diff(self.starts)
        assert at.curvature is not None
        centres = self._sums(block * at.curvature) / self._sums(at.curvature).clip(1e-300)
        scores, are_first = (block - centres) * at.residual, np.arange(len(eta)) == self.order[self.starts[self.sets]]
        return np.where(sizes[self.sets] > 10, scores, self._sums(scores) * are_first)

    def errors(self, eta: Floats) -> Floats:
        return self.derivatives(eta).residual / self.weights_of(np.ones(len(eta)))

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        return Binomial.label_faults(labels)
