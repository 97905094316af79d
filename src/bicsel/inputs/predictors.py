"""Sorts the columns into numbers, factors and those that are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bicsel.arrays import Ints
from bicsel.errors import InputError
from bicsel.inputs import storages
from bicsel.inputs.names import listed
from bicsel.inputs.sources import Source
from bicsel.inputs.text import interpret, without_marks
from bicsel.inputs.vectors import Labels, Vector, as_floats, as_labels, as_text

MOST_LEVELS = 1000
_DISTINCT_SHARE = 0.9  # text with more labels per row than this names its rows
_FEWEST_ID_ROWS = 20  # in fewer rows, whole numbers are often all distinct by chance
_ID_REACH = 100  # how many leading columns are checked for numeric IDs
_NUMBER = re.compile(r"-?\d+(\.\d+)?").fullmatch
_ID_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d__|(?i:(.*[\W_])?(id|index|row_?names?))|.*[a-z]I[Dd]").fullmatch
_TREND_NAME = re.compile(
    r"(?i)[txz]\d*|\d+|.*(time|trend|year|quarter|month|week|day|period|age|dose|rank).*"
).fullmatch


@dataclass(slots=True)
class Predictors:
    """All the rows that were read. The keys are positions."""

    numbers: Any
    number_positions: Ints
    factors: dict[int, Labels] = field(default_factory=dict)
    dates: set[int] = field(default_factory=set)

    def leave_out(self, positions: Sequence[int]) -> None:
        self.number_positions[np.isin(self.number_positions, positions)] = -1
        for position in positions:
            self.factors.pop(position, None)


def sort_columns(
    source: Source,
    indices: Ints,
    names: Sequence[str],
    excluded: set[int],
    categorical: set[int],
    asked_for: set[int],
    notes: list[str],
) -> Predictors:
    """`indices` gives each position's column in the source. Columns in `asked_for` are never taken for IDs."""
    position_of = np.full(len(source.names), -1)
    position_of[indices] = np.arange(len(indices))
    position_of[indices[list(excluded)]] = -1
    position_of[list(getattr(source, "ids", ()))] = -1
    left_out: dict[str, list[str]] = {}
    if source.named and len(indices) > 1:
        for position in _numeric_ids(source, indices, names, excluded | asked_for):
            left_out.setdefault(_NAMES_ROWS, []).append(names[position])
            position_of[indices[position]] = -1

    factors: dict[int, Labels] = {}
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
        else:
            factors[position] = vector
    notes.extend(f"Left out {listed(columns)}: {reason}" for reason, columns in left_out.items())

    numbers, held = source.block(np.flatnonzero(position_of >= 0))
    predictors = Predictors(numbers, position_of[held], factors)
    if converted:
        _add_numbers(predictors, converted)
    if predictors.dates:
        notes.append(f"Dates count as days since 1970: {listed([names[at] for at in sorted(predictors.dates)])}.")
    return predictors


_NAMES_ROWS = "a different label in each row marks an ID. To use a number like that, name it in keep or smooth."


def _read(vector: Vector, name: str, categorical: bool) -> Vector:
    if not categorical:
        remedy = "Correct the cell, or name the column in categorical or exclude."
        vector = interpret(vector, f"Column {name!r}", remedy) if isinstance(vector, Labels) else vector
        if not isinstance(vector, Labels):
            return vector
    labels = as_text(as_labels(vector))
    filled = without_marks(labels)
    if not labels.declared and filled.levels and all(map(_NUMBER, filled.levels)):
        order = sorted(range(len(filled.levels)), key=lambda level: float(filled.levels[level]))
        return Labels(np.append(np.argsort(order), -1)[filled.codes], [filled.levels[at] for at in order], True)
    return labels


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


def _add_numbers(predictors: Predictors, converted: dict[int, np.ndarray]) -> None:
    """Merges these columns into the matrix: in the order of their positions, or after a matrix that stays put."""
    predictors.dates.update(position for position, values in converted.items() if values.dtype.kind == "M")
    if storages.stays_put(predictors.numbers):
        extra = np.array([as_floats(values) for values in converted.values()]).T
        predictors.numbers = storages.chunked(predictors.numbers).beside(extra)
        predictors.number_positions = np.append(predictors.number_positions, list(converted))
        return
    positions = np.sort([*predictors.number_positions.tolist(), *converted])
    numbers = np.empty((predictors.numbers.shape[0], len(positions)), order="F")
    numbers[:, np.searchsorted(positions, predictors.number_positions)] = predictors.numbers
    for position, values in converted.items():
        numbers[:, np.searchsorted(positions, position)] = as_floats(values)
    predictors.numbers, predictors.number_positions = numbers, positions
