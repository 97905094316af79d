"""Each term's coefficient along the search."""

import math
from dataclasses import dataclass

import numpy as np

from bicsel.arrays import Floats
from bicsel.engine.scaling import norms
from bicsel.evidence.scored import scored_models
from bicsel.evidence.workspace import Workspace
from bicsel.search.outcome import Outcome


@dataclass(slots=True)
class Paths:
    steps: Floats  # lambda, or else the number of terms
    by_lambda: bool
    values: Floats  # steps by terms, per standard deviation; for a term of several columns, that of its contribution
    names: list[str]
    winner: int


def coefficient_paths(outcome: Outcome) -> Paths:
    """The penalized fits of a path, or else the unpenalized fit of the best model of each size."""
    (found, winner), problem = scored_models(outcome), outcome.working.problem
    sizes = np.count_nonzero(found.sizes, axis=1)
    shown = sizes <= 2 * sizes[winner] + 10
    if found.levels is not None and found.coef is not None:
        quadratic = outcome.working.quadratic
        rows = np.flatnonzero(shown & (found.levels > 0) & (found.levels < np.inf))
        steps, coef = found.levels[rows], outcome.working.padded(found.coef[rows], len(quadratic.columns))
        at = int(np.abs(rows - winner).argmin()) if len(rows) else 0
    else:
        space = Workspace(outcome)
        quadratic, order = space.quadratic, np.argsort(np.where(np.arange(len(sizes)) == winner, -np.inf, found.scores))
        order = order[shown[order]]
        steps, first = np.unique(sizes[order], return_index=True)
        coef, at = np.zeros((len(steps), len(quadratic.columns))), int(np.searchsorted(steps, sizes[winner]))
        for row, model in zip(coef, space.adopt(found.sizes[order[first]]), strict=True):
            row[space.columns_in(model)] = space.refit(model).coef
    lengths = norms(coef, quadratic.starts)
    is_line = lengths == np.abs(coef[:, quadratic.starts[:-1]])
    values = np.where(is_line.all(axis=0), coef[:, quadratic.starts[:-1]], lengths)
    used = np.flatnonzero(values.any(axis=0))
    names = [problem.terms.name(term) for term in quadratic.terms[used].tolist()]
    scale = problem.unit / math.sqrt(problem.family.rows)
    return Paths(steps, found.levels is not None, values[:, used] * scale, names, at)
