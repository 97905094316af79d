"""A number that acts through a B-spline, whose basis is ordered by roughness and starts with the straight line."""

import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bicsel.data import Table
from bicsel.design.base import Design
from bicsel.errors import InputError, PredictionWarning
from bicsel.io.vectors import Vector
from bicsel.options.options import Options
from bicsel.support import Floats, counted
from bicsel.terms.base import Expansion, Shape
from bicsel.terms.number import Number
from bicsel.terms.recipe import Column, Spline

if TYPE_CHECKING:  # it is imported only in `of`, so that a prediction needs no compiler
    from bicsel.design.splines import Splines

LARGEST_CHOSEN = 9  # columns, where the criterion picks each curve's size


class Curve(Expansion):
    design: "Splines"

    @classmethod
    def of(cls, table: Table, numbers: Design, options: Options) -> Self | None:
        if not len(table.smooth):
            return None
        from bicsel.design.splines import SplineLayout
        from bicsel.design.storage import splines_of

        order, chosen, knots = options.spline_order or 4, options.chooses_spline_sizes, options.knots
        if len(table.found_curves) == len(table.smooth):
            knots = 0  # a pair mimics a square, so that is what its rival must be able to follow, even in a long tail
        if knots is None:
            rows = table.rows.count if table.rows.counts is None else table.rows.counts.sum()
            width = round(rows**0.2) + 2  # the rate at which theory lets a twice differentiable curve's basis grow
            knots = max((max(width, LARGEST_CHOSEN) if chosen else width) - order + 1, 0)
        if knots + order < 2:
            raise InputError("A spline of order 1 with no knots is a constant; ask for at least one knot.")
        layout = SplineLayout(order, knots, options.knot_placing == "uniform" or not (options.knot_placing or chosen))
        columns = np.flatnonzero(np.isin(table.number_positions, table.smooth))
        curves = cls(splines_of(numbers, columns, layout), table.number_positions[columns])
        curves.nested, df = chosen, f"{'at most ' * chosen}{layout.width} degrees of freedom"
        curves.described = f"Smooth terms were centred B-splines of order {order} with {df}."
        return curves

    def shape(self, size: int) -> Shape:
        return "smooth" if size > 1 or self.design.order == 1 else "linear"

    def recipe(self, index: int, size: int) -> dict[str, Any]:
        if self.shape(size) == "linear":
            return {}
        knots, basis = self.design.basis(index)
        return {"spline": Spline(tuple(knots.tolist()), self.design.order, tuple(map(tuple, basis[:size].tolist())))}

    @staticmethod
    def made(column: Column) -> bool:
        return column.spline is not None

    @staticmethod
    def expand(column: Column, values: Vector, unseen: Counter[str] | None = None) -> Floats:
        assert column.spline is not None
        return _curves(column.name, column.spline, Number.expand(column, values)[:, 0])

    @staticmethod
    def coefficient_names(column: Column) -> list[str]:
        assert column.spline is not None
        return [f"s({column.name})[{index}]" for index in range(1, len(column.spline.basis) + 1)]

    @staticmethod
    def faults(column: Column) -> Iterator[str]:
        spline = column.spline
        assert spline is not None
        yield from Number.faults(column)
        functions, knots = len(spline.knots) - spline.order, spline.knots
        shaped = 1 <= spline.order <= functions and {len(row) for row in spline.basis} == {functions}
        if not (shaped and all(low <= high for low, high in pairwise(knots)) and knots[0] < knots[-1]):
            yield "has knots that do not suit its curve"


def _curves(name: str, spline: Spline, values: Floats) -> Floats:
    from scipy.interpolate import BSpline

    low, high = spline.knots[0], spline.knots[-1]
    if low == high:  # the column was constant
        return np.zeros((len(values), len(spline.basis)))
    curves = BSpline(np.array(spline.knots), np.array(spline.basis).T, spline.order - 1)
    inside = np.clip(values, low, high)
    expansion = curves(inside)
    beyond = np.flatnonzero(np.abs(values - inside) > 4 * np.spacing(abs(low) + abs(high)))  # the knots' own rounding
    if len(beyond):
        if spline.order > 1:
            expansion[beyond] += (values - inside)[beyond, None] * curves(inside[beyond], nu=1)
        where = f"In {counted(len(beyond), 'row')}, {name!r} is outside its training range ({low:g} to {high:g})"
        warnings.warn(f"{where}; its curve is continued as a straight line.", PredictionWarning, stacklevel=2)
    return expansion
