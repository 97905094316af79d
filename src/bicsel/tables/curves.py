"""A term's fitted curve on a grid."""

from numbers import Integral
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.inputs.names import listed
from bicsel.result.prediction import expand
from bicsel.result.record import Column, Record
from bicsel.result.selection import Selection
from bicsel.spec.checks import require_count
from bicsel.tables.estimates import refit_intervals
from bicsel.tables.frames import Columns


def curve(selection: Selection, term: str, points: Any = 100, level: float = 0.95) -> Columns:
    record = selection.record
    column, first = column_of(record, term)
    grid = _grid(selection, column, int(points)) if isinstance(points, Integral) else np.atleast_1d(points)
    centred = expand(column, grid) - column.means
    mixes = np.zeros((len(grid), 1 + len(selection.coef)))
    mixes[:, first : first + len(column.coef)] = centred
    return {"x": grid, "estimate": centred @ column.coef, **refit_intervals(record, mixes, level)}


def column_of(record: Record, term: str) -> tuple[Column, int]:
    """The one column of a selected term, and the place of its first coefficient in the refit."""
    first = 1
    for other in record.model.terms:
        if other.name == term and len(other.columns) == 1:
            return other.columns[0], first
        if other.name == term:
            raise InputError(f"{term!r} is a group of columns, which has no curve. See tidy() or contributions().")
        first += sum(len(column.coef) for column in other.columns)
    names = listed([other.name for other in record.model.terms]) or "none"
    raise InputError(f"{term!r} is not a term of the selected model. Its terms are: {names}.")


def _grid(selection: Selection, column: Column, count: int) -> Any:
    require_count("points", count, 2)
    if column.levels is not None:
        return list(column.levels)
    if column.spline is not None:
        return np.linspace(column.spline.knots[0], column.spline.knots[-1], count)
    if not selection.has_data:
        raise InputError(f"A loaded model does not hold the range of {column.name!r}. Give points as a list of values.")
    from bicsel.evidence.training import numbers_at

    values = numbers_at(selection.origin("curve").outcome.working.problem.terms.table, column.position)
    return np.linspace(values.min(), values.max(), count)
