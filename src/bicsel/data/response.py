"""The response and the other vectors with a value for each row: where each comes from, and what any family refuses."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.io.source import Source
from bicsel.io.text import MISSING_MARKS, interpret, require_numbers
from bicsel.io.vectors import Labels, Vector, as_floats, as_vector, length, take
from bicsel.options.options import Options
from bicsel.options.quantile import Quantile
from bicsel.support import Flags, Floats, row_name

Form = Literal["numbers", "labels", "time and event"]  # what a family takes as its response


class Variable(NamedTuple):
    name: str
    title: str  # how a message refers to it
    values: Vector
    index_in_source: int | None = None

    def floats(self) -> Floats:
        """A copy, for one that is known to hold numbers."""
        assert not isinstance(self.values, Labels)
        return np.array(as_floats(self.values))

    def refuse(self, wrong: Flags, remedy: str, name_row: Callable[[int], str] = row_name) -> None:
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{self.title} has {self.values[row]:g} in {name_row(row)}. {remedy}")  # type: ignore[index]


class Response(NamedTuple):
    """As the user gave it, with the options that say how to read it. A family makes sense of it."""

    y: Variable  # in survival data, the time at which a row ends
    event: Variable | None = None
    start: Variable | None = None
    trials: Variable | None = None
    event_value: Any = None
    order: tuple[Any, ...] | None = None
    quantile: float = 0.5

    @classmethod
    def of(cls, variables: dict[str, Variable], options: Options) -> "Response":
        order, family = options.order, options.family
        if order is not None and (isinstance(order, str | set) or not isinstance(order, Iterable)):
            raise InputError(f"order takes a list of the response's classes, not {order!r}.")
        parts = {role: variables.get(role) for role in ("event", "start", "trials")}
        return cls(
            variables["response"], **parts, event_value=options.event_value, order=None if order is None else (*order,),
            quantile=float(family.level) if isinstance(family, Quantile) else 0.5,
        )  # fmt: skip

    @property
    def variables(self) -> dict[str, Variable]:
        return {field: part for field, part in self._asdict().items() if isinstance(part, Variable)}

    def take(self, rows: Flags) -> "Response":
        parts: dict[str, Any] = {
            at: part._replace(values=take(part.values, rows)) for at, part in self.variables.items()
        }
        return self._replace(**parts)


def find_variable(source: Source, role: str, given: Any) -> Variable:
    """From a column's name or a vector."""
    if isinstance(given, Integral) and source.named and str(given) in source.names:
        given = str(given)  # pandas numbers the columns of a frame that was made from an array
    if isinstance(given, str):
        if not source.named:
            raise InputError(f"The {role} is given by name, {given!r}, but X has no column names. Give its values.")
        index = source.names.index(given) if given in source.names else Finder(source.names).one(role, given)
        return Variable(own := source.names[index], f"Column {own!r}", source.column(index), index)
    if given is None:
        raise InputError(f"The {role} is None. Give a vector, or the name of a column.")
    title = "y" if role == "response" else role
    values = as_vector(given, title)
    if length(values) != source.rows:
        raise InputError(f"{title} has {length(values):,} values, but X has {source.rows:,} rows.")
    name = getattr(given, "name", None)
    return Variable(name if isinstance(name, str) and name else title, title, values, None)


def find_variables(source: Source, y: Any, options: Options, form: Form | None) -> dict[str, Variable]:
    """By role: the response, and those of start, event, trials, weights, counts and offset that were given."""
    given = {role: getattr(options, role) for role in ("trials", "weights", "counts", "offset")}
    if times := _as_survival(y, form, source.rows):
        given["start"], y, given["event"] = (None, *times)[-3:]
    if form is not None and bool(times) != (form == "time and event"):
        raise InputError(
            f"A pair (time, event) is for family 'cox', not {options.family_name!r}. Give one response."
            if times
            else f"Family {options.family!r} needs a pair (time, event) as the response; in the command, add --event."
        )
    is_number = bool(times) or form == "numbers" or options.trials is not None
    found = {}
    for role, value in ({"response": y} | {role: value for role, value in given.items() if value is not None}).items():
        variable = find_variable(source, role, value)
        may_be_labels = role == "event" or (role == "response" and not is_number)
        values = (
            _outcome(variable, role, options) if may_be_labels else require_numbers(variable.values, variable.title)
        )
        found[role] = variable = variable._replace(values=values)
        if isinstance(values, np.ndarray):
            variable.refuse(np.isinf(values), "Correct the cell, or leave it empty.")
            if role in ("weights", "counts", "trials"):
                variable.refuse(as_floats(values) < 0, f"The {role} cannot be negative.")
    return found


def _as_survival(y: Any, form: Form | None, rows: int) -> tuple[Any, ...] | None:
    """(time, event) or (start, stop, event), if that is what y is."""
    if isinstance(y, tuple | list) and len(y) in (2, 3):
        named = isinstance(y, tuple) or rows != len(y)  # or else a short list of words is the response itself
        if all(named if isinstance(item, str) else hasattr(item, "dask") or np.size(item) > 1 for item in y):
            return tuple(y)
    if form == "time and event" and getattr(y, "shape", ())[1:] in ((2,), (3,)):
        return tuple(np.asarray(y).T)
    return None


def _outcome(variable: Variable, role: str, options: Options) -> Vector:
    """The labels, or the numbers that they spell if they do. Beside other words, "none" is a class and no gap."""
    if not isinstance(labels := variable.values, Labels) or len(labels.levels) <= 2:
        return labels
    named = [options.event_value, *(options.order if isinstance(options.order, list | tuple) else ())]
    marks = MISSING_MARKS - {str(value).lower() for value in named if value is not None}
    if role == "response" and not all(map(_spells_number_or_gap, labels.levels)):
        marks -= {"none", "nil"}
    filled = labels.relabel([None if str(level).lower() in marks else level for level in labels.levels])
    is_settled = len(filled.levels) <= 2 or options.order is not None
    return filled if is_settled else interpret(filled, variable.title)


def _spells_number_or_gap(level: Any) -> bool:
    return str(level).lower() in MISSING_MARKS or not str(level).strip("0123456789.,+-eE ")
