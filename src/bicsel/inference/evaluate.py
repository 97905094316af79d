"""Held-out error of the whole procedure: the selection is made anew without each fold."""

import math
import warnings
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from bicsel.engine import Objective, fit_base
from bicsel.errors import PredictionWarning
from bicsel.families.base import Totals
from bicsel.inference.layout import Layout
from bicsel.inference.study import Study
from bicsel.model.prediction import on_table
from bicsel.support import Columns, Floats


class _Fold(NamedTuple):
    model: Totals
    baseline: Totals
    terms: list[str]
    unseen: Counter[str]


def held_out_errors(study: Study, folds: int, repeats: int, seed: int) -> tuple[Columns, Columns, dict[str, int]]:
    """A table by measure, a table by fold, and by factor the held-out rows whose level the training rows lacked."""
    random = np.random.default_rng(seed)
    held = [share for _ in range(repeats) for share in study.split([1 / folds] * folds, random) if share.any()]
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
    return table, by_fold, dict(sum((fold.unseen for fold in results), Counter[str]()))


def _try_fold(study: Study, held: Floats) -> _Fold:
    result, unseen, whole = study.select(study.resample(1 - held, "Use more folds.")), Counter[str](), study.family
    problem, fit, _ = result.plain
    model = Layout(problem, fit).model()
    constant = problem.base.basis[: problem.family.has_intercept]
    intercept = fit_base(Objective(problem.design, problem.family, constant))[0].base_coef @ constant[:, 0]
    etas = on_table(model, study.table, unseen), np.full(len(held), intercept + problem.family.shift)
    own, baseline = (whole.measures(held, eta - whole.shift) for eta in etas)
    return _Fold(own, baseline, [term.name for term in model.terms], unseen)
