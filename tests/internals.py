"""The few things that the engine's tests need and a `Selection` does not show."""

from contextlib import contextmanager
from unittest import mock

import numpy as np


def _outcome(selection):
    return selection.origin("A test").outcome


def passes(selection):
    """How many times all of X was read."""
    return _outcome(selection).working.problem.passes


def charges(selection):
    """By the position of a term's first column: the default criterion's charge at each of its sizes, if it has any."""
    scoring = _outcome(selection).scoring
    terms, starts = scoring.problem.terms, scoring.problem.design.starts
    if not scoring.is_charged:
        return None
    return {int(terms.positions[t]): scoring.charges[starts[t] : starts[t + 1]] for t in range(terms.count)}


def scored_models(selection):
    """The table of scored models, and each one's terms by the positions of their first columns."""
    outcome = _outcome(selection)
    table, working = outcome.candidates(), outcome.working
    positions = working.problem.terms.positions[working.quadratic.terms]
    return table, [frozenset(positions[np.flatnonzero(sizes)].tolist()) for sizes in table.sizes]


def path(selection):
    """For a numeric array: each lambda, and a row of coefficients in the data's units with zeros for kept columns."""
    outcome = _outcome(selection)
    table, quadratic, terms = outcome.candidates(), outcome.working.quadratic, outcome.working.problem.terms
    positions = [member.position for term in quadratic.terms for member in terms.members_of(term)]
    coef = np.zeros((len(table.coef), len(terms.table.names)))
    coef[:, positions] = quadratic.scaling.to_raw(table.coef, quadratic.terms)
    return table.levels, coef


@contextmanager
def no_local_search():
    """Leave branch and bound to find the winner. Handed the winner, it would hide a bound that cuts off too much."""
    import bicsel.api  # noqa: F401  Other modules copy these constants on import, and must get the real ones.

    with mock.patch.multiple("bicsel.search.subsets", SLICE=0.0, ROUNDS=4):
        yield
