"""A model's values on new data. Nothing here is compiled, so a saved model predicts at once."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.data import Table, find_variable
from bicsel.errors import InputError, PredictionWarning
from bicsel.io.names import Finder, suggestion
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.io.text import require_numbers
from bicsel.io.vectors import as_floats, as_vector
from bicsel.model.effects import in_rows, in_source, with_effects
from bicsel.model.record import FittedModel
from bicsel.support import Floats, counted, listed
from bicsel.terms import kind_of
from bicsel.terms.number import finite_numbers
from bicsel.terms.recipe import Column


def linear_predictor(
    model: FittedModel, X: Any, offset: Any = None, clusters: Any = None, absorb: Any = None
) -> Floats:
    """One value per row; NaN where a value is missing and the model has no fill for it."""
    source = _as_rows(model, X)
    total = model.intercept + _offset(model, source, offset)
    for _, column, expansion in _expansions(model, source):
        total += expansion @ column.coef
    total = with_effects(model, total, in_source(model, source, clusters, absorb))
    if count := np.count_nonzero(np.isnan(total)):
        text = f"No prediction for {counted(count, 'row')} with a missing value. Select with missing='impute' to fill."
        warnings.warn(text, PredictionWarning, stacklevel=2)
    return total


def predict(model: FittedModel, X: Any, offset: Any = None, clusters: Any = None, absorb: Any = None) -> Floats:
    eta = linear_predictor(model, X, offset, clusters, absorb)
    with np.errstate(over="ignore"):
        return model.kind.predict(eta)


def on_table(model: FittedModel, table: Table, unseen: Counter[str] | None = None) -> Floats:
    """The linear predictor of a table's rows, without the offset. See `Factor.expand` for `unseen`."""
    eta = np.full(table.rows.count, model.intercept)
    for column in model.columns:
        eta += expand(column, table.column(column.position), unseen) @ column.coef
    return with_effects(model, eta, in_rows(model, table.rows), unseen)


def contributions(model: FittedModel, X: Any) -> Floats:
    """Rows by terms: each term's part of the linear predictor, less its mean over the training rows."""
    source = _as_rows(model, X)
    parts = np.zeros((source.rows, len(model.terms)))
    for term, column, expansion in _expansions(model, source):
        parts[:, term] += (expansion - column.means) @ column.coef
    return parts


def survival(model: FittedModel, X: Any, times: Any, *given: Any) -> Floats:
    """Rows by times: the probability of no event up to and including each time. The rest is as for `predict`."""
    if model.baseline is None:
        raise InputError(f"Survival curves need a Cox model, and this one is {model.family}. Use predict.")
    times = as_floats(require_numbers(as_vector(np.atleast_1d(times), "times"), "times"))
    if not (times >= 0).all():
        raise InputError("times must be numbers of at least 0.")
    steps = np.searchsorted(model.baseline.times, times, side="right")
    hazard = np.array([0.0, *model.baseline.cumulative_hazard])[steps]
    return np.exp(-np.outer(predict(model, X, *given), hazard))


def expand(column: Column, values: Any, unseen: Counter[str] | None = None) -> Floats:
    """Rows by coefficients: what `column.coef` multiplies."""
    return kind_of(column).expand(column, as_vector(values, f"Column {column.name!r}"), unseen)


def _expansions(model: FittedModel, source: Source) -> Iterator[tuple[int, Column, Floats]]:
    columns = [(index, column) for index, term in enumerate(model.terms) for column in term.columns]
    places = _places(model, source, model.columns)
    for (term, column), place in zip(columns, places, strict=True):
        yield term, column, expand(column, source.column(place))


def _as_rows(model: FittedModel, X: Any) -> Source:
    if model.width > 1 and getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict"):
        return as_source(X.to_dict())  # one row of a pandas frame
    if model.width > 1 and isinstance(X, np.ndarray | list | tuple) and len(X) and np.isscalar(X[0]):
        return as_source([X])
    return as_source(X, [*(each.name for each in model.columns), *(each.name for each in model.effects)])


def _places(model: FittedModel, source: Source, columns: list[Column]) -> list[int]:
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


def _offset(model: FittedModel, source: Source, offset: Any) -> Floats:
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
    part = find_variable(source, "offset", offset)
    return finite_numbers(part.values, part.title)
