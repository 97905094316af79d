"""The model file: a `Record` as versioned JSON."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import msgspec

from bicsel.errors import InputError
from bicsel.families import FAMILIES
from bicsel.formulas.expressions import is_sound
from bicsel.model.record import FittedModel, Record
from bicsel.support import StrPath, read_bytes, replacing
from bicsel.terms import kind_of
from bicsel.terms.recipe import Column

FORMAT_VERSION = 2
_FIRST_FAMILIES = ("gaussian", "binomial", "poisson", "cox")
_NOT_FINITE = ("nan", "inf", "-inf")  # JSON has no such numbers, so they are written as text


class Heading(msgspec.Struct):
    """What every version of the file starts with."""

    format: Literal["bicsel-model"]
    format_version: int


class ModelFile(Heading):
    """A model selected by bicsel."""

    record: Record


def save(record: Record, path: StrPath) -> None:
    # A reader of version 1 would refuse the later families as damaged, and pass over the rest and predict wrongly.
    model = record.model
    is_later = model.effects or model.hidden_variance or model.strata or model.trials is not None
    has_formula = model.derived or any(column.parts for column in model.columns)
    is_later = is_later or not all(term.columns for term in model.terms)
    version = 2 if is_later or has_formula or model.family not in _FIRST_FAMILIES else 1
    content = msgspec.to_builtins(ModelFile("bicsel-model", version, record), enc_hook=_from_numpy)
    with replacing(path) as temporary:
        temporary.write_bytes(msgspec.json.format(msgspec.json.encode(json_safe(content)), indent=1) + b"\n")


def read_record(path: StrPath) -> Record:
    content = read_bytes(path)
    try:
        heading = msgspec.json.decode(content, type=Heading)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if b"bicsel-model" in content[:100]:
            raise _damaged(path, error) from None
        raise InputError(f"{path} is not a bicsel model file. Write one with --save or Selection.save.") from None
    if heading.format_version > FORMAT_VERSION:
        raise InputError(
            f"{path} is a model file of version {heading.format_version}, from a newer bicsel. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade it."
        )
    try:
        record = msgspec.json.decode(content, type=ModelFile, strict=False).record  # not strict, to read "inf"
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _damaged(path, error) from None
    for fault in _faults(record):
        raise _damaged(path, fault)
    return record


def schema() -> dict[str, Any]:
    """The file's JSON Schema."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_admit_text(msgspec.json.schema(ModelFile))}


def json_safe(value: Any) -> Any:
    """With text in place of each number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    return value


def _admit_text(node: Any) -> Any:
    if isinstance(node, list):
        return [_admit_text(item) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "number":
        return {"anyOf": [node, {"enum": list(_NOT_FINITE)}]}
    return {key: _admit_text(item) for key, item in node.items()}


def _from_numpy(value: Any) -> Any:
    return value.tolist()


def _damaged(path: StrPath, fault: object) -> InputError:
    return InputError(f"The model file {path} is cut short or damaged ({fault}). Save the model again.")


def _faults(record: Record) -> Iterator[str]:
    """What is wrong that the types alone do not show."""
    yield from _model_faults(record.model)
    columns = record.model.columns
    if len({column.position for column in columns}) < len(columns):
        yield "a column appears twice"
    for column in columns:
        yield from (f"column {column.name!r} {fault}" for fault in _column_faults(column, record.model))
    if refit := record.refit:
        size = record.model.predictors + sum(len(column.coef) for column in columns)
        if {len(refit.coef), len(refit.covariance), *map(len, refit.covariance)} != {size}:
            yield "the refit does not match the terms"
        if {len(refit.cutpoints), len(refit.cutpoint_errors)} != {len(record.model.cutpoints)}:
            yield "the refit does not match the cutpoints"


def _model_faults(model: FittedModel) -> Iterator[str]:
    if not all(map(math.isfinite, (model.intercept, *model.intercepts, *model.cutpoints))):
        yield "the intercept is not finite"
    if model.family not in FAMILIES or (model.trials is not None and model.strata):
        yield "the family is unknown"
    yield from model.kind.label_faults(model.labels)
    if (len(model.intercepts), len(model.cutpoints)) != model.kind.constants_for(len(model.labels or ())):
        yield "the intercepts or cutpoints do not match the classes"
    if not (_ascends(model.cutpoints) and _ascends(model.residual_quantiles)):
        yield "the cutpoints or quantiles do not rise"
    if not all(0 <= (each.position or 0) < model.width or each.name in model.derived for each in model.strata):
        yield "a stratum has a position outside the data"
    for name in (name for name, expression in model.derived.items() if not is_sound(expression)):
        yield f"{name!r} is worked out by a function that is not listed, or lacks its arguments"
    if not all(term.columns or term.shared for term in model.terms):
        yield "a term has no column"
    for effects in model.effects:
        is_finite = all(map(math.isfinite, effects.values)) and 0 <= effects.variance < math.inf
        if (
            not is_finite
            or len(effects.levels) * model.predictors != len(effects.values)
            or not 0 <= (effects.position or 0) < model.width
        ):
            yield f"the effects of {effects.name!r} do not match their levels or the data"
        for slopes in effects.slopes:
            is_known = any(column.name == slopes.column and len(column.coef) == 1 for column in model.columns)
            is_finite = all(map(math.isfinite, (slopes.centre, *slopes.values)))
            if not (is_known and is_finite and len(slopes.values) == len(effects.levels)):
                yield f"the slopes of {effects.name!r} do not match their levels or a column"
    if not 0 <= model.hidden_variance < math.inf:
        yield "a variance is negative or not finite"
    for baseline in filter(None, (model.baseline, *model.baselines)):
        curves = baseline.times, baseline.cumulative_hazard
        if len(baseline.times) != len(baseline.cumulative_hazard) or not all(map(_ascends, curves)):
            yield "the baseline hazard does not rise with time"


def _column_faults(column: Column, model: FittedModel) -> Iterator[str]:
    if not all(0 <= each.position < model.width or each.name in model.derived for each in column.inputs):
        yield "has a position outside the data"
    yield from kind_of(column).faults(column)
    if {len(column.coef) / model.predictors, len(column.means)} != {len(kind_of(column).coefficient_names(column))}:
        yield "has the wrong number of coefficients"
    if not all(map(math.isfinite, column.coef + column.means)):
        yield "has a coefficient that is not finite"


def _ascends(values: Sequence[float]) -> bool:
    return all(low <= high for low, high in pairwise(values))
