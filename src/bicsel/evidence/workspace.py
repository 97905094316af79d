"""A private place to fit more models, so that the search behind a `Selection` is never changed."""

from copy import copy

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.engine.working_set import WorkingSet
from bicsel.search.outcome import Outcome


class Workspace(WorkingSet):
    """It is accurate near the winner, and starts with the terms of the search that `wanted` marks, or else all."""

    def __init__(self, outcome: Outcome, wanted: Flags | None = None) -> None:
        super().__init__(copy(outcome.working.problem))
        self.searched, self.scoring = outcome.working.quadratic.terms, copy(outcome.scoring)
        self.scoring.rule = self.scoring.rule.copy()
        self.gains: Floats = np.empty(0)  # by term, from entering the model of the last pass for rivals
        missing = self.outside[self.searched]
        self.add(self.searched[missing if wanted is None else missing & wanted])
        self.winner = self.adopt(outcome.sizes)
        if not self.problem.family.quadratic or outcome.fit.deviance < self.quadratic.resolution:
            self.anchor_at(self.winner)

    def places(self, terms: Ints) -> Ints:
        order = np.argsort(self.quadratic.terms)
        return order[np.searchsorted(self.quadratic.terms, terms, sorter=order)]

    def adopt(self, sizes: Ints) -> Ints:
        """One or more of the search's models, over the terms here."""
        out = np.zeros((*sizes.shape[:-1], len(self.quadratic.terms)), np.int64)
        used = np.flatnonzero(np.atleast_2d(sizes).any(axis=0))
        out[..., self.places(self.searched[used])] = sizes[..., used]
        return out

    def current(self, sizes: Ints) -> Ints:
        """Models from before the last terms were added."""
        return self.padded(sizes, len(self.quadratic.terms))

    def bar(self, terms: Ints) -> None:
        """From now on, a model with any of these terms has an infinite score."""
        design, charges = self.problem.design, self.scoring.charges
        self.scoring.charges = np.zeros(design.width) if charges is None else charges.copy()
        self.scoring.charges[design.columns_of(terms)] = np.inf

    def add_best(self, *merits: Floats, count: int | None = None) -> Ints:
        self.gains = merits[0]
        return super().add_best(*merits, count=count)

    def scores_of(self, models: Ints, exact: bool = True) -> Floats:
        """On the scale of a deviance, whatever the criterion. Outside Gaussian data, `exact` costs a refit each."""
        if exact and not self.problem.family.quadratic:
            return np.array([self.scoring.score_fit(self.refit(sizes)) for sizes in models])
        return self.scoring.score(self.quadratic, models, *self.quadratic.solve(models)[1:3])
