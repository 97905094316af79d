"""A table with more columns after its own: those that a formula's expressions give."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.formulas.expressions import Expression, evaluate
from bicsel.io.matrices import Matrix
from bicsel.io.names import Finder, suggestion
from bicsel.io.source import Source
from bicsel.io.vectors import Labels, Vector
from bicsel.support import Ints, row_name


class DerivedSource(Source):
    """Each is worked out when it is first asked for, so new data needs only the columns that are used."""

    def __init__(self, source: Source, expressions: Mapping[str, Expression]) -> None:
        self.source, self.finder, self.rows = source, Finder(source.names), source.rows
        self.library, self.imputes, self.markers, self.ids = source.library, source.imputes, source.markers, source.ids
        self.expressions = {name: each for name, each in expressions.items() if self.finder.position(name) is None}
        self.names, self.known = [*source.names, *self.expressions], dict[str, Vector]()

    def lookup(self, name: str) -> Vector:
        """One of the table's own columns."""
        if name not in self.known:
            if (index := self.finder.position(name)) is None:
                raise InputError(f"The model needs {name!r}, not in the data. {suggestion(name, self.source.names)}")
            self.known[name] = self.source.column(index)
        return self.known[name]

    def series(self, index: int) -> Any:
        if index < len(self.source.names):
            return self.source.series(index)
        if (name := self.names[index]) not in self.known:
            self.known[name] = self._defined(name)
        return self.known[name]

    def _defined(self, name: str) -> Vector:
        values = evaluate(expression := self.expressions[name], self.lookup, self.rows)
        if isinstance(values, Labels) or not np.isinf(values).any():
            return values
        row, count = int(np.isinf(values).argmax()), int(np.isinf(values).sum())
        cells = ((column, self.lookup(column)) for column in expression.columns)
        said = " and ".join(f"{column!r} is {own[row]}" for column, own in cells if not isinstance(own, Labels))
        raise InputError(
            f"{name} is not defined in {row_name(row)}{said and ', where '}{said}"
            f"{f', nor in {count - 1:,} more' * (count > 1)}. Change the formula, or leave such cells empty."
        )

    def column(self, index: int) -> Vector:
        return self.source.column(index) if index < len(self.source.names) else super().column(index)

    def irregular(self) -> list[int]:
        return [*self.source.irregular(), *range(len(self.source.names), len(self.names))]

    def block(self, indices: Ints) -> tuple[Matrix, Ints]:
        return self.source.block(indices)
