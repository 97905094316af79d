"""The rows that a spreadsheet adds to a table: totals, means and subtotals. Their values show what they are."""

import numpy as np
import polars as pl

from bicsel.support import Flags, Floats, Ints

_COLUMNS = 50
_FOOT = 6  # rows at the end, among which the first summary may be


def summary_rows(frame: pl.DataFrame) -> Ints:
    """Whatever follows a grand total or a row of means goes with it."""
    columns = [column for column in frame[:, : 4 * _COLUMNS].get_columns() if column.dtype.is_float()][:_COLUMNS]
    if not columns or frame.height < 4:
        return np.empty(0, np.int64)
    values = pl.DataFrame(columns).to_numpy()
    values = np.where(np.isfinite(values), values, np.nan)
    if len(rows := _subtotals(values[:, :4])):
        return rows
    first = max(len(values) - _FOOT, 3)
    return np.arange(next((at for at in range(first, len(values)) if _sums_up(values, at)), len(values)), len(values))


def _agree(values: Floats, sums: Floats, sizes: Floats) -> Flags:
    """To within the rounding of the parts, whose absolute values add up to `sizes`."""
    return np.abs(values - sums) <= 2e-3 * sizes


def _sums_up(values: Floats, at: int) -> bool:
    """Whether most of its numbers are the sums or the means of those above, where chance would not do that."""
    above, row = np.nan_to_num(values[:at]), values[at]
    counts, sums, sizes = np.isfinite(values[:at]).sum(axis=0).clip(1), above.sum(axis=0), np.abs(above)
    are_sums = _agree(row, sums, np.abs(sums)) & (np.abs(sums) > 1.001 * sizes.max(axis=0))
    filled = int(np.isfinite(row).sum())
    if 2 * are_sums.sum() >= max(filled, 1) and (are_sums.sum() > 1 or at >= 10):
        return True
    spreads = np.sqrt(np.nansum(np.square(values[:at] - sums / counts), axis=0) / counts)
    are_means = np.abs(row - sums / counts) < 0.004 * spreads
    return at >= 10 and are_means.sum() >= max(2, 0.75 * filled)


def _subtotals(values: Floats) -> Ints:
    """Those that cut the whole table into blocks, each the sum of the rows since the last; and any grand total."""
    found, start, known = [], 0, np.nan_to_num(values)
    while len(block := known[start : start + 10_000]) > 2:
        sums, sizes, rows = (
            block.cumsum(axis=0)[1:-1],
            np.abs(block).cumsum(axis=0)[1:-1],
            values[start + 2 :][: len(block) - 2],
        )
        agree = _agree(rows, sums, sizes) & (sizes > 0)
        if not len(ends := np.flatnonzero(agree.any(axis=1) & (agree | np.isnan(rows)).all(axis=1))):
            break
        found.append(start + 2 + int(ends[0]))
        start = found[-1] + 1
    is_whole = len(found) >= 3 and start >= len(values) - 1
    return np.array([*found, *range(start, len(values))] * is_whole, np.int64)
