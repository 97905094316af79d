"""Which class each row of a response has, and which value is the event."""

from typing import Any

import numpy as np

from bicsel.data import Response, Variable
from bicsel.errors import InputError
from bicsel.io.vectors import Labels, as_labels, label_text
from bicsel.support import Ints, listed


def labels_of(variable: Variable) -> Labels:
    """With 1 and not 1.0, since a file's numbers are all read as floats."""
    labels = as_labels(variable.values)
    return Labels(labels.codes, [*map(tidied, labels.levels)], labels.declared, labels.ordered)


def tidied(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def place_of(value: Any, levels: list[Any]) -> int | None:
    """Of the one level that is spelt so; or else in another letter case, or as the same number, as a command has it."""
    for spelling in (label_text, _loosely):
        places = [at for at, level in enumerate(levels) if spelling(level) == spelling(value)]
        if len(places) == 1:
            return places[0]
    return None


def _loosely(value: Any) -> str | float:
    text = label_text(value).lower()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def event_level(variable: Variable, labels: Labels, value: Any) -> int:
    if (place := place_of(value, labels.levels)) is None:
        raise InputError(f"event_value is {value!r}, but no row of {variable.name!r} has it: {listed(labels.levels)}.")
    require_one_spelling(variable, labels, [labels.levels[place]], "Spell it in one way.")
    return place


def require_one_spelling(variable: Variable, labels: Labels, wanted: list[Any], remedy: str) -> None:
    """Text that differs only in its letter case is more often a slip than a class."""
    first = {level.lower(): level for level in reversed(wanted) if isinstance(level, str)}
    for level in () if labels.declared else labels.levels:
        if (other := first.get(str(level).lower(), level)) != level:
            raise InputError(f"{variable.title} has both {other!r} and {level!r}. {remedy}")


def classes_of(response: Response, most: int) -> tuple[tuple[Any, ...], Ints]:
    """The classes that occur, in the order that was given or else in their own; and each row's place among them."""
    variable, labels = response.y, labels_of(response.y)
    if len(labels.levels) == 1:
        raise InputError(f"The response {variable.name!r} has one class only, {labels.levels[0]!r}. It needs two.")
    if len(labels.levels) > most or len(labels.levels) == len(labels.codes) > 2:
        raise InputError(
            f"The response {variable.name!r} has {len(labels.levels):,} values ({listed(labels.levels)}) in "
            f"{len(labels.codes):,} rows. Classes must repeat, and number at most {most}. Merge the rare ones."
        )
    if response.order is None:
        remedy = "Spell each class in one way; or if they do differ, list all the classes in order."
        require_one_spelling(variable, labels, labels.levels, remedy)
        return tuple(labels.levels), labels.codes
    exact = {label_text(value) for value in response.order} & set(map(label_text, labels.levels))
    spare = [level if label_text(level) not in exact else None for level in labels.levels]
    found = [place_of(value, labels.levels if label_text(value) in exact else spare) for value in response.order]
    places = [place for place in found if place is not None]
    if len(set(places)) < len(places):
        raise InputError(f"order names a class twice: {listed(response.order)}.")
    if absent := [level for at, level in enumerate(labels.levels) if at not in places]:
        raise InputError(f"{variable.title} has {listed(absent)}, which order lacks. List every class.")
    return tuple(labels.levels[at] for at in places), np.argsort(places)[labels.codes]
