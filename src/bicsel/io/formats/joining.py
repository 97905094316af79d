"""A second table, joined to a file's rows by the ID of each sample; and a table that lies on its side."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.frames import FrameSource
from bicsel.io.matrices import Matrix
from bicsel.io.names import Finder, require_distinct
from bicsel.io.source import Source
from bicsel.io.text import require_numbers
from bicsel.io.vectors import Labels, as_floats, as_labels, as_text, label_text
from bicsel.support import Ints, counted, listed

SAMPLE = "sample"  # the name of the IDs in a table that was turned
_ID_COLUMNS = 20  # of each table, among which the IDs are looked for


def ids_in(values: Any) -> list[str | None]:
    labels = as_text(as_labels(values))
    return np.array([*labels.levels, None], object)[labels.codes].tolist()


def rows_for(own: Sequence[Any], theirs: Sequence[Any], titles: tuple[str, str], notes: list[str]) -> pl.Series:
    """For each of the samples `own`, its row among `theirs`, or null. An ID may repeat only among the first."""
    rows: dict[Any, int] = {}
    for row, key in enumerate(theirs):
        if key is not None and rows.setdefault(key, row) != row:
            raise InputError(f"The table has sample {key!r} twice. Make the IDs distinct.")
    found = pl.Series([rows.get(key) for key in own], dtype=pl.UInt32)
    if (lacking := found.null_count()) == len(found):
        raise InputError(f"No sample ID in {titles[1]} ({listed(theirs)}) is in {titles[0]} ({listed(own)}).")
    if lacking:
        some = listed([key for key in own if key not in rows])
        notes.append(f"The table has no row for {counted(lacking, 'sample')}: {some}.")
    return found


def as_frame(table: Any) -> FrameSource:
    if isinstance(table, FrameSource):
        return table
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"The table must be a data frame, not {type(table).__name__}.")
    return FrameSource(frame.to_polars())


def joined(source: Source, table: FrameSource, sample_id: str | None, notes: list[str]) -> Source:
    """By the two columns, one in each, that share the most IDs; or by the one that is named."""
    own, theirs = (_id_columns(each, sample_id) for each in (source, table))
    if sample_id is not None and Finder(source.names).position(sample_id) is None:
        Finder(table.names).one("--sample-id", sample_id)
    distinct = {
        at: ids for at, ids in theirs.items() if len(known := [*filter(None, ids)]) == len(set(known))
    } or theirs
    shared = {(a, b): len({*own[a]} & {*distinct[b]} - {None}) for a in own for b in distinct}
    if not any(shared.values()):
        is_turned = any({*ids} & {*source.names} for ids in theirs.values())
        remedy = "Its samples are in columns, so give --transpose." if is_turned else "Name it with --sample-id."
        raise InputError(f"The file and the table have no column of sample IDs in common. {remedy}")
    a, b = max(shared, key=lambda pair: (shared[pair], source.names[pair[0]] == table.names[pair[1]]))
    rows = rows_for(own[a], theirs[b], ("the file", "the table"), notes)
    notes.append(f"Joined the table's {table.names[b]!r} to the file's {source.names[a]!r}.")
    rest = table.frame.drop(table.names[b]).select(pl.all().gather(rows))
    return SideBySide(source, FrameSource(rest, table.unordered), a)


def _id_columns(source: Source, name: str | None) -> dict[int, list[str | None]]:
    """The one with that name; or else those of text, and a first one of any kind."""
    named = None if name is None else Finder(source.names).position(name)
    indices = sorted({0, *source.irregular()[:_ID_COLUMNS]}) if named is None else [named]
    return {at: ids_in(source.column(at)) for at in indices}


class SideBySide(Source):
    """The columns of one source, then those of a small one that has the same rows."""

    def __init__(self, first: Source, second: Source, key: int) -> None:
        self.first, self.second, self.width, self.rows = first, second, len(first.names), first.rows
        self.names, self.ids = [*first.names, *second.names], [key]
        self.unordered = {*first.unordered, *second.unordered}
        require_distinct(self.names)

    def irregular(self) -> list[int]:
        return [*self.first.irregular(), *range(self.width, len(self.names))]

    def series(self, index: int) -> Any:
        return self.first.series(index) if index < self.width else self.second.series(index - self.width)

    def block(self, indices: Ints) -> tuple[Matrix, Ints]:
        return self.first.block(indices)


def transposed(source: Source) -> FrameSource:
    """Its first column names the variables, and its header the samples."""
    names, samples = ids_in(source.column(0)), [*map(label_text, source.names[1:])]
    if None in names:
        raise InputError(
            f"With --transpose the first column names the variables, but row {names.index(None) + 1:,} has no name."
        )
    require_distinct([SAMPLE, *map(str, names)])
    columns = (require_numbers(source.column(at), f"Column {name!r}") for at, name in enumerate(samples, 1))
    frame = pl.from_numpy(np.array([*map(as_floats, columns)]), list(map(str, names)), orient="row")
    turned = FrameSource(frame.insert_column(0, pl.Series(SAMPLE, samples)))
    turned.ids = [0]
    return turned


def may_be_turned(source: Source, wanted: Sequence[str]) -> bool:
    """Whether a name that is no column's is among the labels of its first column."""
    absent = {name for name in wanted if Finder(source.names).position(name) is None}
    if not (absent and 0 in source.irregular() and isinstance(labels := source.column(0), Labels)):
        return False
    return len(labels.levels) == source.rows and not absent.isdisjoint(labels.levels)
