"""Sorts the columns into numbers, factors and those that are left out."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bicsel.data.roles import Roles
from bicsel.data.rows import FEWEST_CLUSTERS
from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.io.spellings import on_lone_labels, with_one_spelling
from bicsel.io.text import as_factor, interpret
from bicsel.io.vectors import Labels, Vector, as_floats, as_labels
from bicsel.support import Ints, listed

MOST_LEVELS = 1000
_DISTINCT_SHARE = 0.9  # text with more labels per row than this names its rows
_FEWEST_ID_ROWS = 20  # in fewer rows, whole numbers are often all distinct by chance
_ID_REACH = 100  # how many leading columns are checked for numeric IDs
is_id_name = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[Dd]").fullmatch
_is_index_name = re.compile(r"|Unnamed: \d+|(?i:index|row_?names?)").fullmatch  # as pandas and R write one out
_is_hidden_name = re.compile(r"__\w+__").fullmatch  # which Arrow and Dask give to an index


def sort_columns(source: Source, indices: Ints, names: Sequence[str], roles: Roles) -> dict[str, Any]:
    """Those fields of a `Table`. `indices` has each position's column in the source."""
    excluded, categorical, asked_for = roles.exclude, roles.categorical, roles.asked_for
    position_of = np.full(len(source.names), -1)
    position_of[indices] = np.arange(len(indices))
    position_of[indices[list(excluded)]] = -1
    position_of[list(source.ids)] = -1
    left_out, notes = dict[str, list[str]](), list[str]()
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
        vector = _read(source.column(index), names[position], position in categorical, notes)
        if not isinstance(vector, Labels):
            converted[position] = vector
        elif reason := _unusable(vector, names[position], position in asked_for):
            left_out.setdefault(reason, []).append(names[position])
            ids[position] = vector
        else:
            factors[position] = vector
            notes += () if position in categorical else on_lone_labels(vector, f"Column {names[position]!r}")
    notes += [f"Left out {listed(columns)}: {reason}" for reason, columns in left_out.items()]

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


def _read(vector: Vector, name: str, categorical: bool, notes: list[str]) -> Vector:
    if not categorical:
        remedy = "Correct the cell, or name the column in categorical or exclude."
        vector = interpret(vector, f"Column {name!r}", remedy) if isinstance(vector, Labels) else vector
        if not isinstance(vector, Labels):
            return vector
    return as_factor(vector) if categorical else with_one_spelling(as_factor(vector), f"Column {name!r}", notes)


def _unusable(labels: Labels, name: str, asked_for: bool) -> str | None:
    levels = len(labels.levels)
    if levels > MOST_LEVELS and asked_for:
        raise InputError(
            f"Column {name!r} has {levels:,} levels, and a factor may have {MOST_LEVELS:,}. Merge some, or exclude it."
        )
    if not asked_for and levels > max(2, _DISTINCT_SHARE * np.count_nonzero(labels.codes >= 0)):
        return "text that differs in nearly every row is taken for an ID."
    return f"a factor may have at most {MOST_LEVELS:,} levels." if levels > MOST_LEVELS else None


def _numeric_ids(source: Source, indices: Ints, names: Sequence[str], spared: set[int]) -> Iterator[int]:
    """Distinct whole numbers under an ID's name or none."""
    for position in sorted({*range(min(len(names), _ID_REACH)), len(names) - 1} - spared):
        if _is_hidden_name(name := names[position]):
            yield position
        elif (is_id_name(name) or _is_index_name(name)) and (source.rows >= _FEWEST_ID_ROWS or not name):
            values = source.column(int(indices[position]))
            if not isinstance(values, Labels) and values.dtype.kind in "fiu" and np.isfinite(values).all():
                yield from [position] * bool(np.diff(np.sort(values)).all() and not (values % 1).any())


def on_a_count_of_rows(table: Table, source: Source, indices: Ints) -> Iterator[str]:
    """A first column that counts the rows is a trend or an ID, and only the user knows which."""
    if table.rows.read < _FEWEST_ID_ROWS or 0 not in table.number_positions[:1] or not table.named:
        return
    first = source.column(int(indices[0]))  # which chunked data has at hand
    values = table.numbers_at(0) if isinstance(first, Labels) else as_floats(first)
    if values[0] not in (0, 1) or (np.diff(values) != 1).any():
        return
    name, y = table.names[0], table.response.y.values
    steps = np.diff(y.codes if isinstance(y, Labels) else as_floats(y))
    if steps.any() and not ((steps > 0).any() and (steps < 0).any()):
        raise InputError(
            f"Column {name!r} counts the rows, and they are in the order of the response. If it only names or ranks "
            "them, exclude it. If it is a real variable, such as time, name it in keep or smooth."
        )
    yield f"{name!r} counts the rows, and is a candidate as a trend. If it only names them, exclude it."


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
