"""The matrix of how closely rows are related: given, read from a file, or made from genotypes."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.io.square import square_matrix
from bicsel.io.vectors import Labels, as_labels, as_text
from bicsel.support import Floats, Ints, memory, parallel

MOST_ROWS = 15_000  # each fit of the variance factors the matrix some ten times, which here takes minutes
MARKERS = 20_000  # evenly spaced; more change the matrix by less than its own sampling error
REGION, SPARED = 0.03, 0.25  # shares of the markers: around one locus, about half a chromosome; and around all
_COPIES = 4


def kinship_of(given: Any, source: Source, table: Table) -> Floats:
    """For the table's rows."""
    _require_room(table.rows.count)
    if isinstance(given, str | os.PathLike) and not os.path.isfile(os.path.expanduser(given)):
        raise InputError(
            f"Cannot read the kinship file {given}: there is no such file. To make one from X, give 'auto'."
        )
    labels, matrix = square_matrix(given, "kinship")
    places = _places(labels, len(matrix), source)[table.rows.original]
    matrix = matrix[np.ix_(places, places)].astype(np.float64, copy=False)
    if not np.isfinite(matrix).all() or not matrix.diagonal().mean() > 0:
        raise InputError(
            "kinship has a missing or infinite value, or no positive diagonal. Is it a matrix of distances?"
        )
    if np.abs(matrix - matrix.T).max() > 1e-4 * matrix.diagonal().mean():
        raise InputError("kinship is not symmetric. Give the whole square matrix, and not one triangle of it.")
    return matrix


def from_markers(table: Table, loci: Sequence[int] = ()) -> Floats:
    """The mean product of two rows' standardized values (VanRaden). A gap counts as the marker's mean.

    The markers around the positions `loci` are left out, the first loci first, as far as they can be spared.
    """
    _require_room(rows := table.rows.count)
    if table.markers is None:
        matrix, columns = table.numbers, np.flatnonzero(~np.isin(table.number_positions, [-1, *table.keep]))
    else:
        matrix = table.markers if table.rows.used is None else table.markers.take_rows(table.rows.used)
        columns = np.arange(matrix.values.shape[1])
    positions, stays = columns if table.markers else table.number_positions[columns], np.ones(len(columns), bool)
    reach = int(REGION * len(columns) / 2)
    for place in (int(at) for locus in loci for at in np.flatnonzero(positions == locus)):
        if stays[place] and stays.mean() > 1 - SPARED:
            stays[max(place - reach, 0) : place + reach + 1] = False
    columns = columns[stays] if stays.any() else columns
    total, used, columns = np.zeros((rows, rows)), 0, columns[:: len(columns) // MARKERS + 1]
    for at in range(0, len(columns), stride := max((1 << 23) // rows, 1)):
        values = matrix.columns(columns[at : at + stride]).astype(np.float64)
        known = np.isfinite(values)
        values[~known] = 0
        values -= known * (values.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
        spreads = np.sqrt(np.square(values).mean(axis=0))
        values /= np.where(spreads > 0, spreads, 1)
        with parallel.blas_on_all_threads():
            total += values @ values.T
        used += int(np.count_nonzero(spreads))
    if not used:
        raise InputError("kinship='auto' needs columns of genotypes that vary, and X has none.")
    return np.divide(total, used, out=total)


def _require_room(rows: int) -> None:
    remedy = "Select within parts of the sample, or keep some principal components and choose dependence='none'."
    if rows > MOST_ROWS:
        raise InputError(f"kinship takes at most {MOST_ROWS:,} rows, and the data has {rows:,}. {remedy}")
    memory.require(_COPIES * 8 * rows * rows, f"kinship for {rows:,} rows", remedy)


def _places(labels: list[str] | None, size: int, source: Source) -> Ints:
    """Each row's place in the matrix: by a column that holds its labels, or else in order."""
    place = {label: at for at, label in enumerate(labels or ())}
    for index in [*source.ids, *source.irregular()] if len(place) == size else ():
        is_text = isinstance(column := source.column(index), Labels)
        if is_text and (ids := as_text(as_labels(column))).codes.min() >= 0 and place.keys() >= set(ids.levels):
            return np.array([place[level] for level in ids.levels])[ids.codes]
    if size != source.rows or (labels is not None and source.ids):
        raise InputError(
            f"kinship has {size:,} rows and the data {source.rows:,}, and no column of text has just its labels. "
            "Give a matrix with a row for each row of the data, in the same order."
        )
    return np.arange(size)
