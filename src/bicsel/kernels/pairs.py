"""The two ends of a tile of X' diag(r) X: standardizing its columns, and keeping each column's best partners."""

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.support import Floats, Ints


@kernel
def standardize_rows(values: Floats, centres: Floats, scales: Floats, out: Floats) -> None:
    """`values` and `out` are rows by columns."""
    for i in range(len(values)):
        row, target = values[i], out[i]
        for c in range(len(row)):
            target[c] = (row[c] - centres[c]) * scales[c]


@step
def _as_one_df(statistic: float, df: float) -> float:
    """About the chi-square of 1 df that is as rare, by Chernoff's bound."""
    if df == 1:
        return statistic
    rate = statistic - df - df * np.log(statistic / df) if statistic > df else 0.0
    return rate + np.log1p(rate) + min(statistic / df, 1.0)


@kernel
def best_partners(
    squares: Floats, variances: Floats, is_diagonal: bool, predictors: int, ranks: Ints, absent: Ints, own: Floats,
    most_df: int, merits: Floats, partners: Ints,
) -> None:  # fmt: skip
    """For the tile's terms, those of its rows and then those of its columns, by how many parents the model lacks.

    A pair's merit is its score statistic, plus the `own` statistics of those parents.
    """
    count, first = len(squares), 0 if is_diagonal else len(squares)
    for a in range(count):
        for j in range(a + 1 if is_diagonal else 0, squares.shape[1]):
            b = first + j
            df, lacking = ranks[a] * ranks[b], absent[a] + absent[b]
            if df <= most_df and variances[a, j] > 1e-6:
                merit = _as_one_df(squares[a, j] * df / variances[a, j], df * predictors) + own[a] + own[b]
                if merit > merits[lacking, a]:
                    merits[lacking, a], partners[lacking, a] = merit, b
                if merit > merits[lacking, b]:
                    merits[lacking, b], partners[lacking, b] = merit, a
