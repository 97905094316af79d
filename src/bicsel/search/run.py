"""From a table to a winner: the search that the options ask for, and the default's remedies around it."""

import numpy as np

from bicsel.arrays import Flags
from bicsel.design.terms import Terms
from bicsel.engine.problem import Problem
from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet
from bicsel.kernels import ahead
from bicsel.search.best_subset import QUICK_COLUMNS, search_auto, search_exact
from bicsel.search.outcome import Outcome
from bicsel.search.penalized import search_path
from bicsel.search.remedies import drop_fragile_terms, giant_terms
from bicsel.search.stepwise import search_stepwise
from bicsel.spec.methods import Penalty
from bicsel.spec.options import Options
from bicsel.watch import Watch

_SUBSET_SEARCHES = {"auto": search_auto, "subset": search_exact, "stepwise": search_stepwise}


def run(terms: Terms, options: Options, watch: Watch) -> Outcome:
    proves = options.search_by == "subset" or (options.search_by == "auto" and terms.design.width <= QUICK_COLUMNS)
    ahead.expect_proof(proves and terms.table.response.family == "gaussian" and options.threads != 1)
    outcome = _search(terms, terms.kept, options, watch)
    if not outcome.scoring.is_default or options.search_by == "subset" or not options.refits:
        return outcome
    while len(giants := giant_terms(outcome)):
        kept = outcome.working.problem.kept.copy()
        kept[giants] = True
        if len(giants) == len(outcome.working.problem.candidates):
            break
        second = _search(terms, kept, options, watch)
        if np.isin(second.fit.quadratic.terms, outcome.fit.quadratic.terms).all():
            break  # they hid nothing, so the criterion's own answer stands
        outcome, second.proven = second, False
    if options.search_by == "auto" and terms.table.response.family in ("gaussian", "poisson"):
        drop_fragile_terms(outcome)
    return outcome


def _search(terms: Terms, kept: Flags, options: Options, watch: Watch) -> Outcome:
    return search(Problem(terms, kept), options, watch)


def search(problem: Problem, options: Options, watch: Watch) -> Outcome:
    method = options.search_by
    scoring = Scoring(problem, options.score_by, options)
    if isinstance(method, Penalty):
        return search_path(problem, scoring, method, options, watch)
    return _SUBSET_SEARCHES[method](WorkingSet(problem), scoring, watch)
