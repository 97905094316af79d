"""The option `groups`, in any of its forms, as the positions of each group's columns."""

import os
from collections.abc import Iterable
from typing import Any

from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.formats.gene_sets import read_gene_sets
from bicsel.io.names import Finder
from bicsel.support import StrPath, changed, counted, listed

MOST_COLUMNS = 5000  # in one group, whose own Gram matrix is factored
Groups = dict[Any, tuple[int, ...]]  # by label


def groups_of(finder: Finder, given: Any) -> tuple[Groups, list[str]]:
    """There follow any notes."""
    if isinstance(given, str | os.PathLike):
        return _from_file(finder, given)
    if hasattr(given, "items") and any(_is_list(members) for _, members in given.items()):
        for label, members in given.items():
            if not _is_list(members):
                raise InputError(f"groups has lists of columns, but {members!r} for {label!r}. Make that a list too.")
        return {label: tuple(sorted(finder.many("groups", members)[0])) for label, members in given.items()}, []
    claimed: dict[int, Any] = {}
    for key, label in given.items() if hasattr(given, "items") else ():
        for position in finder.many("groups", key)[0]:
            if (other := claimed.setdefault(position, label)) != label and None not in (other, label):
                raise InputError(
                    f"groups puts {finder.names[position]!r} in both {other!r} and {label!r}. For groups that overlap, "
                    "give each one's name and a list of its columns."
                )
    found: dict[Any, list[int]] = {}
    for position, label in enumerate(finder.spread("groups", given, None)):
        if _is_list(label):
            raise InputError(f"groups takes one label for each column, or each group's name and list, not {label!r}.")
        if label is not None and label == label:
            found.setdefault(label, []).append(position)
    return {label: tuple(members) for label, members in found.items()}, []


def within_reach(table: Table, is_collection: bool) -> Table:
    """A group as wide as the rows would fit any response. A collection's such sets are passed over."""
    present = {*table.number_positions.tolist(), *table.factors}
    most = min((table.rows.summarized or table.rows.count) - 2, MOST_COLUMNS)
    sizes = {label: len(present.intersection(members)) for label, members in (table.groups or {}).items()}
    if not (wide := [label for label, size in sizes.items() if size > max(most, 1)]):
        return table
    why = f"a group may have at most {MOST_COLUMNS:,}" if most == MOST_COLUMNS else "that many would fit any response"
    if not is_collection:
        raise InputError(f"The group {wide[0]!r} has {sizes[wide[0]]:,} columns, and {why}. Split it.")
    rest = {label: members for label, members in (table.groups or {}).items() if label not in wide}
    return changed(table, groups=rest).noting(
        f"Passed over the sets with over {most:,} columns, as {why}: {listed(wide)}."
    )


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _from_file(finder: Finder, path: StrPath) -> tuple[Groups, list[str]]:
    """A collection of sets is made for no one table, so members that are no column are passed over."""
    if not os.fspath(path).lower().endswith(".gmt"):
        raise InputError(f"groups takes a label for each column, a mapping or a .gmt file, not {str(path)!r}.")
    sets = read_gene_sets(path)
    places = {name: finder.position(name) for members in sets.values() for name in members}
    groups = {label: tuple(sorted({places[name] for name in members} - {None})) for label, members in sets.items()}  # type: ignore[type-var]
    if not any(groups.values()):
        raise InputError(f"No member of a set in {path} ({listed(list(places))}) is a column ({listed(finder.names)}).")
    absent = [name for name, place in places.items() if place is None]
    return groups, [
        f"Passed over {counted(len(absent), 'member')} of the sets that the data lacks: {listed(absent)}."
    ] * bool(absent)  # type: ignore[return-value]
