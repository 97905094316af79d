"""From a table to a winner: the search that the options ask for, and the default's remedies around it."""

import numpy as np

from bicsel.data import Table, settle_gaps
from bicsel.effort import EFFORT
from bicsel.engine import Problem, WorkingSet
from bicsel.errors import InputError, NotFinite
from bicsel.families import family_for
from bicsel.kernels import ahead
from bicsel.options.methods import Penalty
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.best_subset import search_auto, search_exact
from bicsel.search.penalized import search_path
from bicsel.search.remedies import dominant_terms, without_fragile_terms
from bicsel.search.result import SearchResult
from bicsel.search.stepwise import search_stepwise
from bicsel.support import Watch
from bicsel.terms.terms import Terms

_SUBSET_SEARCHES = {"auto": search_auto, "subset": search_exact, "stepwise": search_stepwise}


def pose(table: Table, family_name: str, options: Options) -> Problem:
    """The first pass. It doubles as the look for missing values, so that clean data is read once less."""
    family, terms = family_for(table, family_name), Terms(table, options)
    quick = options.search_by == "auto" and terms.design.width <= EFFORT.quick_proof_columns
    ahead.expect_proof((quick or options.search_by == "subset") and family.is_quadratic and options.threads != 1)
    try:
        return Problem(terms, family)
    except NotFinite as error:
        if table.scanned:
            name = terms.name(int(np.searchsorted(terms.design.starts, error.column, side="right")) - 1)
            raise InputError(
                f"Column {name!r} has values whose squares overflow (beyond about 1e150). Rescale it."
            ) from None
    return pose(settle_gaps(table), family_name, options)


def run(problem: Problem, options: Options, watch: Watch) -> SearchResult:
    result = _search(problem, options, watch)
    if not options.score_by.calibrates or options.search_by == "subset" or not options.refits:
        return result
    while 0 < len(dominant := dominant_terms(result)) < len(result.problem.candidates):
        kept = result.problem.kept.copy()
        kept[dominant] = True
        second = _search(Problem(problem.terms, problem.family, kept), options, watch)
        if np.isin(second.fit.quadratic.terms, result.fit.quadratic.terms).all():
            break  # they hid nothing, so the criterion's own answer stands
        result = second._replace(proven=False)
    return without_fragile_terms(result) if options.search_by == "auto" and problem.family.has_outliers else result


def rerun(result: SearchResult, options: Options) -> SearchResult:
    """Under other options, from the same first pass where that serves."""
    problem, terms = result.problem, result.problem.terms
    resized = len(terms.table.smooth) and options.chooses_spline_sizes != (terms.nested is not None)
    if resized or problem.kept is not terms.kept:
        problem = pose(terms.table, problem.family.name, options)
    with Watch(options.progress, options.time_limit) as watch:
        return run(problem, options, watch)


def _search(problem: Problem, options: Options, watch: Watch) -> SearchResult:
    method, scoring = options.search_by, Scoring.of(problem, options.score_by, options.max_terms, options.screened_from)
    if isinstance(method, Penalty):
        return search_path(scoring, method, options, watch)
    return _SUBSET_SEARCHES[method](WorkingSet(problem), scoring, watch)
