"""The penalized methods from start to end: a first estimate where one is needed, the path, and the choice on it."""

import numpy as np

from bicsel.criteria import CV, MarginalBIC
from bicsel.effort import EFFORT
from bicsel.engine import EXACT, Models, Problem, WorkingSet, norms
from bicsel.errors import InputError
from bicsel.options.methods import AdaptiveLasso, Lasso, OneStepSCAD, Penalty
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.along_path import PathSearch
from bicsel.search.cross_validation import cross_validate
from bicsel.search.path import Path
from bicsel.search.penalties import weighting_of
from bicsel.search.result import SearchResult
from bicsel.support import Floats, Watch


def search_path(scoring: Scoring, penalty: Penalty, options: Options, watch: Watch) -> SearchResult:
    by_folds = isinstance(scoring.criterion, CV)

    def start(problem: Problem, top: float | None = None) -> Path:
        working, estimates = WorkingSet(problem), None
        if isinstance(penalty, AdaptiveLasso) and penalty.initial is not None:
            estimates = _given_estimates(problem, np.asarray(penalty.initial, float))
        elif isinstance(penalty, AdaptiveLasso | OneStepSCAD):
            estimates = _least_squares(working)
            if estimates is None:
                first, working = WorkingSet(problem), WorkingSet(problem)
                estimates, working.passes = _first_lasso(first, options, watch), first.passes
        return Path(working, weighting_of(penalty, problem, estimates), top, knots=not by_folds)

    search = PathSearch(start(scoring.problem), scoring, options.refits, watch)
    if isinstance(scoring.criterion, CV):
        return cross_validate(search, start, scoring.criterion, options.seed or 0)
    return search.run()


def _by_term(working: WorkingSet, coef: Floats) -> Floats:
    lengths = np.zeros(working.problem.terms.count)
    lengths[working.quadratic.terms] = norms(coef[None], working.quadratic.starts)[0]
    return lengths


def _least_squares(working: WorkingSet) -> Floats | None:
    """The lengths of the full model's terms, if it has full rank, at most n/2 columns and no splines."""
    problem = working.problem
    if len(problem.terms.table.smooth) or problem.width > min(problem.design.rows / 2, EFFORT.widest_gram):
        return None
    working.add_all()
    fit = working.refit(Models(working.quadratic.terms, working.quadratic.widths[None]).at(0), EXACT)
    return _by_term(working, fit.coef) if fit.df == problem.width else None


def _first_lasso(working: WorkingSet, options: Options, watch: Watch) -> Floats:
    """A generous lasso fit, since its zeros are final: the last with at most twice the best refit's terms, plus ten."""
    scoring = Scoring.of(working.problem, MarginalBIC(), screened_from=options.screened_from)
    path = Path(working, weighting_of(Lasso(), working.problem))
    search = PathSearch(path, scoring, True, watch)
    search.past, search.full_deviance = lambda best: 2 * best + 10, None
    search.follow()
    sizes, ranks = path.models.counts, path.points.rank
    most = min(search.past(int(sizes[search.scores().argmin()])), scoring.limits.terms)
    too_large = np.append((sizes > most) | (ranks > scoring.limits.df), True)
    return _by_term(working, path.points.coef[too_large.argmax() - 1])


def _given_estimates(problem: Problem, initial: Floats) -> Floats:
    terms = problem.terms
    if initial.shape != (len(terms.table.names),) or not np.isfinite(initial).all():
        raise InputError(
            f"AdaptiveLasso's initial needs one finite number for each of the {len(terms.table.names):,} columns."
        )
    if problem.design.width > terms.count:
        raise InputError("AdaptiveLasso's initial works only where every term is one numeric column.")
    scales = problem.scaling.factors
    return np.divide(np.abs(initial[terms.positions]), scales, out=np.zeros(terms.count), where=scales > 0)
