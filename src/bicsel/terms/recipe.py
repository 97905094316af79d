"""What a model file keeps of each input column: enough to expand new values as the training ones were."""

from typing import Any

from msgspec import Struct

from bicsel.data import Table


class Spline(Struct, frozen=True):
    """A curve: B-spline coefficients on `knots` (the ends repeated), continued as a straight line outside them."""

    knots: tuple[float, ...]
    order: int
    basis: tuple[tuple[float, ...], ...]  # per fitted coefficient, its function's B-spline coefficients


class Column(Struct, frozen=True):
    """One input column of the model. It adds `coef` times its expansion to the linear predictor.

    A number expands to itself, a factor to an indicator of each level but the first, a curve to `spline.basis`.
    A product expands to every product of one column of each of its `parts`, less that column's mean.
    """

    name: str
    position: int
    coef: tuple[float, ...]  # in a multinomial model, those of all classes but the first for each column in turn
    means: tuple[float, ...]  # of the expansion, over the training rows
    levels: tuple[str, ...] | None = None
    spline: Spline | None = None
    date: bool = False  # measured in days since 1970
    fill: float | str | None = None  # stands in for a missing value
    parts: "tuple[Column, ...]" = ()  # of a product; they have no coefficients
    quantiles: tuple[float, ...] = ()  # of a number that is such a part, for a plot

    @property
    def inputs(self) -> "tuple[Column, ...]":
        """Those whose values it needs."""
        return self.parts or (self,)


def column_at(table: Table, position: int, **fields: Any) -> Column:
    is_filled = position in table.fills and (table.unfilled is None or table.gaps_at(position).any())
    fill = table.fills[position] if is_filled else None
    return Column(table.names[position], position, date=position in table.dates, fill=fill, **fields)
