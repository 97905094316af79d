"""A term's fitted curve on a grid."""

from numbers import Integral
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.model.intervals import refit_intervals
from bicsel.model.prediction import expand
from bicsel.model.record import Record
from bicsel.output.pairs import pair_curves
from bicsel.support import Columns, Floats, listed, require_count
from bicsel.terms.recipe import Column


def curve(record: Record, term: str, values: Floats | None, points: Any = 100, level: float = 0.95) -> Columns:
    """`values` are the term's numbers in the training rows, where they are at hand."""
    column, first = column_of(record, term)
    if column.parts:
        return pair_curves(record, column, points, level)
    grid = _grid(column, values, int(points)) if isinstance(points, Integral) else np.atleast_1d(points)
    model, table = record.model, {"x": grid}
    centred = np.kron(expand(column, grid) - column.means, np.eye(model.predictors))
    if model.intercepts and model.labels:
        table = {"x": np.repeat(grid, model.predictors), "class": [*map(str, model.labels[1:])] * len(grid)}
    mixes = np.zeros((len(centred), model.predictors + sum(len(other.coef) for other in model.columns)))
    mixes[:, first : first + len(column.coef)] = centred
    return {**table, "estimate": centred @ column.coef, **refit_intervals(record, mixes, level)}


def column_of(record: Record, term: str) -> tuple[Column, int]:
    """The one column of a selected term, and the place of its first coefficient in the refit."""
    first = record.model.predictors
    for other in record.model.terms:
        if other.name == term and len(other.columns) == 1:
            return other.columns[0], first
        if other.name == term:
            raise InputError(f"{term!r} is a group of columns, which has no curve. See tidy() or contributions().")
        first += sum(len(column.coef) for column in other.columns)
    names = listed([other.name for other in record.model.terms]) or "none"
    raise InputError(f"{term!r} is not a term of the selected model. Its terms are: {names}.")


def _grid(column: Column, values: Floats | None, count: int) -> Any:
    require_count("points", count, 2)
    if column.levels is not None:
        return list(column.levels)
    if column.spline is not None:
        return np.linspace(column.spline.knots[0], column.spline.knots[-1], count)
    if values is None:
        raise InputError(f"A loaded model does not hold the range of {column.name!r}. Give points as a list of values.")
    return np.linspace(values.min(), values.max(), count)
