"""Tables of the models that a search scored, of their coefficients, and of all terms."""

import math

import numpy as np

from bicsel.engine import BASE_MODEL, Model, Models, Problem, WorkingSet, norms
from bicsel.search.result import Candidates, Scored, SearchResult
from bicsel.search.subsets import scored
from bicsel.support import Columns, Floats


def resumed(result: SearchResult) -> WorkingSet:
    """A working set in the state in which the search ended."""
    working = WorkingSet(result.problem, result.quadratic)
    working.fits[result.fit.model] = result.refit or result.fit
    return working


def scored_models(result: SearchResult) -> tuple[Candidates, Scored, int]:
    """The candidates in the search's order or else by size, their real scores, and the winner's place among them."""
    found, quadratic = result.candidates, result.quadratic
    ends = quadratic.sizes_of([result.fit.model, BASE_MODEL])
    models, values = found.models, found.scored
    if values is not None and found.lambdas is not None and found.coef is not None:
        rows = np.flatnonzero(values.scores < np.inf)
        found = found._replace(lambdas=found.lambdas[rows], coef=found.coef[rows])
        models, values = models.take(rows), Scored._make(part[rows] for part in values)
    if not found.in_order:
        models = Models(quadratic.terms, np.unique(np.concatenate([ends, models.sizes]), axis=0))
    if values is None or found.estimated:
        values = scored(resumed(result), result.scoring, models)
        values = values._replace(scores=result.scoring.shown(values.scores))
    if not found.in_order:
        order = np.lexsort((values.scores, models.counts))
        models, values = models.take(order), Scored._make(part[order] for part in values)
    same = np.flatnonzero((models.sizes == ends[0]).all(axis=1))
    return found._replace(models=models), values, int(same[np.abs(values.scores[same] - result.score).argmin()])


def names_in(problem: Problem, model: Model | frozenset[tuple[int, int]]) -> str:
    """In the input's order. A curve comes with its df."""
    terms, line = problem.terms, problem.design.predictors
    return ", ".join(
        terms.name(term) + (f" ({size} df)" if terms.nested is not None and terms.nested[term] and size > line else "")
        for term, size in sorted(model, key=lambda pair: terms.in_order(pair[0]))
    )


def candidates(result: SearchResult) -> Columns:
    (found, values, winner), problem = scored_models(result), result.problem
    models = found.models.unpacked()
    steps = list(zip([BASE_MODEL, *models], models, strict=False))
    return {
        "size": found.models.counts,
        "df": values.df,
        **({} if found.lambdas is None else {"lambda": found.lambdas}),
        "deviance": values.deviance,
        "score": values.scores,
        "selected": np.arange(len(models)) == winner,
        "enters": [names_in(problem, now - before) for before, now in steps],
        "leaves": [names_in(problem, before - now) for before, now in steps],
        "terms": [names_in(problem, model) for model in models],
    }


def ranked(result: SearchResult, values: dict[str, Floats]) -> Columns:
    """A row for every term. The rows fall by the first of `values`, and ties keep the input's order."""
    terms = result.problem.terms
    order = np.lexsort((terms.positions, -next(iter(values.values()))))
    order = order[terms.positions[order] >= 0]
    return {
        "term": [terms.name(term) for term in order.tolist()],
        **{name: column[order] for name, column in values.items()},
        "selected": result.selected[order],
        "kept": terms.kept[order],
    }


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
        fits = map(resumed(result).coefficients, found.models.take(rows).unpacked())
        steps, coef = {"size": sizes[rows]}, np.array(list(fits))
    steps["selected"] = np.abs(rows - winner) == np.abs(rows - winner).min(initial=len(sizes))
    lengths = norms(coef, quadratic.starts)
    is_line = lengths == np.abs(coef[:, quadratic.starts[:-1]])
    effects = np.where(is_line.all(axis=0), coef[:, quadratic.starts[:-1]], lengths)
    used = np.flatnonzero(effects.any(axis=0))
    names = [problem.terms.name(term) for term in quadratic.terms[used].tolist()]
    # Among dependent rows a column is standardized under their precision, and not by its own deviation.
    plain, cells = problem.unwhitened or problem, problem.scaling.single.cells[quadratic.terms[used]]
    own, usual = problem.scaling.single.factors[cells], plain.scaling.single.factors[cells]
    units = np.divide(own, usual, out=np.ones(len(used)), where=(own > 0) & (usual > 0)) * plain.unit
    return steps, effects[:, used] * units / math.sqrt(problem.family.total), names
