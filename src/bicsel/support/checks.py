"""Checks shared by the option values."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

from bicsel.errors import InputError


def require_number(name: str, value: object, low: float, high: float = math.inf, *, closed: bool = False) -> None:
    """Refuse all but a finite number between the bounds, which `closed` includes."""
    if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(number := float(value)):  # noqa: SIM102
        if low < number < high or (closed and low <= number <= high):
            return
    upper = "" if high == math.inf else f" and {'at most' if closed else 'below'} {high:g}"
    raise InputError(f"{name} must be a number {'of at least' if closed else 'above'} {low:g}{upper}, not {value!r}.")


def require_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    if not (isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        near = get_close_matches(str(value).lower(), list(choices), 1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise InputError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def require_value(name: str, value: object) -> None:
    if isinstance(value, type):
        raise InputError(f"{name} must be a name or a value: write {value.__name__}() with brackets.")
