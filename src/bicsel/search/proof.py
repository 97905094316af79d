"""Proving that no subset scores better, or finding the one that does.

A *tree* runs for some work at a time to prove its `wanted` best `models`, and says whether it is done. No model that
it has still to rule out scores below its `lower_bound`.
"""

import threading

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import SCORED, Model, Models, Quadratic, maximize_likelihood
from bicsel.kernels.bounds import BOUND, TIE, branch_and_bound, tree_arrays, write_root
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Floats, Ints


class QuadraticTree:
    """Branch and bound on a complete working set of least squares, from the search's best models."""

    def __init__(self, search: SubsetSearch, refuted: list[Model]) -> None:
        quadratic, scoring = search.working.quadratic, search.scoring
        m, p = len(quadratic.columns), len(quadratic.terms)
        self.scores, self.models = best_few(search)
        frames, scratch, stack = tree_arrays(m, p, scoring.limits.terms)
        self.points = stack[1]
        write_root(*quadratic.arrays, *frames, *stack)
        problem = *quadratic.arrays, scoring.charges_of(quadratic), scoring.rule
        found = self.scores, self.models.sizes, quadratic.sizes_of(refuted) if refuted else self.models.sizes[:0]
        self.arrays = *problem, *frames, *scratch, *stack, *found
        self.pending, self.visited, self.watch = 1, 0, search.watch

    def run(self, work: float, wanted: int) -> bool:
        def advance() -> None:
            self.pending, self.visited = branch_and_bound(*self.arrays, self.pending, self.visited, wanted, work)

        if self.points.shape[1] < EFFORT.slow_node_columns:
            advance()
            return not self.pending
        # One node can take seconds here. Waiting on a thread keeps Ctrl-C and the time limit prompt.
        before = self.scores.copy(), self.models._replace(sizes=self.models.sizes.copy())
        worker = threading.Thread(target=advance, daemon=True)
        worker.start()
        while worker.is_alive():
            worker.join(0.1)
            if worker.is_alive() and self.watch.expired():
                (self.scores, self.models), self.points = before, np.full_like(self.points[:1], -np.inf)
                return False
        return not self.pending

    def lower_bound(self) -> float:
        return float(self.points[: self.pending, BOUND].min(initial=self.scores[0]))


class RefitTree:
    """For the other families, where only a real fit bounds a branch: none of its models beats its largest one.

    It also serves where terms have parents, by deciding on those first.
    """

    def __init__(self, search: SubsetSearch) -> None:
        self.working, self.scoring, self.watch = search.working, search.scoring, search.watch
        quadratic = self.working.quadratic
        self.charges, self.widths = self.scoring.charges_of(quadratic), quadratic.widths
        hierarchy, count = self.working.problem.hierarchy, len(quadratic.terms)
        self.needs = hierarchy.needs(quadratic.terms) if hierarchy else np.zeros((count, count), bool)
        self.scores, self.models = _none_yet(quadratic)
        self._remember(quadratic.sizes_of([search.leader])[0])
        self.nodes = [(self.widths * 0, self.widths > 0, -np.inf)]  # fixed sizes, free terms, bound
        self.visited = 0

    def run(self, work: float, wanted: int) -> bool:
        working, rows = self.working, self.working.problem.design.rows
        while self.nodes and work > 0 and not self.watch.expired():
            fixed, free, _ = self.nodes.pop()
            self.visited += 1
            largest = np.where(free, self.widths, fixed)
            work -= 2e4 if working.quadratic.is_exact else 5e5 + rows * largest.sum() * (largest.sum() + 50) / 4
            lowest, importance = self._largest_model(largest)
            if self._score(fixed, lowest, 0) < self.scores[wanted - 1] - TIE:
                self._remember(fixed)
            bound = self._score(fixed, lowest, 1)
            if not free.any() or not bound < self.scores[wanted - 1] - TIE:
                continue
            # Branch on the term that matters most: without it the bound soars, and with it the model pays.
            importance = importance + (importance * free) @ self.needs
            term = np.where(free & ~self.needs[:, free].any(axis=1), importance, -np.inf).argmax()
            free = free & (np.arange(len(free)) != term)
            first = working.quadratic.starts[term]
            for size in (0, *(np.flatnonzero(self.charges[first : first + self.widths[term]] < np.inf) + 1)):
                rest = free if size else free & ~self.needs[:, term]
                self.nodes.append((np.where(np.arange(len(free)) == term, size, fixed), rest, bound))
        return not self.nodes

    def _largest_model(self, sizes: Ints) -> tuple[float, Floats]:
        """A bound on the deviance of this model, and so of any within it; and how much each term matters to it."""
        working, problem, chosen = self.working, self.working.problem, np.flatnonzero(sizes)
        importance = problem.gradients[working.quadratic.terms]
        if problem.hierarchy is not None and working.quadratic.is_exact:
            less_one = sizes * (np.append(chosen, -1)[:, None] != np.arange(len(sizes)))
            deviances = working.quadratic.solve(less_one)[1]
            importance[chosen] = deviances[:-1] - deviances[-1]
            return deviances[-1] - 1e-11 * working.quadratic.value, importance  # less its rounding
        if 2 * sizes.sum() > problem.design.rows * problem.design.predictors:  # it would separate the data
            return 0.0, importance
        fit, escape = maximize_likelihood(working.quadratic.subset(chosen), sizes[chosen], problem.null, SCORED, None)
        if not fit.converged:
            return 0.0, importance
        importance[chosen] = fit.deviances_without() - fit.deviance
        return fit.deviance - (0.01 if escape is None else 0.1), importance  # less what further steps could gain

    def _score(self, fixed: Ints, deviance: float, more: int) -> float:
        """A bound on the score of the fixed terms and `more` single columns, given one on their deviance."""
        chosen, quadratic = fixed.nonzero()[0], self.working.quadratic
        charge = float(self.charges[quadratic.starts[chosen] + fixed[chosen] - 1].sum())
        df = int(quadratic.solve(fixed[None])[2][0])
        prior = 0.0 if self.scoring.prior is None else self.scoring.prior(quadratic.terms, fixed[None])[0]
        return self.scoring.bound(deviance, df + more, len(chosen) + more, charge, more) + prior

    def _remember(self, sizes: Ints) -> None:
        if not (self.models.sizes[self.scores < np.inf] == sizes).all(axis=1).any():
            models = self.models._replace(sizes=np.concatenate([self.models.sizes, sizes[None]]))
            scores = np.append(self.scores, self.scoring.score_fit(self.working.refit(models.at(-1))))
            order = np.argsort(scores, kind="stable")[:-1]
            self.scores, self.models = scores[order], models.take(order)

    def lower_bound(self) -> float:
        return min((bound for _, _, bound in self.nodes), default=self.scores[0])


Tree = QuadraticTree | RefitTree


def _none_yet(quadratic: Quadratic) -> tuple[Floats, Models]:
    sizes = np.zeros((EFFORT.runners_up, len(quadratic.terms)), np.int64)
    return np.array([np.inf] * len(sizes)), Models(quadratic.terms, sizes)


def best_few(search: SubsetSearch) -> tuple[Floats, Models]:
    """The best models of the search's table, scored anew so that no error of its updates can enter a bound."""
    working, quadratic = search.working, search.working.quadratic
    scores, models = _none_yet(quadratic)
    order = search.scores.argsort(kind="stable")[: len(scores)]
    found = search.best.take(order[search.scores[order] < np.inf])
    _, deviance, df, _ = quadratic.solve(sizes := quadratic.sizes_of(found))
    for at in (deviance < 1e-5 * working.problem.null_deviance).nonzero()[0].tolist():
        deviance[at] = working.refit(found.at(at)).deviance  # the Gram matrix alone has too few digits
    fresh = search.scoring.score(quadratic, sizes, deviance, df)
    order = fresh.argsort(kind="stable")
    scores[: len(order)], models.sizes[: len(order)] = fresh[order], sizes[order]
    return scores, models


def start_tree(search: SubsetSearch, refuted: list[Model]) -> Tree:
    family = search.working.problem.family
    is_plain = family.is_quadratic and family.has_scale and search.scoring.prior is None
    return QuadraticTree(search, refuted) if is_plain else RefitTree(search)
