"""A factor, which expands to an indicator of each level but the first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from bicsel.data import Table
from bicsel.design.base import Design
from bicsel.design.factors import Factors
from bicsel.errors import InputError
from bicsel.io.spellings import plain_spelling
from bicsel.io.text import MISSING_MARKS
from bicsel.io.vectors import Labels, Vector, as_labels, as_text
from bicsel.options.options import Options
from bicsel.support import Floats, Ints, listed, row_name
from bicsel.terms.base import Expansion, Shape
from bicsel.terms.recipe import Column


class Factor(Expansion):
    levels: list[tuple[str, ...]]

    @classmethod
    def of(cls, table: Table, numbers: Design, options: Options) -> Self | None:
        if not table.factors:
            return None
        factors = cls(Factors(list(table.factors.values())), np.array(list(table.factors)))
        factors.levels = [tuple(labels.levels) for labels in table.factors.values()]
        return factors

    def shape(self, size: int) -> Shape:
        return "factor"

    def recipe(self, index: int, size: int) -> dict[str, Any]:
        levels = self.levels[index]
        return {"levels": levels} if len(levels) > 1 else {"levels": levels, "coef": (), "means": ()}

    @staticmethod
    def made(column: Column) -> bool:
        return column.levels is not None

    @staticmethod
    def expand(column: Column, values: Vector, unseen: Counter[str] | None = None) -> Floats:
        """A new level is an error; or it gets the training mean, and is counted in `unseen`."""
        labels, levels = as_text(as_labels(values)), column.levels or ()
        blank, new = len(levels), len(levels) + 1  # two more rows of `table`
        table = np.vstack([np.eye(len(levels))[:, 1:], np.full(len(levels) - 1, np.nan), column.means])
        rows = places_among(levels, labels)
        if column.fill is not None:
            rows[rows == blank] = levels.index(str(column.fill))
        if new in rows:
            if unseen is None:
                row = np.argmax(rows == new)
                raise InputError(
                    f"Column {column.name!r} has the level {labels.levels[labels.codes[row]]!r} in {row_name(row)}, "
                    f"which the model has not seen. Change it to one that it knows: {listed(levels)}."
                )
            unseen[column.name] += int(np.count_nonzero(rows == new))
        return table[rows]

    @staticmethod
    def coefficient_names(column: Column) -> list[str]:
        return [f"{column.name}[{level}]" for level in (column.levels or ())[1:]]

    @staticmethod
    def faults(column: Column) -> Iterator[str]:
        levels = column.levels or ()
        if not 0 < len(levels) == len(set(levels)) or column.fill not in (None, *levels):
            yield "has no levels, levels that repeat, or a fill that is none of them"


def places_among(levels: Sequence[str], labels: Labels) -> Ints:
    """By row, its level's place. The place after the last stands for a missing value, and the next for a new level."""
    place = {level: index for index, level in enumerate(levels)}
    blank, found = len(levels), [place.get(label, -1) for label in labels.levels]
    if -1 in found:
        spellings = Counter(map(_value_of, levels))
        by_value = {value: index for index, value in enumerate(map(_value_of, levels)) if spellings[value] == 1}
        # A word such as "NA" is a missing value only among numbers, as it was in training.
        marks = MISSING_MARKS if all(isinstance(value, float) for value in spellings) else ()
        found = [
            place.get(label, blank if label.lower() in marks else by_value.get(_value_of(label), blank + 1))
            for label in labels.levels
        ]
    if len(levels) + 1 in found:
        plain = {plain_spelling(level): index for index, level in enumerate(levels)}
        others = (plain.get(plain_spelling(label), at) for label, at in zip(labels.levels, found, strict=True))
        found = [other if at > blank and len(plain) == blank else at for at, other in zip(found, others, strict=True)]
    return np.array([*found, blank])[labels.codes]


def _value_of(label: str) -> float | str:
    """What a label still is after a file reader has taken it for a number or a truth value: "07" and "7" are one."""
    try:
        return float({"true": "1", "false": "0"}.get(label.lower(), label))
    except ValueError:
        return label
