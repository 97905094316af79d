"""Which rows are used, and what stands in for a missing value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.errors import InputError
from bicsel.inputs import storages
from bicsel.inputs.names import counted, listed, row_name
from bicsel.inputs.predictors import Predictors
from bicsel.inputs.response import Parts, missing_rows

_MOST_DROPPED = 0.2  # the share of rows that missing="auto" gives up


@dataclass(slots=True)
class Blanks:
    """The missing values among the numbers."""

    columns: Ints  # of the matrix
    cells: Flags  # rows x those columns


def eligible_rows(parts: Parts, policy: str, notes: list[str]) -> Flags:
    """The rows that have a response and some weight."""
    absent = missing_rows(parts, ("response", "event"))
    if policy == "error":
        _refuse_any(absent)
    rows = ~np.logical_or.reduce(list(absent.values()))
    if not rows.all():
        notes.append(f"Dropped {counted(np.count_nonzero(~rows), 'row')} with no response.")
    for role in ("weights", "counts"):
        values = parts.numbers(role, slice(None))
        if values is not None and (zero := rows & (values == 0)).any():
            notes.append(f"Dropped {counted(np.count_nonzero(zero), 'row')} whose {role[:-1]} is zero.")
            rows &= ~zero
    if not rows.any():
        raise InputError("No row is left: in each, the response is missing or the weight is zero.")
    return rows


def find_blanks(predictors: Predictors, rows: Flags, names: Sequence[str], kept: set[int], notes: list[str]) -> Blanks:
    """Scans the numbers. Refuses infinity, and leaves out the columns that have no value in `rows`."""
    columns, cells, infinite = storages.find_non_finite(predictors.numbers)
    positions = predictors.number_positions[columns]
    infinite &= rows[:, None] & (positions >= 0)
    if infinite.any():
        row, which = np.unravel_index(np.argmax(infinite), infinite.shape)
        raise InputError(
            f"Column {names[positions[which]]!r} is infinite in {row_name(row)}. "
            "Correct the cell, leave it empty, or exclude the column."
        )
    empty = positions[(cells | ~rows[:, None]).all(axis=0) & (positions >= 0)].tolist()
    empty += [position for position, labels in predictors.factors.items() if labels.codes[rows].max() < 0]
    for position in kept.intersection(empty):
        raise InputError(f"keep names {names[position]!r}, which has no values.")
    if empty:
        predictors.leave_out(empty)
        notes.append(f"Left out {listed([names[position] for position in sorted(empty)])}: no values.")

    # Ignored columns go if they are not finite, so that the matrix that is handed on is finite throughout.
    wanted = predictors.number_positions[columns] >= 0
    if not wanted.all():
        stays = np.ones(len(predictors.number_positions), dtype=bool)
        stays[columns[~wanted]] = False
        predictors.numbers = storages.take_columns(predictors.numbers, stays)
        predictors.number_positions = predictors.number_positions[stays]
        columns, cells = (np.cumsum(stays) - 1)[columns[wanted]], cells[:, wanted]
    return Blanks(columns, cells)


def complete_rows(
    predictors: Predictors,
    parts: Parts,
    blanks: Blanks,
    rows: Flags,
    names: Sequence[str],
    policy: str,
    notes: list[str],
) -> Flags:
    """Those of `rows` that the policy lets through."""
    gaps = missing_rows(parts, ("weights", "counts", "offset"))  # never imputed
    if policy != "impute":
        positions = predictors.number_positions[blanks.columns].tolist()
        gaps |= {names[position]: cells for position, cells in zip(positions, blanks.cells.T, strict=True)}
        gaps |= {names[position]: labels.codes < 0 for position, labels in predictors.factors.items()}
    gaps = {name: lacks for name, cells in gaps.items() if (lacks := cells & rows).any()}
    if not gaps:
        return rows
    if policy == "error":
        _refuse_any(gaps)
    incomplete = np.logical_or.reduce(list(gaps.values()))
    lost, total = np.count_nonzero(incomplete), np.count_nonzero(rows)
    costs = sorted(((np.count_nonzero(cells), name) for name, cells in gaps.items()), key=lambda pair: -pair[0])
    worst = ", ".join(f"{name!r} ({cost:,})" for cost, name in costs[:5])
    worst += f" and {counted(len(costs) - 5, 'more column')}" if len(costs) > 5 else ""
    if lost == total or (policy == "auto" and lost > _MOST_DROPPED * total):
        drop = "" if lost == total else f"missing='drop' to use the other {total - lost:,} rows, "
        raise InputError(
            f"{lost:,} of {total:,} rows have a missing value, in {worst}. "
            f"Choose {drop}missing='impute' to fill the gaps, or exclude those columns."
        )
    notes.append(f"Dropped {counted(lost, 'row')} with a missing value, in {worst}.")
    return rows & ~incomplete


def impute(predictors: Predictors, blanks: Blanks, weights: Floats, notes: list[str]) -> dict[int, float | str]:
    """Fills gaps with the mean or the commonest level. Every column gets a fill, since new data has its own gaps."""
    predictors.numbers, means = storages.fill_with_means(predictors.numbers, blanks.columns, blanks.cells, weights)
    fills: dict[int, float | str] = dict(zip(predictors.number_positions.tolist(), means.tolist(), strict=True))
    fills.pop(-1, None)
    filled = blanks.cells.sum(axis=0).tolist()
    for position, labels in predictors.factors.items():
        absent = labels.codes < 0
        commonest = int(np.bincount(labels.codes[~absent], weights[~absent]).argmax())
        fills[position] = labels.levels[commonest]
        labels.codes = np.where(absent, commonest, labels.codes)
        filled.append(np.count_nonzero(absent))
    if any(filled):
        notes.append(
            f"Filled {counted(sum(filled), 'missing value')} in {counted(np.count_nonzero(filled), 'column')} "
            "with the column's mean or commonest level."
        )
    return fills


def _refuse_any(gaps: dict[str, Flags]) -> None:
    for name, cells in gaps.items():
        if cells.any():
            raise InputError(
                f"Column {name!r} has a missing value (NaN) in {row_name(np.argmax(cells))}. "
                "Fill it in, or choose missing='drop' or missing='impute'."
            )
