"""Outside least squares: the moves that lead too far from the leader for its quadratic to judge them."""

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Model, Models
from bicsel.search.outside import take_in_rivals
from bicsel.search.subsets import SubsetSearch
from bicsel.support import changed


def search_far_moves(search: SubsetSearch) -> None:
    if search.scoring.criterion.calibrates and not search.working.quadratic.is_exact:
        _without_widest(search)
        _beyond_separation(search)


def _without_widest(search: SubsetSearch) -> None:
    """A factor of many levels can stand in for several columns that describe those levels."""
    working, scoring, design = search.working, search.scoring, search.working.problem.design
    term, size = max(search.leader, key=lambda pair: pair[::-1], default=(-1, 0))
    if size < EFFORT.wide_term * design.predictors or scoring.charges is None or search.watch.expired():
        return
    charges = scoring.charges.copy()
    charges[design.columns_of(np.array([term]))] = np.inf
    rival = SubsetSearch(working, changed(scoring, charges=charges), search.watch)
    rival.restart_from(working.problem.without(search.leader, term))
    if search.score(rival.leader) < search.score(search.leader) - 1e-3:
        search.restart_from(rival.leader)
    else:
        working.anchor_at(search.leader)


def _beyond_separation(search: SubsetSearch) -> None:
    """Fit a leader that separates the data without each term, and really score what could be added there."""
    working = search.working
    for _ in range(EFFORT.settling_rounds):
        leader, fit = search.leader, working.refit(search.leader)
        is_far = fit.separating is not None and fit.deviance < working.problem.null_deviance / 2
        if not is_far or len(leader) > EFFORT.proposals or search.watch.expired():
            return
        smaller = (working.problem.without(leader, term) for term in (-1, *leader.terms))
        rivals = [rival for model in smaller for rival in _with_best_adds(search, model)]
        search.others.append(Models(working.quadratic.terms, working.quadratic.sizes_of(rivals)))
        if not search.score(best := min(rivals, key=search.score)) < search.score(leader) - 1e-3:
            working.anchor_at(leader)
            return
        search.restart_from(best)


def _with_best_adds(search: SubsetSearch, model: Model) -> list[Model]:
    working, scoring = search.working, search.scoring
    if not working.complete:
        take_in_rivals(working, scoring, working.refit(model))
    working.anchor_at(model)
    quadratic = working.quadratic
    (own,), columns = quadratic.sizes_of([model]), np.flatnonzero(scoring.charges_of(quadratic) < np.inf)
    places = np.searchsorted(quadratic.starts, columns, side="right") - 1
    columns, places = columns[own[places] == 0], places[own[places] == 0]
    sizes = np.tile(own, (len(columns), 1))
    sizes[np.arange(len(columns)), places] = columns - quadratic.starts[places] + 1
    best = np.argsort(scoring.estimate(quadratic, sizes))[: EFFORT.proposals]
    return [model, *Models(quadratic.terms, sizes[best]).unpacked()]
