"""The response and the other vectors with a value for each row: where each comes from, and what any family refuses."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.io.source import Source
from bicsel.io.text import interpret, require_numbers, without_marks
from bicsel.io.vectors import Labels, Vector, as_floats, as_vector, length, take
from bicsel.options.options import Options
from bicsel.support import Flags, row_name

Form = Literal["numbers", "labels", "time and event"]  # what a family takes as its response


class Variable(NamedTuple):
    name: str
    title: str  # how a message refers to it
    values: Vector
    index_in_source: int | None = None

    def refuse(self, wrong: Flags, remedy: str, name_row: Callable[[int], str] = row_name) -> None:
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{self.title} has {self.values[row]:g} in {name_row(row)}. {remedy}")  # type: ignore[index]


class Response(NamedTuple):
    """As the user gave it. A family makes sense of it."""

    y: Variable
    event: Variable | None = None

    def take(self, rows: Flags) -> "Response":
        return Response._make(part and part._replace(values=take(part.values, rows)) for part in self)


def find_variable(source: Source, role: str, given: Any) -> Variable:
    """From a column's name or a vector."""
    if isinstance(given, Integral) and source.named and str(given) in source.names:
        given = str(given)  # pandas numbers the columns of a frame that was made from an array
    if isinstance(given, str):
        if not source.named:
            raise InputError(f"The {role} is given by name, {given!r}, but X has no column names. Give its values.")
        index = source.names.index(given) if given in source.names else Finder(source.names).one(role, given)
        return Variable(given, f"Column {given!r}", source.column(index), index)
    if given is None:
        raise InputError(f"The {role} is None. Give a vector, or the name of a column.")
    title = "y" if role == "response" else role
    values = as_vector(given, title)
    if length(values) != source.rows:
        raise InputError(f"{title} has {length(values):,} values, but X has {source.rows:,} rows.")
    name = getattr(given, "name", None)
    return Variable(name if isinstance(name, str) and name else title, title, values, None)


def find_variables(source: Source, y: Any, options: Options, form: Form | None) -> dict[str, Variable]:
    """By role: the response, and those of event, weights, counts and offset that were given."""
    given = {"weights": options.weights, "counts": options.counts, "offset": options.offset}
    if pair := _as_pair(y, form, source.rows):
        y, given["event"] = pair
    if form is not None and bool(pair) != (form == "time and event"):
        raise InputError(
            f"A pair (time, event) is for family 'cox', not {options.family!r}. Give one response."
            if pair
            else f"Family {options.family!r} needs a pair (time, event) as the response; in the command, add --event."
        )
    found = {}
    for role, value in ({"response": y} | {role: value for role, value in given.items() if value is not None}).items():
        variable = find_variable(source, role, value)
        may_be_labels = role == "event" or (role == "response" and not pair and form != "numbers")
        values = _outcome(variable) if may_be_labels else require_numbers(variable.values, variable.title)
        found[role] = variable = variable._replace(values=values)
        if isinstance(values, np.ndarray):
            variable.refuse(np.isinf(values), "Correct the cell, or leave it empty.")
            if role in ("weights", "counts"):
                variable.refuse(as_floats(values) < 0, f"The {role} cannot be negative.")
    return found


def _as_pair(y: Any, form: Form | None, rows: int) -> tuple[Any, Any] | None:
    if isinstance(y, tuple | list) and len(y) == 2:
        named = isinstance(y, tuple) or rows != 2  # or else a list of two words is the response itself
        if all(named if isinstance(item, str) else hasattr(item, "dask") or np.size(item) > 1 for item in y):
            return y[0], y[1]
    if form == "time and event" and getattr(y, "shape", ())[1:] == (2,):
        first, second = np.asarray(y).T
        return first, second
    return None


def _outcome(variable: Variable) -> Vector:
    """Labels if the text has two values, and otherwise the numbers that it spells, if it does."""
    if not isinstance(variable.values, Labels) or len(variable.values.levels) <= 2:
        return variable.values
    filled = without_marks(variable.values)
    return filled if len(filled.levels) <= 2 else interpret(filled, variable.title)
