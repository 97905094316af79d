"""A pair, or a product of more columns. It expands to the products of their own expansions, each less its mean."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bicsel.data import Table
from bicsel.design.base import Design
from bicsel.design.factors import Factors
from bicsel.io.vectors import Labels
from bicsel.options.options import Options
from bicsel.support import Floats, Ints
from bicsel.terms.base import Expansion, Shape
from bicsel.terms.factor import Factor
from bicsel.terms.number import Number
from bicsel.terms.recipe import Column, column_at

if TYPE_CHECKING:  # designs are imported when they are needed, so that a prediction needs no compiler
    from bicsel.design.products import Products

QUANTILES = (0.02, 0.1, 0.5, 0.9, 0.98)


class Product(Expansion):
    design: "Products"
    table: Table
    parts: list[list[int]]  # by term: those of the design of plain columns

    @classmethod
    def of(cls, table: Table, numbers: Design, options: Options) -> Self | None:
        if not table.products:
            return None
        from bicsel.design.products import Products

        plain, term_at = plain_columns(table, numbers)
        parts = [term_at[list(own)].tolist() for own in table.products.values()]
        products = cls(Products(plain, parts), np.array(list(table.products)))
        products.table, products.parts = table, parts
        return products

    def shape(self, size: int) -> Shape:
        return "interaction"

    def recipe(self, index: int, size: int) -> dict[str, Any]:
        table, plain, parts = self.table, self.design.plain, []
        for position, term in zip(table.products[int(self.positions[index])], self.parts[index], strict=True):
            own = slice(*plain.starts[term : term + 2])
            fields: dict[str, Any] = {"means": tuple((self.design.centres[own] + plain.shift[own]).tolist())}
            if position in table.factors:
                fields["levels"] = levels = tuple(table.factors[position].levels)
                fields["means"] = fields["means"][: len(levels) - 1]
            else:
                fields["quantiles"] = tuple(
                    np.quantile(table.numbers_at(position), QUANTILES, method="nearest").tolist()
                )
            parts.append(column_at(table, position, coef=(), **fields))
        return {"parts": tuple(parts)} | ({} if all(part.means for part in parts) else {"coef": (), "means": ()})

    @staticmethod
    def made(column: Column) -> bool:
        return bool(column.parts)

    @staticmethod
    def expand(column: Column, values: Any, unseen: Counter[str] | None = None) -> Floats:
        """`values` has those of each part. A level that is new is counted where its factor is a term."""
        out = np.ones((1, 1))
        for part, own in zip(column.parts, values, strict=True):
            centred = _kind(part).expand(part, own, None if unseen is None else Counter()) - part.means
            out = (out[:, :, None] * centred[:, None, :]).reshape(len(centred), out.shape[1] * centred.shape[1])
        return out

    @staticmethod
    def coefficient_names(column: Column) -> list[str]:
        return list(map(":".join, product(*(_kind(part).coefficient_names(part) for part in column.parts))))

    @staticmethod
    def faults(column: Column) -> Iterator[str]:
        for part in column.parts:
            yield from _kind(part).faults(part)
            is_whole = len(part.means) == len(_kind(part).coefficient_names(part))
            is_whole &= part.levels is not None or len(part.quantiles) == len(QUANTILES)
            if part.parts or part.spline or not is_whole or not np.isfinite(part.means + part.quantiles).all():
                yield "has a part that is no plain column with its means"


def _kind(part: Column) -> type[Expansion]:
    return Factor if Factor.made(part) else Number


def plain_columns(table: Table, numbers: Design, every_level: bool = False) -> tuple[Design, Ints]:
    """The numbers and the factors as they are, with no curves or groups; and each position's term there."""
    from bicsel.design.storage import side_by_side

    factors = [Labels(each.codes + 1, ["", *each.levels]) if every_level else each for each in table.factors.values()]
    positions = np.append(table.number_positions, list(table.factors)).astype(np.int64)
    term_at = np.zeros(len(table.names) + 1, np.int64)
    term_at[positions] = np.arange(len(positions))
    parts = [*[numbers] * bool(numbers.width), *([Factors(factors)] if factors else [])]
    return side_by_side(numbers, parts), term_at
