"""The selected model beside its training rows."""

import math

import numpy as np

from bicsel.families.derivatives import Derivatives
from bicsel.model.prediction import on_table
from bicsel.model.record import FittedModel
from bicsel.search.result import SearchResult
from bicsel.support import Columns, Floats, require_choice
from bicsel.terms.recipe import Column


def residuals_by_row(result: SearchResult, model: FittedModel, kind: str) -> Floats:
    """For every row that was read, with NaN for one that was not used."""
    require_choice("kind", kind, ("response", "pearson"))
    result.problem.family.rows.require_real("A residual")
    family, table = result.problem.family.independent, result.problem.terms.table
    eta = family.from_model(on_table(model, table))
    values = (family.errors(eta) if kind == "response" else family.pearson(eta)).T
    out = np.full((table.rows.read, *values.shape[1:]), np.nan)
    out[table.rows.original] = values
    return out


def residuals(result: SearchResult, model: FittedModel) -> Columns:
    """By row: the linear predictor; the family's own residual and its weight; the score and its curvature.

    A multinomial model has instead each row's chance of each class, and what that misses.
    """
    family, table = result.problem.family.independent, result.problem.terms.table
    fitted = on_table(model, table)
    if model.intercepts:
        errors, weights = family.errors(family.from_model(fitted)), family.weights_of(np.ones(table.rows.count))
        chances = family.predict(fitted).ravel()
        return {"fitted": chances, "residual": errors.ravel(), "weight": np.tile(weights, len(errors))}
    at, (values, weights) = family.derivatives(eta := family.from_model(fitted)), family.residuals(eta)
    if family.has_scale:
        at = Derivatives(0.0, family.y - eta, None)
    rows = {"fitted": fitted if table.rows.offset is None else fitted + table.rows.offset, "score": at.residual}
    curvature = np.ones(len(eta)) if at.curvature is None else np.maximum(at.curvature, 1e-12)
    return rows | {"residual": values, "weight": weights, "curvature": curvature}


def spreads(result: SearchResult, model: FittedModel) -> Floats:
    """By coefficient: a numeric column's standard deviation, which puts its effect on a scale with the others."""
    average, table = result.problem.family.average, result.problem.terms.table

    def deviation(column: Column) -> float:
        values = table.numbers_at(column.position)
        return average((values - average(values)) ** 2) ** 0.5

    found = [math.prod(deviation(each) for each in own.inputs if each.levels is None) for own in model.columns]
    return np.repeat(np.array(found, float), [len(column.coef) for column in model.columns])
