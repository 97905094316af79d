"""missing="auto": search with the gaps filled, keep the rows that are complete in the winner, and search again.

A column that is not selected then costs no rows, and a fill does not bring in a correlated column to mend it.
"""

from collections.abc import Callable, Iterable

import numpy as np

from bicsel.data import Table
from bicsel.effort import EFFORT
from bicsel.engine import Problem
from bicsel.errors import InputError
from bicsel.search.result import SearchResult
from bicsel.support import Flags

LEAST_SHARE = 0.25  # of the rows. A column whose gaps would leave fewer keeps its fills


def on_complete_rows(
    problem: Problem, pose: Callable[[Table], Problem], search: Callable[[Problem], SearchResult]
) -> SearchResult:
    table, results = problem.terms.table, [search(problem)]
    seen = [np.ones(table.rows.count, bool).tobytes()]
    for _ in range(EFFORT.settling_rounds):
        rows = complete_rows(table, columns_in(results[-1]))
        if (key := rows.tobytes()) in seen:
            results = results[seen.index(key) :]
            break
        try:
            results.append(search(pose(table.take(rows))))
        except InputError:  # those rows cannot be fitted alone
            return results[-1]
        seen.append(key)
    # Where it goes round, the fewer rows could not bear a term that the others show. So the most rows have the say.
    return max(results, key=lambda result: result.problem.design.rows)


def complete_rows(table: Table, positions: Iterable[int]) -> Flags:
    """Those with no gap in these columns, the fullest columns first."""
    rows = np.ones(table.rows.count, bool)
    for gaps in sorted(map(table.gaps_at, positions), key=np.count_nonzero):
        if np.count_nonzero(rows & ~gaps) >= LEAST_SHARE * len(rows):
            rows &= ~gaps
    return rows


def columns_in(result: SearchResult) -> list[int]:
    """The positions of the input columns behind the winner, kept ones included."""
    terms = result.problem.terms
    return [at for term in np.flatnonzero(result.selected).tolist() for at in terms.positions_of(term)]
