"""The products of a table's columns: their names, their parents, and adding them to the table."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.formulas import Expression
from bicsel.io.names import Finder
from bicsel.support import changed

MOST_COLUMNS = 1000  # of one product, as of one factor


def parts_named(text: str, finder: Finder) -> tuple[int, ...] | None:
    """The positions of the columns in a name such as a:b. A column's own name may have a colon in it."""
    if (position := finder.position(text)) is not None:
        return (position,)
    for cut in (at for at, sign in enumerate(text) if sign == ":"):
        first = finder.position(text[:cut].strip())
        if first is not None and (rest := parts_named(text[cut + 1 :].strip(), finder)) and first not in rest:
            return first, *rest
    return None


def in_order(parts: Iterable[int], names: Sequence[str], derived: Mapping[str, Expression]) -> tuple[int, ...]:
    """That of the columns, where a derived one stands beside the first that it is made from."""

    def place(at: int) -> tuple[int, int]:
        first = next(iter(derived[names[at]].columns), "") if names[at] in derived else ""
        return names.index(first) if first and first in names else at, at

    return tuple(sorted(parts, key=place))


def columns_in_product(table: Table, parts: Iterable[int]) -> int:
    return math.prod(max(len(table.factors[at].levels) - 1, 1) for at in parts if at in table.factors)


def position_of(table: Table, parts: Iterable[int]) -> int | None:
    wanted = set(parts)
    return next((at for at, own in table.products.items() if wanted == set(own)), None)


def with_products(table: Table, wanted: Iterable[Iterable[int]], are_found: bool = False) -> Table:
    """With those that it lacks, and with their parents: the products of fewer columns, or of lower powers."""
    known = {frozenset(parts): at for at, parts in table.products.items()}
    names, products, parents = list(table.names), dict(table.products), dict(table.parents)
    taken = {name for name in names if ":" in name}

    def add(parts: frozenset[int]) -> int:
        if len(parts) == 1:
            return min(parts)
        if parts not in known:
            needed, order = tuple(map(add, _lower(parts, parents))), in_order(parts, names, table.derived)
            name = ":".join(names[at] for at in order)
            if (count := columns_in_product(table, parts)) > MOST_COLUMNS:
                raise InputError(f"{name} would have {count:,} columns, and a term may have {MOST_COLUMNS:,}.")
            known[parts], products[len(names)], parents[len(names)] = len(names), order, needed
            names.append(f"{name} (product)" if name in taken else name)
        return known[parts]

    for parts in wanted:
        add(frozenset(parts))
    if not (more := len(names) - len(table.names)):
        return table
    return changed(
        table, names=names, products=products, parents=parents, added=table.added + more,
        found_pairs=table.found_pairs + more * are_found,
    )  # fmt: skip


def _lower(parts: frozenset[int], parents: Mapping[int, tuple[int, ...]]) -> Iterator[frozenset[int]]:
    for part in sorted(parts, reverse=True):
        yield parts - {part}
        yield from (parts - {part} | {parent} for parent in parents.get(part, ()))


def with_ancestors(positions: Iterable[int], parents: Mapping[int, Sequence[int]]) -> list[int]:
    found = dict.fromkeys(positions)
    waiting = list(found)
    for position in waiting:
        waiting += (new := [parent for parent in parents.get(position, ()) if parent not in found])
        found |= dict.fromkeys(new)
    return sorted(found)


def as_asked(table: Table) -> Table:
    """Without what a search for pairs has added, which would tell another search of rows that it must not see."""
    if not (table.found_pairs or table.found_curves or table.unevenness):
        return table
    count, smooth = len(table.names) - table.found_pairs, [at for at in table.smooth if at not in table.found_curves]
    return changed(
        table.without(range(count, len(table.names))), names=table.names[:count], smooth=smooth,
        added=table.added - table.found_pairs, found_pairs=0, found_curves=(), unevenness={},
    )  # fmt: skip


def with_findings(table: Table, other: Table) -> Table:
    """With all that a search for pairs has added to the other, which has the same columns and may have more rows."""
    fields = ("names", "products", "parents", "smooth", "added", "found_pairs", "found_curves", "unevenness")
    return changed(table, **{name: getattr(other, name) for name in fields})
