"""The few things that input handling does to a matrix of numbers, each in one place for every kind of storage."""

from typing import Any

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.errors import InputError

NATIVE_TYPES = frozenset(np.dtype(code) for code in "dfbhilqBHILQ?")


def native(array: np.ndarray) -> np.ndarray:
    """The array itself, unless it has a type that compiled code cannot read (half precision, foreign byte order)."""
    return array if array.dtype in NATIVE_TYPES else array.astype(np.float64)


def column(numbers: Any, index: int) -> np.ndarray:
    if hasattr(numbers, "tocsc"):
        sliceable = numbers if numbers.format in ("csr", "csc") else numbers.tocsc()
        return sliceable[:, [index]].toarray().ravel()
    return np.asarray(numbers[:, index])


def take_rows(numbers: Any, rows: Flags) -> Any:
    if hasattr(numbers, "tocsc") and numbers.format not in ("csr", "csc"):
        numbers = numbers.tocsc()
    if isinstance(numbers, np.ndarray) and numbers.flags.f_contiguous:
        return np.compress(rows, numbers.T, axis=1).T  # reads and writes each column in order
    return numbers[rows]


def take_columns(numbers: Any, columns: Flags) -> Any:
    return numbers[:, columns]


def find_non_finite(numbers: Any) -> tuple[Ints, Flags, Flags]:
    """The columns that hold a NaN or an infinity, and for those columns where each of the two is."""
    if numbers.dtype.kind != "f":
        suspects = np.empty(0, dtype=np.int64)
    else:
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(~np.isfinite(np.asarray(numbers.sum(axis=0))))
    if not len(suspects):
        nowhere = np.empty((numbers.shape[0], 0), dtype=bool)
        return suspects, nowhere, nowhere
    if not isinstance(numbers, np.ndarray):
        raise InputError(f"Column x{suspects[0]} has a missing or infinite value. Fill it in, or give a dense array.")
    part = numbers if len(suspects) == numbers.shape[1] else numbers[:, suspects]
    return suspects, np.isnan(part), np.isinf(part)


def fill_with_means(numbers: Any, columns: Ints, blank: Flags, weights: Floats) -> tuple[Any, Floats]:
    """The matrix with a mean wherever `blank` marks one of `columns`, and the means of all its columns."""
    totals = np.full(numbers.shape[1], weights.sum())
    if len(columns):
        rows, which = np.nonzero(blank)
        cells = rows, columns[which]
        numbers = np.array(numbers)
        numbers[cells] = 0
        totals -= np.bincount(cells[1], weights[rows], len(totals))
    with np.errstate(all="ignore"):
        dense = isinstance(numbers, np.ndarray)  # einsum widens block by block, where a product would copy it all
        means = (np.einsum("i,ij->j", weights, numbers) if dense else np.asarray(weights @ numbers)) / totals
    if len(columns):
        numbers[cells] = means[cells[1]]
    return numbers, means
