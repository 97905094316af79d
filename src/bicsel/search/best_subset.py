"""Methods "auto" and "subset": how much effort goes into the local search, and how much into a proof."""

import math

import numpy as np

from bicsel.arrays import Ints
from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet
from bicsel.kernels.bounds import TIE
from bicsel.search.along_path import PathSearch
from bicsel.search.outcome import Outcome
from bicsel.search.outside import take_in_rivals
from bicsel.search.path import Path
from bicsel.search.penalties import weighting_of
from bicsel.search.proof import WIDEST, Tree, start_tree
from bicsel.search.subsets import SLICE, SubsetSearch
from bicsel.spec.methods import MCP
from bicsel.watch import Watch

LOCAL_OPTIMUM = "no add, drop or swap lowers the score"
PROVEN = "branch and bound ruled out every other subset"
QUICK_PROOF = 6e6  # the work that "auto" gives to a proof: a few milliseconds
QUICK_COLUMNS = 260  # past this, the first bound alone takes longer
SECONDS, HOPELESS_SECONDS = 60.0, 3.0  # what "subset" gives to one, unless told otherwise
CHEAP_PASS = 1e6  # values; above this, a roomy problem gets shorter paths and one of them goes unchecked
CLEAR = 1.0  # prices of one term by which every smaller model trails the leader of an easy problem


def search_auto(working: WorkingSet, scoring: Scoring, watch: Watch) -> Outcome:
    search = SubsetSearch(working, scoring, watch)
    search.improve()
    proven = _quick_proof(search)
    if not proven and not (_is_roomy(search) and _is_clear(search)):
        _search_harder(search)
    outcome = search.outcome(PROVEN if proven else LOCAL_OPTIMUM)
    outcome.proven = proven
    return outcome


def search_exact(working: WorkingSet, scoring: Scoring, watch: Watch) -> Outcome:
    search, problem = SubsetSearch(working, scoring, watch), working.problem
    columns = len(problem.design.columns_of(problem.candidates))
    if columns <= WIDEST and problem.family.quadratic:
        working.add_all()
    search.improve()
    if not scoring.max_terms:
        return _proven(search)
    hopeless = problem.width >= scoring.room
    if hopeless or columns > WIDEST or not problem.family.quadratic:
        _search_harder(search)
    if columns > WIDEST:
        return search.outcome(f"{LOCAL_OPTIMUM}; no proof was tried, as there are more than {WIDEST:,} columns")
    working.add_all()
    search.leader = working.padded(search.leader, len(working.quadratic.terms))
    watch.time_limit = limit = watch.time_limit or watch.elapsed + (HOPELESS_SECONDS if hopeless else SECONDS)
    refuted: list[Ints] = []
    while True:
        tree = start_tree(search, refuted)
        # The runners-up are proven too if that comes cheaply; the search then carries on for the winner alone.
        done, slices = tree.run(QUICK_PROOF / 3 if problem.family.quadratic else SLICE / 5, len(tree.scores)), 0
        while not done and watch.elapsed < limit:
            done, slices = tree.run(SLICE * min(2.0**slices / 32, 0.25), 1), min(slices + 1, 8)
            watch.report(f"Proving ({tree.visited:,} nodes)", watch.elapsed / limit)
        if _adopt(search, tree) and done:
            return _proven(search)
        if not done or watch.elapsed >= limit:
            break
        if tree.models[0].tobytes() != search.leader.tobytes():
            refuted.append(tree.models[0])
    why = "with as many columns as rows, a proof is out of reach" if hopeless else "a higher time_limit may prove it"
    outcome = search.outcome("")
    outcome.stop_reason = f"the time limit was reached after {tree.visited:,} nodes; {why}"
    lowest = max(tree.lower_bound(), scoring.bound(0.0, 1, 1, 0.0, 1))
    outcome.gap = max(outcome.score - float(scoring.shown(lowest)), 0.0)
    return outcome


def _proven(search: SubsetSearch) -> Outcome:
    search.watch.cut_short = False
    outcome = search.outcome(PROVEN)
    outcome.proven = True
    return outcome


def _adopt(search: SubsetSearch, tree: Tree) -> bool:
    """Take the tree's winner if a refit bears it out. Returns whether the tree's bounds still stand."""
    working, scoring, winner = search.working, search.scoring, tree.models[0]
    search.extra.append(tree.models[tree.scores < np.inf])
    if winner.tobytes() == search.leader.tobytes():
        return True
    fit, former = working.refit(winner), working.refit(search.leader)
    adapted, real = scoring.adapt_to(fit), scoring.score_fit(fit)
    if real < scoring.score_fit(former) - TIE:
        rule, blurred = scoring.rule.copy(), fit.deviance < working.quadratic.resolution
        search.restart_from(winner)
        adapted |= blurred or not np.array_equal(rule, scoring.rule)  # so small a deviance was past the tree's digits
        if scoring.score_fit(working.refit(search.leader)) > real + TIE:
            search.leader = winner.copy()
    return not adapted and real <= tree.scores[0] + 1e-5


def _quick_proof(search: SubsetSearch) -> bool:
    working, scoring, problem = search.working, search.scoring, search.working.problem
    if not scoring.max_terms:
        return True
    columns = len(working.quadratic.columns)
    if not working.complete or search.watch.cut_short or (problem.width >= scoring.room and columns > 20):
        return False
    if columns > QUICK_COLUMNS or (not problem.family.quadratic and columns > 12):
        return False
    tree = start_tree(search, [])
    work = max(QUICK_PROOF, problem.design.rows * columns**2 / 200)  # a few percent of what the Gram matrix cost
    done = tree.run(min(work, SLICE / 5) * (1 if problem.family.quadratic else 3), 1)
    return _adopt(search, tree) and done


def _is_roomy(search: SubsetSearch) -> bool:
    """Whether the rows are many for a model of the leader's size. If not, a larger one may be hiding anywhere."""
    terms = int(np.count_nonzero(search.leader))
    return terms > 0 and search.scoring.n > 2.5 * (terms + 2) * math.log(max(search.scoring.p, 2))


def _is_clear(search: SubsetSearch) -> bool:
    """Whether every smaller model trails the leader by a wide margin."""
    terms, scores = int(np.count_nonzero(search.leader)), search.scores
    return terms < len(scores) and bool(scores[:terms].min() > scores[terms] + CLEAR * search.scoring.price())


def _search_harder(search: SubsetSearch) -> None:
    """Start again from the full model where there is one, and from the supports of MCP paths."""
    working, scoring, problem = search.working, search.scoring, search.working.problem
    gaussian, widths = problem.family.quadratic, np.diff(working.quadratic.starts)
    if gaussian and working.complete and problem.width <= min(scoring.max_df, 400) and len(widths) <= scoring.max_terms:
        search.improve(widths[None])
    # Recovery is hopeless past about m / log p terms, and so is not sought much beyond.
    depth = int(min(scoring.max_df, 2.0 * scoring.m / math.log(max(scoring.p, 3)), 60))
    frugal = _is_roomy(search) and problem.design.rows * problem.width > CHEAP_PASS
    if frugal:
        depth = min(depth, 2 * int(search.leader.sum()))
    if problem.terms.nested is not None:  # a penalty takes whole splines, and so says little of their smoother parts
        search.improve(depth=depth)
        if not working.complete and gaussian and not frugal:
            take_in_rivals(working, scoring, working.refit(search.models[search.scores < np.inf][-1]))
            search.improve(depth=depth)
        return
    for gamma in (3.0, 8.0) if gaussian else (3.0,):
        if search.watch.expired():
            return
        if np.count_nonzero(working.quadratic.anchor):
            working.quadratic.move_to(working.quadratic.anchor * 0, problem.null.base_coef, refresh=True)
        # Outside Gaussian data a concave path soon runs towards separation, where checks would only chase noise.
        confined = not gaussian or (frugal and gamma < 8)
        path = Path(working, weighting_of(MCP(gamma), problem), rough=True, confined=confined)
        follower = PathSearch(path, scoring, True, search.watch)
        follower.least_df = depth if gaussian else min(depth, 12)
        follower.follow()
        scores = follower.scores()
        order = np.argsort(scores)
        _, first = np.unique(np.count_nonzero(path.points.sizes, axis=1)[order], return_index=True)
        seeds = order[np.sort(first)]  # the best support of each size, best first
        seeds = seeds[scores[seeds] < np.inf]
        if np.count_nonzero(search.leader):
            working.anchor_at(search.leader)
        search.improve(path.points.sizes[np.union1d(seeds[:6], seeds[-1:])])
