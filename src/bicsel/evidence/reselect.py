"""The winner under another criterion, without repeating the work that the two have in common."""

from copy import copy
from typing import Any

from bicsel import parallel
from bicsel.design.terms import Terms
from bicsel.result.selection import Origin, Selection
from bicsel.search.run import run, search
from bicsel.spec.criteria import CV, MarginalBIC, as_criterion
from bicsel.spec.options import Options
from bicsel.watch import Watch


def reselect(selection: Selection, criterion: Any) -> Selection:
    origin, wanted = selection.origin("reselect"), as_criterion(criterion)
    if wanted == origin.options.score_by:
        return selection
    given = origin.given | {"criterion": criterion}
    if not isinstance(wanted, CV):
        given.pop("seed", None)
    if not wanted.counts_candidates:
        given.pop("screened_from", None)
    options, problem = Options.of(given), copy(origin.outcome.working.problem)
    terms = problem.terms
    with parallel.using(options.threads), Watch(options.progress, options.time_limit) as watch:
        if terms.splines is not None and options.chooses_spline_sizes != origin.options.chooses_spline_sizes:
            outcome = run(Terms(terms.table, options), options, watch)
        elif isinstance(wanted, MarginalBIC) or problem.kept is not terms.kept:  # the remedies may move the base model
            outcome = run(terms, options, watch)
        else:
            outcome = search(problem, options, watch)
        return Selection(Origin(origin.X, origin.y, given, options, outcome))
