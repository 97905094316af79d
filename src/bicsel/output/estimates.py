"""The tables that need no data: the coefficients, and one row about the fit."""

import numpy as np

from bicsel.model.intervals import HIGH, LOW, STD_ERROR, cutpoint_intervals, ratios, refit_intervals
from bicsel.model.record import Record
from bicsel.model.uncentred import uncentred
from bicsel.support import Columns


def tidy(record: Record, level: float = 0.95, centred: bool = False) -> Columns:
    """If `centred`, a parent's coefficient is its effect at the mean of its partners, and not where they are 0."""
    record = record if centred else uncentred(record)
    model = record.model
    constants = zip(model.by_class(["(intercept)"]), model.intercepts or [model.intercept], strict=True)
    rows = [(name, "", "", True, value) for name, value in constants]
    rows += [(name, t.name, t.shape, t.kept, value) for t in model.terms for name, value in model.coef_of(t)]
    intervals = refit_intervals(record, np.eye(len(rows), len(rows) * (record.refit is not None)), level)
    if any(effects.absorbed for effects in model.effects):  # the intercept is only their mean
        for name in (STD_ERROR, LOW, HIGH):
            intervals[name][0] = np.nan
    if model.cutpoints:
        rows += [(name, "", "", True, value) for name, value in model.named_cutpoints]
        intervals = {name: np.append(intervals[name], more) for name, more in cutpoint_intervals(record, level).items()}
    names, owners, shapes, kept, values = map(list, zip(*rows, strict=True))
    table: Columns = {"name": names, "term": owners}
    if model.intercepts and model.labels:
        table["class"] = [str(label) for label in model.labels[1:]] * (len(rows) // model.predictors)
    table |= {"shape": shapes, "kept": np.array(kept), "estimate": np.array(values)} | intervals
    table |= ratios(model, np.where(np.isin(shapes, ("", "smooth")), np.nan, values), table[LOW], table[HIGH])
    return {name: values[not model.kind.has_intercept :] for name, values in table.items()}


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
        "explained": record.explained if model.kind.words.explained else np.nan,
        "method": record.method,
        "criterion": record.criterion,
        "score": record.score,
        "lambda": np.nan if record.lambda_ is None else record.lambda_,
        "proven": record.proven,
        "converged": record.converged,
    }
    return {name: [value] for name, value in row.items()}
