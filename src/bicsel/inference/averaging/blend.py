"""Weighing the fits. Within each kind, and then among blends of the kinds, a fit counts by its held-out likelihood."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from bicsel.data import Fold
from bicsel.data.products import as_asked, with_products
from bicsel.design.base import starts_of
from bicsel.effort import EFFORT
from bicsel.engine import BASE_MODEL, Fit, Problem
from bicsel.inference.averaging.fits import Fits
from bicsel.inference.averaging.ridge import penalties_for, ridge_fits
from bicsel.inference.averaging.sparse import REBATES, lasso_fits, lasso_path, subset_fits
from bicsel.inference.layout import Layout
from bicsel.inference.noise import inflation_of
from bicsel.model.record import FittedModel, Record
from bicsel.options.options import Options
from bicsel.scoring.scoring import masses_of
from bicsel.search.folds import folds_of, trained_on
from bicsel.search.pairs.rivals import selected_products
from bicsel.search.result import SearchResult
from bicsel.support import Floats, Watch, changed, parallel
from bicsel.terms import Number, kind_of
from bicsel.terms.recipe import Column
from bicsel.terms.terms import Terms

FOLDS = 5
KINDS = ("subsets", "lasso", "ridge")
BLENDS = np.array([(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]) / 4
STRETCHES, STRETCH_SD = np.array([0.9, 1.0, 1.1, 1.2]), 0.1  # of the blend, since shrunk fits all lean the same way
DOUBT = (
    2.0  # within a kind, the held-out evidence counts this many times less, since the folds' fits are not the whole's
)


class HeldOut:
    def __init__(self, result: SearchResult, problem: Problem, seed: int) -> None:
        self.family = family = problem.family
        self.shares: list[Fold] = folds_of(family, min(FOLDS, family.rows.count), seed, "An averaged model")
        self.problems = [trained_on(problem, share.training) for share in self.shares]
        self.is_squares = family.has_scale and not family.losses_are_logs
        self.count = sum(float(family.weights_of(share.held).sum()) for share in self.shares)
        inflation = None if family.has_scale else inflation_of(result)
        self.overstatement = max(result.scoring.sample.overstatement, 1 if inflation is None else inflation.mean())

    def deviances(self, etas: Iterable[Any]) -> Floats:
        """`etas` has, for each fold, the linear predictors of some fits."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(sum(map(self.family.held_out_deviance, self.shares, etas)), nan=1e300, posinf=1e300)

    def scores(self, etas: Sequence[Floats]) -> Floats:
        """Minus twice the log likelihood."""
        deviances = self.deviances(etas)
        return (self.count * np.log(deviances + 1e-300) if self.is_squares else deviances) / self.overstatement

    def mixed(self, fits: Sequence[Fits], scores: Floats) -> tuple[Floats, list[Floats]]:
        """The weights of one kind's fits, and each fold's linear predictor under them."""
        mix = masses_of(scores / DOUBT)
        return mix, [each.predictors(mix[None])[0] for each in fits]


def averaged_record(result: SearchResult, record: Record, options: Options, seed: int, watch: Watch) -> Record:
    problem = _problem_of(result, options)
    if not (len(problem.candidates) and result.scoring.limits.df) or result.scoring.is_exact(result.fit.deviance):
        return record  # there is nothing to average over
    held, kinds = HeldOut(result, problem, seed), []
    for done, kind in enumerate((_subsets, _lasso, _ridge)):
        watch.report("Averaging models", done / len(KINDS))
        whole, fits, scores = kind(result, problem, held)
        mix, etas = held.mixed(fits, scores)
        kinds.append((whole.coefficients(mix), etas))
    by_fold = [np.array(etas) for etas in zip(*(etas for _, etas in kinds), strict=True)]
    blend = masses_of(held.scores([np.tensordot(BLENDS, etas, 1) for etas in by_fold])) @ BLENDS
    bases = [fold.base_predictor() for fold in held.problems]
    effects = [np.tensordot(blend, etas, 1) - base for etas, base in zip(by_fold, bases, strict=True)]
    scores = held.scores([base + np.multiply.outer(STRETCHES, own) for base, own in zip(bases, effects, strict=True)])
    stretch = float(masses_of(scores + np.square((STRETCHES - 1) / STRETCH_SD)) @ STRETCHES)
    coef, base_coef = (stretch * blend @ np.array(part) for part in zip(*(own for own, _ in kinds), strict=True))
    fit = _fit_of(problem, coef, base_coef + (1 - stretch) * problem.null.base_coef)
    model, law = _with_fills(Layout(problem, fit).model(), record.model), record.model.law
    if "variance" in law and problem.family.is_quadratic and problem.family.precision is None:
        (deviance,) = held.deviances([base + stretch * own] for base, own in zip(bases, effects, strict=True))
        law = law | {"variance": float(deviance) / held.count}
    return replace(
        record, model=replace(model, law=law, residual_quantiles=record.model.residual_quantiles), method="averaged",
        blend=dict(zip(KINDS, (stretch * blend).tolist(), strict=True)), penalized=True, refit=None, lambda_=None,
        deviance=problem.family.reported_deviance(fit.linear_predictor()) or fit.deviance, score=math.nan, df=math.nan,
        proven=False, gap=None, formula="", parts={}, stop_reason="", close_calls=(), stand_ins={}, aliases={},
        margins={},
    )  # fmt: skip


def _with_fills(model: FittedModel, selected: FittedModel) -> FittedModel:
    """A gap in a number that was not selected costs no prediction, as it costs the selected model none."""
    needed = {column.name for column in selected.inputs}

    def filled(column: Column) -> Column:
        is_spare = column.fill is None and column.name not in needed and kind_of(column) is Number
        return replace(column, fill=column.means[0]) if is_spare else column

    return replace(model, terms=tuple(replace(term, columns=tuple(map(filled, term.columns))) for term in model.terms))


def _problem_of(result: SearchResult, options: Options) -> Problem:
    """In the user's own family. Pairs were screened on all the rows, so folds cannot judge the rejected ones."""
    problem, table = result.plain.problem, result.problem.terms.table
    if table.found_pairs:
        table = changed(with_products(as_asked(table), selected_products(result), are_found=True), pairing=None)
        problem = changed(problem, terms=Terms(table, options))
    is_as_posed = problem.terms is result.problem.terms and problem is result.problem and result.origin is None
    return (
        problem if is_as_posed and not problem.family.is_smoothed else trained_on(problem, np.ones(problem.design.rows))
    )


def _subsets(result: SearchResult, problem: Problem, held: HeldOut) -> tuple[Fits, list[Fits], Floats]:
    """Each kind gives its fits to all the rows, those of each fold, and their scores."""
    start = result.winner_in(problem) if problem.terms is result.problem.terms else BASE_MODEL
    whole, *fits = parallel.spread(
        lambda job: subset_fits(*job), [(problem, start), *((p, BASE_MODEL) for p in held.problems)]
    )
    return whole, fits, held.scores([each.predictors(np.eye(len(REBATES))) for each in fits])


def _lasso(result: SearchResult, problem: Problem, held: HeldOut) -> tuple[Fits, list[Fits], Floats]:
    """As far as the held-out error keeps falling."""
    whole, scores, (stride, most) = lasso_path(problem), np.empty(0), EFFORT.blended_points
    paths = [lasso_path(fold, whole) for fold in held.problems]
    while True:
        count = len(scores) + stride * (1 if len(scores) else 2)
        fits = parallel.spread(lambda path, count=count: lasso_fits(path, count), paths)  # type: ignore[misc]
        scores = np.append(scores, held.scores([each.predictors(np.eye(count)[len(scores) :]) for each in fits]))
        if count >= most or scores[-2:].min() > scores.min() + 2 * DOUBT or np.ptp(scores[-stride:]) < 0.2:
            return lasso_fits(whole, count), fits, scores


def _ridge(result: SearchResult, problem: Problem, held: HeldOut) -> tuple[Fits, list[Fits], Floats]:
    penalties = penalties_for(problem)
    whole, *fits = ridge_fits([problem, *held.problems], penalties)
    return whole, fits, held.scores([each.predictors(np.eye(len(penalties))) for each in fits])


def _fit_of(problem: Problem, coef: Floats, base_coef: Floats) -> Fit:
    """Of all the candidates. Its quadratic has no Gram matrix, and only gives the linear predictor."""
    design, terms = problem.design, problem.candidates
    columns, widths = design.columns_of(terms), np.diff(design.starts)[terms]
    quadratic = changed(problem.null, terms=terms, columns=columns, starts=starts_of(widths), places={})
    deviance = problem.family.derivatives(quadratic.linear_predictor(coef[columns], base_coef)).deviance
    return Fit(quadratic, widths, coef[columns], base_coef, deviance, problem.width)
