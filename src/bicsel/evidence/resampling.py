"""What the functions that select again have in common: their options, their clusters, their splits and their cores."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from bicsel import parallel
from bicsel.api import select
from bicsel.arrays import Floats, Ints
from bicsel.errors import InputError
from bicsel.inputs.names import row_name
from bicsel.inputs.response import find_part
from bicsel.inputs.sources import as_source
from bicsel.inputs.table import Table
from bicsel.inputs.vectors import as_labels
from bicsel.spec.checks import require_count
from bicsel.spec.criteria import CV, as_criterion
from bicsel.watch import Watch

Item = TypeVar("Item")
Result = TypeVar("Result")


class Study:
    """A selection on all the rows, which also checks the data and the options, and the means to split those rows.

    What is dealt out are clusters if there are any; else the repeats of rows with whole counts; else rows.
    """

    def __init__(self, X: Any, y: Any, options: dict[str, Any], clusters: Any = None, seed: int | None = None) -> None:
        if seed is not None:
            require_count("seed", seed, 0)
            if isinstance(as_criterion(options.get("criterion", "auto")), CV):
                options = options | {"seed": seed}
        labels = None
        if clusters is not None:
            part = find_part(as_source(X), "cluster", clusters)
            labels = as_labels(part.values)
            if part.index is not None:
                options = options | {"exclude": [*_as_list(options.get("exclude")), part.name]}
        self.selection = select(X, y, **options)
        origin = self.selection.origin("This")
        self.outcome, self.options = origin.outcome, origin.options
        self.table: Table = self.outcome.working.problem.terms.table
        self.random = np.random.default_rng(seed or 0)
        self.clusters: Ints | None = None
        if labels is not None:
            used = np.flatnonzero(np.ones(len(labels.codes)) if self.table.used is None else self.table.used)
            for row in used[labels.codes[used] < 0][:1]:
                raise InputError(f"The cluster is missing in {row_name(row)}. Give every row one.")
            self.clusters = labels.only(used).codes
            if not self.clusters.any():
                raise InputError("All rows are in one cluster. Give at least two, or leave clusters out.")

    def split(self, parts: Sequence[float], random: np.random.Generator) -> Floats:
        """Parts by rows: the share of each row that goes to each part, where `parts` are their shares of the data."""
        response = self.table.response
        counts, rows = response.counts, len(response.values)
        if self.clusters is None and counts is not None and counts.max() > 1 and not (counts % 1).any():
            return random.multinomial(counts.astype(np.int64), parts).T / counts
        units = np.arange(rows) if self.clusters is None else self.clusters
        order = random.permutation(int(units.max()) + 1)
        if len(order) < len(parts):
            kind = "rows" if self.clusters is None else "clusters"
            raise InputError(f"There are {len(parts)} folds and only {len(order)} {kind}. Ask for fewer folds.")
        events = response.values if response.family == "binomial" else response.event
        if events is not None:  # dealt out evenly, so that no part goes without
            order = order[np.argsort((np.bincount(units, events) / np.bincount(units))[order], kind="stable")]
        part_of = np.empty(len(order), np.int64)
        if len(set(parts)) == 1:
            part_of[order] = (np.arange(len(order)) + random.integers(len(parts))) % len(parts)
        else:  # every so many units along the order go to the first of two parts
            part_of[order] = np.diff(np.floor(np.arange(len(order) + 1) * parts[0] + random.random())) == 0
        return (part_of[units] == np.arange(len(parts))[:, None]).astype(np.float64)

    def require_usable(self, share: Floats, remedy: str) -> None:
        response, rows = self.table.response, share > 0
        events = response.values if response.family in ("binomial", "poisson") else response.event
        if np.count_nonzero(rows) < 2:
            raise InputError(f"A resample has fewer than 2 rows. {remedy}")
        if events is not None and (not events[rows].any() or (response.family == "binomial" and events[rows].all())):
            raise InputError(f"A resample has no events, or nothing else, as one outcome is so rare. {remedy}")

    def each(self, label: str, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """On all cores, with progress. Results do not depend on the number of cores."""
        lock, done = threading.Lock(), iter(range(1, len(items) + 1))

        def counted(item: Item) -> Result:
            result = job(item)
            with lock:
                watch.report(label, next(done) / len(items))
            return result

        with parallel.using(self.options.threads), Watch(self.options.progress) as watch:
            return parallel.spread(counted, items)


def _as_list(columns: Any) -> list[Any]:
    if columns is None:
        return []
    return list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
