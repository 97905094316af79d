"""A model's values on new data. Nothing here is compiled, so a saved model predicts at once."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bicsel.data import Table, find_variable
from bicsel.errors import InputError, PredictionWarning
from bicsel.formulas import DerivedSource
from bicsel.io.names import ArrayNames, Finder, suggestion
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.io.vectors import as_vector
from bicsel.model.effects import in_rows, in_source, with_effects
from bicsel.model.record import FittedModel
from bicsel.support import Floats, counted, listed
from bicsel.terms import kind_of
from bicsel.terms.number import finite_numbers
from bicsel.terms.recipe import Column


def linear_predictor(
    model: FittedModel, X: Any, offset: Any = None, clusters: Any = None, absorb: Any = None
) -> Floats:
    """That of the mean response; NaN where a value is missing and the model has no fill for it.

    The last axis runs over the rows. A multinomial model has one for each class but the first, and an ordinal one
    for each cutpoint.
    """
    eta, variances = known_predictor(model, as_rows(model, X), offset, clusters, absorb)
    return _averaged(model, eta - np.array(model.cutpoints)[:, None] if model.cutpoints else eta, variances)


def known_predictor(
    model: FittedModel, source: Source, offset: Any, clusters: Any, absorb: Any
) -> tuple[Floats, Floats]:
    """Without the effects that are not known for a row, and their variance."""
    total = _constant(model, source.rows) + _offset(model, source, offset)
    sloped = _add_columns(model, total, (each[1:] for each in expansions(model, source)))
    total, variances = with_effects(model, total, in_source(model, source, clusters, absorb), sloped)
    if count := np.count_nonzero(np.isnan(total)) // model.predictors:
        text = f"No prediction for {counted(count, 'row')} with a missing value. Select with missing='impute' to fill."
        warnings.warn(text, PredictionWarning, stacklevel=3)
    return total, variances


def _add_columns(model: FittedModel, eta: Floats, expanded: Iterable[tuple[Column, Floats]]) -> dict[str, Floats]:
    """In place. Returns the expansions that clusters' own slopes need."""
    sloped, wanted = {}, model.sloped
    for column, expansion in expanded:
        eta += model.times(expansion, column)
        if column.name in wanted:
            sloped[column.name] = expansion
    return sloped


def _constant(model: FittedModel, rows: int) -> Floats:
    return np.outer(model.intercepts, np.ones(rows)) if model.intercepts else np.full(rows, model.intercept)


def _averaged(model: FittedModel, eta: Floats, variances: Floats) -> Floats:
    return model.kind.averaged_over(eta, variances) if variances.any() else eta


def predict(model: FittedModel, X: Any, offset: Any = None, clusters: Any = None, absorb: Any = None) -> Floats:
    """By row; or for classes, rows by classes."""
    eta = linear_predictor(model, X, offset, clusters, absorb)
    with np.errstate(over="ignore"):
        return model.kind.predict(eta).T


def on_table(model: FittedModel, table: Table, unseen: Counter[str] | None = None) -> Floats:
    """The linear predictor of a table's rows, without the offset or cutpoints. See `Factor.expand` for `unseen`."""
    eta = _constant(model, table.rows.count)
    values = (
        expand(own, *(table.column(each.position) for each in own.inputs), unseen=unseen) for own in model.columns
    )
    sloped = _add_columns(model, eta, zip(model.columns, values, strict=True))
    eta, variances = with_effects(model, eta, in_rows(model, table.rows), sloped, unseen)
    return eta if model.cutpoints else _averaged(model, eta, variances)


def contributions(model: FittedModel, X: Any) -> Floats:
    """Rows by terms, and for a multinomial model by classes: each part of the linear predictor, less its mean."""
    source = as_rows(model, X)
    parts = np.zeros((source.rows, len(model.terms), *np.shape(model.intercepts or 0)))
    for term, column, expansion in expansions(model, source):
        parts[:, term] += model.times(expansion - column.means, column).T
    return parts


def expand(column: Column, *inputs: Any, unseen: Counter[str] | None = None) -> Floats:
    """Rows by coefficients: what `column.coef` multiplies, given the values of each of `column.inputs`."""
    vectors: Any = [as_vector(own, f"Column {each.name!r}") for each, own in zip(column.inputs, inputs, strict=True)]
    return kind_of(column).expand(column, vectors if column.parts else vectors[0], unseen)


def expansions(model: FittedModel, source: Source) -> Iterator[tuple[int, Column, Floats]]:
    inputs = model.inputs
    places = dict(zip((each.name for each in inputs), _places(model, source, inputs), strict=True))
    for index, term in enumerate(model.terms):
        for column in term.columns:
            yield index, column, expand(column, *(source.column(places[each.name]) for each in column.inputs))


def as_rows(model: FittedModel, X: Any) -> Source:
    """With any columns that a formula works out."""
    source = _as_source(model, X)
    if model.derived and not source.named:
        raise InputError(f"The model works out {listed(list(model.derived))}, and so needs a frame with named columns.")
    return DerivedSource(source, model.derived) if model.derived else source


def _as_source(model: FittedModel, X: Any) -> Source:
    if model.width > 1 and getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict"):
        return as_source(X.to_dict())  # one row of a pandas frame
    if model.width > 1 and isinstance(X, np.ndarray | list | tuple) and len(X) and np.isscalar(X[0]):
        return as_source([X])
    named: list[Any] = [*model.inputs, *model.effects, *model.strata]
    return as_source(X, [each.name for each in named] + [model.trials or "", *model.origins])


def _places(model: FittedModel, source: Source, columns: list[Column]) -> list[int]:
    """Where the source holds each column: by name if both have names, or else by position."""
    width = len(source.names)
    if source.named:
        finder, positions = Finder(source.names), [column.position for column in columns]
        places = [finder.position(column.name) for column in columns]
        claims = Counter(places)  # a column in another letter case stands for only one of the model's
        absent = [
            column.name
            for column, place in zip(columns, places, strict=True)
            if place is None or (claims[place] > 1 and source.names[place] != column.name)
        ]
        are_invented = width == model.width and set(source.names) == set(ArrayNames(width))
        if not (absent or model.named or are_invented) and width == model.width and places != positions:
            raise InputError(
                f"The model was selected from an array, whose columns it calls x0, x1 and so on. This frame has such "
                f"names in other places: {listed(source.names)}. Give an array, or select with names."
            )
        if not absent:
            return places  # type: ignore[return-value]
        if model.named and not are_invented:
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
