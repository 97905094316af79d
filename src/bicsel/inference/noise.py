"""What the record says of the noise: the law that won, the rows set aside, and what those do to standard errors."""

import warnings
from collections import Counter

import numpy as np
from msgspec.structs import replace

from bicsel.errors import PredictionWarning
from bicsel.families.gaussian import GRID
from bicsel.inference.dependence import dependence_of
from bicsel.model.prediction import on_table
from bicsel.model.record import FittedModel, Noise, WildCell
from bicsel.search.result import SearchResult, SetAside
from bicsel.support import Flags, Floats

CERTAIN = 1e-6  # a row with less deviance than this moves no estimate


def noise_of(result: SearchResult, model: FittedModel) -> tuple[Noise, int]:
    """There follows the number of far rows that the model predicts for certain, and that so count as used."""
    family, parameters = result.problem.family, dict(result.noise_parameters)
    name = (family if parameters else family.plain).noise or family.name
    if family.rows.weights is not None and result.scoring.criterion.calibrates:
        parameters["design_effect"] = 1 / family.efficiency
    cells, agreeing = list[WildCell](), 0
    for lot in result.set_aside:
        wild = lot.rows & ~_are_certain(result, lot, model)
        cells += [WildCell(row, lot.column) for row in lot.table.rows.original[wild].tolist()]
        agreeing += int(np.count_nonzero(lot.rows & ~wild))
    dependence, more = dependence_of(result, inflation_of(result) is not None)
    return Noise(name, parameters | more, tuple(cells), dependence), agreeing


def _are_certain(result: SearchResult, lot: SetAside, model: FittedModel) -> Flags:
    """A far row on its own side of the boundary looks like separation. But the fit without it is the fit with it."""
    certain = np.zeros(len(lot.rows), bool)
    if result.problem.family.independent.can_separate:
        with warnings.catch_warnings(action="ignore", category=PredictionWarning):  # it is out of a curve's range
            family, eta = model.kind(lot.table.response, lot.table.rows), on_table(model, lot.table, Counter())
        residuals = np.atleast_2d(family.derivatives(family.from_model(eta)).residual)
        certain[lot.rows] = np.abs(residuals[:, lot.rows]).max(axis=0) < CERTAIN
    return certain


def inflation_of(result: SearchResult) -> Floats | None:
    """By row, as `Family.inflation` gives it. A named criterion takes the family at its word."""
    family = result.problem.family
    if not result.scoring.criterion.calibrates or (family.rows.weights is None and not result.noise_parameters):
        return None
    if family.precision is not None:  # the residuals will say
        return np.ones(family.rows.count)
    return family.inflation(result.plain.unpenalized.linear_predictor(), dict(result.noise_parameters))


def with_law(model: FittedModel, result: SearchResult) -> FittedModel:
    """With what a prediction interval needs."""
    (problem, fit, _), parameters = result.plain, dict(result.noise_parameters)
    family, rows = problem.family.independent, problem.family.rows
    # Each level's effect is fitted as a coefficient is, and errs as one does in a new row.
    levels = min(sum(len(each.levels) for each in model.effects), family.total / 2)
    spare = max(family.total - problem.base.rank - fit.df - levels, 1)
    if family.is_quadratic and not (rows.are_dependent or parameters):
        return replace(model, law={"variance": max(float(fit.deviance), 0.0) / spare, "df": spare})
    if not (family.has_scale or family.has_parameters):
        return replace(model, law=family.law(np.empty(0), spare, parameters))
    eta = family.from_model(on_table(model, problem.terms.table)) if rows.are_dependent else fit.linear_predictor()
    law, quantiles = family.law(eta, spare / (1 + levels / family.total), parameters), list[float]()
    if family.has_scale and law and result.problem.family.noise != family.noise:
        errors = family.y - eta
        centre = family.average(errors)
        quantiles = np.quantile(errors, GRID, weights=family.weights_of(np.ones(len(eta))), method="inverted_cdf")
        quantiles = (centre + (quantiles - centre) * ((family.total + levels) / spare) ** 0.5).tolist()
    return replace(model, law=law, residual_quantiles=tuple(quantiles))
