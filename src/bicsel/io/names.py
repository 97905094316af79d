"""Column names: those made up for an array, and finding the columns that an option means."""

import fnmatch
import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.support import listed

_MOST_COMPARED = 20_000  # difflib takes a second for every 30,000 names


class ArrayNames(Sequence[str]):
    """x0, x1, ..., made on demand because there may be a million."""

    __slots__ = ("_count",)

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        found = range(self._count)[index]
        return [f"x{position}" for position in found] if isinstance(found, range) else f"x{found}"


class Finder:
    """Turns names, positions and glob patterns into positions."""

    def __init__(self, names: Sequence[str], taken: Mapping[str, str] | None = None) -> None:
        self.names = names
        self.taken = taken or {}  # the role of each column that is no predictor

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _in_any_case(self) -> dict[str, int | None]:
        """None for a name that several columns have."""
        found: dict[str, int | None] = {}
        for position, name in enumerate(map(str.casefold, self.names)):
            found[name] = None if name in found else position
        return found

    def position(self, name: str) -> int | None:
        if isinstance(self.names, ArrayNames):
            return int(name[1:]) if re.fullmatch(r"x(0|[1-9]\d*)", name) and int(name[1:]) < len(self.names) else None
        found = self._positions.get(name)
        return self._in_any_case.get(name.casefold()) if found is None else found

    def one(self, option: str, name: str) -> int:
        position = self.position(name)
        if position is None:
            raise self._unknown(option, name)
        return position

    def many(self, option: str, wanted: Any) -> tuple[set[int], set[int]]:
        """All the positions that are meant, and those of them that were named singly and not by a pattern."""
        if wanted is None:
            return set(), set()
        single, matched = set(), set()
        for item in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
            if isinstance(item, Integral) and not isinstance(item, bool):
                if not 0 <= int(item) < len(self.names):
                    raise InputError(
                        f"{option} has position {item}, but positions run from 0 to {len(self.names) - 1}."
                    )
                single.add(int(item))
            elif not isinstance(item, str):
                raise InputError(f"{option} takes column names, patterns or positions, not {item!r}.")
            elif item not in self.taken and (position := self.position(item)) is not None:
                single.add(position)
            else:
                matched.update(self._matching(option, item))
        return single | matched, single

    def spread(self, option: str, given: Any, default: Any) -> list[Any]:
        """One value per position, from a sequence of them or from a mapping whose keys are names or patterns."""
        if not hasattr(given, "items"):
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise InputError(f"{option} takes one value per column or a mapping from names, not {given!r}.")
            values = given.tolist() if isinstance(given, np.ndarray) else list(given)
            if len(values) != len(self.names):
                raise InputError(
                    f"{option} has {len(values):,} values for {len(self.names):,} columns (the response, weights and "
                    "offset are not counted). Give one for each, or a mapping from column names."
                )
            return values
        values = [default] * len(self.names)
        for key, value in given.items():
            for position in self.many(option, key)[0]:
                values[position] = value
        return values

    def _matching(self, option: str, pattern: str) -> list[int]:
        if not any(sign in pattern for sign in "*?["):
            raise self._unknown(option, pattern)
        matches = re.compile(fnmatch.translate(pattern)).match
        found = [position for position, name in enumerate(self.names) if matches(name)]
        if not found:
            raise InputError(f"{option}: no column matches {pattern!r}. The columns are {listed(self.names)}.")
        return found

    def _unknown(self, option: str, name: str) -> InputError:
        if name in self.taken:
            return InputError(f"{option} names {name!r}, which is the {self.taken[name]} and so not a predictor.")
        return InputError(f"{option}: there is no column {name!r}. {suggestion(name, self.names)}")


def suggestion(name: str, names: Sequence[str]) -> str:
    """A sentence with the nearest names, or else the first few."""
    folded = {other.casefold(): other for other in names[:_MOST_COMPARED]}
    near = [folded[match] for match in get_close_matches(name.casefold(), folded, 3)]
    return f"Did you mean {' or '.join(map(repr, near))}?" if near else f"The columns are {listed(names)}."


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) == len(names):
        return
    seen: dict[str, int] = {}
    for index, name in enumerate(names, 1):
        if seen.setdefault(name, index) != index:
            raise InputError(f"Columns {seen[name]} and {index} are both named {name!r}. Rename or remove one.")
