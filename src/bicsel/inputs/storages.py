"""The few things that input handling does to a matrix of numbers, each in one place for every kind of storage.

A matrix is a numpy array, a SciPy sparse matrix or `Chunks`. A memory-mapped array is never copied.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bicsel import memory
from bicsel.arrays import Flags, Floats, Ints
from bicsel.chunks.matrix import Chunks, by_columns, without_rows
from bicsel.chunks.stores import ArrayStore, DaskArrayStore
from bicsel.errors import InputError

NATIVE_TYPES = frozenset(np.dtype(code) for code in "dfbhilqBHILQ?")


class Tally(NamedTuple):
    """By column. All but the first count only the rows of positive weight."""

    not_finite: Floats
    blank: Floats
    infinite: Floats
    total: Floats  # the weighted sum of the finite values
    weight: Floats  # and their weight


def native(array: np.ndarray) -> np.ndarray:
    """The array itself, unless it has a type that compiled code cannot read (half precision, foreign byte order)."""
    return array if array.dtype in NATIVE_TYPES else array.astype(np.float64)


def is_matrix(X: Any) -> bool:
    """Whether `X` is for `as_matrix`, and must not be turned into an array."""
    if isinstance(X, np.memmap):
        return X.ndim == 2 and X.dtype.kind in "fiub"
    return hasattr(X, "tocsc") or hasattr(X, "compute_chunk_sizes")


def as_matrix(X: Any) -> Any:
    if isinstance(X, np.memmap):  # where passes go to the disk, the chunked design makes fewer of them
        return chunked(X) if memory.share(X.nbytes) < X.nbytes else X
    if not hasattr(X, "tocsc"):
        return Chunks.of(DaskArrayStore(X))
    if X.ndim != 2 or X.dtype.kind not in "fiub":
        raise InputError(f"A sparse X must have rows and columns of real numbers, not {X.dtype} of shape {X.shape}.")
    return X.tocsc()


def chunked(numbers: Any) -> Chunks:
    return numbers if isinstance(numbers, Chunks) else Chunks.of(ArrayStore(numbers))


def stays_put(numbers: Any) -> bool:
    return isinstance(numbers, Chunks | np.memmap)


def column(numbers: Any, index: int) -> np.ndarray:
    if isinstance(numbers, Chunks):
        return numbers.column(index)
    return numbers[:, [index]].toarray().ravel() if hasattr(numbers, "tocsc") else np.asarray(numbers[:, index])


def take_rows(numbers: Any, rows: Flags) -> Any:
    if stays_put(numbers):
        return chunked(numbers).only_rows(rows)
    return numbers[rows] if hasattr(numbers, "tocsc") else without_rows(numbers, rows)


def take_columns(numbers: Any, columns: Flags) -> Any:
    return chunked(numbers).only_columns(columns) if stays_put(numbers) else numbers[:, columns]


def tally(numbers: Any, weights: Floats) -> Tally:
    """One pass."""
    if hasattr(numbers, "tocsc"):
        return _tally_sparse(numbers, weights)
    chunks = chunked(numbers)
    parts = [part for (part,) in chunks.by_strip(lambda _: _tally_chunk, chunks.strips(), 5, weights)]
    return Tally(*np.concatenate([np.empty((5, 0)), *parts], axis=1))


def _tally_chunk(values: np.ndarray, vectors: tuple[Floats]) -> tuple[Floats]:
    from bicsel.kernels.gaps import tally_gaps

    out = np.empty((5, values.shape[1]))
    tally_gaps(by_columns(values), np.array(vectors[0]), out)
    return (out,)


def _tally_sparse(matrix: Any, weights: Floats) -> Tally:
    def sums(values: np.ndarray, weights: Floats) -> Floats:
        return weights @ type(matrix)((values.astype(np.float64), matrix.indices, matrix.indptr), matrix.shape)

    data, counted, gaps = matrix.data, np.sign(weights), ~np.isfinite(matrix.data)
    counts = sums(gaps, np.ones(len(weights))), sums(np.isnan(data), counted), sums(np.isinf(data), counted)
    return Tally(*counts, sums(np.where(gaps, 0, data), weights), weights.sum() - sums(gaps, weights))


def rows_with_blanks(numbers: Any, columns: Ints) -> Flags:
    found = np.zeros(numbers.shape[0], dtype=bool)
    if hasattr(numbers, "tocsc"):
        part = numbers[:, columns]
        found[part.indices[np.isnan(part.data)]] = True
        return found
    chunks = chunked(numbers)
    for strip in chunks.strips(columns):
        found |= np.concatenate(list(chunks.by_band(_has_blank, list(chunks.bands), strip, 1)))
    return found


def _has_blank(values: np.ndarray) -> Any:
    return np.isnan(values).any(axis=1)


def filled(numbers: Any, fills: Floats) -> Any:
    """The matrix with each column's fill in place of NaN."""
    if stays_put(numbers):
        return replace(chunked(numbers), fills=fills)
    if hasattr(numbers, "tocsc"):
        numbers = numbers.astype(np.float64)
        np.copyto(numbers.data, np.repeat(fills, np.diff(numbers.indptr)), where=np.isnan(numbers.data))
        return numbers
    numbers = np.array(numbers)
    np.copyto(numbers, fills, where=np.isnan(numbers))
    return numbers
