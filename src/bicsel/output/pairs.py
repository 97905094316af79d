"""What a pair does: the joint effect of its columns along one of them, at a few values of the other."""

from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from bicsel.formulas.expressions import evaluate
from bicsel.model.intervals import refit_intervals
from bicsel.model.prediction import expand
from bicsel.model.record import FittedModel, Record
from bicsel.support import Columns, Floats, require_count
from bicsel.terms.recipe import Column


def axes_of(column: Column) -> list[Column]:
    """Its parts, with the one that has the most values first."""
    return sorted(column.parts, key=lambda part: (part.levels is not None, -len(part.levels or set(part.quantiles))))


def pair_curves(record: Record, column: Column, points: Any = 100, level: float = 0.95) -> Columns:
    """It sums every term of these columns alone. Any other column of a product is at its mean."""
    model, (first, *others) = record.model, axes_of(column)
    grid = _along(first, int(points)) if isinstance(points, Integral) else list(np.atleast_1d(points))
    *settings, x = map(list, zip(*product(*map(_few_values, others), grid), strict=True))
    values = _with_derived(model, dict(zip((part.name for part in (*others, first)), (*settings, x), strict=True)))
    blocks = [np.zeros((len(x), 1))]
    for own in model.columns:
        inputs = [values[each.name] for each in own.inputs if each.name in values]
        is_about = len(inputs) == len(own.inputs)
        blocks.append(expand(own, *inputs) - own.means if is_about else np.zeros((len(x), len(own.means))))
    mixes: Floats = np.kron(np.hstack(blocks), np.eye(count := model.predictors)).astype(float)
    said = [", ".join(map(_setting, others, row)) for row in zip(*settings, strict=True)]
    table: Columns = {"x": np.repeat(x, count), "at": [text for text in said for _ in range(count)]}
    if model.intercepts and model.labels:
        table["class"] = [*map(str, model.labels[1:])] * len(x)
    coef = [value for own in model.columns for value in own.coef]
    return {**table, "estimate": mixes[:, count:] @ coef, **refit_intervals(record, mixes, level)}


def _along(part: Column, count: int) -> list[Any]:
    require_count("points", count, 2)
    if part.levels is not None or len(set(part.quantiles)) <= 2:
        return list(part.levels or sorted(set(part.quantiles)))
    return list(np.linspace(part.quantiles[0], part.quantiles[-1], count))


def _few_values(part: Column) -> list[Any]:
    """A number's 10th, 50th and 90th percentiles; or its ends, if those are all one."""
    usual = sorted(set(part.quantiles[1:-1]))
    return list(part.levels or (usual if len(usual) > 1 else sorted(set(part.quantiles))))


def _setting(part: Column, value: Any) -> str:
    if part.date:
        return f"{part.name} = {np.datetime64(round(value), 'D')}"
    return f"{part.name} = {value if part.levels else f'{value:.4g}' if abs(value) < 1e4 else f'{value:,.0f}'}"


def _with_derived(model: FittedModel, values: dict[str, Any]) -> dict[str, Any]:
    """Such as the square of one of them."""
    numbers = {name: np.array(own, float) for name, own in values.items() if not isinstance(own[0], str)}
    for name in (each.name for each in model.inputs if each.levels is None and each.name in model.derived):
        expression = model.derived[name]
        is_known = numbers.keys() >= set(expression.columns) and all(p.function != "lag" for p in expression.parts())
        if is_known and name not in values:
            found: Any = evaluate(expression, numbers.__getitem__, len(next(iter(values.values()))))
            values[name] = np.where(np.isinf(found), np.nan, found)
    return values
