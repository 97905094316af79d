"""Who runs the work on chunks: this process's threads, or Dask. Both add up results in a fixed order."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple, Protocol

from bicsel import parallel
from bicsel.extras import require

Task = Any  # a call that a scheduler has yet to make

RESULTS = 1 << 26  # bytes of results that may wait in this process
LARGE_CHUNK = 1 << 28  # bytes; such chunks are read one at a time, and the threads share the work on each
FAN_IN = 8


class Scheduler(Protocol):
    def call(self, function: Callable[..., Any], *inputs: Task) -> Task:
        """`function` of the results of other tasks. Its other arguments are bound with `partial`."""

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        """For each group, its one result, or the sum of its tuples. A task reads and returns about this many bytes."""


class _Call(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[Task, ...]

    def run(self) -> Any:
        return self.function(*(task.run() for task in self.inputs))


class Threads:
    def call(self, function: Callable[..., Any], *inputs: Task) -> Task:
        return _Call(function, inputs)

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        waiting = ((number, task) for number, group in enumerate(groups) for task in group)
        count = 1 if read > LARGE_CHUNK else min(max(RESULTS // max(result, 1), 2), 16 * parallel.CORES)

        def finished() -> Iterator[tuple[int, Any]]:
            while wave := list(islice(waiting, count)):
                yield from parallel.spread(lambda item: (item[0], item[1].run()), wave)

        for _, results in groupby(finished(), key=lambda item: item[0]):
            total = next(results)[1]
            for _, more in results:
                total = _added(total, more)
            yield total


class Dask:
    """Whichever scheduler Dask would use: the current `Client`'s cluster, or else its threads."""

    def __init__(self) -> None:
        self.dask = require("dask", "Work on a cluster", "'dask[array,dataframe,distributed]'")

    def call(self, function: Callable[..., Any], *inputs: Task) -> Task:
        return self.dask.delayed(function, pure=False)(*inputs)

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        waiting = map(self._tree, groups)
        while wave := list(islice(waiting, max(4 * RESULTS // max(result, 1), 1))):
            with warnings.catch_warnings():
                # The vectors travel in the graph. Scattered data would be lost for good with a worker that dies.
                warnings.filterwarnings("ignore", "Sending large graph")
                results = self.dask.compute(*wave, num_workers=parallel.allowed())
            yield from results

    def _tree(self, tasks: list[Task]) -> Task:
        while len(tasks) > 1:
            tasks = [self.call(_added, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        return tasks[0]


def constant(scheduler: Scheduler, value: Any) -> Task:
    """A task that hands `value` to any number of others, so that it travels once to each worker."""
    return scheduler.call(partial(_itself, value))


def _itself(value: Any) -> Any:
    return value


def _added(*results: tuple[Any, ...]) -> tuple[Any, ...]:
    """Never in place: a task that is run again after a failure must find its inputs unchanged."""
    return tuple(sum(others, first) for first, *others in zip(*results, strict=True))
