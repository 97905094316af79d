"""The terms that the sampler sees on wide data: all that could matter alone, and delegates for the rest.

No one of the rest is likely, but together they are, and so they change the model's size and with it every term's price.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.evidence.workspace import Workspace
from bicsel.search.outside import take_in_rivals

DELEGATES = 24
FEW_COLUMNS = 100  # so many are simply all taken in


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
        """By column of the quadratic: what comes off a delegate's charge to multiply its weight."""
        by_term = np.zeros(len(space.quadratic.terms))
        by_term[space.places(self.delegates)] = 2 * np.log(self.stands_for)
        return np.repeat(by_term, np.diff(space.quadratic.starts))

    def share_out(self, probabilities: Floats, errors: Floats) -> None:
        """Hand the delegates' probability back to the whole tail, in place."""
        total, error = probabilities[self.delegates].sum(), np.linalg.norm(errors[self.delegates])
        probabilities[self.terms], errors[self.terms] = np.minimum(total * self.shares, 1), error * self.shares


def take_in_likely(space: Workspace, sizes: Ints, columns: int) -> None:
    """The outside terms that come nearest to entering this model."""
    if space.problem.ranks[space.outside].sum() <= FEW_COLUMNS:
        space.add(np.flatnonzero(space.outside))
        return
    take_in_rivals(space, space.scoring, space.refit(space.current(sizes)), _count(space, columns))


def _count(space: Workspace, columns: int) -> int:
    """As many terms as have about so many columns, but never just a few."""
    return max(columns * len(space.problem.candidates) // space.problem.width, 10)


def delegate_tail(space: Workspace, gains: Floats, random: np.random.Generator) -> Tail:
    """Draw delegates for the terms still outside, whose `gains` are from entering the winner."""
    problem, scoring, fit = space.problem, space.scoring, space.refit(space.winner)
    noise = (
        fit.deviance / max(scoring.m - fit.df, 1) if problem.family.quadratic else scoring.dispersion * scoring.scale
    )
    terms = np.flatnonzero(space.outside)
    if not len(terms):
        return Tail.none()
    terms = terms[np.argsort(gains[terms])]
    odds = np.exp(np.maximum((gains[terms] - gains[terms[-1]]) / (2 * noise + 1e-300), -50))
    shares = odds / odds.sum()
    # Evenly spaced draws in proportion to the odds, so that each delegate carries an equal part of them.
    count = _count(space, DELEGATES)
    drawn = np.searchsorted(shares.cumsum(), (np.arange(count) + random.random()) / count).clip(0, len(terms) - 1)
    drawn, times = np.unique(drawn, return_counts=True)
    space.add(terms[drawn])
    return Tail(terms, shares, terms[drawn], times / count / shares[drawn])
