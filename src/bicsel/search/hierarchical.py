"""Local search in a hierarchy. A term enters with the ancestors that it lacks, and leaves with its dependents.

Models are rows of sizes, by place in a quadratic.
"""

import math

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Fit, Quadratic
from bicsel.kernels.hierarchy import entry_scores
from bicsel.kernels.moves import BETTER
from bicsel.scoring.scoring import Scoring
from bicsel.support import Flags, Floats, Ints


class Moves:
    def __init__(self, quadratic: Quadratic, scoring: Scoring) -> None:
        hierarchy, prior, widths = scoring.problem.hierarchy, scoring.prior, quadratic.widths
        assert hierarchy is not None and prior is not None
        self.quadratic, self.scoring, self.hierarchy = quadratic, scoring, hierarchy
        self.needs, charges = hierarchy.needs(quadratic.terms), scoring.charges_of(quadratic)
        self.places = np.repeat(np.arange(len(widths)), widths)  # by column, as are the next two
        self.sizes, self.allowed = np.arange(len(self.places)) - quadratic.starts[self.places] + 1, charges < np.inf
        self.least = np.minimum.reduceat(np.where(self.allowed, self.sizes, widths[self.places]), quadratic.starts[:-1])
        self.has_curves = np.count_nonzero(self.allowed) > len(widths)
        owners, ancestors = hierarchy.edges(quadratic.terms)
        by_term = hierarchy.places(quadratic.terms)
        widest = int((widths + np.bincount(owners, self.least[by_term[ancestors]], len(widths))).max())
        self.arrays = *quadratic.arrays, charges, scoring.rule, *prior, quadratic.terms, by_term, self.least, widest

    def flat_charges(self, models: Ints) -> Floats:
        """Infinite for each dependent that is in none of these."""
        is_barred = self.hierarchy.is_dependent[self.quadratic.terms] & ~models.any(axis=0)
        return np.where(is_barred[self.places], np.inf, self.scoring.charges_of(self.quadratic))

    def scores(self, models: Ints) -> Floats:
        return self.scoring.estimate(self.quadratic, models)

    def completed(self, models: Ints) -> Ints:
        return self.hierarchy.completed(self.quadratic.terms, models, self.least)

    def entries(self, models: Ints) -> Floats:
        """Models by columns: the score once that column's term is in up to there."""
        return entry_scores(*self.arrays, np.ascontiguousarray(models))

    def entered(self, models: Ints, columns: Ints) -> Ints:
        grown = np.where(self.needs[self.places[columns]] & (models == 0), self.least, models)
        grown[np.arange(len(grown)), self.places[columns]] = self.sizes[columns]
        return grown

    def grown(self, models: Ints, barred: Ints) -> tuple[Ints, Ints, Ints]:
        """Each by its best entry without the place `barred`, or -1: which have one, its place, and the models.

        The best come first.
        """
        scores, is_barred = self.entries(models), self.needs[:, barred].T | (barred[:, None] == range(len(self.needs)))
        scores[(is_barred & (barred >= 0)[:, None])[:, self.places]] = np.inf
        best, columns = scores.min(axis=1), scores.argmin(axis=1)
        rows = np.argsort(best, kind="stable")[: np.count_nonzero(best < np.inf)]
        return rows, self.places[columns[rows]], self.entered(models[rows], columns[rows])

    def drops(self, model: Ints, most: float = np.inf) -> tuple[Ints, Ints]:
        """Each term with its dependents; and then also with the ancestors that nothing else needs. First, its place.

        Where those are over four times `most`, only so many that seem to cost least.
        """
        (inside,) = model.nonzero()
        needs = self.needs[inside][:, inside].astype(np.float32)
        gone = needs.T + np.eye(len(inside), dtype=np.float32)
        idle = (gone @ needs > 0) & ((1 - gone) @ needs == 0) & (gone == 0)
        (wider,) = idle.any(axis=1).nonzero()
        places, gone = np.append(inside, inside[wider]), np.concatenate([gone, gone[wider] + idle[wider]])
        if len(places) > 4 * most:
            weakest = np.argsort(gone @ self._worths(model, inside), kind="stable")[: int(most)]
            places, gone = places[weakest], gone[weakest]
        models = np.zeros((len(places), len(model)), np.int64)
        models[:, inside] = model[inside] * (gone == 0)
        return places, models

    def _worths(self, model: Ints, inside: Ints) -> Floats:
        """Of its terms, roughly: their squared z, less their price."""
        part, scoring = self.quadratic.subset(inside), self.scoring
        (coef,), (deviance,), (df,), _ = part.solve(model[inside][None])
        fit = Fit(part, model[inside], coef, part.base_coef, deviance, df)
        prices = scoring.price + (model[inside] - 1) * math.log(scoring.sample.n) / 2
        return fit.strengths() / (scoring.deviance_per_point(deviance, df) + 1e-300) - prices

    def resized(self, models: Ints, among: Flags | bool = True) -> tuple[Ints, Ints, Ints]:
        """Each other size of each curve `among` their terms: which model it is in, its place, and the new model."""
        own = (models * among)[:, self.places]
        rows, columns = (self.allowed & (own > 0) & (own != self.sizes)).nonzero()
        return rows, self.places[columns], self.entered(models[rows], columns)

    def may_stand_in(self, model: Ints) -> bool:
        """Whether several of its dependents are much like variables, as in a designed experiment."""
        firsts, is_dependent = self.quadratic.starts[:-1], self.needs.any(axis=1)
        own, others, gram = (
            firsts[is_dependent & (model > 0)],
            firsts[~is_dependent & (model == 0)],
            self.quadratic.gram,
        )
        alike = np.square(gram[np.ix_(own, others)]) > 0.6 * np.outer(gram.diagonal()[own], gram.diagonal()[others])
        return bool(np.count_nonzero(alike.any(axis=1)) > 1)

    def neighbours(self, model: Ints, resizing: bool) -> tuple[Ints, Ints]:
        """As `one_move_from` gives them."""
        places, smaller = self.drops(model)
        order = np.argsort(self.scores(smaller), kind="stable")
        best = order[np.unique(places[order], return_index=True)[1]]
        leaving = np.append(-1, places)
        rows, entering, grown = self.grown(np.concatenate([model[None], smaller]), leaving)
        order = np.unique(leaving[rows], return_index=True)[1]
        _, curves, others = self.resized(model[None], resizing)
        moves = np.c_[places[best], [-1] * len(best)], np.c_[leaving[rows], entering][order], np.c_[curves, curves]
        return np.concatenate(moves).astype(np.int64), np.concatenate([smaller[best], grown[order], others])


class Walk:
    """Improves a table of the best model of each number of terms, as `kernels.moves.explore` does without parents."""

    def __init__(self, moves: Moves, scores: Floats, models: Ints) -> None:
        self.moves, self.scores, self.models = moves, scores, models
        self.margin = EFFORT.walk_margin * moves.scoring.price
        self.passed: set[bytes] = set()  # models from which the way down is known

    def run(self, seeds: Ints, depth: int) -> None:
        seeds = self.moves.completed(seeds)
        self._note(seeds)
        self._up_and_down(seeds[0], depth)
        for seed in seeds[1:]:
            self._down(seed)
        for _ in range(EFFORT.rounds):
            before, leader = self.scores.min(), self.models[self.scores.argmin()].copy()
            self._regrow(leader)
            if not self.scores.min() < before - BETTER and self.moves.may_stand_in(leader):
                self._up_and_down(leader * ~self.moves.needs.any(axis=1), 0)
            if not self.scores.min() < before - BETTER:
                return
            self._up_and_down(self.models[self.scores.argmin()].copy(), 0)

    def _note(self, models: Ints) -> Floats:
        scores, counts = self.moves.scores(models), np.count_nonzero(models, axis=1).clip(max=len(self.scores) - 1)
        for at in (scores < self.scores[counts] - BETTER).nonzero()[0].tolist():
            if scores[at] < self.scores[counts[at]] - BETTER:
                self.scores[counts[at]], self.models[counts[at]] = scores[at], models[at]
        return scores

    def _up_and_down(self, model: Ints, depth: int) -> None:
        """Up until it trails the leader by the margin, since terms may pay only together."""
        while (scores := self.moves.entries(model[None])[0]).min() < np.inf:
            (score,) = self._note(grown := self.moves.entered(model[None], scores.argmin(keepdims=True)))
            model, leader = grown[0], int(self.scores.argmin())
            is_past = np.count_nonzero(model) > leader + 1 and model.sum() >= depth
            if is_past and score > self.scores[leader] + self.margin:
                break
        self._down(model)

    def _down(self, model: Ints) -> None:
        """Where many drops would each help, as in a seed that is far too large, it tries the best of them at once."""
        (score,) = self._note(model[None])
        while model.any() and (key := model.tobytes()) not in self.passed:
            self.passed.add(key)
            scores = self._note(smaller := self.moves.drops(model, EFFORT.proposals)[1])
            order = np.argsort(scores, kind="stable")
            many, model, score = order[: np.count_nonzero(scores < score) // 2], smaller[order[0]], scores[order[0]]
            if len(many) > 1 and (own := self._note(bolder := smaller[many].min(axis=0)[None])[0]) < score:
                model, score = bolder[0], own
            if np.count_nonzero(model) < self.scores.argmin() and score > self.scores.min() + self.margin:
                return

    def _regrow(self, leader: Ints) -> None:
        """Make each drop, and up to three entries without that term: a parent's stand-in needs pairs of its own."""
        moves, work = self.moves, 4 * leader.sum() ** 2 / max(np.count_nonzero(leader), 1) * len(self.moves.places)
        self._note(np.concatenate([moves.drops(leader, EFFORT.proposals)[1], moves.resized(leader[None])[2]]))
        barred, models = moves.drops(leader, max(EFFORT.walk_work / 40 / (work + 1), 2))
        for _ in range(3):
            if not len(models):
                return
            rows, _, models = moves.grown(self._with_curves(models, leader), barred)
            models, barred = models[: EFFORT.proposals], barred[rows[: EFFORT.proposals]]
            self._note(models)

    def _with_curves(self, models: Ints, leader: Ints) -> Ints:
        """Each with one curve in another size if that helps, among the parents of the leader's terms that it lacks."""
        if self.moves.has_curves:
            inside = leader.nonzero()[0]
            rows, _, others = self.moves.resized(models, (models[:, inside] == 0) @ self.moves.needs[inside])
            resized, scores = self._note(others), np.zeros(len(models))
            scores[np.unique(rows)] = self._note(models[np.unique(rows)])
            for at in np.argsort(-resized, kind="stable"):
                if resized[at] < scores[rows[at]]:
                    models[rows[at]] = others[at]
        return models
