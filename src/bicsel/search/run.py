"""From a table to a winner: the search that the options ask for, on the right rows and with the best noise."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bicsel.data import Table, settle_gaps
from bicsel.data.products import as_asked
from bicsel.effort import EFFORT
from bicsel.engine import Problem, WorkingSet
from bicsel.errors import InputError, NotFinite
from bicsel.families import family_for
from bicsel.options.methods import Penalty
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.best_subset import QUICK, search_auto, search_exact, search_quickly
from bicsel.search.complete_rows import on_complete_rows
from bicsel.search.dependence.structure import Structured
from bicsel.search.noise import Search, Tails, with_estimate
from bicsel.search.pairs.rounds import Rounds
from bicsel.search.penalized import search_path
from bicsel.search.result import SearchResult, SetAside
from bicsel.search.stepwise import search_stepwise
from bicsel.search.subsets import SubsetSearch
from bicsel.search.wild_cells import charge_for, disagree, suspects
from bicsel.support import Watch, changed
from bicsel.terms.terms import Terms


def pose(table: Table, family_name: str, options: Options, like: Problem | None = None) -> Problem:
    """The first pass. It doubles as the look for missing values, so that clean data is read once less.

    `like` is a problem that differs only in its response.
    """
    family, terms = family_for(table, family_name), changed(like.terms, table=table) if like else Terms(table, options)
    family = family.with_free_noise() if options.score_by.calibrates else family
    if like and like.family.is_quadratic and family.is_quadratic:
        return like.answering(terms, family)
    try:
        return Problem(terms, family)
    except NotFinite as error:
        if table.scanned:
            name = terms.name(int(terms.design.terms_of(error.column)))
            raise InputError(
                f"Column {name!r} has values whose squares overflow (beyond about 1e150). Rescale it."
            ) from None
    return pose(settle_gaps(table), family_name, options)


def run(problem: Problem, options: Options, watch: Watch, looks: bool = True) -> SearchResult:
    """Unless it `looks`, the rows' structure is taken as it stands."""
    posed = partial(pose, family_name=problem.family.name, options=options)

    def search(problem: Problem, start: SearchResult | None = None) -> SearchResult:
        on_rows = partial(minimize, options=options, watch=watch, looks=looks, start=start)
        return on_rows(problem) if problem.terms.table.unfilled is None else on_complete_rows(problem, posed, on_rows)

    if problem.hierarchy is not None:
        return Rounds(problem, posed, options, watch).run(search)
    result = search(problem)
    return result if result.problem is problem else result._replace(origin=problem)


def rerun(result: SearchResult, options: Options) -> SearchResult:
    """Under other options, from the same first pass where that serves."""
    problem = result.origin or result.problem
    terms, family = problem.terms, problem.family
    resized = len(terms.table.smooth) and options.chooses_spline_sizes != (terms.nested is not None)
    wanted = family.plain.with_free_noise() if options.score_by.calibrates else family.plain
    if (table := as_asked(terms.table)) is not terms.table or resized or type(wanted) is not type(family):
        problem = pose(table, family.name, options)
    with Watch(options.progress, options.time_limit) as watch:
        return run(problem, options, watch)


def selector(
    options: Options, family_name: str, watch: Watch, start: SearchResult | None = None
) -> Callable[[Problem, float, bool], tuple[SearchResult, Tails]]:
    """`Structured.run` for these options. Its subset searches may begin at the winner of `start`."""

    def searcher(options: Options, method: str | Penalty) -> Search:
        return partial(search_with, options, method, watch, start=start)

    return Structured(options, searcher, partial(pose, family_name=family_name, options=options), watch).run


def minimize(problem: Problem, options: Options, watch: Watch, looks: bool, start: SearchResult | None) -> SearchResult:
    """The criterion over subsets and, for the default, over noise models and the rows to set aside too."""
    if problem.family.rows.summarized:  # they say nothing of the noise or of single rows
        return search_with(options, options.search_by, watch, problem, 0.0, None)
    select = selector(options, problem.family.name, watch, start)
    result, tails = select(problem, 0.0, looks)
    if not options.score_by.calibrates:
        return result
    charge, aside, offers = 0.0, tuple[SetAside, ...](), EFFORT.wild_offers
    waiting = suspects(result, tails) if offers else []
    while waiting and offers and not watch.cut_short:
        (_, name, far), table, offers = waiting.pop(), problem.terms.table, offers - 1
        with suppress(InputError):  # the other rows cannot be fitted alone
            rest = pose(table.take(~far), problem.family.name, options)
            if rest.family.labels != problem.family.labels:  # a class would go with them
                continue
            higher = charge + charge_for(result, rest, far, name == table.response.y.name)
            rival, tails = select(rest, higher, looks)
            if rival.score < result.score and disagree(result, rival):
                result, problem, charge, aside = rival, rest, higher, (*aside, SetAside(name, table, far))
                waiting = suspects(result, tails)
    family = result.problem.family
    if (
        options.search_by == "subset"
        and result.problem.unwhitened is None
        and not (family.holds_noise and family.rows.clusters)
    ):
        proof = search_with(options, "subset", watch, result.problem, result.scoring.noise_charge, result)
        result = with_estimate(proof)
    return result._replace(set_aside=aside) if aside else result


def search_with(
    options: Options,
    method: str | Penalty,
    watch: Watch,
    problem: Problem,
    noise_charge: float,
    to_beat: SearchResult | None,
    start: SearchResult | None = None,
) -> SearchResult:
    scoring = Scoring.of(problem, options.score_by, options.max_terms, options.screened_from, noise_charge)
    if isinstance(method, Penalty):
        return search_path(scoring, method, options, watch)
    if method == "stepwise":
        return search_stepwise(WorkingSet(problem), scoring, watch)
    search = SubsetSearch(WorkingSet(problem), scoring, watch, to_beat)
    if start is not None:
        search.start_from(start.winner_in(problem))
    if method in ("auto", QUICK):
        return search_auto(search) if method == "auto" else search_quickly(search)
    given, result = watch.time_limit, search_exact(search)
    if given is None:  # the proof set a limit for itself, which must not cut short a search on other rows
        watch.time_limit, watch.cut_short = None, False
    return result
