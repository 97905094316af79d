"""The terms that the sampler sees on wide data: all that could matter alone, and delegates for the rest.

No one of the rest is likely, but together they are, and so they change the model's size and with it every term's price.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Model
from bicsel.inference.workspace import Workspace
from bicsel.support import Floats, Ints


@dataclass(slots=True)
class Tail:
    terms: Ints
    shares: Floats  # each one's part of the tail's odds of entering the winner
    delegates: Ints
    stands_for: Floats  # how many terms like itself each delegate counts as

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), np.empty(0))

    def discounts(self, space: Workspace) -> Floats:
        """By place in the quadratic: what comes off a delegate's charge to multiply its weight."""
        by_term = np.zeros(space.problem.terms.count)
        by_term[self.delegates] = 2 * np.log(self.stands_for)
        return by_term[space.quadratic.terms]

    def share_out(self, probabilities: Floats, errors: Floats) -> None:
        """Hand the delegates' probability back to the whole tail, in place."""
        total, error = probabilities[self.delegates].sum(), np.linalg.norm(errors[self.delegates])
        probabilities[self.terms], errors[self.terms] = np.minimum(total * self.shares, 1), error * self.shares


def take_in_likely(space: Workspace, model: Model, columns: int) -> Floats:
    """The outside terms that come nearest to entering this model. Returns the gains of those still outside."""
    if space.problem.ranks[space.outside].sum() <= EFFORT.whole_pool_columns:
        space.add(np.flatnonzero(space.outside))
        return np.empty(0)
    return space.take_in_rivals(model, _count(space, columns))


def _count(space: Workspace, columns: int) -> int:
    """As many terms as have about so many columns, but never just a few."""
    return max(columns * len(space.problem.candidates) // space.problem.width, 10)


def delegate_tail(space: Workspace, gains: Floats, random: np.random.Generator) -> Tail:
    """Draw delegates for the terms still outside, whose `gains` are from entering the winner."""
    fit, terms = space.refit(space.winner), np.flatnonzero(space.outside)
    noise = space.scoring.deviance_per_point(fit.deviance, fit.df)
    if not len(terms):
        return Tail.none()
    terms = terms[np.argsort(gains[terms])]
    odds = np.exp(np.maximum((gains[terms] - gains[terms[-1]]) / (2 * noise + 1e-300), -50))
    shares = odds / odds.sum()
    # Evenly spaced draws in proportion to the odds, so that each delegate carries an equal part of them.
    count = _count(space, EFFORT.delegates)
    drawn = np.searchsorted(shares.cumsum(), (np.arange(count) + random.random()) / count).clip(0, len(terms) - 1)
    drawn, times = np.unique(drawn, return_counts=True)
    space.add(terms[drawn])
    return Tail(terms, shares, terms[drawn], times / count / shares[drawn])
