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
_MOST_NAMED = 5
_NEVER_IMPUTED = ("weights", "counts", "offset")


@dataclass(slots=True)
class Blanks:
    """The missing values among the numbers."""

    counts: Floats  # by column of the matrix, in the eligible rows
    means: Floats  # of the other values

    @property
    def columns(self) -> Ints:
        return np.flatnonzero(self.counts)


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


def find_blanks(
    predictors: Predictors, weights: Floats, names: Sequence[str], kept: set[int], notes: list[str]
) -> Blanks:
    """Scans the numbers in the rows of positive weight. Refuses infinity, and leaves out columns with no value."""
    rows, tally, positions = weights > 0, storages.tally(predictors.numbers, weights), predictors.number_positions
    for column in np.flatnonzero((tally.infinite > 0) & (positions >= 0)).tolist():
        row = np.argmax(np.isinf(storages.column(predictors.numbers, column)) & rows)
        raise InputError(
            f"Column {names[positions[column]]!r} is infinite in {row_name(row)}. "
            "Correct the cell, leave it empty, or exclude the column."
        )
    empty = positions[(tally.blank == np.count_nonzero(rows)) & (positions >= 0)].tolist()
    empty += [position for position, labels in predictors.factors.items() if labels.codes[rows].max() < 0]
    for position in kept.intersection(empty):
        raise InputError(f"keep names {names[position]!r}, which has no values.")
    if empty:
        predictors.leave_out(empty)
        notes.append(f"Left out {listed([names[position] for position in sorted(empty)])}: no values.")

    # Ignored columns go if they are not finite, so that the matrix that is handed on is finite throughout.
    stays = (predictors.number_positions >= 0) | (tally.not_finite == 0)
    if not stays.all():
        predictors.numbers = storages.take_columns(predictors.numbers, stays)
        predictors.number_positions = predictors.number_positions[stays]
    with np.errstate(all="ignore"):
        return Blanks(tally.blank[stays], tally.total[stays] / tally.weight[stays])


def row_weights(parts: Parts, rows: Flags) -> Floats:
    """Each row's weight in a mean that fills gaps: zero unless the row will be used."""
    weights = rows.astype(np.float64)
    for role in ("weights", "counts"):
        if (values := parts.numbers(role, slice(None))) is not None:
            weights *= values
    for cells in missing_rows(parts, _NEVER_IMPUTED).values():
        weights[cells] = 0
    return weights if weights.any() else rows.astype(np.float64)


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
    gaps, columns = missing_rows(parts, _NEVER_IMPUTED), blanks.columns[: 0 if policy == "impute" else None]
    worst_columns = columns[np.argsort(-blanks.counts[columns], kind="stable")[:_MOST_NAMED]]
    named = {names[predictors.number_positions[column]]: blanks.counts[column] for column in worst_columns}
    if policy == "error" and len(columns):
        name = names[predictors.number_positions[columns[0]]]
        gaps[name] = np.isnan(storages.column(predictors.numbers, int(columns[0])))
    if policy != "impute":
        gaps |= {names[position]: labels.codes < 0 for position, labels in predictors.factors.items()}
    gaps = {name: lacks for name, cells in gaps.items() if (lacks := cells & rows).any()}
    if not gaps and not len(columns):
        return rows
    if policy == "error":
        _refuse_any(gaps)
    incomplete = np.logical_or.reduce([*gaps.values(), storages.rows_with_blanks(predictors.numbers, columns) & rows])
    lost, total = np.count_nonzero(incomplete), np.count_nonzero(rows)
    costs = named | {name: np.count_nonzero(cells) for name, cells in gaps.items()}
    worst = ", ".join(
        f"{name!r} ({int(costs[name]):,})" for name in sorted(costs, key=lambda n: -costs[n])[:_MOST_NAMED]
    )
    if (others := len(gaps) + len(columns) - _MOST_NAMED) > 0:
        worst += f" and {counted(others, 'more column')}"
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
    if len(blanks.columns) or isinstance(predictors.numbers, storages.Chunks):  # the means then spare a first read
        predictors.numbers = storages.filled(predictors.numbers, blanks.means)
    fills: dict[int, float | str] = dict(zip(predictors.number_positions.tolist(), blanks.means.tolist(), strict=True))
    fills.pop(-1, None)
    filled = blanks.counts[blanks.columns].astype(np.int64).tolist()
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
