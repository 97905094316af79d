"""What is known of each row but its values, and every way in which rows are split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bicsel.errors import InputError
from bicsel.io.vectors import Labels
from bicsel.support import Flags, Floats, Ints, changed, row_name

FEWEST_CLUSTERS = 10  # that say much of their own variance; a factor with fewer levels is an ordinary candidate


class Grouping(NamedTuple):
    """A factor that says which rows belong together."""

    name: str
    labels: Labels
    position: int | None = None  # among the table's columns, if it is one of them


class Time(NamedTuple):
    name: str | None  # None for the order of the rows
    values: Floats
    position: int | None = None


class Fold(NamedTuple):
    """Shares of each row's repeats."""

    training: Floats
    held: Floats


@dataclass(frozen=True)
class Rows:
    count: int
    used: Flags | None = None  # which of the rows that were read these are; None for all
    weights: Floats | None = None  # relative
    counts: Floats | None = None  # how often each row was observed; 0 holds it out
    offset: Floats | None = None
    offset_name: str | None = None  # where the offset was a column of the frame
    clusters: tuple[Grouping, ...] = ()
    absorbed: tuple[Grouping, ...] = ()
    strata: tuple[Grouping, ...] = ()  # rows are compared only with those that share their level of each
    time: Time | None = None
    clock: Time | None = None  # in place of `time`, where the response's own lags model it: only folds go by this
    kinship: Floats | None = None  # rows by rows
    kinship_is_made: bool = False  # from the table's own markers
    summarized: int = 0  # where these rows are made up from summary statistics: the number of real ones
    found: tuple[str, ...] = ()  # those of "clusters", "time" and "kinship" that the default added unasked

    @property
    def read(self) -> int:
        return self.count if self.used is None else len(self.used)

    @property
    def original(self) -> Ints:
        """Each one's index among the rows that were read."""
        return np.arange(self.count) if self.used is None else np.flatnonzero(self.used)

    @property
    def groupings(self) -> tuple[Grouping, ...]:
        """Those whose levels have effects."""
        return *self.clusters, *self.absorbed

    @property
    def stratum(self) -> Ints:
        """Each row's, numbered from 0."""
        return crossed([each.labels for each in self.strata]) if self.strata else np.zeros(self.count, np.int64)

    @property
    def are_dependent(self) -> bool:
        return bool(self.clusters or self.absorbed or self.time) or self.kinship is not None

    def require_real(self, purpose: str) -> None:
        if self.summarized:
            raise InputError(f"{purpose} needs the rows, which summary statistics do not have.")

    def name(self, row: int | np.integer) -> str:
        """As the user counts it."""
        return row_name(self.original[row])

    def take(self, stays: Flags) -> "Rows":
        used = np.ones(self.count, bool) if self.used is None else self.used.copy()
        used[used] = stays
        parts: dict[str, Any] = {
            name: values[stays] for name in _VECTORS if (values := getattr(self, name)) is not None
        }
        for name in ("clusters", "absorbed", "strata"):
            parts[name] = tuple(each._replace(labels=each.labels.only(stays)) for each in getattr(self, name))
        for name in ("time", "clock"):
            if (time := getattr(self, name)) is not None:
                parts[name] = time._replace(values=time.values[stays])
        if self.kinship is not None:
            parts["kinship"] = self.kinship[np.ix_(stays, stays)]
        return changed(self, count=int(np.count_nonzero(stays)), used=used, **parts)

    def times(self, share: Floats) -> "Rows":
        """With this share of each row's repeats. Whole numbers of them stay whole in spite of rounding."""
        return changed(self, counts=share if self.counts is None else np.round(share * self.counts, 9))

    def independent_blocks(self) -> list[Ints]:
        """Numberings of the rows by blocks that are about independent: the outermost clusters, or spells of time.

        Crossed clusters give two. The number of spells is by the rule of Lazarus, Lewis, Stock and Watson.
        """
        if self.are_in_spells:
            return [self._spells(max(round(0.4 * self.count ** (2 / 3)), 8))]
        codes = sorted((each.labels.codes for each in self.clusters), key=np.max)
        return codes[:1] if len(codes) > 1 and is_nested(codes[1], codes[0]) else codes

    @property
    def are_in_spells(self) -> bool:
        """Whether there is time, and no clusters or only a few."""
        fewest = min((len(each.labels.levels) for each in self.clusters), default=0)
        return self.time is not None and fewest < FEWEST_CLUSTERS

    def _spells(self, count: int) -> Ints:
        """Runs of time with about equally many distinct times."""
        assert self.time is not None
        times, codes = np.unique(self.time.values, return_inverse=True)
        return codes * min(count, len(times)) // len(times)

    @property
    def are_forecast(self) -> bool:
        """Whether held-out rows must be later ones: the clusters are few, or an absorbed level would go with it."""
        if self.time is None or self.are_in_spells:
            return self.time is not None
        return any(is_nested(each.labels.codes, self.independent_blocks()[0]) for each in self.absorbed)

    @property
    def timed(self) -> "Rows":
        return self if self.clock is None else changed(self, time=self.clock, clock=None)

    def folds(self, count: int, random: np.random.Generator, outcomes: Floats | None) -> list[Fold]:
        """In time, each part of the later half is predicted from all that came before it."""
        if count > max(self.count, 0 if self.counts is None else min(self.counts.sum(), 10_000)):
            raise InputError(f"There are {count:,} folds and only {self.count:,} rows. Ask for fewer folds.")
        if self.clock is not None:
            return self.timed.folds(count, random, outcomes)
        if "clusters" in self.found and not self.are_forecast:  # nobody could know how few they are
            count = min(count, int(self.independent_blocks()[0].max()) + 1)
        if not self.are_forecast:
            return [Fold(1 - held, held) for held in self.split([1 / count] * count, random, outcomes)]
        spells = self._spells(2 * count)
        if (last := int(spells.max())) < 2:
            raise InputError("Folds run forward in time, which needs at least 3 distinct times.")
        return [
            Fold((spells < at).astype(float), (spells == at).astype(float)) for at in range((last + 1) // 2, last + 1)
        ]

    def split(self, parts: Sequence[float], random: np.random.Generator, outcomes: Floats | None) -> Floats:
        """Parts by rows: the share of each row that goes to each part, where `parts` are their shares of the data.

        What is dealt out are independent blocks if there are any; else matched sets; else the repeats of rows with
        whole counts; else rows. They are dealt evenly along `outcomes`, so that no part goes without events.
        """
        counts, blocks = self.counts, self.independent_blocks()
        if self.strata and not blocks and int(self.stratum.max()) + 1 >= max(self.count**0.5, len(parts)):
            blocks = [self.stratum]
        if not blocks and counts is not None and counts.max() > 1 and not (counts % 1).any():
            return random.multinomial(counts.astype(np.int64), parts).T / counts
        units = blocks[0] if blocks else np.arange(self.count)
        order = random.permutation(int(units.max()) + 1)
        if len(order) < len(parts):
            kind = "clusters" if blocks else "rows"
            raise InputError(f"There are {len(parts)} folds and only {len(order)} {kind}. Ask for fewer folds.")
        if outcomes is not None:
            order = order[np.argsort((np.bincount(units, outcomes) / np.bincount(units))[order], kind="stable")]
        part_of = np.empty(len(order), np.int64)
        if len(set(parts)) == 1:
            part_of[order] = (np.arange(len(order)) + random.integers(len(parts))) % len(parts)
        else:  # every so many units along the order go to the first of two parts
            part_of[order] = np.diff(np.floor(np.arange(len(order) + 1) * parts[0] + random.random())) == 0
        return (part_of[units] == np.arange(len(parts))[:, None]).astype(np.float64)


_VECTORS = ("weights", "counts", "offset")


def crossed(factors: Sequence[Labels]) -> Ints:
    """A number from 0 for each combination of their levels that occurs."""
    codes = factors[0].codes
    for labels in factors[1:]:
        codes = np.unique(codes * len(labels.levels) + labels.codes, return_inverse=True)[1]
    return codes


def is_nested(codes: Ints, values: np.ndarray) -> bool:
    """Whether all rows with one code have one value."""
    some = np.empty(int(codes.max()) + 1, values.dtype)
    some[codes] = values
    return bool((some[codes] == values).all())
