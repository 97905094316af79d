"""Minimizing the criterion over subsets: local search on the working set, checked against all terms."""

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import BASE_MODEL, EXACT, Fit, Model, Models, Quadratic, WorkingSet
from bicsel.kernels.moves import BETTER, explore, neighbours
from bicsel.scoring.scoring import Scoring
from bicsel.search.hierarchical import Moves, Walk
from bicsel.search.outside import take_in_rivals
from bicsel.search.result import Candidates, Scored, SearchResult
from bicsel.support import Floats, Ints, Watch


class SubsetSearch:
    """`best` has the best model found of each number of terms, with its `scores`. `leader` is the best of those.

    For least squares the quadratic's scores are exact. Otherwise it only proposes, and real refits decide.
    """

    def __init__(
        self, working: WorkingSet, scoring: Scoring, watch: Watch, to_beat: SearchResult | None = None
    ) -> None:
        self.working, self.scoring, self.watch, problem = working, scoring, watch, working.problem
        if not working.complete:
            # A straight effect would hide among its spline's other columns, so those are ranked too.
            lines = [] if problem.line_gradients is None else [problem.line_gradients]
            working.add_best(problem.gradients / np.sqrt(np.maximum(problem.ranks, 1)), *lines)
        self.leader, terms = BASE_MODEL, working.quadratic.terms
        self.scores, self.best = np.empty(0), Models(terms, np.empty((0, len(terms)), np.int64))
        self.others: list[Models] = []  # to list among the candidates
        self._checked: list[int] | None = None
        self.bar = np.inf if to_beat is None else to_beat.score
        if to_beat is not None and to_beat.problem.terms is problem.terms:
            self.start_from(to_beat.fit.model)

    def start_from(self, model: Model) -> None:
        """Before the search, from the winner of another, unless it has a better start already."""
        if model:
            self.working.add(np.array(model.terms))
            if self.score(model) < (self.score(self.leader) if self.leader else np.inf):
                self.leader = model
                self.working.anchor_at(model)

    @property
    def found(self) -> Models:
        return self.best.take((self.scores < np.inf).nonzero()[0])

    def score(self, model: Model) -> float:
        return self.scoring.score_fit(self.working.refit(model))

    def refine_scoring(self, fit: Fit) -> bool:
        """Returns whether the scoring changed."""
        before, self.scoring = self.scoring, self.scoring.refined_by(fit)
        return self.scoring is not before

    def improve(self, seeds: Models | None = None, depth: int = 0) -> None:
        """Search from the leader and from `seeds`, until no term inside or outside the working set improves on it."""
        working = self.working
        for _ in range(EFFORT.rounds):
            finished, seeds = self._explore(seeds, depth), None
            self.watch.report("Searching subsets", 0.0)
            if self._reanchor() or not finished:
                if self.watch.expired():
                    return
                continue
            if working.complete or self._checked == self.leader.terms or self.watch.expired():
                return
            self._checked = self.leader.terms
            take_in_rivals(working, self.scoring, working.refit(self.leader))

    def restart_from(self, model: Model) -> None:
        """Make a model from elsewhere the leader."""
        self.leader, self.scores = model, np.empty(0)
        self.working.anchor_at(model)
        self.improve()

    def _explore(self, seeds: Models | None, depth: int) -> bool:
        scoring, quadratic = self.scoring, self.working.quadratic
        count, starts = len(quadratic.terms), quadratic.sizes_of([self.leader])
        if seeds is not None:
            starts = np.concatenate([starts, quadratic.sizes_of(seeds)])
        rows = min(count, scoring.limits.terms) + 2
        scores, sizes = np.empty(rows), np.zeros((rows, count), np.int64)
        scores.fill(np.inf)
        if quadratic.is_exact and (known := len(self.scores)):
            scores[:known], sizes[:known] = self.scores, quadratic.sizes_of(self.best)
        self.scores, self.best = scores, Models(quadratic.terms, sizes)
        if not count:
            return True
        hierarchy = self.working.problem.hierarchy
        if finished := hierarchy is not None and bool(hierarchy.is_dependent[quadratic.terms].any()):
            # The flat search knows more ways to change the variables. It sees only the dependents that are in already.
            moves, flat = Moves(quadratic, scoring), (np.full(rows, np.inf), np.zeros_like(sizes))
            self._explore_flat(moves.flat_charges(starts), starts, depth, *flat)
            found = flat[1][np.argsort(flat[0], kind="stable")[: EFFORT.flat_seeds]]
            Walk(moves, scores, sizes).run(np.concatenate([starts[:1], found]), depth)
        else:
            finished = self._explore_flat(scoring.charges_of(quadratic), starts, depth, scores, sizes)
        if quadratic.is_exact:
            self.leader = self.best.at((scores <= scores.min() + BETTER).argmax())
        return finished

    def _explore_flat(self, charges: Floats, starts: Ints, depth: int, scores: Floats, sizes: Ints) -> bool:
        scoring, quadratic = self.scoring, self.working.quadratic
        work = max(EFFORT.walk_work, EFFORT.walk_loads * self.leader.width**2 * len(quadratic.columns))
        effort = (
            EFFORT.walk_margin * scoring.price,
            depth,
            work,
            EFFORT.stand_ins_dropped * scoring.criterion.calibrates,
        )
        return bool(explore(*quadratic.arrays, charges, scoring.flat_rule, starts, *effort, scores, sizes))

    def _reanchor(self) -> bool:
        """Move the quadratic to the leader if it cannot be trusted there. Returns whether the search must go on."""
        working, scoring, quadratic = self.working, self.scoring, self.working.quadratic
        if quadratic.is_exact:
            fit = working.refit(self.leader)
            if stale := abs(fit.deviance) < quadratic.resolution and not scoring.is_exact(quadratic.value):
                working.anchor_at(self.leader)
            if stale := self.refine_scoring(fit) or stale:
                self.scores = np.empty(0)
            return stale
        before = self.leader
        sizes = np.concatenate([self.found.sizes, one_move_from(quadratic, scoring, before)[1].sizes])
        # A wrong estimate may have hidden the next best add. Under heavy tails they are seldom right.
        is_misled = self._refit_best(sizes) or working.problem.family.has_scale
        if is_misled and self.leader is before and scoring.criterion.calibrates:
            self._refit_best(likely_adds(quadratic, scoring, quadratic.sizes_of([before])[0]))
        if self.leader is before and self.working.problem.family.has_scale:
            self._drop_by_real_deviance()
        if self.leader is not before:
            working.anchor_at(self.leader)
            return True
        return self.refine_scoring(working.refit(self.leader))

    def _drop_by_real_deviance(self) -> None:
        """Under heavy tails the quadratic overstates, many times, the worth of a term that rests on a few rows."""
        fit, best = self.working.refit(self.leader), self.score(self.leader)
        quadratic, family, sizes = (
            fit.quadratic,
            self.working.problem.family,
            fit.sizes * ~np.eye(len(fit.sizes), dtype=bool),
        )
        if has_parents := self.scoring.prior is not None and len(fit.sizes):
            sizes = Moves(quadratic, self.scoring).drops(fit.sizes)[1]
        coef, _, df, _ = quadratic.solve(sizes)
        starts = [(row, quadratic.base_at(row)) for row in coef]
        if has_parents:  # a product of rare indicators often holds one row, which the others should not reach for
            starts += [(fit.coef * (row != 0), fit.base_coef) for row in coef]
        deviances = np.array([family.derivatives(quadratic.linear_predictor(*start)).deviance for start in starts])
        scores = self.scoring.score(quadratic, sizes, deviances.reshape(1 + bool(has_parents), -1).min(axis=0), df)
        near = [at for at in np.argsort(scores)[: EFFORT.proposals].tolist() if scores[at] < best + self.scoring.price]
        for model in (*Models(quadratic.terms, sizes[near]).unpacked(), BASE_MODEL):
            if self.score(model) < best - 1e-3:
                self.leader = model
                return

    def _refit_best(self, sizes: Ints) -> bool:
        """Let those that are estimated best try for the lead. Returns whether one promised it and fell short."""
        quadratic, scoring, best = self.working.quadratic, self.scoring, self.score(self.leader)
        proposals, estimates, misled = Models(quadratic.terms, sizes), scoring.estimate(quadratic, sizes), False
        for index in np.argsort(estimates)[: EFFORT.proposals].tolist():
            if estimates[index] < best + 2 + (0.4 if scoring.problem.family.has_scale else 0.1) * scoring.price:
                score = self.score(model := proposals.at(index))
                misled |= estimates[index] < best - 1e-3 < score
                if score < best - 1e-3:
                    best, self.leader = score, model
                    if estimates[index] < score + 1:
                        break  # later proposals were estimated to be worse still
        return misled

    def result(self, reason: str, candidates: Candidates | None = None, proven: bool = False) -> SearchResult:
        working, scoring, quadratic = self.working, self.scoring, self.working.quadratic
        fit = working.refit(self.leader, EXACT)
        if candidates is None:
            sizes = np.concatenate([*map(quadratic.sizes_of, (self.best, *self.others))])  # an empty row is the base
            candidates = Candidates(Models(quadratic.terms, sizes), in_order=False)
        reason = "the time limit was reached" if self.watch.cut_short and not proven else reason
        score = float(scoring.shown(scoring.score_fit(fit)))
        return SearchResult(scoring, quadratic, working.passes, fit, score, candidates, reason, proven=proven)


def one_move_from(quadratic: Quadratic, scoring: Scoring, model: Model, resizing: bool = True) -> tuple[Ints, Models]:
    """The best add, and each term's drop and best swap: as the places that leave and enter, or -1, and as models.

    With `resizing`, a curve may be swapped for another size of itself. A move takes along the parents that
    a term lacks, or the terms that need it.
    """
    (sizes,), charges = quadratic.sizes_of([model]), scoring.charges_of(quadratic)
    if scoring.prior is not None and len(sizes):
        moves, near = Moves(quadratic, scoring).neighbours(sizes, resizing)
        return moves, Models(quadratic.terms, near)
    if not resizing:
        other_sizes = np.repeat(sizes > 0, quadratic.widths)
        other_sizes[(quadratic.starts[:-1] + sizes - 1)[sizes > 0]] = False
        charges = np.where(other_sizes, np.inf, charges)
    moves = neighbours(*quadratic.arrays, charges, scoring.rule, sizes) if len(sizes) else np.empty((0, 3), np.int64)
    near = np.tile(np.append(sizes, 0), (len(moves), 1))  # a move's -1 lands in the spare column
    near[np.arange(len(moves)), moves[:, 0]] = 0
    near[np.arange(len(moves)), moves[:, 1]] = moves[:, 2]
    return moves[:, :2], Models(quadratic.terms, np.ascontiguousarray(near[:, :-1]))


def likely_adds(quadratic: Quadratic, scoring: Scoring, current: Ints) -> Ints:
    """The whole terms whose estimated gain is near enough to the best that a refit could change the order."""
    absent = np.flatnonzero(current == 0)
    models = np.tile(current, (len(absent) + 1, 1))
    models[np.arange(len(absent)), absent] = quadratic.widths[absent]
    scores = scoring.estimate(quadratic, models)
    near = scores[:-1] < scores.min() + 0.5 * (scores[-1] - scores.min() + scoring.price)
    return models[:-1][near][np.argsort(scores[:-1][near])[: EFFORT.stepwise_refits]]


def scored(working: WorkingSet, scoring: Scoring, models: Models) -> Scored:
    """The real deviances, df and scores, the last on the scale of a deviance."""
    quadratic, sizes = working.quadratic, working.quadratic.sizes_of(models)
    if quadratic.is_exact:
        _, deviance, df, _ = quadratic.solve(sizes)
    else:
        fits = list(map(working.refit, models.unpacked()))
        deviance, df = np.array([fit.deviance for fit in fits]), np.array([fit.df for fit in fits], np.int64)
    return Scored(deviance, df, scoring.score(quadratic, sizes, deviance, df))
