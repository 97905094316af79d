"""The familiar search: from the base model, make the one add or drop that lowers the score most, until none does."""

import numpy as np

from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet
from bicsel.kernels.moves import BETTER
from bicsel.search.outcome import Outcome
from bicsel.search.outside import take_in_rivals
from bicsel.search.subsets import SubsetSearch, scored
from bicsel.watch import Watch

REAL_ADDS = 40  # where the quadratic only estimates, up to this many adds are refitted at each step


def search_stepwise(working: WorkingSet, scoring: Scoring, watch: Watch) -> Outcome:
    search = SubsetSearch(working, scoring, watch)
    steps = [search.leader]
    while len(search.leader) and not watch.expired():
        fit = working.refit(steps[-1])
        if not working.problem.family.quadratic or fit.deviance < working.quadratic.resolution:
            working.anchor_at(steps[-1])
        scoring.adapt_to(fit)
        if len(steps) > 1 and not working.complete:
            take_in_rivals(working, scoring, fit, 16)
        current = working.padded(steps[-1], len(working.quadratic.terms))
        models = search.neighbours(current)
        models = models[np.count_nonzero(models != current, axis=1) == 1]  # no swaps; a curve may change its size
        if not working.problem.family.quadratic:
            models = np.concatenate([models, _likely_adds(working, scoring, current)])
        scores = scored(working, scoring, np.concatenate([current[None], models])).scores
        if not scores.min() < scores[0] - BETTER * min(abs(scores[0]), 1) or len(steps) > 10 * scoring.max_terms:
            break
        steps.append(models[scores.argmin() - 1])
        watch.report("Stepping", len(steps) / (len(steps) + 5))
    search.leader = steps[-1]
    outcome = search.outcome("no single add or drop lowers the score")
    outcome.candidates = lambda: scored(
        working, scoring, np.array([working.padded(s, len(outcome.sizes)) for s in steps])
    )
    return outcome


def _likely_adds(working: WorkingSet, scoring: Scoring, current: np.ndarray) -> np.ndarray:
    """The whole terms whose estimated gain is near enough to the best that a refit could change the order."""
    quadratic, absent = working.quadratic, np.flatnonzero(current == 0)
    models = np.tile(current, (len(absent) + 1, 1))
    models[np.arange(len(absent)), absent] = np.diff(quadratic.starts)[absent]
    scores = scoring.score(quadratic, models, *quadratic.solve(models)[1:3])
    near = scores[:-1] < scores.min() + 0.5 * (scores[-1] - scores.min() + scoring.price())
    return models[:-1][near][np.argsort(scores[:-1][near])[:REAL_ADDS]]
