"""Each term's coefficient along the search."""

import math

import numpy as np

from bicsel.engine.scaling import norms
from bicsel.engine.working_set import WorkingSet
from bicsel.inference.candidates import scored_models
from bicsel.search.result import SearchResult
from bicsel.support.arrays import Columns, Floats


def coefficient_paths(result: SearchResult) -> tuple[Columns, Floats, list[str]]:
    """The penalized fits of a path, or else the unpenalized fit of the best model of each size.

    There come a table of the steps; the effect per standard deviation at each, of each term that has any, or of its
    contribution if it has several columns; and those terms' names.
    """
    (found, values, winner), problem, quadratic = scored_models(result), result.problem, result.quadratic
    sizes = found.models.counts
    shown = sizes <= 2 * sizes[winner] + 10
    if found.lambdas is not None and found.coef is not None:
        rows = np.flatnonzero(shown & (found.lambdas > 0) & (found.lambdas < np.inf))
        steps, coef = {"lambda": found.lambdas[rows]}, found.coef[rows]
    else:
        order = np.argsort(np.where(np.arange(len(sizes)) == winner, -np.inf, values.scores))
        rows = order[shown[order]][np.unique(sizes[order[shown[order]]], return_index=True)[1]]
        fits = map(WorkingSet(problem, quadratic).coefficients, found.models.take(rows).unpacked())
        steps, coef = {"size": sizes[rows]}, np.array(list(fits))
    steps["selected"] = np.abs(rows - winner) == np.abs(rows - winner).min(initial=len(sizes))
    lengths = norms(coef, quadratic.starts)
    is_line = lengths == np.abs(coef[:, quadratic.starts[:-1]])
    effects = np.where(is_line.all(axis=0), coef[:, quadratic.starts[:-1]], lengths)
    used = np.flatnonzero(effects.any(axis=0))
    names = [problem.terms.name(term) for term in quadratic.terms[used].tolist()]
    return steps, effects[:, used] * (problem.unit / math.sqrt(problem.family.total)), names
