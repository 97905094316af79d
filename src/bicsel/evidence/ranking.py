"""A table with a row for every term."""

import numpy as np

from bicsel.arrays import Flags, Floats
from bicsel.search.outcome import Outcome
from bicsel.tables.frames import Columns


def selected_terms(outcome: Outcome) -> Flags:
    """By term, kept ones included."""
    selected = outcome.working.problem.kept.copy()
    selected[outcome.fit.quadratic.terms] = True
    return selected


def ranked(outcome: Outcome, values: dict[str, Floats]) -> Columns:
    """`values` are by term. The rows fall by the first of them, and ties keep the input's order."""
    terms = outcome.working.problem.terms
    order = np.lexsort((terms.positions, -next(iter(values.values()))))
    order = order[terms.positions[order] >= 0]
    return {
        "term": [terms.name(term) for term in order.tolist()],
        **{name: column[order] for name, column in values.items()},
        "selected": selected_terms(outcome)[order],
        "kept": terms.kept[order],
        "fragile": np.isin(order, outcome.fragile),
    }
