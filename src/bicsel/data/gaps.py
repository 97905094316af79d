"""Missing values among the predictors: which rows they cost, or what stands in for them."""

from collections.abc import Mapping

import numpy as np

from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.vectors import Labels
from bicsel.support import Flags, Floats, changed, counted, listed

_MOST_NAMED = 5


def settle_gaps(table: Table, eligible: Flags | None = None, others: Mapping[str, Flags] = {}) -> Table:
    """Read all the numbers, and apply the table's policy to the `eligible` rows. What comes back has no gap.

    `others` marks, by name, the gaps of weights and the like, which are never filled.
    """
    eligible = np.ones(table.rows.count, bool) if eligible is None else eligible
    fills = table.missing in ("auto", "impute")
    weights = _fill_weights(table, eligible, others) if fills else eligible.astype(np.float64)
    table, counts, means = _scan(table, weights)
    if not fills:
        others = {**others, **{table.names[at]: labels.codes < 0 for at, labels in table.factors.items()}}
    used, note = _complete_rows(table, counts * (not fills), eligible, others)
    table = changed(table.noting(*note).take(used), scanned=True)
    return _filled(table, counts, means, weights[used]) if fills else table


def refuse_gaps(table: Table, gaps: Mapping[str, Flags]) -> None:
    for name, cells in gaps.items():
        if cells.any():
            raise InputError(
                f"Column {name!r} has a missing value (NaN) in {table.rows.name(np.argmax(cells))}. "
                "Fill it in, or choose missing='drop' or missing='impute'."
            )


def _fill_weights(table: Table, eligible: Flags, others: Mapping[str, Flags]) -> Floats:
    """Each row's weight in a mean that fills gaps: zero unless the row will be used."""
    weights = eligible.astype(np.float64)
    for values in (table.rows.weights, table.rows.counts):
        weights *= 1 if values is None else values
    for cells in others.values():
        weights[cells] = 0
    return weights if weights.any() else eligible.astype(np.float64)


def _scan(table: Table, weights: Floats) -> tuple[Table, Floats, Floats]:
    """Refuses infinity, and leaves out columns with no value. There follow each numeric column's gaps and its mean."""
    rows, tally, positions = weights > 0, table.numbers.tally(weights), table.number_positions
    for column in np.flatnonzero((tally.infinite > 0) & (positions >= 0)).tolist():
        row = np.argmax(np.isinf(table.numbers.column(column)) & rows)
        raise InputError(
            f"Column {table.names[positions[column]]!r} is infinite in {table.rows.name(row)}. "
            "Correct the cell, leave it empty, or exclude the column."
        )
    empty = set(positions[(tally.blank == np.count_nonzero(rows)) & (positions >= 0)].tolist())
    empty |= {position for position, labels in table.factors.items() if labels.codes[rows].max() < 0}
    for position in empty.intersection(table.keep):
        raise InputError(f"keep names {table.names[position]!r}, which has no values.")
    if empty:
        table = table.without(empty).noting(f"Left out {listed([table.names[at] for at in sorted(empty)])}: no values.")
    # Ignored columns go if they are not finite, so that the matrix that is handed on is finite throughout.
    stays = ((positions := table.number_positions) >= 0) | (tally.not_finite == 0)
    if not stays.all():
        table = changed(table, numbers=table.numbers.take_columns(stays), number_positions=positions[stays])
    with np.errstate(all="ignore"):
        return table, tally.blank[stays], tally.total[stays] / tally.weight[stays]


def _complete_rows(table: Table, counts: Floats, rows: Flags, others: Mapping[str, Flags]) -> tuple[Flags, list[str]]:
    """Those of `rows` that have no gap, where `counts` has each numeric column's; and a note on the rest."""
    columns, names = np.flatnonzero(counts), [table.names[at] for at in table.number_positions[counts > 0].tolist()]
    gaps = {name: lacks for name, cells in others.items() if (lacks := cells & rows).any()}
    if not gaps and not names:
        return rows, []
    if table.missing == "error":
        refuse_gaps(table, {names[0]: np.isnan(table.numbers.column(int(columns[0]))) & rows} if names else gaps)
    incomplete = np.logical_or.reduce([*gaps.values(), table.numbers.rows_with_gaps(columns) & rows])
    lost, total = np.count_nonzero(incomplete), np.count_nonzero(rows)
    costs = dict(zip(names, counts[columns], strict=True)) | {name: cells.sum() for name, cells in gaps.items()}
    costliest = sorted(costs, key=lambda name: -costs[name])[:_MOST_NAMED]
    worst = ", ".join(f"{name!r} ({int(costs[name]):,})" for name in costliest)
    if len(costs) > _MOST_NAMED:
        worst += f" and {counted(len(costs) - _MOST_NAMED, 'more column')}"
    if lost == total:
        raise InputError(f"Every row has a missing value, in {worst}. Choose missing='auto', or exclude those columns.")
    return rows & ~incomplete, [f"Dropped {counted(lost, 'row')} with a missing value, in {worst}."]


def _filled(table: Table, counts: Floats, means: Floats, weights: Floats) -> Table:
    """With the mean or the commonest level in each gap. Every column gets a fill, since new data has its own gaps."""
    fills: dict[int, float | str] = dict(zip(table.number_positions.tolist(), means.tolist(), strict=True))
    fills.pop(-1, None)
    factors, filled = {}, counts[counts > 0].astype(np.int64).tolist()
    for position, labels in table.factors.items():
        absent = labels.codes < 0
        commonest = int(np.bincount(labels.codes[~absent], weights[~absent]).argmax())
        fills[position] = labels.levels[commonest]
        factors[position] = Labels(np.where(absent, commonest, labels.codes), labels.levels, labels.declared)
        filled.append(np.count_nonzero(absent))
    if table.missing == "auto":  # the search decides which fills stay
        unfilled = table if any(filled) else None
        return changed(
            table,
            numbers=table.numbers.filled(means),
            factors=factors,
            fills=fills if unfilled else {},
            unfilled=unfilled,
        )
    if any(filled):
        table = table.noting(
            f"Filled {counted(sum(filled), 'missing value')} in {counted(np.count_nonzero(filled), 'column')} "
            "with the column's mean or commonest level."
        )
    return changed(
        table, numbers=table.numbers.filled(means), factors=factors, fills=fills, imputed=table if any(filled) else None
    )
