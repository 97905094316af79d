"""The few things that the engine's tests need and a `Selection` does not show."""

from contextlib import ExitStack
from unittest import mock

import numpy as np

import bicsel
from bicsel.effort import EFFORT
from bicsel.families.gaussian import Gaussian
from bicsel.inference.candidates import scored_models


def effort(**limits):
    """A context in which the searches have other limits."""
    assert limits.keys() <= vars(EFFORT).keys()
    return mock.patch.dict(vars(EFFORT), limits)


def no_local_search():
    """Leave branch and bound to find the winner. Handed the winner, it would hide a bound that cuts off too much."""
    return effort(walk_work=0.0, rounds=4)


def normal_noise_only():
    """Take the default's rivals away, for a test of what it does with sums of squares."""
    stack = ExitStack()
    stack.enter_context(effort(wild_offers=0))
    stack.enter_context(mock.patch.object(Gaussian, "rivals", lambda *_: ()))
    return stack


def passes(selection):
    """How many times all of X was read."""
    return selection._result.passes


def path(selection):
    """For a numeric array: each lambda, and a row of coefficients in the data's units with zeros for kept columns."""
    result = selection._result
    found, quadratic, terms = scored_models(result)[0], result.quadratic, result.problem.terms
    positions = [kind.positions[index] for term in quadratic.terms for kind, index in terms.members_of(term)]
    coef = np.zeros((len(found.coef), len(terms.table.names)))
    coef[:, positions] = quadratic.to_raw(found.coef)
    return found.lambdas, coef


def table(X, y, **options):
    """The checked data, with its gaps settled, by default by dropping their rows."""
    return bicsel.select(X, y, max_terms=0, **{"missing": "drop"} | options)._result.problem.terms.table
