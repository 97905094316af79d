"""Criterion "cv": the folds follow one grid of lambdas side by side, until the held-out error has turned up."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bicsel.covariance import Whitened
from bicsel.criteria import CV
from bicsel.data import Fold
from bicsel.effort import EFFORT
from bicsel.engine import Problem, base_beyond_absorbed, whitened
from bicsel.errors import InputError
from bicsel.families.base import Family
from bicsel.search.along_path import PathSearch
from bicsel.search.path import Path
from bicsel.search.result import SearchResult
from bicsel.support import Floats, changed


def cross_validate(
    search: PathSearch, start: Callable[[Problem, float], Path], criterion: CV, seed: int
) -> SearchResult:
    """A fold is the same design with some rows' counts set to zero, so nothing is copied."""
    path, scoring, problem = search.path, search.scoring, search.working.problem
    family, stride = problem.family, EFFORT.fold_stride
    shares = _folds(family, criterion.folds, seed)
    folds = [_trained_on(problem, share.training) for share in shares]
    paths = [start(fold, path.top * math.sqrt(fold.family.total / family.total)) for fold in folds]
    losses, reason = np.empty((len(folds), 0)), None
    while reason is None:
        done = losses.shape[1]
        reach = _extend(path, done + stride, scoring.limits.terms)
        etas = (_predictions(fold, done, reach, search.refit) for fold in paths)
        more = list(map(family.held_out_deviance, shares, etas))
        losses = np.concatenate([losses, more], axis=1)
        search.watch.report("Cross-validating", min(reach / 100, 1))
        if reach < done + stride:
            reason = "the path ended"
        elif losses.sum(axis=0).argmin() < reach - stride:
            reason = f"held-out error had not improved for {stride} steps"
        elif search.watch.expired():
            reason = "the time limit was reached"

    held = np.array([[share.held.sum() if family.counts is None else share.held @ family.counts] for share in shares])
    scores = losses.sum(axis=0) / held.sum()
    within = (path.models.counts <= scoring.limits.terms)[: len(scores)]
    best = int(np.where(within, scores, np.inf).argmin())
    if criterion.one_se:
        variance = float(held[:, 0] @ (losses[:, best] / held[:, 0] - scores[best]) ** 2) / held.sum()
        best = int((scores <= scores[best] + math.sqrt(variance / (len(folds) - 1))).argmax())
    while (fit := search.fit_at(best)) is None:
        best -= 1
    return search.result(best, fit, scores[best], reason, np.where(within, scores, np.inf), search.df())


def _trained_on(problem: Problem, share: Floats) -> Problem:
    family = problem.family.on(share)
    if not isinstance(family, Whitened):
        return Problem(problem.terms, family)
    plain = Problem(problem.terms, family.independent)
    return whitened(plain, base_beyond_absorbed(plain, family.fit.covariance), family)


def _folds(family: Family, count: int, seed: int) -> list[Fold]:
    """A row goes with all its repeats."""
    rows = family.rows.count
    if rows < max(count, 4):
        raise InputError(
            f"Criterion 'cv' has {count} folds and the data {rows} rows. Ask for fewer, as in CV(folds=3)."
        )
    if family.outcomes is not None and family.independent.events_in(np.ones(rows, bool)) < 2:
        raise InputError("Criterion 'cv' needs at least two events, and for a yes/no response two of each value.")
    own = changed(family.rows, counts=None)
    if own.clusters and not own.are_forecast:  # with few, each is a fold
        clusters = int(own.independent_blocks()[0].max()) + 1
        own, count = (own, min(count, clusters)) if clusters > 1 else (changed(own, clusters=()), count)
    return list(map(family.independent.trainable, own.folds(count, np.random.default_rng(seed), family.outcomes)))


def _extend(path: Path, count: int, most_terms: int) -> int:
    """Give the path `count` checked points if it goes that far, and return how many of them it has."""
    problem = path.working.problem
    room = (problem.family.total - problem.base.df - 1) * problem.design.predictors
    while not path.ended and (short := count - len(path.points.lambdas)) > 0:
        if np.count_nonzero(path.points.sizes[-1]) > most_terms or path.points.rank[-1] >= room:
            break
        path.advance(short, most_terms)
        path.check()
    return min(count, len(path.points.lambdas))


def _predictions(path: Path, first: int, last: int, refit: bool) -> Any:
    """The linear predictors of all rows at these points. A path that has ended stays at its end."""
    indices = np.minimum(np.arange(first, last), _extend(path, last, len(path.weighting.factors)) - 1)
    if refit:
        return [path.working.refit(model).linear_predictor() for model in path.models.take(indices).unpacked()]
    return path.working.quadratic.linear_predictor(path.points.coef[indices], path.points.base_coef[indices])
