"""Methods "auto" and "subset": how much goes into the local search, and how much into a proof."""

import math

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Model, Models
from bicsel.kernels.bounds import TIE
from bicsel.options.methods import MCP
from bicsel.search.along_path import PathSearch
from bicsel.search.dense import much_is_left, search_dense
from bicsel.search.far_moves import search_far_moves
from bicsel.search.masked_pairs import search_masked_pairs
from bicsel.search.outside import take_in_rivals
from bicsel.search.path import Path
from bicsel.search.penalties import weighting_of
from bicsel.search.proof import Tree, start_tree
from bicsel.search.result import SearchResult
from bicsel.search.subsets import SubsetSearch

QUICK = "quick"  # the method of a search whose winner is only a step on the way
LOCAL_OPTIMUM = "no add, drop or swap lowers the score"
PROVEN = "branch and bound ruled out every other subset"


def search_quickly(search: SubsetSearch) -> SearchResult:
    search.improve()
    return search.result(LOCAL_OPTIMUM)


def search_auto(search: SubsetSearch) -> SearchResult:
    search.improve()
    if search.bar < np.inf and search.score(search.leader) > search.bar + EFFORT.hopeless_margin * search.scoring.price:
        return search.result(LOCAL_OPTIMUM)
    if _quick_proof(search):
        return search.result(PROVEN, proven=True)
    search_masked_pairs(search)
    if much_is_left(search):
        search_dense(search)
    if search.leader.width < 2 * EFFORT.restart_df and not (_has_ample_rows(search) and _is_clear(search)):
        is_noise = _leaves_noise(search)
        if search.leader or not is_noise:
            _restart(search, shallow=is_noise)
    search_far_moves(search)
    return search.result(LOCAL_OPTIMUM)


def search_exact(search: SubsetSearch) -> SearchResult:
    working, scoring, watch = search.working, search.scoring, search.watch
    problem, is_exact = working.problem, working.quadratic.is_exact
    has_more = problem.hierarchy is not None and problem.hierarchy.unregistered > 0
    too_wide = has_more or len(problem.design.columns_of(problem.candidates)) > EFFORT.proof_columns
    if is_exact and not too_wide:
        working.add_all()
    search.improve()
    if not scoring.limits.terms:
        return search.result(PROVEN, proven=True)
    hopeless = problem.width >= scoring.sample.room
    search_masked_pairs(search)
    if much_is_left(search):
        search_dense(search)
    if hopeless or too_wide or not is_exact:
        _restart(search)
    search_far_moves(search)
    if not scoring.can_bound:
        return search.result(f"{LOCAL_OPTIMUM}; no proof was tried, as some prior odds are too high for its bounds")
    if too_wide:
        why = "the pairs are too many" if has_more else f"there are more than {EFFORT.proof_columns:,} columns"
        return search.result(f"{LOCAL_OPTIMUM}; no proof was tried, as {why}")
    working.add_all()
    seconds = EFFORT.hopeless_seconds if hopeless else EFFORT.proof_seconds
    watch.time_limit = limit = watch.time_limit or watch.elapsed + seconds
    refuted, first = list[Model](), EFFORT.quick_proof_work / 3 if is_exact else EFFORT.kernel_work / 5
    while True:
        tree = start_tree(search, refuted)
        # The runners-up are proven too if that comes cheaply; the search then carries on for the winner alone.
        done, slices = tree.run(first, len(tree.scores)), 0
        while not done and watch.elapsed < limit:
            done, slices = tree.run(EFFORT.kernel_work * min(2.0**slices / 32, 0.25), 1), min(slices + 1, 8)
            watch.report(f"Proving ({tree.visited:,} nodes)", watch.elapsed / limit)
        if _adopt(search, tree) and done:
            return search.result(PROVEN, proven=True)
        if not done or watch.elapsed >= limit:
            break
        if (winner := tree.models.at(0)) != search.leader:
            refuted.append(winner)
    why = "with as many columns as rows, a proof is out of reach" if hopeless else "a higher time_limit may prove it"
    result, lowest = search.result(""), max(tree.lower_bound(), search.scoring.bound(0.0, 1, 1, 0.0, 1))
    gap = max(result.score - float(scoring.shown(lowest)), 0.0)
    return result._replace(stop_reason=f"the time limit was reached after {tree.visited:,} nodes; {why}", gap=gap)


def _adopt(search: SubsetSearch, tree: Tree) -> bool:
    """Take the tree's winner if a refit bears it out. Returns whether the tree's bounds still stand."""
    working, winner = search.working, tree.models.at(0)
    search.others.append(tree.models)
    if winner == search.leader:
        return True
    fit = working.refit(winner)
    stale, real, scoring = search.refine_scoring(fit), search.score(winner), search.scoring
    if real < search.score(search.leader) - TIE:
        stale |= fit.deviance < working.quadratic.resolution  # so small a deviance was past the tree's digits
        search.restart_from(winner)
        stale |= search.scoring is not scoring
        if search.score(search.leader) > real + TIE:
            search.leader = winner
    return not stale and real <= tree.scores[0] + 1e-5


def _quick_proof(search: SubsetSearch) -> bool:
    working, scoring, problem = search.working, search.scoring, search.working.problem
    if not scoring.limits.terms:
        return True
    columns, is_exact = len(working.quadratic.columns), working.quadratic.is_exact
    if (hierarchy := problem.hierarchy) is not None and hierarchy.unregistered > 0:
        return False
    if not scoring.can_bound:
        return False
    most = EFFORT.quick_proof_columns if hierarchy is None else EFFORT.quick_hierarchy_columns
    most = most if is_exact else EFFORT.quick_refit_columns
    if problem.width >= scoring.sample.room:
        most = min(most, EFFORT.quick_saturated_columns)
    if not working.complete or search.watch.cut_short or columns > most or problem.family.holds_noise:
        return False
    tree = start_tree(search, [])
    work = max(EFFORT.quick_proof_work, problem.design.rows * columns**2 / 200)  # a little of the Gram matrix's cost
    done = tree.run(min(work, EFFORT.kernel_work / 5) * (1 if is_exact else 3), 1)
    return _adopt(search, tree) and done


def _has_ample_rows(search: SubsetSearch) -> bool:
    """Whether the rows are many for a model of the leader's size. If not, a larger one may be hiding anywhere."""
    terms, sample = len(search.leader), search.scoring.sample
    return terms > 0 and sample.n > EFFORT.ample_rows * (terms + 2) * math.log(max(sample.p, 2))


def _is_clear(search: SubsetSearch) -> bool:
    """Whether every smaller model trails the leader by a wide margin."""
    terms, scores, margin = len(search.leader), search.scores, EFFORT.clear_margin * search.scoring.price
    return terms < len(scores) and bool(scores[:terms].min() > scores[terms] + margin)


def _leaves_noise(search: SubsetSearch) -> bool:
    """Whether the rows could show a far larger model, and yet a walk towards one falls behind as it does on noise.

    The best of many columns of noise gains about the 2 log p of its price, and so leaves log n unpaid.
    """
    (steps, least), sample = EFFORT.noise_walk, search.scoring.sample
    if sample.n < EFFORT.ample_rows * (len(search.leader) + 2 * steps + 2) * math.log(max(sample.p, 2)):
        return False
    search.improve(depth=search.leader.width + steps)
    scores = search.scores[len(search.leader) :]
    return len(scores) > steps and bool(least * steps * math.log(sample.n) < scores[steps] - scores[0] < np.inf)


def _restart(search: SubsetSearch, shallow: bool = False) -> None:
    """Start again from the full model where there is one, and from the supports of MCP paths."""
    working, scoring = search.working, search.scoring
    problem, sample, limits = scoring.problem, scoring.sample, scoring.limits
    is_exact, full = working.quadratic.is_exact, Models(working.quadratic.terms, working.quadratic.widths[None])
    fits = problem.width <= min(limits.df, EFFORT.full_model_columns) and len(full.terms) <= limits.terms
    if is_exact and working.complete and fits:
        search.improve(full)
    # Recovery is hopeless past about m / log p terms, and so is not sought much beyond.
    depth = int(min(limits.df, 2.0 * sample.m / math.log(max(sample.p, 3)), EFFORT.restart_df))
    is_dear = problem.design.rows * problem.width > EFFORT.cheap_pass or problem.hierarchy is not None
    if frugal := shallow or (is_dear and _has_ample_rows(search)):
        depth = min(depth, 2 * search.leader.width)
    if problem.terms.nested is not None:  # a penalty takes whole splines, and so says little of their smoother parts
        search.improve(depth=depth)
        if not working.complete and is_exact and not frugal:
            take_in_rivals(working, search.scoring, working.refit(search.found.at(-1)))
            search.improve(depth=depth)
        return
    for gamma in (3.0, 8.0) if is_exact else (3.0,):
        if search.watch.expired():
            return
        if np.count_nonzero(working.quadratic.anchor):
            working.quadratic = working.quadratic.at(working.quadratic.anchor * 0, problem.null.base_coef)
        # Outside least squares a concave path soon runs towards separation, where checks would only chase noise.
        confined = not is_exact or (frugal and gamma < 8)
        path = Path(working, weighting_of(MCP(gamma), problem), rough=True, confined=confined)
        follower = PathSearch(path, search.scoring, True, search.watch)
        follower.least_df = depth if is_exact else min(depth, EFFORT.hessian_restart_df)
        follower.follow()
        scores, supports = follower.scores(), path.models
        order = np.argsort(scores)
        seeds = order[np.sort(np.unique(supports.counts[order], return_index=True)[1])]  # each size's best, best first
        seeds = seeds[scores[seeds] < np.inf]
        if search.leader:
            working.anchor_at(search.leader)
        search.improve(supports.take(np.union1d(seeds[: EFFORT.restart_seeds], seeds[-1:])))
