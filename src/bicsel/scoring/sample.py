"""How much evidence the rows hold, and how large a model they can bear."""

import math
from typing import NamedTuple

import numpy as np

from bicsel.criteria import CV, Criterion
from bicsel.engine import Fit, Problem, distinct_rows
from bicsel.errors import InputError
from bicsel.support import Floats, Ints

ROUNDING = 1e-28  # a residual whose square is this share of the numbers that made it is rounding error


class Sample(NamedTuple):
    n: float
    m: float  # n less the base model's rank, in each linear predictor
    p: int  # the candidates, less any that have parents
    room: int  # the df that would fit any response
    overstatement: float  # how many times the deviance overstates the evidence
    notes: tuple[str, ...]
    dependents: int = 0  # the candidates that have parents

    @property
    def candidates(self) -> int:
        return self.p + self.dependents


class Limits(NamedTuple):
    terms: int
    df: int
    guarded: bool  # whether they are set by the guard against log RSS falling without bound


def sample_of(problem: Problem, criterion: Criterion, screened_from: int | None) -> Sample:
    family, hierarchy = problem.family, problem.hierarchy
    p, dependents = (hierarchy.variables, hierarchy.dependents) if hierarchy else (len(problem.candidates), 0)
    design, predictors = problem.design.single, problem.design.predictors
    enough = problem.width // predictors + problem.base.df
    if screened_from is not None and screened_from < p:
        raise InputError(f"screened_from is {screened_from:,}, but the data has {p:,} candidate terms.")
    rows, share, notes = math.ceil(family.total - 1e-6), 1.0, []
    if p + dependents > 1 and not (
        family.absorbed_df or family.rows.summarized
    ):  # one term cannot overfit by being chosen, however few distinct rows there are
        columns = design.columns_of(problem.candidates)
        if len(problem.base.columns):
            columns = np.concatenate([columns, problem.base.columns])
        distinct = distinct_rows(design, columns, family.row_keys(), enough)
        if distinct <= enough and (not criterion.calibrates or _are_copies(problem, columns, distinct)):
            rows = distinct
    if criterion.calibrates:
        if (share := family.efficiency) < 0.999:
            cause = "Unequal weights" if family.rows.weights is not None else "Clusters with one response each"
            notes.append(f"{cause} leave an effective sample size of {share * family.n:,.1f}.")
        if rows <= enough and rows < share * family.total:
            share = rows / family.total
            notes.append(f"Only {rows:,} rows are distinct and the columns could fit them all, so n counts those.")
    n = max(family.n * share, 1.0)
    absorbed, room = family.absorbed_df / family.total, rows - problem.base.df
    if criterion.calibrates and not (family.has_scale or family.can_saturate):
        share *= max(1 - absorbed, 0.1)  # a level's own estimate overstates the rest, twofold in pairs (Andersen)
    m = (n * (1 - absorbed) - problem.base.rank) * predictors
    return Sample(n, m, screened_from or p, room * predictors, 1 / share, tuple(notes), dependents)


def _are_copies(problem: Problem, columns: Ints, distinct: int) -> bool:
    """Whether rows repeat whole, with a continuous response. Those that share just predictors are real evidence."""
    keys = problem.family.row_keys()
    if len(np.unique(keys)) <= max(distinct / 2, 2):
        return False
    return distinct == len(keys) or distinct_rows(problem.design.single, columns, keys * 0, distinct) == distinct


def limits_of(problem: Problem, criterion: Criterion, sample: Sample, max_terms: int | None) -> Limits:
    family, rank, p = problem.family, problem.base.rank, len(problem.candidates)
    rows = math.ceil((family.total - family.absorbed_df) / sample.overstatement - 1e-9)
    room = min(sample.room, (rows - rank) * problem.design.predictors)
    df, terms = int(max(min(problem.width, room - 1, family.most_df - rank + 1), 0)), p
    if criterion.calibrates and family.has_scale and 20 * problem.width > family.total and not family.rows.summarized:
        df = min(df, _borne_by_untied(family.independent.y, family.counts))
    if criterion.calibrates and family.n < family.total:  # the g-prior needs spare events, as it needs spare rows
        df = min(df, max(int(sample.m / 2), 1))
    if max_terms is not None:
        terms = max_terms
    unbounded = criterion.measure(family.has_scale) != "marginal" and not isinstance(criterion, CV)
    if guarded := unbounded and max_terms is None and 2 * problem.width > room + problem.base.df and room > 1:
        df, terms = min(df, room // 2), int(room / math.log(room))
    if problem.null_deviance <= (rounding_error(problem) if family.has_scale else 1e-12):
        df = 0  # the base model leaves nothing to explain
    return Limits(min(terms, df, p), df, guarded)


def _borne_by_untied(y: Floats, counts: Floats | None) -> int:
    """Where many responses are equal, as zeros are, a column for each of the others would pass for an exact fit."""
    ordered = np.sort(y)
    if not np.count_nonzero(ordered[2:] == ordered[:-2]):
        return np.iinfo(np.int32).max
    masses = np.bincount(np.unique(y, return_inverse=True)[1], counts)
    tied, untied = masses.max(), masses.sum() - masses.max()
    return max(int(max(untied - tied, untied / 2)), 1)


def rounding_error(problem: Problem, fit: Fit | None = None) -> float:
    """The deviance that rounding alone leaves. It grows with the size of a fit's own terms, which may cancel."""
    family, base_coef = problem.family, problem.null.base_coef
    squares = float(problem.null_deviance + base_coef.dot(base_coef)) + family.total * family.shift**2
    if fit is not None:
        columns = fit.quadratic.columns
        parts = fit.quadratic.to_raw(fit.coef) * (problem.design.shift[columns] + problem.scaling.means[columns])
        squares += float(family.total * (parts @ parts) + fit.coef @ fit.coef)
    return max(ROUNDING * squares, 1e-300)
