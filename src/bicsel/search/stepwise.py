"""The familiar search: from the base model, make the one add or drop that lowers the score most, until none does."""

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models, WorkingSet
from bicsel.kernels.moves import BETTER
from bicsel.scoring.scoring import Scoring
from bicsel.search.outside import take_in_rivals
from bicsel.search.result import Candidates, SearchResult
from bicsel.search.subsets import SubsetSearch, likely_adds, one_move_from, scored
from bicsel.support import Watch


def search_stepwise(working: WorkingSet, scoring: Scoring, watch: Watch) -> SearchResult:
    search = SubsetSearch(working, scoring, watch)
    steps = [search.leader]
    while len(working.quadratic.terms) and not watch.expired():
        fit = working.refit(steps[-1])
        if not working.quadratic.is_exact or fit.deviance < working.quadratic.resolution:
            working.anchor_at(steps[-1])
        search.refine_scoring(fit)
        if len(steps) > 1 and not working.complete:
            take_in_rivals(working, search.scoring, fit, EFFORT.stepwise_batch)
        quadratic, scoring = working.quadratic, search.scoring
        current, (moves, (_, near)) = quadratic.sizes_of(steps[-1:]), one_move_from(quadratic, scoring, steps[-1])
        near = near[(moves.min(axis=1) < 0) | (moves[:, 0] == moves[:, 1])]  # no swaps; a curve may change its size
        adds = current[:0] if quadratic.is_exact else likely_adds(quadratic, scoring, current[0])
        models = Models(quadratic.terms, np.concatenate([current, near, adds]))
        scores = scoring.shown(scored(working, scoring, models).scores)
        if not scores.min() < scores[0] - BETTER * min(abs(scores[0]), 1) or len(steps) > 10 * scoring.limits.terms:
            break
        steps.append(models.at(scores.argmin()))
        watch.report("Stepping", len(steps) / (len(steps) + 5))
    search.leader, taken = steps[-1], Models(working.quadratic.terms, working.quadratic.sizes_of(steps))
    return search.result("no single add or drop lowers the score", Candidates(taken))
