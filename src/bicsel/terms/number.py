"""A number or a date, which acts through a straight line."""

from collections import Counter
from collections.abc import Iterator
from typing import Self

import numpy as np

from bicsel.data import Table
from bicsel.design.base import Design
from bicsel.errors import InputError
from bicsel.io.text import require_numbers
from bicsel.io.vectors import Vector, as_floats
from bicsel.options.options import Options
from bicsel.support import Floats, row_name
from bicsel.terms.base import Expansion, Shape
from bicsel.terms.recipe import Column


class Number(Expansion):
    @classmethod
    def of(cls, table: Table, numbers: Design, options: Options) -> Self | None:
        positions = table.number_positions
        if not table.factors and not len(table.smooth):
            return cls(numbers, positions)
        straight = np.where(np.isin(positions, table.smooth), -1, positions)
        return cls(numbers, straight) if (straight >= 0).any() else None

    def shape(self, size: int) -> Shape:
        return "linear"

    @staticmethod
    def made(column: Column) -> bool:
        return True

    @staticmethod
    def expand(column: Column, values: Vector, unseen: Counter[str] | None = None) -> Floats:
        title = f"Column {column.name!r}"
        values = require_numbers(values, title)
        if values.dtype.kind == "M" and not column.date:
            raise InputError(f"{title} holds dates, but held numbers when the model was selected.")
        numbers = finite_numbers(values, title)
        return (numbers if column.fill is None else np.where(np.isnan(numbers), float(column.fill), numbers))[:, None]

    @staticmethod
    def coefficient_names(column: Column) -> list[str]:
        return [column.name]

    @staticmethod
    def faults(column: Column) -> Iterator[str]:
        if isinstance(column.fill, str):
            yield "has text as the fill of a number"


def finite_numbers(vector: Vector, title: str) -> Floats:
    values = as_floats(require_numbers(vector, title))
    for row in np.flatnonzero(np.isinf(values)):
        raise InputError(f"{title} is infinite in {row_name(row)}. Correct the cell, or leave it empty.")
    return values
