"""The named terms of a table, held as arrays, and the design that builds their columns."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.design.base import Design, starts_of
from bicsel.design.chunked import Chunked
from bicsel.design.composite import Grouped, SideBySide
from bicsel.design.factors import Factors
from bicsel.design.splines import SplineLayout, Splines
from bicsel.design.storage import design_for
from bicsel.errors import InputError
from bicsel.inputs.table import Factor, Table
from bicsel.spec.options import Options

LARGEST_CHOSEN_SPLINE = 9  # columns, where the criterion picks each curve's size


class Member(NamedTuple):
    """One input column of a term."""

    position: int
    width: int
    factor: Factor | None
    spline: int | None  # its number in `Terms.splines`


class Terms:
    """The design lists the numbers, then the factors, then the splines: its *atoms*, one per input column.

    A term is one atom, or the atoms of a group.
    """

    def __init__(self, table: Table, options: Options) -> None:
        self.table = table
        self.splines: Splines | None = None
        self.design, self.atom_positions = self._lay_out(options)
        self.atom_widths = self.design.starts
        self.members: Ints | None = None
        self.positions = self.atom_positions  # of each term's first input column; -1 if it is to be ignored
        if table.groups is not None:
            self._group()
        self.count = len(self.positions)
        self.kept = np.zeros(self.count, bool)
        self.penalty_factors: Floats | None = None
        if len(table.keep):
            self.kept = self._pooled(np.isin(self.atom_positions, table.keep)) > 0
        if table.penalty_factor is not None:
            self.penalty_factors = self._pooled(table.penalty_factor[self.atom_positions])
            self.kept |= (self.penalty_factors == 0) & (self.positions >= 0)
        self.nested: Flags | None = None  # the terms of which any prefix of columns may enter
        if self.splines is not None and options.chooses_spline_sizes:
            self.nested = self._pooled(np.arange(len(self.atom_positions)) >= self.first_spline) == 1

    def name(self, term: int) -> str:
        position = int(self.positions[term])
        if self.members is None or self.member_starts[term + 1] - self.member_starts[term] == 1:
            return self.table.names[position]
        assert self.table.groups is not None
        label = self.table.groups[position]
        return label if isinstance(label, str) else f"group {label}"

    def shape(self, term: int, size: int) -> Literal["linear", "smooth", "factor", "group"]:
        first, *others = self.members_of(term)
        if others:
            return "group"
        if first.spline is not None and self.splines is not None and (size > 1 or self.splines.order == 1):
            return "smooth"
        return "linear" if first.factor is None else "factor"

    def members_of(self, term: int) -> Iterator[Member]:
        atoms = [term]
        if self.members is not None:
            atoms = self.members[self.member_starts[term] : self.member_starts[term + 1]].tolist()
        for atom in atoms:
            yield Member(
                int(self.atom_positions[atom]),
                int(self.atom_widths[atom + 1] - self.atom_widths[atom]),
                self.table.factors[atom - self.first_factor] if self.first_factor <= atom < self.first_spline else None,
                atom - self.first_spline if atom >= self.first_spline else None,
            )

    def _lay_out(self, options: Options) -> tuple[Design, Ints]:
        table, positions = self.table, self.table.number_positions
        numbers = design_for(table.numbers)
        if not table.factors and not len(table.smooth):
            self.first_factor = self.first_spline = len(positions)
            return numbers, positions
        smooth = np.isin(positions, table.smooth)
        straight = np.where(smooth, -1, positions)
        parts: list[tuple[Design, Ints]] = [(numbers, straight)] if (straight >= 0).any() else []
        self.first_factor = len(straight) if parts else 0
        self.first_spline = self.first_factor + len(table.factors)
        factors = Factors(table.factors) if table.factors else None
        if factors is not None:
            parts.append((factors, np.array([factor.position for factor in table.factors])))
        layout = _spline_layout(table, options) if smooth.any() else None
        if layout is not None:
            columns = np.flatnonzero(smooth)
            knots = numbers.knots(columns, layout) if isinstance(numbers, Chunked) else None
            self.splines = Splines(numbers, columns, layout, knots)
            parts.append((self.splines, positions[smooth]))
        designs, owners = zip(*parts, strict=True)
        whole = designs[0] if len(parts) == 1 else SideBySide(designs)
        if isinstance(numbers, Chunked):
            whole = numbers.standing_for(whole, factors, self.splines, layout)
        return whole, np.concatenate(owners)

    def _group(self) -> None:
        assert self.table.groups is not None
        atoms = np.flatnonzero(self.atom_positions >= 0)
        atoms = atoms[np.argsort(self.atom_positions[atoms])]
        numbers: dict[Any, int] = {}
        labels = (self.table.groups[position] for position in self.atom_positions[atoms].tolist())
        terms = np.array([numbers.setdefault(object() if x is None else x, len(numbers)) for x in labels], np.int64)
        self.members, self.member_starts = atoms[np.argsort(terms, kind="stable")], starts_of(np.bincount(terms))
        self.design = Grouped(self.design, self.members, self.member_starts)
        self.positions = self.atom_positions[self.members[self.member_starts[:-1]]]

    def _pooled(self, by_atom: Any) -> Floats:
        """Each term's mean of a value that its atoms have."""
        if self.members is None:
            return np.asarray(by_atom, float)
        sums = np.add.reduceat(np.asarray(by_atom, float)[self.members], self.member_starts[:-1])
        return sums / np.diff(self.member_starts)


def _spline_layout(table: Table, options: Options) -> SplineLayout:
    order, chosen = options.spline_order or 4, options.chooses_spline_sizes
    knots = options.knots
    if knots is None:
        response = table.response
        rows = len(response.values) if response.counts is None else response.counts.sum()
        width = round(rows**0.2) + 2  # the rate at which theory lets a twice differentiable curve's basis grow
        knots = max((max(width, LARGEST_CHOSEN_SPLINE) if chosen else width) - order + 1, 0)
    if knots + order < 2:
        raise InputError("A spline of order 1 with no knots is a constant; ask for at least one knot.")
    return SplineLayout(order, knots, (options.knot_placing or ("quantile" if chosen else "uniform")) == "uniform")
