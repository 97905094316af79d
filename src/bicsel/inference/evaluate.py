"""Held-out error of the whole procedure: the selection is made anew without each fold."""

import math
import warnings
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.data import Fold
from bicsel.engine import fit_base
from bicsel.errors import PredictionWarning
from bicsel.families.base import Totals
from bicsel.inference.dependence import notes_on_dependence
from bicsel.inference.layout import Layout
from bicsel.inference.study import Study
from bicsel.model.prediction import on_table
from bicsel.options.options import Options
from bicsel.support import Columns, Ints, changed


class _Fold(NamedTuple):
    model: Totals
    baseline: Totals
    terms: list[str]
    unseen: Counter[str]


def held_out_errors(study: Study, folds: int, repeats: int, seed: int) -> tuple[Columns, Columns, dict[str, int], Ints]:
    """A table by measure and one by fold; by factor, the held-out rows with a new level; and each row's fold."""
    random = np.random.default_rng(seed)
    rows = study.table.rows.timed
    repeats = 1 if rows.are_forecast else repeats  # nothing is random about folds in time
    drawn = (fold for _ in range(repeats) for fold in rows.folds(folds, random, study.family.outcomes))
    held = [fold for fold in map(study.family.trainable, drawn) if fold.held.any()]
    folds = max(len(held), 2) if rows.are_forecast else folds
    with warnings.catch_warnings(action="ignore", category=PredictionWarning):  # some rows always lie out of range
        results = study.each("Selecting in each fold", partial(_try_fold, study), held)

    table: Columns = {"measure": [], "model": [], "baseline": [], "std_error_of_difference": []}
    by_fold: Columns = {"fold": np.arange(1, len(held) + 1), "size": np.array([len(fold.terms) for fold in results])}
    for name in results[0].model:
        sums = np.array([[fold.model[name][0], *fold.baseline[name]] for fold in results]).T
        with np.errstate(all="ignore"):  # a small fold may have no pair to compare
            means, by_fold[name] = sums[:2].sum(axis=1) / sums[2].sum(), sums[0] / sums[2]
            surprises = sums[0] - sums[1] - (means[0] - means[1]) * sums[2]
            error = math.sqrt(surprises @ surprises * repeats * folds / (folds - 1)) / sums[2].sum()
        for column, value in zip(table.values(), (name, *means.tolist(), float(error)), strict=True):
            column.append(value)
    by_fold["terms"] = [", ".join(fold.terms) for fold in results]
    fold_of, shares = np.zeros(rows.read, np.int64), np.array([fold.held for fold in held[:folds]])
    fold_of[rows.original] = (shares.argmax(axis=0) + 1) * shares.any(axis=0)
    return table, by_fold, dict(sum((fold.unseen for fold in results), Counter[str]())), fold_of


def how_held_out(study: Study) -> tuple[str, ...]:
    rows, said = study.table.rows.timed, []
    if study.table.rows.are_dependent:
        said.append("The baseline has the same covariance, and any effects of known clusters and absorbed factors.")
    if rows.are_forecast:
        said.append("Folds run forward in time: each part of the later half is predicted from all that came before.")
    elif rows.clusters:
        said.append("Each fold holds out whole clusters.")
    return *notes_on_dependence(study.whole), *said


def _try_fold(study: Study, fold: Fold) -> _Fold:
    training, unseen, whole = study.resample(fold.training, "Use more folds."), Counter[str](), study.family
    problem, fit, _ = study.select(training).plain
    model = Layout(problem, fit).model()
    if training.rows.are_dependent:
        bare = Options.of({"max_terms": 0, "criterion": "bic"})
        empty = study.select(changed(training, keep=(), penalty_factor=None, pairing=None), options=bare).plain
        alone = whole.from_model(on_table(Layout(*empty[:2]).model(), study.table, Counter()))
    else:
        constant = problem.base.basis[: problem.family.has_intercept]
        objective = changed(problem.objective, base=constant)
        alone = objective.combine(fit_base(objective)[0].base_coef, constant[:, :1])
        alone = (alone + problem.family.shift - whole.shift).repeat(len(fold.held), axis=-1)
    own, baseline = (
        whole.measures(fold.held, eta) for eta in (whole.from_model(on_table(model, study.table, unseen)), alone)
    )
    return _Fold(own, baseline, [term.name for term in model.terms], unseen)
