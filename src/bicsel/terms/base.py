"""All that the rest of bicsel may ask of a kind of term."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, Self

from bicsel.data import Table
from bicsel.design.base import Design
from bicsel.io.vectors import Vector
from bicsel.options.options import Options
from bicsel.support import Floats, Ints
from bicsel.terms.recipe import Column

Shape = Literal["linear", "smooth", "factor", "group", "interaction"]


class Expansion(ABC):
    """The input columns of one kind. Term i of `design` expands the one at `positions[i]`; -1 is one to ignore."""

    nested = False  # whether any prefix of a term's columns may enter, and not only all of them
    described = ""  # for a methods section, if the kind needs a sentence there

    def __init__(self, design: Design, positions: Ints) -> None:
        self.design, self.positions = design, positions

    @classmethod
    @abstractmethod
    def of(cls, table: Table, numbers: Design, options: Options) -> Self | None:
        """For those columns of the table that are of this kind, if any are. `numbers` reads its numeric ones."""

    @abstractmethod
    def shape(self, size: int) -> Shape:
        """Of a term that has so many of its columns in the model."""

    def recipe(self, index: int, size: int) -> dict[str, Any]:
        """The fields of a `Column` that belong to this kind."""
        return {}

    @staticmethod
    @abstractmethod
    def made(column: Column) -> bool: ...

    @staticmethod
    @abstractmethod
    def expand(column: Column, values: Vector, unseen: Counter[str] | None = None) -> Floats:
        """Rows by coefficients: what `column.coef` multiplies in new data."""

    @staticmethod
    @abstractmethod
    def coefficient_names(column: Column) -> list[str]: ...

    @staticmethod
    @abstractmethod
    def faults(column: Column) -> Iterator[str]:
        """What is wrong with a column from a model file that the types alone do not show."""
