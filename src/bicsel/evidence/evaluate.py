"""Held-out error of the whole procedure: the selection is made anew without each fold."""

import math
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bicsel.arrays import Floats
from bicsel.errors import PredictionWarning
from bicsel.evidence.concordance import concordant_pairs
from bicsel.evidence.readable import Readable
from bicsel.evidence.resampling import Study
from bicsel.evidence.training import linear_predictor, part_of, select_on
from bicsel.families import family_of
from bicsel.families.base import Family
from bicsel.inputs.names import counted
from bicsel.inputs.table import Response
from bicsel.result.recording import Layout
from bicsel.result.summary import printable
from bicsel.spec.checks import require_count
from bicsel.tables.export import format_table
from bicsel.tables.frames import Columns, to_frame

Totals = dict[str, tuple[float, float]]  # by measure: a sum over held-out rows or pairs, and their weight


@dataclass(frozen=True, repr=False)
class Evaluation(Readable):
    """The baseline is the model with no terms, fitted to the same training rows."""

    table: Any  # a row per measure: its value, the baseline's, and the standard error of their difference
    folds: Any  # a row per fold: its measures and the terms selected without it
    metrics: dict[str, float]
    baseline: dict[str, float]
    explained: float  # the share of the baseline's held-out deviance that is gone; for Gaussian data, R squared
    size: float  # the mean number of terms
    unseen: dict[str, int]  # by factor: the held-out rows whose level the training rows lacked

    def __str__(self) -> str:
        lines = [f"Held-out error over {len(self.folds)} folds, each with its own selection", ""]
        lines += [format_table(self.table, "text"), f"Terms in a model, on average: {self.size:.1f}"]
        if "concordance" not in self.metrics:
            lines.append(f"Share of the baseline's held-out deviance explained: {self.explained:.1%}")
        for name, count in self.unseen.items():
            lines.append(
                printable(f"{name!r} had a level unseen in training in {counted(count, 'row')}, given its mean.")
            )
        return "\n".join(lines)


@dataclass(slots=True)
class _Fold:
    model: Totals
    baseline: Totals
    terms: list[str]
    unseen: Counter[str]


def evaluate(
    X: Any, y: Any, *, folds: int = 10, repeats: int = 1, clusters: Any = None, seed: int = 0, **options: Any
) -> Evaluation:
    """How well `select` with these options predicts rows that it has not seen.

    The rows are split into `folds`, `repeats` times over. `clusters` is a column's name or a vector; rows with one
    value stay in one fold.
    """
    require_count("folds", folds, 2)
    require_count("repeats", repeats, 1)
    study = Study(X, y, options, clusters, seed)
    held = [share for _ in range(repeats) for share in study.split([1 / folds] * folds, study.random) if share.any()]
    for share in held:
        study.require_usable(1 - share, "Use more folds.")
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
    metrics, baseline = (dict(zip(table["measure"], table[part], strict=True)) for part in ("model", "baseline"))
    loss, library = table["measure"][0], study.table.library
    by_fold["terms"] = [", ".join(fold.terms) for fold in results]
    return Evaluation(
        to_frame(table, library), to_frame(by_fold, library), metrics, baseline,
        1 - metrics[loss] / baseline[loss] if baseline[loss] > 0 else 0.0, float(by_fold["size"].mean()),
        dict(sum((fold.unseen for fold in results), Counter[str]())),
    )  # fmt: skip


def _try_fold(study: Study, held: Floats) -> _Fold:
    table, unseen = study.table, Counter[str]()
    outcome = select_on(part_of(table, 1 - held), study.options)
    model = Layout(outcome.working.problem, outcome.fit).model()
    whole, training = study.outcome.working.problem.family, outcome.working.problem.family
    measure = partial(_measures, table.response, whole, held)
    constant = np.full(len(held), _best_constant(training))
    names = [term.name for term in model.terms]
    return _Fold(measure(linear_predictor(model, table, unseen)), measure(constant), names, unseen)


def _best_constant(family: Family) -> float:
    constant = family.first_intercept()
    for _ in range(8 if family.name == "binomial" and family.offset is not None else 0):  # no closed form
        local = family.local(np.full(len(family.y), constant))
        constant += float(np.clip(local.residual.sum() / np.sum(local.curvature), -2, 2))  # type: ignore[arg-type]
    return constant + family.shift


def _measures(response: Response, whole: Family, held: Floats, eta: Floats) -> Totals:
    """The first is the deviance, under the name and on the scale that is usual for the family."""
    weights = held if whole.weights is None else held * whole.weights
    rows, total, y = held > 0, float(weights.sum()), response.values
    full = eta if response.offset is None else eta + response.offset
    if response.event is not None:
        pairs = concordant_pairs(y[rows], response.event[rows], full[rows], weights[rows])
        return {"deviance": (_added_deviance(response, whole, held, eta), total), "concordance": pairs}
    if response.family == "gaussian":
        misses = np.abs(y - full)
        return {"mse": (float(weights @ misses**2), total), "mae": (float(weights @ misses), total)}
    deviance = whole.at(full, whole.y, weights).deviance
    if response.family == "poisson":
        return {"deviance": (deviance, total), "mae": (float(weights[rows] @ np.abs(y - np.exp(full))[rows]), total)}
    return {
        "log_loss": (deviance / 2, total),
        "brier": (float(weights @ (y - special.expit(full)) ** 2), total),
        "error_rate": (float(weights @ ((full > 0) != y)), total),
        "auc": concordant_pairs(1 - y[rows], y[rows], full[rows], weights[rows]),
    }


def _added_deviance(response: Response, whole: Family, held: Floats, eta: Floats) -> float:
    """A partial likelihood is no sum over rows, so take what the held-out ones add (Verweij and van Houwelingen)."""
    share = 1 - held
    weights = share if whole.weights is None else share * whole.weights
    if (counts := response.counts) is not None:  # so that each row's repeats stay a whole number in spite of rounding
        response, share = replace(response, counts=None), np.round(share * counts, 9)
    training = family_of(response, share)
    return whole.local(eta).deviance - float(weights.sum()) / training.rows * training.local(eta).deviance
