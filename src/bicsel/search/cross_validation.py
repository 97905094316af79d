"""Criterion "cv": the folds follow one grid of lambdas side by side, until the held-out error has turned up."""

import math
from collections.abc import Callable

import numpy as np

from bicsel.arrays import Floats
from bicsel.engine.problem import Problem
from bicsel.errors import InputError
from bicsel.families.base import Family
from bicsel.search.along_path import PathSearch
from bicsel.search.outcome import Outcome
from bicsel.search.path import Path
from bicsel.spec.criteria import CV

STRIDE = 12  # points between looks at the held-out error, and how far past its minimum the path must run


def cross_validate(search: PathSearch, start: Callable[[Problem, float], Path], criterion: CV, seed: int) -> Outcome:
    """A fold is the same design with some rows' counts set to zero, so nothing is copied."""
    path, scoring, problem = search.path, search.scoring, search.working.problem
    folds = [Problem(problem.terms, problem.kept, share) for share in _training_shares(problem, criterion.folds, seed)]
    paths = [start(fold, path.top * math.sqrt(fold.family.rows / problem.family.rows)) for fold in folds]
    losses, reason = np.empty((len(folds), 0)), None
    while reason is None:
        done = losses.shape[1]
        reach = _extend(path, done + STRIDE, scoring.max_terms)
        more = [_held_out(fold, problem.family, done, reach, search.refit) for fold in paths]
        losses = np.concatenate([losses, more], axis=1)
        search.watch.report("Cross-validating", min(reach / 100, 1))
        if reach < done + STRIDE:
            reason = "the path ended"
        elif losses.sum(axis=0).argmin() < reach - STRIDE:
            reason = f"held-out error had not improved for {STRIDE} steps"
        elif search.watch.expired():
            reason = "the time limit was reached"

    held = np.array([problem.family.rows - fold.family.rows for fold in folds])[:, None]
    scores = losses.sum(axis=0) / held.sum()
    points = path.points
    within = (np.count_nonzero(points.sizes, axis=1) <= scoring.max_terms)[: len(scores)]
    best = int(np.where(within, scores, np.inf).argmin())
    if criterion.one_se:
        error = math.sqrt(
            float(held[:, 0] @ (losses[:, best] / held[:, 0] - scores[best]) ** 2) / held.sum() / (len(folds) - 1)
        )
        best = int((scores <= scores[best] + error).argmax())
    while (fit := search.fit_at(best)) is None:
        best -= 1
    outcome = search.outcome(best, fit, scores[best], reason)
    outcome.candidates = lambda: search.listing(np.where(within, scores, np.inf), search.df())
    return outcome


def _training_shares(problem: Problem, count: int, seed: int) -> list[Floats]:
    """Classes and events are dealt out evenly, so that no fold trains without them."""
    response, rows = problem.terms.table.response, problem.design.rows
    if rows < max(count, 4):
        raise InputError(
            f"Criterion 'cv' has {count} folds and the data {rows} rows. Ask for fewer, as in CV(folds=3)."
        )
    order = np.random.default_rng(seed).permutation(rows)
    strata = response.values if response.family == "binomial" else response.event
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
        if min(strata.sum(), rows if response.family == "cox" else rows - strata.sum()) < 2:
            raise InputError("Criterion 'cv' needs at least two events, and for a yes/no response two of each value.")
    fold_of = np.empty(rows, np.int64)
    fold_of[order] = np.arange(rows) % count
    return [(fold_of != fold).astype(float) for fold in range(count)]


def _extend(path: Path, count: int, most_terms: int) -> int:
    """Give the path `count` checked points if it goes that far, and return how many of them it has."""
    room = path.working.problem.family.rows - path.working.problem.base.rank - 1
    while not path.ended and (short := count - len(path.points.levels)) > 0:
        if np.count_nonzero(path.points.sizes[-1]) > most_terms or path.points.rank[-1] >= room:
            break
        path.advance(short, most_terms)
        path.check()
    return min(count, len(path.points.levels))


def _held_out(path: Path, whole: Family, first: int, last: int, refit: bool) -> Floats:
    """The deviance that the held-out rows add, which is defined for Cox too. A path that has ended stays at its end."""
    working, family = path.working, path.working.problem.family
    indices = np.minimum(np.arange(first, last), _extend(path, last, len(path.weighting.factors)) - 1)
    if refit:
        fits = (working.refit(sizes) for sizes in path.points.sizes[indices])
        etas = [fit.quadratic.linear_predictor(fit.coef, fit.base_coef) for fit in fits]
    else:
        etas = list(working.quadratic.linear_predictor(path.points.coef[indices], path.points.base_coef[indices]))
    # Each family scaled its relative weights to its own rows.
    scale = (
        1.0
        if whole.weights is None or family.weights is None
        else (whole.weights @ family.weights) / (family.weights @ family.weights)
    )
    return np.array([whole.local(eta).deviance - scale * family.local(eta).deviance for eta in etas])
