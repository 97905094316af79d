"""What the functions that select again have in common."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from bicsel.data import Table
from bicsel.data.products import as_asked
from bicsel.errors import InputError
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.search.run import pose, run
from bicsel.support import Floats, Watch, parallel

Item = TypeVar("Item")
Result = TypeVar("Result")


class Study:
    """A selection on all the rows, which also checks the data, and the means to select on parts of it."""

    def __init__(self, table: Table, options: Options) -> None:
        with parallel.using(options.threads), Watch(options.progress, options.time_limit) as watch:
            self.whole = run(pose(table, options.family_name, options), options, watch)
        self.options, self.family = options, self.whole.problem.family.independent
        self.table = as_asked(self.whole.problem.terms.table)

    def select(
        self, table: Table, family_name: str | None = None, looks: bool = False, options: Options | None = None
    ) -> SearchResult:
        """The whole procedure once more, quietly. Unless it `looks`, the table has all the dependence that there is."""
        options = options or self.options
        return run(
            pose(table, family_name or self.family.name, options), options, Watch(False, options.time_limit), looks
        )

    def split(self, parts: Sequence[float], random: np.random.Generator) -> Floats:
        return self.table.rows.split(parts, random, self.family.outcomes)

    def resample(self, share: Floats, remedy: str) -> Table:
        if np.count_nonzero(share) < 2:
            raise InputError(f"A resample has fewer than 2 rows. {remedy}")
        if not self.family.events_in(share > 0):
            raise InputError(f"A resample has no events, or nothing else, as one outcome is so rare. {remedy}")
        return self.table.resample(share)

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
