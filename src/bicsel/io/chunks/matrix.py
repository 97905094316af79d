"""A store seen as a matrix. Leaving out rows or columns and filling gaps happen to each chunk as it is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from bicsel.io.chunks.schedulers import Task
from bicsel.io.chunks.stores import Beside, Store
from bicsel.support import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Chunks:
    store: Store
    columns: Ints  # of the store, rising
    used: Flags | None = None  # of the store's rows
    fills: Floats | None = None  # by column: what stands in for NaN

    @classmethod
    def of(cls, store: Store) -> "Chunks":
        return cls(store, np.arange(store.column_starts[-1]))

    @cached_property
    def bands(self) -> dict[int, slice]:
        """The rows that each of the store's bands has here, if it has any."""
        sizes = np.diff(self.store.row_starts).tolist()
        if self.used is not None:
            sizes = [np.count_nonzero(self.used[top:bottom]) for top, bottom in pairwise(self.store.row_starts)]
        edges = pairwise(np.cumsum([0, *sizes]).tolist())
        return {band: slice(top, bottom) for band, (top, bottom) in enumerate(edges) if bottom > top}

    @cached_property
    def shape(self) -> tuple[int, int]:
        return max((rows.stop for rows in self.bands.values()), default=0), len(self.columns)

    @cached_property
    def height(self) -> int:
        """Of the largest band, as it is read."""
        return int(np.diff(self.store.row_starts).max())

    def strips(self, columns: Ints | None = None) -> list[Ints]:
        """Rising columns, by default all, split up by the strip that holds them."""
        columns = np.arange(len(self.columns)) if columns is None else columns
        strips = np.searchsorted(self.store.column_starts, self.columns[columns], side="right")
        return np.split(columns, np.flatnonzero(np.diff(strips)) + 1) if len(columns) else []

    def only_rows(self, stays: Flags) -> "Chunks":
        used = np.ones(len(stays), bool) if self.used is None else self.used.copy()
        used[used] = stays
        return replace(self, used=used)

    def only_columns(self, stays: Flags) -> "Chunks":
        assert self.fills is None
        return replace(self, columns=self.columns[stays])

    def beside(self, extra: np.ndarray) -> "Chunks":
        more = self.store.column_starts[-1] + np.arange(extra.shape[1])
        return replace(self, store=Beside(self.store, extra), columns=np.concatenate([self.columns, more]))

    def task(self, function: Callable[..., Any], bands: Sequence[int], columns: Ints, *inputs: Any) -> Task:
        """`function` of the array of these bands by these rising columns, and of `inputs`. It runs near the chunks."""
        store, strips = self.store, self.strips(columns)
        reads = [store.read(band, self.columns[strip]) for band in bands for strip in strips]
        masks = [None if self.used is None else self.used[slice(*store.row_starts[b : b + 2])] for b in bands]
        fills = None if self.fills is None else self.fills[columns]
        return Task(partial(_apply, function, masks, len(strips), fills), (*reads, *inputs))

    def cut_up(self, *vectors: np.ndarray | None) -> dict[int, Task]:
        """For each band, a task that gives its part of these vectors, whose last axis runs over the rows."""
        return {
            band: Task.giving(tuple(v if v is None else v[..., rows] for v in vectors))
            for band, rows in self.bands.items()
        }

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        """Run groups of tasks, each of which reads and returns about this many values, and add up each group."""
        return self.store.scheduler.totals(groups, 8 * read, 8 * result)

    def by_band(self, function: Callable[..., Any], bands: Sequence[int], columns: Ints, each: int) -> Iterator[Any]:
        """`function` of each band's array of these columns, where it returns `each` values for a row."""
        groups = ([self.task(function, [band], columns)] for band in bands)
        return self.totals(groups, self.height * len(columns), self.height * each)

    def by_strip(
        self, job: Callable[[Ints], Callable[..., Any]], strips: list[Ints], each: int, *vectors: np.ndarray | None
    ) -> Iterator[Any]:
        """For each strip, the sum over bands of `job(strip)(chunk, vectors)`, which has `each` values for a column."""
        shared, width = self.cut_up(*vectors), max(map(len, strips), default=0)
        if len(strips) > 1:
            shared = {band: self.store.scheduler.share(task) for band, task in shared.items()}

        def group(strip: Ints) -> list[Task]:
            function = job(strip)
            return [self.task(function, [band], strip, shared[band]) for band in self.bands]

        return self.totals(map(group, strips), self.height * width, width * each)

    def typical_values(self) -> Floats:
        """A value of each column, or near one."""
        if self.fills is not None:
            return self.fills
        band, strips = next(iter(self.bands)), self.strips()
        width = max(map(len, strips), default=0)
        if self.used is None or self.used[self.store.row_starts[band]]:
            groups = ([Task(_first_row, (self.store.read_top(band, self.columns[strip]),))] for strip in strips)
        else:
            groups = ([self.task(_first_row, [band], strip)] for strip in strips)
        return np.concatenate([np.empty(0), *self.totals(groups, self.height * width, width)])


def _first_row(values: np.ndarray) -> Floats:
    return values[0].astype(np.float64)


def _apply(
    function: Callable[..., Any], masks: list[Flags | None], strips: int, fills: Floats | None, *inputs: Any
) -> Any:
    """The first inputs are the chunks, band by band. They may be the user's own, so none is written to."""
    bands = []
    for at, mask in enumerate(masks):
        band = _joined(inputs[at * strips : (at + 1) * strips], 1)
        bands.append(band if mask is None or mask.all() else without_rows(band, mask))
    values = _joined(bands, 0)
    if fills is not None and values.dtype.kind == "f":
        from bicsel.kernels.gaps import fill_gaps

        filled = np.empty(values.shape[::-1])
        fill_gaps(by_columns(values), fills, filled)
        values = filled.T
    return function(values, *inputs[len(masks) * strips :])


def _joined(arrays: Sequence[np.ndarray], axis: int) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def without_rows(values: np.ndarray, stays: Flags) -> np.ndarray:
    if values.flags.f_contiguous:
        return np.compress(stays, values.T, axis=1).T  # reads and writes each column in order
    return values[stays]


def by_columns(values: np.ndarray) -> np.ndarray:
    """The transpose, in one of the two forms for which `kernels.gaps` is compiled."""
    return np.require(values.T, np.float32 if values.dtype == np.float32 else np.float64, ["C", "W"])
