"""Dense truths: so many effects that each is lost among the others, and no single add pays until most are in."""

import math

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Fit, Model, Models, Problem, inverse_root
from bicsel.search.outside import take_in_rivals
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Ints


def much_is_left(search: SubsetSearch) -> bool:
    """Whether all the other terms together would explain much of what the leader leaves."""
    working, fit = search.working, search.working.refit(search.leader)
    quadratic, counted = working.quadratic, _variables(working.problem)
    df = int(working.problem.ranks[counted].sum()) - fit.df
    if df < 2 * EFFORT.dense_terms or search.scoring.is_exact(fit.deviance):
        return False
    if not working.complete:
        gain = working.gains[counted].sum() if len(working.gains) else 0.0  # none, if time ran out before a pass
        return _is_much(search, fit, gain / _pearson_ratio(search, fit), df)
    coef = working.coefficients(search.leader)
    live, gradient = np.flatnonzero(coef), quadratic.gradient - quadratic.gram.dot(coef - quadratic.anchor)
    cross = quadratic.gram[live]
    left = quadratic.gram.diagonal() - np.square(inverse_root(cross[:, live]).T.dot(cross)).sum(axis=0)
    if working.problem.hierarchy is not None:
        gradient *= np.repeat(np.isin(quadratic.terms, counted), quadratic.widths)
    return _is_much(search, fit, float(np.square(gradient) @ ((left > 1e-8) / left.clip(1e-8))), df)


def _variables(problem: Problem) -> Ints:
    """Pairs were screened for their gains, which so say nothing of a dense truth."""
    terms, hierarchy = problem.candidates, problem.hierarchy
    return terms if hierarchy is None else terms[~hierarchy.is_dependent[terms]]


def _pearson_ratio(search: SubsetSearch, fit: Fit) -> float:
    """Outside least squares, residuals that are larger than the Hessian expects raise the gain of every term."""
    problem = search.working.problem
    if problem.family.is_quadratic:
        return 1.0
    at = problem.family.derivatives(fit.linear_predictor())
    assert at.curvature is not None
    expected = at.curvature.sum() * problem.design.predictors * search.scoring.deviance_per_point(fit.deviance)
    return max(float(np.vdot(at.residual, at.residual) / (expected + 1e-300)), 1.0)


def _is_much(search: SubsetSearch, fit: Fit, gain: float, df: int) -> bool:
    """Noise gains 1 for each df. The excess, over the spare rows, estimates the share that could be explained."""
    scoring = search.scoring
    excess = gain / scoring.deviance_per_point(fit.deviance, fit.df) - df
    return excess > max(EFFORT.dense_share * (scoring.sample.m - fit.df), 4 * math.sqrt(2 * max(df, 1)))


def search_dense(search: SubsetSearch) -> None:
    """Start from far too many terms, drop those that do not pay, and search from there."""
    working, scoring, problem = search.working, search.scoring, search.working.problem
    most = min(scoring.limits.df / (1 if problem.family.has_scale else 4), EFFORT.dense_df)
    if problem.width <= most and len(problem.candidates) <= scoring.limits.terms:
        working.add_all()
        model = Models(working.quadratic.terms, working.quadratic.widths[None]).at(0)
    else:
        model = _grown(search, min(most, scoring.sample.m / 2))
    for least in (1, 2, 4, math.log(scoring.sample.n)):
        model = _strong(search, working.refit(model), least)
    working.anchor_at(model)
    if search.score(model) < search.score(search.leader):
        search.restart_from(model)
    else:
        search.improve(Models(working.quadratic.terms, working.quadratic.sizes_of([model])))


def _grown(search: SubsetSearch, most: float) -> Model:
    """The leader with batch after batch of terms, until nothing more shows or it has `most` df."""
    working, scoring, problem, model = search.working, search.scoring, search.working.problem, search.leader
    widths = np.diff(problem.design.starts)
    for _ in range(EFFORT.dense_rounds):
        fit = working.refit(model)
        if fit.separating is not None or scoring.is_exact(fit.deviance) or search.watch.expired():
            break
        take_in_rivals(working, scoring, fit, 1)
        gains = working.gains / np.maximum(problem.ranks, 1) / scoring.deviance_per_point(fit.deviance, fit.df)
        if problem.hierarchy is not None:
            gains[problem.hierarchy.is_dependent] = 0
        gains[model.terms], model = 0, _strong(search, fit, 1.5)
        best = np.argsort(-gains)[: min(max(len(model) // 3, EFFORT.dense_terms), scoring.limits.terms - len(model))]
        best = best[(gains[best] > 2) & (widths[best].cumsum() <= most - model.width)]
        is_much = _is_much(search, fit, working.gains.sum(), problem.width - fit.df)
        if not len(best) or not (is_much or gains[best[0]] > scoring.price):
            break
        working.add(best)
        model = Model({*model, *zip(best.tolist(), widths[best].tolist(), strict=True)})
        search.watch.report("Searching dense models", model.width / most)
    return model


def _strong(search: SubsetSearch, fit: Fit, least: float) -> Model:
    """The terms whose squared z is above `least`."""
    stays = fit.strengths() > least * search.scoring.deviance_per_point(fit.deviance, fit.df)
    return Model(zip(fit.quadratic.terms[stays].tolist(), fit.sizes[stays].tolist(), strict=True))
