"""Tables of the models that a search scored, and of all terms."""

import numpy as np

from bicsel.engine.models import BASE_MODEL, Model, Models
from bicsel.engine.working_set import WorkingSet
from bicsel.search.result import Candidates, Scored, SearchResult
from bicsel.search.subsets import scored
from bicsel.support.arrays import Columns, Floats
from bicsel.terms.terms import Terms


def scored_models(result: SearchResult) -> tuple[Candidates, Scored, int]:
    """The candidates in the search's order or else by size, their real scores, and the winner's place among them."""
    found, quadratic = result.candidates, result.quadratic
    ends = quadratic.sizes_of([result.fit.model, BASE_MODEL])
    models, values = found.models, found.scored
    if not found.in_order:
        models = Models(quadratic.terms, np.unique(np.concatenate([ends, models.sizes]), axis=0))
    if values is None:
        values = scored(WorkingSet(result.problem, quadratic), result.scoring, models)
        values = values._replace(scores=result.scoring.shown(values.scores))
    if not found.in_order:
        order = np.lexsort((values.scores, models.counts))
        models, values = models.take(order), Scored._make(part[order] for part in values)
    same = np.flatnonzero((models.sizes == ends[0]).all(axis=1))
    return found._replace(models=models), values, int(same[np.abs(values.scores[same] - result.score).argmin()])


def names_in(terms: Terms, model: Model | frozenset[tuple[int, int]]) -> str:
    """In the input's order. A curve comes with its df."""
    return ", ".join(
        terms.name(term) + (f" ({size} df)" if terms.nested is not None and terms.nested[term] and size > 1 else "")
        for term, size in sorted(model, key=lambda pair: terms.positions[pair[0]])
    )


def candidates(result: SearchResult) -> Columns:
    (found, values, winner), terms = scored_models(result), result.problem.terms
    models = found.models.unpacked()
    steps = list(zip([BASE_MODEL, *models], models, strict=False))
    return {
        "size": found.models.counts,
        "df": values.df,
        **({} if found.lambdas is None else {"lambda": found.lambdas}),
        "deviance": values.deviance,
        "score": values.scores,
        "selected": np.arange(len(models)) == winner,
        "enters": [names_in(terms, now - before) for before, now in steps],
        "leaves": [names_in(terms, before - now) for before, now in steps],
        "terms": [names_in(terms, model) for model in models],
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
        "fragile": np.isin(order, result.fragile),
    }
