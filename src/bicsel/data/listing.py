"""The terms beyond single columns that the user asks for: a formula's, named pairs, and `interactions`."""

import fnmatch
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bicsel.data.products import in_order, parts_named, position_of, with_ancestors, with_products
from bicsel.data.table import Pairing, Table
from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.options.options import Options
from bicsel.support import changed, listed

if TYPE_CHECKING:  # its parser takes most of a second to import
    from bicsel.formulas.plan import Plan


class Listing:
    """By position. `keep` and `exclude` are those options, less the products that they name."""

    def __init__(self, finder: Finder, options: Options, plan: "Plan | None") -> None:
        self.finder, self.plan, self.derived = finder, plan, plan.derived if plan else {}
        self.products = [frozenset(self._positions(names)) for names in plan.products] if plan else []
        self.keep, self.kept = self._apart(options.keep)
        self.exclude, self.barred = self._apart(options.exclude)
        for parts in self.kept:
            if any(other <= parts for other in self.barred):
                raise InputError(f"{self._name(parts)!r} is kept, and needs a term that is excluded. Choose one.")
        self.pairs, self.leaders, self.named_leaders = options.interactions is not None, None, set[int]()
        if self.pairs and not (isinstance(options.interactions, str) and options.interactions == "all"):
            leaders, self.named_leaders = finder.many("interactions", options.interactions)
            self.leaders = frozenset(leaders)
        self.named, self.smooth = set[int](), set[int]()  # by the formula, and not by its dot
        self.unlisted = set[int]()
        if plan is not None:
            self.named = set(self._positions(name for name in plan.variables if name in plan.words))
            self.smooth = set(self._positions(plan.smooth))
            self.unlisted = set(range(len(finder.names))) - set(self._positions(plan.variables)) - self.named_leaders

    def _positions(self, names: Iterable[str]) -> list[int]:
        return [self.finder.one("The formula", name) for name in names]

    def _name(self, parts: frozenset[int]) -> str:
        return ":".join(self.finder.names[at] for at in in_order(parts, self.finder.names, self.derived))

    def _apart(self, given: Any) -> tuple[Any, list[frozenset[int]]]:
        """The items that are about columns, and the products that are meant. A pattern reaches the listed ones."""
        if given is None:
            return None, []
        rest, found = [], list[frozenset[int]]()
        for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            if isinstance(item, str) and self.finder.position(item) is None:
                if parts := parts_named(item, self.finder):
                    found.append(frozenset(parts))
                    continue
                found += (matched := [own for own in self.products if fnmatch.fnmatchcase(self._name(own), item)])
                if matched and ":" in item:
                    continue
            rest.append(item)
        return rest, found

    def assigned(self, table: Table, excluded: set[int]) -> Table:
        if self.plan is None and not (self.pairs or self.kept or self.barred):
            return table
        present = {*table.number_positions.tolist(), *table.factors}
        for position in sorted(self.named_leaders - present):
            why = "is excluded, or is absorbed or names the clusters" if position in excluded else "was left out"
            raise InputError(f"interactions names {table.names[position]!r}, which {why}. {' '.join(table.notes)}")
        if self.leaders is not None and not self.leaders & present:
            raise InputError("interactions has no effect: it matches no column that is a candidate or is kept.")
        for position in sorted(set().union(*self.kept) - present):
            raise InputError(f"A kept pair needs {table.names[position]!r}, which is excluded, absorbed or left out.")
        if self.barred and not (self.pairs or self.products):
            raise InputError(f"exclude names {self._name(self.barred[0])!r}, but no pair is a candidate.")
        if self.plan is not None:
            parents = ((self.finder.position(a), self.finder.position(b)) for a, b in self.plan.parents.items())
            added = sum(name in self.derived for name in table.names)
            table = changed(table, derived=self.derived, added=added, parents={a: (b,) for a, b in parents})
        wanted = [own for own in self.products if own <= present and not any(other <= own for other in self.barred)]
        table = with_products(table, [*wanted, *self.kept])
        kept = with_ancestors(
            [*table.keep, *filter(None, (position_of(table, own) for own in self.kept))], table.parents
        )
        pairing = Pairing(self.leaders, frozenset(self.barred)) if self.pairs else None
        table = changed(table, keep=[at for at in kept if at in present or at in table.products], pairing=pairing)
        asked = {*wanted, *self.kept}
        parents_added = [
            name for name in (self.plan.added if self.plan else ()) if self.finder.position(name) in present
        ]
        parents_added += [table.names[at] for at, own in table.products.items() if frozenset(own) not in asked]
        if parents_added:
            return table.noting(f"Added {listed(parents_added)}: a product or a power enters only with its parents.")
        return table
