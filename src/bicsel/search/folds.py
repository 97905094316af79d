"""A problem with some rows held out. It has the same design, with those rows' counts at zero, so nothing is copied."""

import numpy as np

from bicsel.covariance import Whitened
from bicsel.data import Fold
from bicsel.engine import Problem, base_beyond_absorbed, whitened
from bicsel.errors import InputError
from bicsel.families.base import Family
from bicsel.support import Floats, changed


def trained_on(problem: Problem, share: Floats) -> Problem:
    family = problem.family.on(share)
    if not isinstance(family, Whitened):
        return Problem(problem.terms, family)
    plain = Problem(problem.terms, family.independent)
    return whitened(plain, base_beyond_absorbed(plain, family.fit.covariance), family)


def folds_of(family: Family, count: int, seed: int, purpose: str, remedy: str = "") -> list[Fold]:
    """A row goes with all its repeats."""
    family.rows.require_real(purpose)
    rows = family.rows.count
    if rows < max(count, 4):
        raise InputError(f"{purpose} has {count} folds and the data {rows} rows.{remedy}")
    if family.outcomes is not None and family.independent.events_in(np.ones(rows, bool)) < 2:
        raise InputError(f"{purpose} needs at least two events, and for a yes/no response two of each value.")
    own = changed(family.rows, counts=None)
    if own.clusters and not own.are_forecast:  # with few, each is a fold
        clusters = int(own.independent_blocks()[0].max()) + 1
        own, count = (own, min(count, clusters)) if clusters > 1 else (changed(own, clusters=()), count)
    return list(map(family.independent.trainable, own.folds(count, np.random.default_rng(seed), family.outcomes)))
