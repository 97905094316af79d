"""The tables that need no data: the coefficients, and one row about the fit."""

import numpy as np
from scipy import special

from bicsel.arrays import Floats
from bicsel.result.coefficients import coefficient_names
from bicsel.result.record import Record
from bicsel.result.summary import RATIOS
from bicsel.spec.checks import require_number
from bicsel.tables.frames import Columns, rows_of

STD_ERROR, LOW, HIGH = (f"{part}_ignoring_selection" for part in ("std_error", "low", "high"))


def tidy(record: Record, level: float = 0.95) -> Columns:
    model = record.model
    rows = [("(intercept)", "", "", True, model.intercept)] + [
        (name, term.name, term.shape, term.kept, value)
        for term in model.terms
        for column in term.columns
        for name, value in zip(coefficient_names(column), column.coef, strict=True)
    ]
    names, owners, shapes, kept, values = map(list, zip(*rows, strict=True))
    table = {"name": names, "term": owners, "shape": shapes, "kept": np.array(kept), "estimate": np.array(values)}
    table |= refit_intervals(record, np.eye(len(rows)), level)
    if ratio := RATIOS.get(model.family):
        is_effect = ~np.isin(shapes, ("", "smooth"))
        table[ratio.replace(" ", "_")] = np.where(is_effect, np.exp(np.minimum(values, 700)), np.nan)
    return rows_of(table, slice(int(model.family == "cox"), None))


def glance(record: Record) -> Columns:
    model = record.model
    row = {
        "response": model.response,
        "family": model.family,
        "rows": record.rows_used,
        "candidates": record.candidate_terms,
        "selected": sum(not term.kept for term in model.terms),
        "kept": sum(term.kept for term in model.terms),
        "df": record.df,
        "deviance": record.deviance,
        "base_deviance": record.null_deviance,
        "explained": np.nan if model.family == "cox" else record.explained,
        "method": record.method,
        "criterion": record.criterion,
        "score": record.score,
        "lambda": np.nan if record.level is None else record.level,
        "proven": record.proven,
        "converged": record.converged,
    }
    return {name: [value] for name, value in row.items()}


def critical_value(level: float, df: float | None) -> float:
    """Of a two-sided interval: Student's, or without `df` the normal one."""
    require_number("level", level, 0, 1)
    return float(special.ndtri((1 + level) / 2) if df is None else special.stdtrit(df, (1 + level) / 2))


def refit_intervals(record: Record, mixes: Floats, level: float) -> Columns:
    """Linear combinations of the unpenalized fit's coefficients, with their intervals."""
    if record.refit is None:
        return {name: np.full(len(mixes), np.nan) for name in (STD_ERROR, LOW, HIGH)}
    centre = mixes @ record.refit.coef
    error = np.sqrt(np.maximum(np.einsum("ij,ij->i", mixes @ np.array(record.refit.covariance), mixes), 0))
    error[(error == 0) & (centre == 0)] = np.nan  # a column that others determine was not estimated
    reach = critical_value(level, record.refit.residual_df) * error
    refitted = {"refitted": centre} if record.penalized else {}
    return refitted | {STD_ERROR: error, LOW: centre - reach, HIGH: centre + reach}
