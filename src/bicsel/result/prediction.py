"""A model's values on new data. Nothing here is compiled, so a saved model predicts at once."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.arrays import Floats
from bicsel.errors import InputError, PredictionWarning
from bicsel.inputs.names import Finder, counted, listed, row_name, suggestion
from bicsel.inputs.response import find_part
from bicsel.inputs.sources import Source, as_source
from bicsel.inputs.text import MISSING_MARKS, require_numbers
from bicsel.inputs.vectors import Vector, as_floats, as_labels, as_text, as_vector
from bicsel.result.record import Column, Model, Spline


def linear_predictor(model: Model, X: Any, offset: Any = None, *, unseen: Counter[str] | None = None) -> Floats:
    """One value per row; NaN where a value is missing and the model has no fill for it.

    A level that the model has not seen is an error. Resampling code passes a Counter as `unseen`: such a row then
    gets the factor's training mean, and is counted under the column's name.
    """
    source = _as_rows(model, X)
    total = model.intercept + _offset(model, source, offset)
    for _, column, expansion in _expansions(model, source, unseen):
        total += expansion @ column.coef
    if count := np.count_nonzero(np.isnan(total)):
        _note(f"No prediction for {counted(count, 'row')} with a missing value. Select with missing='impute' to fill.")
    return total


def predict(model: Model, X: Any, offset: Any = None, *, unseen: Counter[str] | None = None) -> Floats:
    """The mean response; for a Cox model, the risk relative to the average training row."""
    eta = linear_predictor(model, X, offset, unseen=unseen)
    if model.family == "gaussian":
        return eta
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-eta)) if model.family == "binomial" else np.exp(eta)


def contributions(model: Model, X: Any, *, unseen: Counter[str] | None = None) -> Floats:
    """Rows by terms: each term's part of the linear predictor, less its mean over the training rows."""
    source = _as_rows(model, X)
    parts = np.zeros((source.rows, len(model.terms)))
    for term, column, expansion in _expansions(model, source, unseen):
        parts[:, term] += (expansion - column.means) @ column.coef
    return parts


def survival(model: Model, X: Any, times: Any, offset: Any = None) -> Floats:
    """Rows by times: the probability of no event up to and including each time."""
    if model.baseline is None:
        raise InputError(f"Survival curves need a Cox model, and this one is {model.family}. Use predict.")
    times = as_floats(require_numbers(as_vector(np.atleast_1d(times), "times"), "times"))
    if not (times >= 0).all():
        raise InputError("times must be numbers of at least 0.")
    steps = np.searchsorted(model.baseline.times, times, side="right")
    hazard = np.array([0.0, *model.baseline.cumulative_hazard])[steps]
    return np.exp(-np.outer(predict(model, X, offset), hazard))


def expand(column: Column, values: Any, *, unseen: Counter[str] | None = None) -> Floats:
    """Rows by coefficients: what `column.coef` multiplies."""
    return _expand(column, as_vector(values, f"Column {column.name!r}"), unseen)


def _expansions(model: Model, source: Source, unseen: Counter[str] | None) -> Iterator[tuple[int, Column, Floats]]:
    columns = [(index, column) for index, term in enumerate(model.terms) for column in term.columns]
    places = _places(model, source, [column for _, column in columns])
    for (term, column), place in zip(columns, places, strict=True):
        yield term, column, _expand(column, source.column(place), unseen)


def _as_rows(model: Model, X: Any) -> Source:
    if model.width > 1 and getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict"):
        return as_source(X.to_dict())  # one row of a pandas frame
    if model.width > 1 and isinstance(X, np.ndarray | list | tuple) and len(X) and np.isscalar(X[0]):
        return as_source([X])
    return as_source(X, (column.name for term in model.terms for column in term.columns))


def _places(model: Model, source: Source, columns: list[Column]) -> list[int]:
    """Where the source holds each column: by name if both have names, or else by position."""
    width = len(source.names)
    if source.named:
        finder = Finder(source.names)
        places = [finder.position(column.name) for column in columns]
        absent = [column.name for column, place in zip(columns, places, strict=True) if place is None]
        if not absent:
            return places  # type: ignore[return-value]
        if model.named:
            raise InputError(
                f"The model needs {listed(absent)}, not in the data. {suggestion(absent[0], source.names)}"
            )
    if width != model.width:
        raise InputError(
            f"X has {counted(width, 'column')}, but the model was selected from {model.width:,}. "
            "Give them all in the same order, or a frame with the selected columns by name."
        )
    return [column.position for column in columns]


def _offset(model: Model, source: Source, offset: Any) -> Floats:
    if not model.has_offset:
        if offset is not None:
            raise InputError("offset has no effect: the model was selected without one.")
        return np.zeros(source.rows)
    if offset is None:
        if model.offset_name is None or not source.named or model.offset_name not in source.names:
            column = f", or the column {model.offset_name!r}" if model.offset_name else ""
            raise InputError(f"The model has an offset, so new data needs one too. Give offset{column}.")
        offset = model.offset_name
    elif isinstance(offset, int | float):
        return np.full(source.rows, float(offset))
    part = find_part(source, "offset", offset)
    return _finite_numbers(part.values, part.title)


def _finite_numbers(vector: Vector, title: str) -> Floats:
    values = as_floats(require_numbers(vector, title))
    for row in np.flatnonzero(np.isinf(values)):
        raise InputError(f"{title} is infinite in {row_name(row)}. Correct the cell, or leave it empty.")
    return values


def _expand(column: Column, vector: Vector, unseen: Counter[str] | None) -> Floats:
    if column.levels is not None:
        return _indicators(column, column.levels, vector, unseen)
    title = f"Column {column.name!r}"
    vector = require_numbers(vector, title)
    if vector.dtype.kind == "M" and not column.date:
        raise InputError(f"{title} holds dates, but held numbers when the model was selected.")
    values = _finite_numbers(vector, title)
    if column.fill is not None:
        values = np.where(np.isnan(values), float(column.fill), values)
    return values[:, None] if column.spline is None else _curves(column.name, column.spline, values)


def _indicators(column: Column, levels: tuple[str, ...], vector: Vector, unseen: Counter[str] | None) -> Floats:
    labels = as_text(as_labels(vector))
    place = {level: index for index, level in enumerate(levels)}
    values = Counter(map(_value_of, levels))
    by_value = {value: index for index, value in enumerate(map(_value_of, levels)) if values[value] == 1}
    blank, new = len(levels), len(levels) + 1  # two more rows of `table`
    table = np.vstack([np.eye(len(levels))[:, 1:], np.full(len(levels) - 1, np.nan), column.means])
    if column.fill is not None:
        blank = place[str(column.fill)]
    # A word such as "NA" is a missing value only among numbers, as it was in training.
    marks = MISSING_MARKS if all(isinstance(value, float) for value in values) else ()
    found = [
        place.get(label, blank if label.lower() in marks else by_value.get(_value_of(label), new))
        for label in labels.levels
    ]
    rows = np.array([*found, blank])[labels.codes]
    if new in found:
        if unseen is None:
            row = np.argmax(rows == new)
            raise InputError(
                f"Column {column.name!r} has the level {labels.levels[labels.codes[row]]!r} in {row_name(row)}, which "
                f"the model has not seen. Change it to one that it knows: {listed(levels)}."
            )
        unseen[column.name] += int(np.count_nonzero(rows == new))
    return table[rows]


def _value_of(label: str) -> float | str:
    """What a label still is after a file reader has taken it for a number or a truth value: "07" and "7" are one."""
    try:
        return float({"true": "1", "false": "0"}.get(label.lower(), label))
    except ValueError:
        return label


def _curves(name: str, spline: Spline, values: Floats) -> Floats:
    from scipy.interpolate import BSpline

    low, high = spline.knots[0], spline.knots[-1]
    if low == high:  # the column was constant
        return np.zeros((len(values), len(spline.basis)))
    curves = BSpline(np.array(spline.knots), np.array(spline.basis).T, spline.order - 1)
    inside = np.clip(values, low, high)
    expansion = curves(inside)
    beyond = np.flatnonzero(np.abs(values - inside) > 4 * np.spacing(abs(low) + abs(high)))  # the knots' own rounding
    if len(beyond):
        if spline.order > 1:
            expansion[beyond] += (values - inside)[beyond, None] * curves(inside[beyond], nu=1)
        _note(
            f"In {counted(len(beyond), 'row')}, {name!r} is outside its training range ({low:g} to {high:g}); "
            "its curve is continued as a straight line."
        )
    return expansion


def _note(text: str) -> None:
    warnings.warn(text, PredictionWarning, stacklevel=2)
