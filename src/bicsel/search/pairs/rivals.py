"""The two things that pass for a pair: a curve in one of two correlated columns, and noise that grows with a parent."""

import math

import numpy as np

from bicsel.search.pairs.screen import scores_and_weights
from bicsel.search.result import SearchResult


def selected_products(result: SearchResult) -> list[tuple[int, ...]]:
    terms = result.problem.terms
    positions = terms.positions[result.fit.quadratic.terms].tolist()
    return [terms.table.products[at] for at in sorted(positions) if at in terms.table.products]


def may_curve(result: SearchResult, position: int) -> bool:
    """Whether it is a selected number that stands on its own, has no powers listed, and has room for a curve."""
    terms, table = result.problem.terms, result.problem.terms.table
    term = int(terms.by_position()[position])
    if position in table.factors or term not in result.fit.quadratic.terms or terms.shape(term, 1) == "group":
        return False
    if position in table.parents or any(
        position in own for at, own in table.parents.items() if at not in table.products
    ):
        return False
    values = table.numbers_at(position)
    return bool(((values > values.min()) & (values < values.max())).any())


def curved(result: SearchResult) -> set[int]:
    """The positions of the winner's curves that are more than a straight line."""
    terms, line = result.problem.terms, result.problem.design.predictors
    return {
        int(terms.positions[term]) for term, size in result.fit.model if terms.shape(term, size // line) == "smooth"
    }


def unevenness(result: SearchResult, positions: set[int]) -> dict[int, float]:
    """For those where that is clear: how many times more a product with this column gains by chance than it should.

    That is the mean of the squared scores, over that of the information, with the column's own squares as weights.
    """
    table, (scores, weights), found = result.problem.terms.table, scores_and_weights(result, observed=True), {}
    excess = np.square(scores).mean(axis=0) - weights
    spread = math.sqrt(excess @ excess / (weights @ weights))
    for position in sorted(positions):
        if (labels := table.factors.get(position)) is not None:
            squares = (len(labels.codes) / np.bincount(labels.codes) - 1)[labels.codes]
        else:
            values = table.numbers_at(position)
            squares = np.square((values - values.mean()) / (np.ptp(values) or 1))
        squares = squares / (squares @ weights + 1e-300) - 1
        more, error = float(squares @ excess), spread * float(np.linalg.norm(squares * weights))
        if more > max(error * math.sqrt(math.log(len(weights))), 1e-6):  # as BIC would test it
            found[position] = 1 + more
    return found
