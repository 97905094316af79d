"""The rows that a selection used: a column's values, a model's values, and a selection on some of them."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from bicsel.arrays import Floats
from bicsel.design.terms import Terms
from bicsel.inputs import storages
from bicsel.inputs.table import Factor, Table
from bicsel.inputs.vectors import Labels, Vector, as_floats
from bicsel.result.prediction import expand
from bicsel.result.record import Model
from bicsel.search.outcome import Outcome
from bicsel.search.run import run
from bicsel.spec.options import Options
from bicsel.watch import Watch


def values_at(table: Table, position: int) -> Vector:
    for factor in table.factors:
        if factor.position == position:
            return Labels(factor.codes, list(factor.levels), declared=True)
    return numbers_at(table, position)


def numbers_at(table: Table, position: int) -> Floats:
    return as_floats(storages.column(table.numbers, int(np.argmax(table.number_positions == position))))


def linear_predictor(model: Model, table: Table, unseen: Counter[str] | None = None) -> Floats:
    """Without the offset."""
    eta = np.full(len(table.response.values), model.intercept)
    for column in (column for term in model.terms for column in term.columns):
        eta += expand(column, values_at(table, column.position), unseen=unseen) @ column.coef
    return eta


def part_of(table: Table, share: Floats) -> Table:
    """The table of a resample, which has this share of each row's repeats."""
    rows, response = share > 0, table.response
    vectors: dict[str, Any] = {
        name: values[rows]
        for name in ("values", "event", "weights", "offset")
        if (values := getattr(response, name)) is not None
    }
    if response.counts is not None:
        vectors["counts"] = np.round(response.counts * share, 9)[rows]
    factors = []
    for factor in table.factors:
        labels = Labels(factor.codes, list(factor.levels)).only(rows)
        factors.append(Factor(factor.position, labels.codes, tuple(labels.levels)))
    numbers = storages.take_rows(table.numbers, rows)
    return replace(table, numbers=numbers, factors=factors, response=replace(response, **vectors), used=None)


def select_on(table: Table, options: Options) -> Outcome:
    """The whole procedure once more, quietly."""
    return run(Terms(table, options), options, Watch(False, options.time_limit))
