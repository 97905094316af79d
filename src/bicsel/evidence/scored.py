"""The models that a search scored, and their names."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from bicsel.arrays import Ints
from bicsel.engine.working_set import WorkingSet
from bicsel.search.outcome import Candidates, Outcome
from bicsel.tables.frames import Columns

_listing = threading.Lock()  # listing the candidates fills the search's own cache of fits


def scored_models(outcome: Outcome) -> tuple[Candidates, int]:
    """The candidates in the search's order, and the winner's place among them."""
    with _listing:
        found = outcome.candidates()
    working, count = outcome.working, len(outcome.working.quadratic.terms)
    found, winner = replace(found, sizes=working.padded(found.sizes, count)), working.padded(outcome.sizes, count)
    same = np.flatnonzero((found.sizes == winner).all(axis=1))
    if len(same):
        return found, int(same[np.abs(found.scores[same] - outcome.score).argmin()])
    # A remedy made the winner after the search. It goes beside the models of its size.
    at = int(np.append(np.count_nonzero(found.sizes, axis=1) >= np.count_nonzero(winner), True).argmax())
    parts: tuple[Any, ...] = (found.sizes, found.deviance, found.df, found.scores)
    extra: tuple[Any, ...] = (winner, outcome.fit.deviance, outcome.fit.df, outcome.score)
    return Candidates(*(np.insert(part, at, more, axis=0) for part, more in zip(parts, extra, strict=True))), at


def names_in(working: WorkingSet, sizes: Ints, other: Ints | None = None) -> str:
    """The terms of a model, or those that `other` lacks or has in another size. A curve comes with its df."""
    terms, places = working.problem.terms, np.flatnonzero(sizes if other is None else sizes * (sizes != other))
    names = []
    for place in places[np.argsort(terms.positions[working.quadratic.terms[places]])].tolist():
        term = int(working.quadratic.terms[place])
        is_curve = terms.nested is not None and terms.nested[term] and sizes[place] > 1
        names.append(terms.name(term) + (f" ({sizes[place]} df)" if is_curve else ""))
    return ", ".join(names)


def candidates(outcome: Outcome) -> Columns:
    found, winner = scored_models(outcome)
    working, before = outcome.working, np.concatenate([found.sizes[:1] * 0, found.sizes[:-1]])
    return {
        "size": np.count_nonzero(found.sizes, axis=1),
        "df": found.df,
        **({} if found.levels is None else {"lambda": found.levels}),
        "deviance": found.deviance,
        "score": found.scores,
        "selected": np.arange(len(found.scores)) == winner,
        "enters": [names_in(working, now, then) for now, then in zip(found.sizes, before, strict=True)],
        "leaves": [names_in(working, then, now) for now, then in zip(found.sizes, before, strict=True)],
        "terms": [names_in(working, sizes) for sizes in found.sizes],
    }
