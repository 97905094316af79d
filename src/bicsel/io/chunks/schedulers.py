"""Who runs the work on chunks: this process's threads, or Dask. Both add up results in a fixed order."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from itertools import groupby, islice
from typing import Any, Protocol

from bicsel.errors import InputError
from bicsel.support import parallel, require
from bicsel.version import __version__

RESULTS = 1 << 26  # bytes of results that may wait in this process
LARGE_CHUNK = 1 << 28  # bytes; such chunks are read one at a time, and the threads share the work on each
FAN_IN = 8
_NEEDS = "Work on a cluster", "'dask[array,dataframe,distributed]'"


@dataclass(frozen=True)
class Task:
    """`function` of the results of `inputs`, which are tasks or Dask's delayed values. `partial` binds the rest."""

    function: Callable[..., Any]
    inputs: tuple[Any, ...] = ()

    @classmethod
    def giving(cls, value: Any) -> "Task":
        return cls(partial(_itself, value))

    def run(self, *delivered: Any) -> Any:
        """A number among the inputs stands for one of the values that Dask has delivered."""
        return self.function(*(x.run(*delivered) if isinstance(x, Task) else delivered[x] for x in self.inputs))


class Scheduler(Protocol):
    def share(self, task: Task) -> Any:
        """An input for many tasks, which travels once to each worker."""

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        """For each group, its one result, or the sum of its tuples. A task reads and returns about this many bytes."""


class Threads:
    def share(self, task: Task) -> Any:
        return task

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        waiting = ((number, task) for number, group in enumerate(groups) for task in group)
        count = 1 if read > LARGE_CHUNK else min(max(RESULTS // max(result, 1), 2), 16 * parallel.CORES)

        def finished() -> Iterator[tuple[int, Any]]:
            while wave := list(islice(waiting, count)):
                yield from parallel.spread(lambda item: (item[0], item[1].run()), wave)

        for _, results in groupby(finished(), key=lambda item: item[0]):
            yield reduce(_added, (result for _, result in results))


class Dask:
    """A `Client`'s cluster. Without one, whichever scheduler Dask would use."""

    def __init__(self, client: Any = None) -> None:
        self.dask, self.client = require("dask", *_NEEDS), client

    def share(self, task: Task) -> Any:
        return self._delayed(task)

    def totals(self, groups: Iterable[list[Task]], read: int, result: int) -> Iterator[Any]:
        waiting = map(self._tree, groups)
        while wave := list(islice(waiting, max(4 * RESULTS // max(result, 1), 1))):
            with warnings.catch_warnings():
                # The vectors travel in the graph. Scattered data would be lost for good with a worker that dies.
                warnings.filterwarnings("ignore", "Sending large graph")
                results = self.dask.compute(*wave, scheduler=self.client, num_workers=parallel.allowed())
            yield from results

    def _tree(self, tasks: list[Task]) -> Any:
        level, added = list(map(self._delayed, tasks)), self.dask.delayed(_added, pure=False)
        while len(level) > 1:
            level = [added(*level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
        return level[0]

    def _delayed(self, task: Task) -> Any:
        """One Dask task reads a chunk and uses it, so that the chunk cannot travel in between.

        Only where several of Dask's own chunks meet is each one cut down by a task of its own, where it lies.
        """
        delivered: list[Any] = []

        def detach(given: Any, apart: bool) -> Any:
            if not isinstance(given, Task) or (apart and given.inputs):
                delivered.append(self._delayed(given) if isinstance(given, Task) else given)
                return len(delivered) - 1
            several = sum(isinstance(x, Task) and bool(x.inputs) for x in given.inputs) > 1
            return Task(given.function, tuple(detach(x, several) for x in given.inputs))

        return self.dask.delayed(partial(Task.run, detach(task, False)), pure=False)(*delivered)


def scheduler_for(given: Any) -> Scheduler:
    """From None, a Dask `Client` or a scheduler's address."""
    if given is None:
        return Threads()
    distributed = require("distributed", *_NEEDS)
    if not isinstance(given, str | distributed.Client):
        raise InputError(f"scheduler takes a Dask Client or an address such as 'tcp://host:8786', not {given!r}.")
    try:
        client = distributed.Client(given, set_as_default=False) if isinstance(given, str) else given
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {given}. Start one with: dask scheduler") from error
    try:
        versions = client.run(lambda: import_module("bicsel").__version__)
    except ImportError as error:
        raise InputError("A worker of the cluster has no bicsel. Install it on every worker.") from error
    if not versions:
        warnings.warn("The cluster has no worker yet, so the work waits for one.", stacklevel=2)
    for worker, version in versions.items():
        if version != __version__:
            raise InputError(f"Worker {worker} has bicsel {version}, and this is {__version__}. Install the same.")
    return Dask(client)


def _itself(value: Any) -> Any:
    return value


def _added(*results: tuple[Any, ...]) -> tuple[Any, ...]:
    """Never in place: a task that is run again after a failure must find its inputs unchanged."""
    return tuple(sum(others, first) for first, *others in zip(*results, strict=True))
