"""Minimizing the criterion over subsets: local search on the working set, checked against all terms."""

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import EXACT, Fit
from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet
from bicsel.kernels.moves import BETTER, explore, neighbours
from bicsel.search.outcome import Candidates, Outcome
from bicsel.search.outside import take_in_rivals
from bicsel.watch import Watch

MARGIN = 1.5  # prices of one term by which a walk to larger or smaller models may trail the best before it turns
SLICE = 1e9  # work in one call of a kernel, which nothing can interrupt: a few tenths of a second
ROUNDS = 200


class SubsetSearch:
    """Holds the best model found of each number of terms, and `leader`, the best of those.

    For Gaussian data the quadratic's scores are exact. Otherwise it only proposes, and real refits decide.
    """

    def __init__(self, working: WorkingSet, scoring: Scoring, watch: Watch) -> None:
        self.working, self.scoring, self.watch = working, scoring, watch
        if not working.complete:
            working.add_best(working.problem.pulls / np.sqrt(np.maximum(working.problem.ranks, 1)), *self._lines())
        self.leader = np.zeros(len(working.quadratic.terms), np.int64)
        self.scores, self.models = np.empty(0), self.leader[:0, None]
        self.extra: list[Ints] = []  # other models to list among the candidates
        self._checked = b"none"

    def _lines(self) -> list[Floats]:
        """A straight effect would hide among its spline's other columns, so those are ranked too."""
        lines = self.working.problem.line_pulls
        return [] if lines is None else [lines]

    def improve(self, seeds: Ints | None = None, depth: int = 0) -> None:
        """Search from the leader and from `seeds`, until no term inside or outside the working set improves on it."""
        working = self.working
        for _ in range(ROUNDS):
            finished = self._explore(seeds, depth)
            seeds = None
            self.watch.report("Searching subsets", 0.0)
            if self._reanchor() or not finished:
                if self.watch.expired():
                    return
                continue
            if working.complete or self._checked == (key := self.leader.nonzero()[0].tobytes()) or self.watch.expired():
                return
            self._checked = key
            take_in_rivals(working, self.scoring, working.refit(self.leader))

    def restart_from(self, sizes: Ints) -> None:
        """Make a model from elsewhere the leader."""
        self.leader, self.scores = sizes.copy(), np.empty(0)
        self.working.anchor_at(sizes)
        self.improve()

    def _explore(self, seeds: Ints | None, depth: int) -> bool:
        working, scoring, quadratic = self.working, self.scoring, self.working.quadratic
        count = len(quadratic.terms)
        self.leader = working.padded(self.leader, count)
        seeds = (
            self.leader[None] if seeds is None else np.concatenate([self.leader[None], working.padded(seeds, count)])
        )
        rows = min(count, scoring.max_terms) + 2
        scores, models = np.empty(rows), np.zeros((rows, count), np.int64)
        scores.fill(np.inf)
        if quadratic.family.quadratic and len(self.scores):
            scores[: len(self.scores)], models[: len(self.scores), : self.models.shape[1]] = self.scores, self.models
        self.scores, self.models = scores, models
        if not count:
            return True
        margin, charges = MARGIN * scoring.price(), scoring.charges_of(quadratic)
        finished = explore(*quadratic.arrays, charges, scoring.rule, seeds, margin, depth, SLICE, scores, models)
        if quadratic.family.quadratic:
            self.leader = models[(scores <= scores.min() + BETTER).argmax()].copy()
        return finished

    def _reanchor(self) -> bool:
        """Move the quadratic to the leader if it cannot be trusted there. Returns whether the search must go on."""
        working, scoring, quadratic = self.working, self.scoring, self.working.quadratic
        if quadratic.family.quadratic:
            fit = working.refit(self.leader)
            if stale := fit.deviance < quadratic.resolution and not scoring.is_exact(quadratic.value):
                working.anchor_at(self.leader)
            if stale := scoring.adapt_to(fit) or stale:
                self.scores = np.empty(0)
            return stale
        best, moved = scoring.score_fit(working.refit(self.leader)), False
        proposals, estimates = self._proposals()
        for index in np.argsort(estimates)[:12].tolist():
            if estimates[index] < best + 2 + 0.1 * scoring.price():
                score = scoring.score_fit(working.refit(proposals[index]))
                if score < best - 1e-3:
                    best, moved, self.leader = score, True, proposals[index]
                    if estimates[index] < score + 1:
                        break  # later proposals were estimated to be worse still
        if moved:
            working.anchor_at(self.leader)
            return True
        return scoring.adapt_to(working.refit(self.leader))

    def _proposals(self) -> tuple[Ints, Floats]:
        """The quadratic's best model of each size and the leader's neighbours, with their estimated scores."""
        quadratic = self.working.quadratic
        models = np.concatenate([self.models[self.scores < np.inf], self.neighbours(self.leader)])
        _, deviance, df, _ = quadratic.solve(models)
        return models, self.scoring.score(quadratic, models, deviance, df)

    def neighbours(self, sizes: Ints) -> Ints:
        """The best add, and each term's drop and best swap."""
        quadratic = self.working.quadratic
        if not len(sizes):
            return np.empty((0, 0), np.int64)
        moves = neighbours(*quadratic.arrays, self.scoring.charges_of(quadratic), self.scoring.rule, sizes)
        models = np.tile(np.append(sizes, 0), (len(moves), 1))  # a move's -1 lands in the spare column
        models[np.arange(len(moves)), moves[:, 0]] = 0
        models[np.arange(len(moves)), moves[:, 1]] = moves[:, 2]
        return np.ascontiguousarray(models[:, :-1])

    def outcome(self, reason: str) -> Outcome:
        working, scoring = self.working, self.scoring
        sizes = working.padded(self.leader, len(working.quadratic.terms))
        fit = working.refit(sizes, EXACT)
        if self.watch.cut_short:
            reason = "the time limit was reached"
        return Outcome(
            working, scoring, sizes, fit, float(scoring.shown(scoring.score_fit(fit))), self._candidates, reason
        )

    def _candidates(self) -> Candidates:
        count = len(self.working.quadratic.terms)
        found = [self.leader[None] * 0, self.leader[None], self.models[self.scores < np.inf], *self.extra]
        models = np.unique(np.concatenate([self.working.padded(part, count) for part in found]), axis=0)
        table = scored(self.working, self.scoring, models)
        order = np.lexsort((table.scores, np.count_nonzero(models, axis=1)))
        return Candidates(models[order], table.deviance[order], table.df[order], table.scores[order])


def scored(working: WorkingSet, scoring: Scoring, models: Ints) -> Candidates:
    """These models with their real scores."""
    if working.problem.family.quadratic:
        _, deviance, df, _ = working.quadratic.solve(models)
    else:
        fits: list[Fit] = [working.refit(sizes) for sizes in models]
        deviance, df = np.array([fit.deviance for fit in fits]), np.array([fit.df for fit in fits], np.int64)
    return Candidates(models, deviance, df, scoring.shown(scoring.score(working.quadratic, models, deviance, df)))
