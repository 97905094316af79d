"""What is known of each row but its values, and every way in which rows are split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bicsel.errors import InputError
from bicsel.support import Flags, Floats, Ints, changed, row_name


@dataclass(frozen=True)
class Rows:
    count: int
    used: Flags | None = None  # which of the rows that were read these are; None for all
    weights: Floats | None = None  # relative
    counts: Floats | None = None  # how often each row was observed; 0 holds it out
    offset: Floats | None = None
    offset_name: str | None = None  # where the offset was a column of the frame
    clusters: Ints | None = None  # numbered from 0

    @property
    def read(self) -> int:
        return self.count if self.used is None else len(self.used)

    @property
    def original(self) -> Ints:
        """Each one's index among the rows that were read."""
        return np.arange(self.count) if self.used is None else np.flatnonzero(self.used)

    def name(self, row: int | np.integer) -> str:
        """As the user counts it."""
        return row_name(self.original[row])

    def take(self, stays: Flags) -> "Rows":
        used = np.ones(self.count, bool) if self.used is None else self.used.copy()
        used[used] = stays
        vectors = {name: values[stays] for name in _VECTORS if (values := getattr(self, name)) is not None}
        if self.clusters is not None:
            vectors["clusters"] = np.unique(vectors["clusters"], return_inverse=True)[1]
        return changed(self, count=int(np.count_nonzero(stays)), used=used, **vectors)

    def times(self, share: Floats) -> "Rows":
        """With this share of each row's repeats. Whole numbers of them stay whole in spite of rounding."""
        return changed(self, counts=share if self.counts is None else np.round(share * self.counts, 9))

    def split(self, parts: Sequence[float], random: np.random.Generator, strata: Floats | None) -> Floats:
        """Parts by rows: the share of each row that goes to each part, where `parts` are their shares of the data.

        What is dealt out are clusters if there are any; else the repeats of rows with whole counts; else rows.
        They are dealt evenly along `strata`, so that no part goes without events.
        """
        counts = self.counts
        if self.clusters is None and counts is not None and counts.max() > 1 and not (counts % 1).any():
            return random.multinomial(counts.astype(np.int64), parts).T / counts
        units = np.arange(self.count) if self.clusters is None else self.clusters
        order = random.permutation(int(units.max()) + 1)
        if len(order) < len(parts):
            kind = "rows" if self.clusters is None else "clusters"
            raise InputError(f"There are {len(parts)} folds and only {len(order)} {kind}. Ask for fewer folds.")
        if strata is not None:
            order = order[np.argsort((np.bincount(units, strata) / np.bincount(units))[order], kind="stable")]
        part_of = np.empty(len(order), np.int64)
        if len(set(parts)) == 1:
            part_of[order] = (np.arange(len(order)) + random.integers(len(parts))) % len(parts)
        else:  # every so many units along the order go to the first of two parts
            part_of[order] = np.diff(np.floor(np.arange(len(order) + 1) * parts[0] + random.random())) == 0
        return (part_of[units] == np.arange(len(parts))[:, None]).astype(np.float64)


_VECTORS = ("weights", "counts", "offset", "clusters")
