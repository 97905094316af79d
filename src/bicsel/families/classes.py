"""What the families of several classes share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from bicsel.data import Fold, Response, Rows
from bicsel.families.base import Family, Totals
from bicsel.families.labels import classes_of
from bicsel.support import Flags, Floats, listed

FEW_ROWS = 3


class Classes(Family):
    form = "labels"
    takes = ("order",)
    runaway_share = 0.005
    most_classes: ClassVar[int]
    labels: tuple[Any, ...]
    outcomes: Floats

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self.labels, self.codes = classes_of(response, self.most_classes)
        self.outcomes = self.codes.astype(np.float64)
        self.masses = np.bincount(self.codes, self.weights, len(self.labels)).astype(np.float64)
        if rare := [self.labels[at] for at in np.flatnonzero(np.bincount(self.codes, self.counts) < FEW_ROWS)]:
            self.notes = (
                f"Under {FEW_ROWS} rows have the class {listed(rare)} in {response.y.name!r}, which says little about "
                "it. Check its spelling, or merge it with another.",
            )

    @abstractmethod
    def chances(self, eta: Floats) -> Floats:
        """Classes by rows."""

    def indicators(self) -> Floats:
        return (self.codes == np.arange(len(self.labels))[:, None]).astype(np.float64)

    def row_losses(self, eta: Floats) -> Floats:  # type: ignore[override]
        return -2 * np.log(self.chances(eta)[self.codes, np.arange(len(self.codes))].clip(1e-300))

    def errors(self, eta: Floats) -> Floats:
        return self.indicators() - self.chances(eta)

    def pearson(self, eta: Floats) -> Floats:
        chances = self.chances(eta)
        return (self.indicators() - chances) / np.sqrt((chances * (1 - chances)).clip(1e-300))

    def measures(self, held: Floats, eta: Floats) -> Totals:
        (deviance, total), weights = super().measures(held, eta)["deviance"], self.weights_of(held)
        chances = self.on(1 - held).chances(eta)
        return {
            "log_loss": (deviance / 2, total),
            "brier": (float(np.square(self.indicators() - chances).sum(axis=0) @ weights), total),
            "error_rate": (float(weights @ (chances.argmax(axis=0) != self.codes)), total),
        }

    def events_in(self, rows: Flags) -> float:
        """The rows beyond the commonest class."""
        return float(np.count_nonzero(rows) - np.bincount(self.codes[rows], minlength=1).max())

    def trainable(self, fold: Fold) -> Fold:
        """A class that the training rows lack would have no chance at all."""
        moves = (np.bincount(self.codes, fold.training) == 0)[self.codes]
        return Fold(np.where(moves, 1.0, fold.training), np.where(moves, 0.0, fold.held))

    def row_keys(self) -> Floats:
        return self.outcomes

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        if len(set(labels or ())) < max(len(labels or ()), 2):
            yield "a model of classes needs two or more distinct labels"
