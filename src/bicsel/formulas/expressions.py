"""A transformation of columns, as data: a tree of the listed functions, which a model file can hold."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from bicsel.errors import InputError
from bicsel.formulas import lags
from bicsel.io.text import as_factor, require_numbers
from bicsel.io.vectors import Labels, Vector, as_floats, label_text
from bicsel.support import Floats, listed

Lookup = Callable[[str], Vector]  # a column by its name


class Expression(Struct, frozen=True, omit_defaults=True):
    """A function of other expressions; or the "column" named `text`, or the "number" in `constants`."""

    function: str
    arguments: "tuple[Expression, ...]" = ()
    text: str = ""  # for "is" and "C", a level
    constants: tuple[float, ...] = ()  # what was learned from the training rows, such as a mean

    def parts(self) -> "Iterator[Expression]":
        yield self
        for argument in self.arguments:
            yield from argument.parts()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(part.text for part in self.parts() if part.function == "column"))


def column(name: str) -> Expression:
    return Expression("column", text=name)


def number(value: float) -> Expression:
    return Expression("number", constants=(float(value),))


class Function(NamedTuple):
    compute: Callable[..., Any]  # of its arguments, and then its constants
    fewest: int = 1
    most: int = 1
    learn: Callable[..., tuple[float, ...]] | None = None  # its constants, from its arguments in the training rows


def _polynomial(x: Floats, degree: Floats, *constants: float) -> Floats:
    """The orthonormal one, by the three-term recurrence: the constants are a centre and a length for each degree."""
    before, now, last = 0.0 * x, np.full(len(x), constants[0]), 0.0
    for centre, length in zip(constants[1::2], constants[2::2], strict=False):
        before, now, last = now, ((x - centre) * now - last * before) / length, length
    return now


def _recurrence(x: Floats, degree: Floats) -> tuple[float, ...]:
    x = x[np.isfinite(x)]
    if (count := len(np.unique(x))) <= degree[0]:
        raise InputError(f"A degree of {degree[0]:g} needs more distinct values than the {count} that there are.")
    constants = [len(x) ** -0.5]
    for _ in range(int(degree[0])):
        centre = float(x @ np.square(_polynomial(x, degree, *constants)))
        constants += [centre, float(np.linalg.norm(_polynomial(x, degree, *constants, centre, 1.0)))]
    return tuple(constants)


def _moments(x: Floats) -> tuple[float, ...]:
    x = x[np.isfinite(x)]
    return (float(x.mean()), float(x.std(ddof=1)) or 1.0) if len(x) > 1 else (0.0, 1.0)


_OF_ONE = (
    "log2",
    "log10",
    "log1p",
    "exp",
    "expm1",
    "sqrt",
    "abs",
    "sign",
    "floor",
    "ceil",
    "sin",
    "cos",
    "tan",
    "tanh",
)
OPERATORS = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power, "%": np.mod, "==": np.equal,
    "!=": np.not_equal, "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip
FUNCTIONS = {
    "log": Function(lambda x, base=math.e: np.log(x) / np.log(base), 1, 2),
    **{name: Function(getattr(np, name)) for name in _OF_ONE},
    "asinh": Function(np.arcsinh),
    "round": Function(lambda x, digits=0: np.rint(x * 10.0**digits) / 10.0**digits, 1, 2),
    "pmin": Function(np.minimum, 2, 2),
    "pmax": Function(np.maximum, 2, 2),
    "ifelse": Function(np.where, 3, 3),
    "center": Function(lambda x, mean, _: x - mean, learn=_moments),
    "scale": Function(lambda x, mean, deviation: (x - mean) / deviation, learn=_moments),
    "poly": Function(_polynomial, 2, 2, _recurrence),
    **{sign: Function(operator, 2, 2) for sign, operator in OPERATORS.items()},
}


def evaluate(expression: Expression, lookup: Lookup, rows: int) -> Vector:
    """NaN stands for a missing value, and infinity for one that is not defined, such as the logarithm of -1."""
    name = expression.function
    if name == "column":
        return lookup(expression.text)
    if name == "number":
        return np.full(rows, expression.constants[0])
    values = [evaluate(argument, lookup, rows) for argument in expression.arguments]
    if name == "lag":
        return lags.lagged(values[0], earlier_rows(expression, lookup, rows))
    if name in ("C", "is"):
        return _by_level(expression, as_factor(values[0]))
    numbers = _as_numbers(expression, values)
    with np.errstate(all="ignore"):
        result = np.array(FUNCTIONS[name].compute(*numbers, *expression.constants), np.float64)
    used = [numbers[0], result] if name == "ifelse" else numbers  # the other branch may be anything
    result[~np.isfinite(result) | np.isinf(used).any(axis=0)] = np.inf
    result[np.isnan(used).any(axis=0) if name != "ifelse" else _lacks_branch(*numbers)] = np.nan
    return result


def _lacks_branch(condition: Floats, yes: Floats, no: Floats) -> Any:
    return np.isnan(condition) | np.isnan(np.where(condition, yes, no))


def _as_numbers(expression: Expression, values: list[Vector]) -> list[Floats]:
    titles = (f"Column {each.columns[0]!r}" if each.columns else "" for each in expression.arguments)
    return [as_floats(require_numbers(*pair)).astype(np.float64) for pair in zip(values, titles, strict=True)]


def _by_level(expression: Expression, labels: Labels) -> Vector:
    level = label_text(expression.text)
    if expression.function == "is":
        return np.array([*(each == level for each in labels.levels), np.nan], np.float64)[labels.codes]
    order = sorted(range(len(labels.levels)), key=lambda at: labels.levels[at] != level)
    return Labels(np.append(np.argsort(order), -1)[labels.codes], [labels.levels[at] for at in order], True)


def earlier_rows(lag: Expression, lookup: Lookup, rows: int) -> Any:
    """A lag's arguments are its column, its number of steps, the time, and the columns that tell the series apart."""
    _, steps, time, *series = lag.arguments
    return lags.earlier_rows(time.text, [each.text for each in series], lookup, steps.constants[0], *lag.constants)


def learned(expression: Expression, lookup: Lookup, rows: int) -> Expression:
    """With the constants that the training rows give."""
    name, arguments = expression.function, tuple(learned(each, lookup, rows) for each in expression.arguments)
    expression = replace(expression, arguments=arguments)
    if name == "lag":
        return replace(expression, constants=lags.calendar_of(arguments[2].text, lookup))
    if name in ("C", "is") and expression.text:
        levels = as_factor(evaluate(arguments[0], lookup, rows)).levels
        if label_text(expression.text) not in levels:
            raise InputError(f"There is no level {expression.text!r}. The levels are {listed(levels)}.")
    if name in FUNCTIONS and (learn := FUNCTIONS[name].learn):
        values = _as_numbers(expression, [evaluate(each, lookup, rows) for each in arguments])
        return replace(expression, constants=learn(*values))
    return expression


def is_sound(expression: Expression) -> bool:
    """Whether one from a model file has only listed functions, each with all that it needs."""
    return all(map(_is_whole, expression.parts()))


def _is_whole(part: Expression) -> bool:
    name, count, constants = part.function, len(part.arguments), len(part.constants)
    if not np.isfinite(part.constants).all():
        return False
    if name == "lag":
        kinds = [each.function for each in part.arguments[1:]]
        return count > 2 and kinds == ["number", *["column"] * (count - 2)] and constants == 2 and part.constants[0] > 0
    if name not in FUNCTIONS:
        return (count, constants) == {"column": (0, 0), "number": (0, 1), "C": (1, 0), "is": (1, 0)}.get(name)
    _, fewest, most, learn = FUNCTIONS[name]
    return fewest <= count <= most and (constants % 2 == 1 if name == "poly" else constants == 2 * bool(learn))
