"""Where chunks lie. A *band* is a run of rows, a *strip* is a run of columns, and a chunk is one of each."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.io.chunks.schedulers import Dask, Scheduler, Task, Threads
from bicsel.io.vectors import require_fixed_order
from bicsel.support import Ints

CHUNK = 1 << 22  # values, where the size is ours to choose


class Store(ABC):
    row_starts: Ints
    column_starts: Ints
    scheduler: Scheduler

    @abstractmethod
    def read(self, band: int, columns: Ints) -> Task:
        """A task that gives an array of rows by `columns`, which rise and lie in one strip. NaN is a missing value."""

    def read_top(self, band: int, columns: Ints) -> Task:
        """As `read`, where the first row is enough."""
        return self.read(band, columns)


class ArrayStore(Store):
    """An array, usually memory-mapped, cut so that each chunk is one stretch of its file."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.scheduler = np.asarray(array), Threads()
        rows, width = array.shape
        by_columns = abs(array.strides[0]) < abs(array.strides[1])
        self.row_starts = cuts(rows, rows if by_columns else max(CHUNK // max(width, 1), 64))
        self.column_starts = cuts(width, CHUNK // rows if by_columns else width)

    def read(self, band: int, columns: Ints) -> Task:
        return Task(partial(take, columns, self.array[slice(*self.row_starts[band : band + 2])]))


class DaskArrayStore(Store):
    def __init__(self, array: Any) -> None:
        if array.ndim != 2 or array.dtype.kind not in "fiub" or not isinstance(array._meta, np.ndarray):
            raise InputError(
                f"A Dask array must have rows and columns of numbers, in numpy chunks. This one has shape {array.shape}"
                f", type {array.dtype} and chunks of {type(array._meta).__name__}. For text, give a Dask frame."
            )
        require_fixed_order(array, "X")
        if np.isnan(array.shape).any():
            array = array.copy().compute_chunk_sizes()
        self.row_starts, self.column_starts = (np.cumsum([0, *sizes]) for sizes in array.chunks)
        self.chunks, self.scheduler = array.to_delayed(), Dask()

    def read(self, band: int, columns: Ints) -> Task:
        strip = np.searchsorted(self.column_starts, columns[0], side="right") - 1
        return Task(partial(take, columns - self.column_starts[strip]), (self.chunks[band, strip],))


class Beside(Store):
    """A store with one more strip, of columns that this process holds."""

    def __init__(self, store: Store, extra: np.ndarray) -> None:
        self.store, self.extra = store, extra
        self.row_starts, self.scheduler = store.row_starts, store.scheduler
        self.column_starts = np.append(store.column_starts, store.column_starts[-1] + extra.shape[1])

    def read(self, band: int, columns: Ints) -> Task:
        if columns[0] < (first := self.column_starts[-2]):
            return self.store.read(band, columns)
        return Task.giving(take(columns - first, self.extra[slice(*self.row_starts[band : band + 2])]))

    def read_top(self, band: int, columns: Ints) -> Task:
        return (self.store.read_top if columns[0] < self.column_starts[-2] else self.read)(band, columns)


def cuts(length: int, step: int) -> Ints:
    return np.append(np.arange(0, length, max(step, 1)), length)


def take(columns: Ints, values: np.ndarray) -> np.ndarray:
    """Rising columns of an array; a view if they are a run."""
    run = columns[-1] - columns[0] == len(columns) - 1
    values = values[:, columns[0] : columns[-1] + 1] if run else values[:, columns]
    return np.ma.filled(values.astype(np.float64), np.nan) if hasattr(values, "mask") else values


@contextmanager
def reading(path: str, own: type[Exception] = OSError) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, own) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        advice = " On a cluster, every worker must find the file at this path." * (not os.path.exists(path))
        raise InputError(f"Cannot read {path}: {reason}.{advice}") from None
