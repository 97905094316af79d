"""A numpy array, read where it lies: C or Fortran order, float32, int8, memory-mapped."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bicsel.design.base import Design
from bicsel.kernels.products import correlate_columns, correlate_rows
from bicsel.support import Floats, Ints
from bicsel.support.parallel import CORES, shares, spread

COMPILED_TYPES = tuple(map(np.dtype, ("float64", "float32", "int8", "uint8")))  # each costs a compile; others are rare
NOTHING = np.empty(0)


class Dense(Design):
    def __init__(self, values: Any, shift: Floats | None = None) -> None:
        self.values = values = np.asarray(values.view(np.uint8) if values.dtype == bool else values)
        self.rows, self.nbytes = len(values), values.nbytes
        self.starts = self.gram_starts = np.arange(values.shape[1] + 1)
        # A value of its own, so that a constant column becomes exactly zero.
        self.shift = values[0].astype(np.float64) if shift is None else shift
        self.is_shifted = shift is not None or not _reads_in_place(values)
        if not self.is_shifted:
            self.shift = np.zeros(len(self.shift))
        self.by_columns = abs(values.strides[0]) < abs(values.strides[1])

    def block(self, rows: slice, columns: Ints) -> Floats:
        if len(columns) and is_run(columns):
            run = slice(columns[0], columns[-1] + 1)
            if not self.is_shifted and self.values.flags.aligned and self.values.itemsize in self.values.strides:
                return self.values[rows, run].T
            return np.subtract(self.values[rows, run], self.shift[run], dtype=np.float64).T
        if self.values.flags.c_contiguous:
            taken = self.values[rows].take(columns, axis=1).T
        else:
            taken = self.values.T[columns, rows]
        if not self.is_shifted:
            return taken
        out = taken if taken.dtype == np.float64 else None
        return np.subtract(taken, self.shift[columns, None], out=out, dtype=np.float64)

    def top(self, rows: int, columns: Ints) -> Floats:
        if len(columns) and is_run(columns) and self.values.dtype == np.float64 and self.values.flags.aligned:
            return self.values[:rows, columns[0] : columns[-1] + 1].T
        return super().top(rows, columns)

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        if not self._compiled():
            return super().scan(vectors, weights)
        return self._pass(vectors, np.ones(self.rows) if weights is None else weights, 0, self.width)

    def correlate(self, vectors: Floats, first: int, last: int) -> Floats:
        if not self._compiled():
            return super().correlate(vectors, first, last)
        return self._pass(vectors, NOTHING, first, last)[0]

    def _compiled(self) -> bool:
        near, far = self.values.strides[:: 1 if self.by_columns else -1]
        return self.values.dtype in COMPILED_TYPES and self.values.flags.aligned and near == self.values.itemsize <= far

    def _pass(self, vectors: Floats, weights: Floats, first: int, last: int) -> tuple[Floats, Floats]:
        values, count, width = self.values, len(vectors), last - first
        down, across = (stride // values.itemsize for stride in values.strides)
        extent = (self.rows - 1) * down + (self.width - 1) * across + 1
        flat = as_strided(values, (extent,), (values.itemsize,), writeable=False)
        if self.by_columns:
            kernel, stride, bottom = correlate_columns, across, self.rows
        else:
            kernel, stride, bottom = correlate_rows, down, self.rows - self.rows % 8
            vectors = np.concatenate([vectors, vectors[:1]]) if count % 2 else vectors
        vectors, shift = np.ascontiguousarray(vectors), self.shift[first:last]
        out, squares = np.zeros((len(vectors), width)), np.zeros(width)

        def run(share: tuple[int, int]) -> None:
            kernel(flat, stride, 0, bottom, *share, first * across, shift, vectors, weights, out, squares)

        spread(run, shares(0, width, self.rows * width, CORES * (4 if width > 8192 else 1)))
        if bottom < self.rows:
            rest = values[bottom:, first:last] - shift
            out += vectors[:, bottom:] @ rest
            if len(weights):
                squares += weights[bottom:] @ np.square(rest, out=rest)
        return out[:count], squares


def _reads_in_place(values: Any) -> bool:
    """Whether tall data needs no shift, as every column lies near zero, so that BLAS can take its tiles as they are."""
    if values.dtype != np.float64 or len(values) <= max(1024, 2 * values.shape[1]):
        return False
    with np.errstate(all="ignore"):
        return bool((np.abs(values[0]) <= 16 * np.abs(values[1:33] - values[0]).mean(axis=0)).all())


def is_run(indices: Ints) -> bool:
    """Whether distinct indices are consecutive and rising, so that a slice can stand for them."""
    return bool(indices[-1] - indices[0] == len(indices) - 1 and (indices[1:] > indices[:-1]).all())
