"""Where a new response will lie: the noise about a prediction, with the uncertainty of the coefficients."""

from typing import Any

import numpy as np

from bicsel.data import find_variable
from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.model.prediction import as_rows, expansions, known_predictor
from bicsel.model.record import FittedModel, Record
from bicsel.support import Columns, Floats, require_number
from bicsel.terms.number import finite_numbers


def prediction_intervals(
    record: Record, X: Any, level: float, offset: Any = None, clusters: Any = None, absorb: Any = None,
    trials: Any = None,
) -> Columns:  # fmt: skip
    require_number("interval", level, 0, 1)
    model, source = record.model, as_rows(record.model, X)
    (eta, variances), levels = (
        known_predictor(model, source, offset, clusters, absorb),
        np.array([[1 - level], [1 + level]]) / 2,
    )
    law = {**model.law, "quantiles": model.residual_quantiles, "trials": _trials(model, source, trials)}
    # With a scale, the noise was measured about predictions that lack the hidden effects too.
    unknown = variances - model.hidden_variance * model.kind.has_scale
    if record.refit is not None and not model.intercepts:
        block = np.hstack([np.ones((source.rows, 1)), *(expansion for *_, expansion in expansions(model, source))])
        unknown = unknown + np.einsum("ij,ij->i", block @ np.array(record.refit.covariance), block).clip(0)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = model.kind.interval(eta, unknown, law, levels)
            return {
                "prediction": model.kind.predict(model.kind.averaged_over(eta, variances)),
                "low": low,
                "high": high,
            }
    except KeyError:
        raise InputError(
            "This model's file says too little of the noise for an interval. Select and save it again."
        ) from None


def _trials(model: FittedModel, source: Source, given: Any) -> Floats | None:
    if model.trials is None:
        if given is not None:
            raise InputError("trials has no effect: the model was selected without them.")
        return None
    if given is None and not (source.named and model.trials in source.names):
        column = f", or the column {model.trials!r}" if model.trials else ""
        raise InputError(f"How far a share can stray depends on its trials. Give trials{column}.")
    given = np.full(source.rows, given) if isinstance(given, int | float) else model.trials if given is None else given
    part = find_variable(source, "trials", given)
    values = finite_numbers(part.values, part.title)
    part._replace(values=values).refuse((values < 1) | (values % 1 > 0), "Trials are whole numbers of at least 1.")
    return values
