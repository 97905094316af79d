"""The response with its weights and offset: where each comes from, and what each family allows."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from bicsel.arrays import Flags, Floats
from bicsel.errors import InputError
from bicsel.inputs.names import Finder, listed, row_name
from bicsel.inputs.sources import Source
from bicsel.inputs.table import Response
from bicsel.inputs.text import interpret, require_numbers, without_marks
from bicsel.inputs.vectors import Labels, Vector, as_floats, as_labels, as_vector, is_missing, length
from bicsel.spec.options import Options

_LEAST_MEAN_COUNT = 0.9  # not 1, so that a fold of weights that average 1 is accepted
_EVENT_WORDS = {"1", "yes", "y", "true", "t", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_CENSORED_WORDS = {"0", "no", "n", "false", "f", "censored", "alive", "living"}


@dataclass(slots=True)
class Part:
    """The response, or another vector with a value for each row that was read."""

    name: str
    title: str  # how a message refers to it
    values: Vector
    index: int | None  # where it is a column of the source


@dataclass(slots=True)
class Parts:
    y: Part
    others: dict[str, Part] = field(default_factory=dict)  # event, weights, counts and offset, where given

    def by_role(self) -> dict[str, Part]:
        return {"response": self.y, **self.others}

    def numbers(self, role: str, rows: Any) -> Floats | None:
        return as_floats(self.others[role].values[rows]) if role in self.others else None  # type: ignore[index]


def find_part(source: Source, role: str, given: Any) -> Part:
    """From a column's name or a vector."""
    if isinstance(given, Integral) and source.named and str(given) in source.names:
        given = str(given)  # pandas numbers the columns of a frame that was made from an array
    if isinstance(given, str):
        if not source.named:
            raise InputError(f"The {role} is given by name, {given!r}, but X has no column names. Give its values.")
        index = source.names.index(given) if given in source.names else Finder(source.names).one(role, given)
        return Part(given, f"Column {given!r}", source.column(index), index)
    if given is None:
        raise InputError(f"The {role} is None. Give a vector, or the name of a column.")
    title = "y" if role == "response" else role
    values = as_vector(given, title)
    if length(values) != source.rows:
        raise InputError(f"{title} has {length(values):,} values, but X has {source.rows:,} rows.")
    name = getattr(given, "name", None)
    return Part(name if isinstance(name, str) and name else title, title, values, None)


def find_parts(source: Source, y: Any, options: Options) -> Parts:
    given = {"weights": options.weights, "counts": options.counts, "offset": options.offset}
    if pair := _as_pair(y, options.family, source.rows):
        y, given["event"] = pair
        if options.family not in ("auto", "cox"):
            raise InputError(f"A pair (time, event) is for family 'cox', not {options.family!r}. Give one response.")
    elif options.family == "cox":
        raise InputError("Family 'cox' needs a pair (time, event) as the response; in the command, add --event.")
    parts = Parts(find_part(source, "response", y))
    parts.others = {role: find_part(source, role, value) for role, value in given.items() if value is not None}
    for role, part in parts.by_role().items():
        if role == "event" or (role == "response" and not pair and options.family in ("auto", "binomial")):
            part.values = _outcome(part)
        else:
            part.values = require_numbers(part.values, part.title)
        if isinstance(part.values, np.ndarray):
            _refuse(part, np.isinf(part.values), "Correct the cell, or leave it empty.")
        if role in ("weights", "counts"):
            _refuse(part, as_floats(part.values) < 0, f"The {role} cannot be negative.")  # type: ignore[arg-type]
    return parts


def _as_pair(y: Any, family: str, rows: int) -> tuple[Any, Any] | None:
    if isinstance(y, tuple | list) and len(y) == 2:
        named = isinstance(y, tuple) or rows != 2  # or else a list of two words is the response itself
        if all(named if isinstance(item, str) else hasattr(item, "dask") or np.size(item) > 1 for item in y):
            return y[0], y[1]
    if family == "cox" and getattr(y, "shape", ())[1:] == (2,):
        first, second = np.asarray(y).T
        return first, second
    return None


def _outcome(part: Part) -> Vector:
    """Labels if the text has two values, and otherwise the numbers that it spells, if it does."""
    if not isinstance(part.values, Labels) or len(part.values.levels) <= 2:
        return part.values
    filled = without_marks(part.values)
    return filled if len(filled.levels) <= 2 else interpret(filled, part.title)


def _refuse(part: Part, wrong: Flags, remedy: str) -> None:
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(f"{part.title} has {part.values[row]:g} in {row_name(row)}. {remedy}")  # type: ignore[index]


def build_response(parts: Parts, family: str, used: Flags, notes: list[str]) -> Response:
    """The response of the rows that are used."""
    y = parts.y
    if "event" in parts.others:
        response = Response("cox", y.name, _non_negative(y, used, "A survival time cannot be negative."))
        response.event = _events(parts.others["event"], used, notes)
    elif isinstance(y.values, Labels):
        response = _binomial(y.name, y.values.only(used))
    elif family == "poisson":
        response = Response(family, y.name, _non_negative(y, used, "Family 'poisson' needs counts of 0 or more."))
        if not response.values.any():
            raise InputError(f"Every count in {y.name!r} is zero, so there is no rate to model.")
        if (response.values % 1).any():
            notes.append(f"Some values of {y.name!r} are not whole. For a rate, give the count and an offset.")
    else:
        response = numeric_response(y.name, y.values[used], family)
    response.weights, response.counts, response.offset = (
        parts.numbers(role, used) for role in ("weights", "counts", "offset")
    )
    if response.counts is not None and response.counts.mean() < _LEAST_MEAN_COUNT:
        raise InputError(
            f"The counts (sample_weight in scikit-learn) average {response.counts.mean():.3g}, too small to say how "
            "often each row was seen. Scale them to average 1, or give relative weights as `weights` to select."
        )
    if (offset := parts.others.get("offset")) and offset.index is not None:
        response.offset_name = offset.name
    return response


def numeric_response(name: str, values: np.ndarray, family: str) -> Response:
    """A Gaussian or binomial response from finite numbers."""
    if family == "binomial" or (family == "auto" and len(set(values[:8].tolist())) <= 2):
        low, high = values.min(), values.max()
        event = values == high
        if low != high and np.count_nonzero(event) + np.count_nonzero(values == low) == len(values):
            return Response("binomial", name, event.astype(np.float64), labels=(_plain(low), _plain(high)))
        if family == "binomial":
            return _binomial(name, as_labels(values))
    return Response("gaussian", name, as_floats(values))


def _plain(label: np.generic) -> Any:
    """1 and not 1.0, since a file's numbers are all read as floats."""
    value = label.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _binomial(name: str, labels: Labels) -> Response:
    if len(labels.levels) == 1:
        raise InputError(f"The response {name!r} has one class only, {labels.levels[0]!r}. It needs two.")
    if len(labels.levels) > 2:
        raise InputError(
            f"The response {name!r} has {len(labels.levels):,} values ({listed(labels.levels)}), but a response of "
            "labels, or one of family 'binomial', must have two. Merge them into two, or give numbers."
        )
    return Response("binomial", name, labels.codes.astype(np.float64), labels=(labels.levels[0], labels.levels[1]))


def _non_negative(part: Part, used: Flags, remedy: str) -> Floats:
    values = as_floats(part.values)  # type: ignore[arg-type]
    _refuse(part, (values < 0) & used, remedy)
    return values[used]


def _events(part: Part, used: Flags, notes: list[str]) -> Floats:
    labels = as_labels(part.values).only(used)
    words = [str(level).lower().removesuffix(".0") for level in labels.levels]
    if words == ["1", "2"]:
        notes.append(f"In {part.name!r}, 2 is read as an event and 1 as a censored time.")
        return labels.codes.astype(np.float64)
    for level, word in enumerate(words):
        if word not in _EVENT_WORDS | _CENSORED_WORDS:
            row = np.flatnonzero(used)[labels.first_row(level)]
            raise InputError(
                f"{part.title} has {labels.levels[level]!r} in {row_name(row)}. "
                "Write 1 for an event and 0 for a censored time."
            )
    events = np.array([word in _EVENT_WORDS for word in words], dtype=np.float64)[labels.codes]
    if not events.any():
        raise InputError(f"{part.title} marks no event, and a Cox model needs some. Write 1 for an event.")
    return events


def missing_rows(parts: Parts, roles: tuple[str, ...]) -> dict[str, Flags]:
    """By name, where each of these parts has no value."""
    return {part.name: is_missing(part.values) for role, part in parts.by_role().items() if role in roles}
