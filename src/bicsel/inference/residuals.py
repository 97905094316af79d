"""The selected model beside its training rows."""

import numpy as np

from bicsel.model.prediction import on_table
from bicsel.model.record import FittedModel
from bicsel.search.result import SearchResult
from bicsel.support import Columns, Floats


def residuals(result: SearchResult, model: FittedModel) -> Columns:
    """By row: the linear predictor; the family's own residual and its weight; the score and its curvature."""
    family, table = result.problem.family.independent, result.problem.terms.table
    eta = on_table(model, table)
    at, (values, weights) = family.derivatives(eta - family.shift), family.residuals(eta - family.shift)
    rows = {"fitted": eta if table.rows.offset is None else eta + table.rows.offset, "score": at.residual}
    curvature = np.ones(len(eta)) if at.curvature is None else np.maximum(at.curvature, 1e-12)
    return rows | {"residual": values, "weight": weights, "curvature": curvature}


def spreads(result: SearchResult, model: FittedModel) -> Floats:
    """By coefficient: a numeric column's standard deviation, which puts its effect on a scale with the others."""
    average, table, found = result.problem.family.average, result.problem.terms.table, np.ones(len(model.columns))
    for at, column in enumerate(model.columns):
        if column.levels is None:
            values = table.numbers_at(column.position)
            found[at] = average((values - average(values)) ** 2) ** 0.5
    return np.repeat(found, [len(column.coef) for column in model.columns])
