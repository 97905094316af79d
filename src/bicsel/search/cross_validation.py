"""Criterion "cv": the folds follow one grid of lambdas side by side, until the held-out error has turned up."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bicsel.criteria import CV
from bicsel.effort import EFFORT
from bicsel.engine import Problem
from bicsel.search.along_path import PathSearch
from bicsel.search.folds import folds_of, trained_on
from bicsel.search.path import Path
from bicsel.search.result import SearchResult


def cross_validate(
    search: PathSearch, start: Callable[[Problem, float], Path], criterion: CV, seed: int
) -> SearchResult:
    path, scoring, problem = search.path, search.scoring, search.working.problem
    family, stride = problem.family, EFFORT.fold_stride
    shares = folds_of(family, criterion.folds, seed, "Criterion 'cv'", " Ask for fewer, as in CV(folds=3).")
    folds = [trained_on(problem, share.training) for share in shares]
    paths = [start(fold, path.top * math.sqrt(fold.family.total / family.total)) for fold in folds]
    losses, reason = np.empty((len(folds), 0)), None
    while reason is None:
        done = losses.shape[1]
        reach = path.extend(done + stride, scoring.limits.terms)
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


def _predictions(path: Path, first: int, last: int, refit: bool) -> Any:
    """The linear predictors of all rows at these points. A path that has ended stays at its end."""
    indices = np.minimum(np.arange(first, last), path.extend(last, len(path.weighting.factors)) - 1)
    if refit:
        return [path.working.refit(model).linear_predictor() for model in path.models.take(indices).unpacked()]
    return path.working.quadratic.linear_predictor(path.points.coef[indices], path.points.base_coef[indices])
