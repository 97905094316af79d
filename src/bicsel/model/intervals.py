"""Intervals for a model's coefficients."""

import numpy as np
from scipy import special

from bicsel.model.record import FittedModel, Record
from bicsel.support import Columns, Floats, require_number

STD_ERROR, LOW, HIGH = (f"{part}_ignoring_selection" for part in ("std_error", "low", "high"))


def ratios(model: FittedModel, values: Floats, low: Floats, high: Floats) -> Columns:
    """The odds, rate or hazard ratios and the ends of their intervals, if the family has such a ratio."""
    if not (name := (model.kind.words.ratio or "").replace(" ", "_")):
        return {}
    ends = {name: values, f"{name}_low": low + 0 * values, f"{name}_high": high + 0 * values}
    return {title: np.exp(np.minimum(logs, 700)) for title, logs in ends.items()}


def cutpoint_intervals(record: Record, level: float) -> Columns:
    """As `refit_intervals` gives them."""
    if record.refit is None:
        return refit_intervals(record, np.array(record.model.cutpoints), level)
    return _about(np.array(record.refit.cutpoints), np.array(record.refit.cutpoint_errors), record, level)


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
    return _about(centre, error, record, level)


def _about(centre: Floats, error: Floats, record: Record, level: float) -> Columns:
    assert record.refit is not None
    reach = critical_value(level, record.refit.residual_df) * error
    refitted = {"refitted": centre} if record.penalized else {}
    return refitted | {STD_ERROR: error, LOW: centre - reach, HIGH: centre + reach}
