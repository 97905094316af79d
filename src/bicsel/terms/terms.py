"""The named terms of a table, held as arrays, and the design that builds their columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bicsel.data import Table
from bicsel.design.base import starts_of
from bicsel.design.composite import Grouped
from bicsel.design.storage import design_for, side_by_side, with_products
from bicsel.options.options import Options
from bicsel.support import Flags, Floats, Ints
from bicsel.terms import EXPANSIONS, Product
from bicsel.terms.base import Expansion, Shape


class Terms:
    """The design lists one `Expansion` after another: its *atoms*, one per input column.

    A term is one atom, or the atoms of a group. Its number is its place in `design`, and never changes.
    """

    def __init__(self, table: Table, options: Options) -> None:
        self.table, numbers = table, design_for(table.numbers)
        self.numbers = numbers
        self.expansions = [found for kind in EXPANSIONS if (found := kind.of(table, numbers, options))]
        designs = [part.design for part in self.expansions]
        if isinstance(self.expansions[-1], Product):
            self.design = with_products(side_by_side(numbers, designs[:-1]), designs[-1])
        else:
            self.design = side_by_side(numbers, designs)
        self.atom_positions, *others = (part.positions for part in self.expansions)
        if others:
            self.atom_positions = np.concatenate([self.atom_positions, *others])
        self.members: Ints | None = None
        self.labels: dict[int, Any] = {}  # of the terms that are groups
        self.positions = self.atom_positions  # of each term's first input column; -1 if it is to be ignored
        if table.groups is not None:
            self._group()
        self.count = len(self.positions)
        self.kept = np.zeros(self.count, bool)
        self.penalty_factors: Floats | None = None
        if len(table.keep):
            self.kept = self._pooled(np.isin(self.atom_positions, table.keep)) > 0
        if table.penalty_factor is not None:
            self.penalty_factors = self._pooled(
                np.append(table.penalty_factor, np.ones(table.added))[self.atom_positions]
            )
            self.kept |= (self.penalty_factors == 0) & (self.positions >= 0)
        self.prior_odds: Floats | None = None  # NaN for a product, of which the user said nothing
        if table.prior is not None:
            odds = np.append(table.prior / table.prior.max(initial=1e-300), np.full(table.added, np.nan))
            self.prior_odds = self._pooled(odds[self.atom_positions])
        self.nested: Flags | None = None  # the terms of which any prefix of columns may enter
        if any(part.nested for part in self.expansions):
            by_atom = np.concatenate([np.full(len(part.positions), part.nested) for part in self.expansions])
            self.nested = self._pooled(by_atom) == 1

    def name(self, term: int) -> str:
        position = int(self.positions[term])
        if self.members is None or self.member_starts[term + 1] - self.member_starts[term] == 1:
            return self.table.names[position]
        label = self.labels[term]
        return label if isinstance(label, str) else f"group {label}"

    def in_order(self, term: int) -> tuple[int, ...]:
        """A key that sorts terms as their columns are, and products after them, in whatever order those were found."""
        parts = self.table.products.get(position := int(self.positions[term]), (position,))
        return len(parts), *parts

    def shape(self, term: int, size: int) -> Shape:
        (expansion, _), *others = self.members_of(term)
        return "group" if others else expansion.shape(size)

    def members_of(self, term: int) -> Iterator[tuple[Expansion, int]]:
        """For each of its input columns, the expansion that has it and its index there."""
        members = self.members
        for atom in [term] if members is None else members[slice(*self.member_starts[term : term + 2])].tolist():
            for expansion in self.expansions:
                if 0 <= atom < len(expansion.positions):
                    yield expansion, atom
                atom -= len(expansion.positions)

    def positions_of(self, term: int) -> list[int]:
        """Those of its input columns."""
        own = (int(expansion.positions[index]) for expansion, index in self.members_of(term))
        return [part for position in own for part in self.table.products.get(position, (position,))]

    def by_position(self) -> Ints:
        """The term of each position, or -1."""
        found = np.full(len(self.table.names) + 1, -1)
        if self.members is None:
            found[self.atom_positions] = np.arange(self.count)
        else:
            found[self.atom_positions[self.members]] = np.repeat(np.arange(self.count), np.diff(self.member_starts))
        return found[:-1]

    def same_as(self, other: "Terms", terms: Ints) -> Ints:
        """Its own numbers for some terms of another table with the same positions, or -1."""
        found, by_label = self.by_position()[other.positions[terms]], {label: t for t, label in self.labels.items()}
        for at, term in enumerate(terms.tolist() if other.labels else ()):
            found[at] = by_label.get(other.labels[term], -1) if term in other.labels else found[at]
        return found

    def _group(self) -> None:
        assert self.table.groups is not None
        atoms = {position: atom for atom, position in enumerate(self.atom_positions.tolist()) if position >= 0}
        found = [(own, label) for label, all_ in self.table.groups.items() if (own := [p for p in all_ if p in atoms])]
        alone = {own[0]: (own, label) for own, label in found if len(own) == 1}  # once, however many groups it is
        alone |= {position: ([position], None) for position in atoms.keys() - {p for own, _ in found for p in own}}
        found = sorted([*(each for each in found if len(each[0]) > 1), *alone.values()], key=lambda each: each[0][0])
        self.labels = {term: label for term, (_, label) in enumerate(found) if label is not None}
        self.members = np.array([atoms[position] for own, _ in found for position in own], np.int64)
        self.member_starts = starts_of(np.array([len(own) for own, _ in found], np.int64))
        self.design = Grouped(self.design, self.members, self.member_starts)
        self.positions = self.atom_positions[self.members[self.member_starts[:-1]]]

    def _pooled(self, by_atom: Any) -> Floats:
        """Each term's mean of a value that its atoms have."""
        if self.members is None:
            return np.asarray(by_atom, float)
        sums = np.add.reduceat(np.asarray(by_atom, float)[self.members], self.member_starts[:-1])
        return sums / np.diff(self.member_starts)
