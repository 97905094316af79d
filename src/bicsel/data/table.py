"""The user's data once it is checked: what the rest of bicsel sees of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bicsel.data.response import Response
from bicsel.data.rows import Rows
from bicsel.formulas import Expression
from bicsel.io.loci import Loci
from bicsel.io.matrices import Matrix
from bicsel.io.vectors import Labels, Vector, as_floats, is_missing
from bicsel.support import Flags, Floats, Ints, changed


class Pairing(NamedTuple):
    """The pairs that are candidates without being listed: those with a leader in them, less the barred ones."""

    leaders: frozenset[int] | None  # None for all the columns
    barred: frozenset[frozenset[int]] = frozenset()

    def allows(self, one: int, other: int) -> bool:
        is_led = self.leaders is None or one in self.leaders or other in self.leaders
        return is_led and frozenset((one, other)) not in self.barred


@dataclass(frozen=True)
class Table:
    """A *position* counts the input's columns, less those that hold the response, weights, counts or offset.

    A formula's derived columns come after them, and then the products, which have a position and a name but no values.
    """

    names: Sequence[str]  # by position, for columns that are left out too
    numbers: Matrix  # rows by numeric columns, uncopied where possible
    number_positions: Ints  # the position of each column of `numbers`, or -1 for one to ignore
    factors: Mapping[int, Labels]  # by position; the first level is the reference
    response: Response
    rows: Rows
    keep: Sequence[int] = ()  # positions
    smooth: Sequence[int] = ()  # positions, all of numeric columns
    groups: Mapping[Any, tuple[int, ...]] | None = None  # by label, the positions; a column may be in several
    penalty_factor: Floats | None = None  # by position
    prior: Floats | None = None  # by position: relative odds
    derived: Mapping[str, Expression] = field(default_factory=dict)  # by name, with any response or offset
    products: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # by position: the columns that it multiplies
    parents: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # by position: what it enters only with
    pairing: Pairing | None = None
    added: int = 0  # how many of the last positions are not the input's own
    found_pairs: int = 0  # how many of those a search has added
    found_curves: tuple[int, ...] = ()  # those of `smooth` that it has
    unevenness: Mapping[int, float] = field(default_factory=dict)  # by position, as `search.pairs.rivals` finds it
    labels: Mapping[int, Labels] = field(default_factory=dict)  # by position: repeated IDs, which are no candidates
    markers: Matrix | None = None  # all the genotypes in a file of them, for all the rows that were read
    loci: Loci | None = None  # and where they lie
    dates: frozenset[int] = frozenset()  # positions of the numeric columns that are days since 1970
    missing: str = "auto"  # what is to be done about gaps
    scanned: bool = False  # whether `numbers` is known to have none
    fills: Mapping[int, float | str] = field(default_factory=dict)  # by position: what stands in for a missing value
    unfilled: "Table | None" = None  # where the fills are only for a first search: as it was before them
    imputed: "Table | None" = None  # the same where they are for good
    named: bool = False  # whether the names are the user's, so that new data is matched by name
    library: str = "polars"  # the frame library in which tables go back to the user
    notes: tuple[str, ...] = ()  # what was done to the data, in whole sentences

    @property
    def width(self) -> int:
        """The number of the input's own positions."""
        return len(self.names) - self.added

    @property
    def groups_overlap(self) -> bool:
        members = [position for own in (self.groups or {}).values() for position in own]
        return len(set(members)) < len(members)

    def column(self, position: int) -> Vector:
        return self.factors.get(position) or self.numbers_at(position)

    def numbers_at(self, position: int) -> Floats:
        return as_floats(self.numbers.column(int(np.argmax(self.number_positions == position))))

    def gaps_at(self, position: int) -> Flags:
        """The rows in which a value is a fill, if there are any."""
        if (before := self.unfilled or self.imputed) is None:
            return np.zeros(self.rows.count, bool)
        gaps, rows = is_missing(before.column(position)), self.rows.used
        return gaps if rows is None else gaps[rows[before.rows.original]]

    def noting(self, *notes: str) -> "Table":
        return changed(self, notes=(*self.notes, *notes))

    def take(self, rows: Flags) -> "Table":
        if rows.all():
            return self
        factors, ids = ({at: each.only(rows) for at, each in some.items()} for some in (self.factors, self.labels))
        parts = {"numbers": self.numbers.take_rows(rows), "response": self.response.take(rows)}
        return changed(self, factors=factors, labels=ids, rows=self.rows.take(rows), **parts)

    def resample(self, share: Floats) -> "Table":
        """With this share of each row's repeats."""
        return changed(self, rows=self.rows if self.rows.counts is None else self.rows.times(share)).take(share > 0)

    def without(self, positions: Collection[int]) -> "Table":
        """And without their products."""
        positions = {*positions, *(at for at, parts in self.products.items() if any(p in positions for p in parts))}
        return changed(
            self,
            products={at: parts for at, parts in self.products.items() if at not in positions},
            parents={at: own for at, own in self.parents.items() if at not in positions},
            number_positions=np.where(np.isin(self.number_positions, list(positions)), -1, self.number_positions),
            factors={position: labels for position, labels in self.factors.items() if position not in positions},
            labels={position: labels for position, labels in self.labels.items() if position not in positions},
            keep=[position for position in self.keep if position not in positions],
            smooth=[position for position in self.smooth if position not in positions],
        )
