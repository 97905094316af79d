"""Sorts the columns into numbers, factors and those that are left out."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bicsel.data.roles import Roles
from bicsel.data.rows import FEWEST_CLUSTERS
from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.io.text import as_factor, interpret
from bicsel.io.vectors import Labels, Vector, as_floats, as_labels
from bicsel.support import Ints, listed

MOST_LEVELS = 1000
_DISTINCT_SHARE = 0.9  # text with more labels per row than this names its rows
_FEWEST_ID_ROWS = 20  # in fewer rows, whole numbers are often all distinct by chance
_ID_REACH = 100  # how many leading columns are checked for numeric IDs
_ID_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d__|(?i:(.*[\W_])?(id|index|row_?names?))|.*[a-z]I[Dd]").fullmatch
is_id_name = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[Dd]").fullmatch
_TREND_NAME = re.compile(
    r"(?i)[txz]\d*|\d+|.*(time|trend|year|quarter|month|week|day|period|age|dose|rank).*"
).fullmatch


def sort_columns(source: Source, indices: Ints, names: Sequence[str], roles: Roles) -> dict[str, Any]:
    """Those fields of a `Table`. `indices` has each position's column in the source."""
    excluded, categorical, asked_for = roles.exclude, roles.categorical, roles.asked_for
    position_of = np.full(len(source.names), -1)
    position_of[indices] = np.arange(len(indices))
    position_of[indices[list(excluded)]] = -1
    position_of[list(source.ids)] = -1
    left_out: dict[str, list[str]] = {}
    if source.named and len(indices) > 1:
        for position in _numeric_ids(source, indices, names, excluded | asked_for):
            left_out.setdefault(_NAMES_ROWS, []).append(names[position])
            position_of[indices[position]] = -1

    factors: dict[int, Labels] = {}
    ids: dict[int, Labels] = {}
    for position, labels in _repeated_ids(source, indices, names, excluded | asked_for):
        if position_of[indices[position]] < 0:
            continue
        if len(labels.levels) < FEWEST_CLUSTERS:
            categorical = categorical | {position}
        else:
            left_out.setdefault(_NAMES_GROUPS, []).append(names[position])
            ids[position], position_of[indices[position]] = labels, -1
    converted: dict[int, np.ndarray] = {}
    for index in sorted({*source.irregular(), *indices[list(categorical)].tolist()}):
        position, position_of[index] = int(position_of[index]), -1
        if position < 0:
            continue
        vector = _read(source.column(index), names[position], position in categorical)
        if not isinstance(vector, Labels):
            converted[position] = vector
        elif reason := _unusable(vector, names[position], position in asked_for):
            left_out.setdefault(reason, []).append(names[position])
            ids[position] = vector
        else:
            factors[position] = vector
    notes = [f"Left out {listed(columns)}: {reason}" for reason, columns in left_out.items()]

    numbers, held = source.block(np.flatnonzero(position_of >= 0))
    positions, dates = position_of[held], sorted(at for at, values in converted.items() if values.dtype.kind == "M")
    if converted:
        numbers, positions = numbers.joined(positions, {at: as_floats(values) for at, values in converted.items()})
    if dates:
        notes.append(f"Dates count as days since 1970: {listed([names[at] for at in dates])}.")
    found = {"numbers": numbers, "number_positions": positions, "factors": factors, "labels": ids}
    return found | {"dates": frozenset(dates), "notes": tuple(notes)}


_NAMES_ROWS = "a different label in each row marks an ID. To use a number like that, name it in keep or smooth."
_NAMES_GROUPS = "a repeated ID is no slope. To use it as a term, name it in categorical or keep."


def _read(vector: Vector, name: str, categorical: bool) -> Vector:
    if not categorical:
        remedy = "Correct the cell, or name the column in categorical or exclude."
        vector = interpret(vector, f"Column {name!r}", remedy) if isinstance(vector, Labels) else vector
        if not isinstance(vector, Labels):
            return vector
    return as_factor(vector)


def _unusable(labels: Labels, name: str, asked_for: bool) -> str | None:
    levels = len(labels.levels)
    if levels > MOST_LEVELS and asked_for:
        raise InputError(
            f"Column {name!r} has {levels:,} levels, and a factor may have {MOST_LEVELS:,}. Merge some, or exclude it."
        )
    if not asked_for and levels > max(2, _DISTINCT_SHARE * np.count_nonzero(labels.codes >= 0)):
        return "text that differs in nearly every row is taken for an ID."
    return f"a factor may have at most {MOST_LEVELS:,} levels." if levels > MOST_LEVELS else None


def _numeric_ids(source: Source, indices: Ints, names: Sequence[str], spared: set[int]) -> list[int]:
    """Distinct whole numbers under an ID's name or none, and a first column that just counts the rows."""
    found = []
    for position, name in enumerate(names[:_ID_REACH]):
        named_so = bool(_ID_NAME(name))
        first = indices[position] == 0 and not _TREND_NAME(name)
        if position in spared or not (named_so or first) or (name and source.rows < _FEWEST_ID_ROWS):
            continue
        values = source.column(int(indices[position]))
        if isinstance(values, Labels) or values.dtype.kind not in "fiu" or not np.isfinite(values[0]) or values[0] % 1:
            continue
        if not named_so and not (values.min() in (0, 1) and values.max() - values.min() == len(values) - 1):
            continue
        steps = np.diff(np.sort(values))
        if np.isfinite(steps).all() and steps.all() and not (steps % 1).any():
            found.append(position)
    return found


def _repeated_ids(
    source: Source, indices: Ints, names: Sequence[str], spared: set[int]
) -> Iterator[tuple[int, Labels]]:
    """Whole numbers under an ID's name, of which there are more than two and some repeat."""
    for position, name in enumerate(names[:_ID_REACH] if source.named and len(indices) > 1 else ()):
        if position in spared or not is_id_name(name):
            continue
        values = source.column(int(indices[position]))
        if not isinstance(values, Labels) and values.dtype.kind in "fiu" and not np.isinf(values).any():
            labels = as_labels(values)
            if 2 < len(labels.levels) < np.count_nonzero(labels.codes >= 0) and not np.mod(labels.levels, 1).any():
                yield position, labels
