"""Where a refit at each step is too slow or needless: the winner's quadratic, put right by some real refits.

Such fits have many rows, and there the quadratic errs mostly by a fixed amount for each term.
"""

from collections.abc import Callable

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models
from bicsel.inference.posterior.draws import stretched
from bicsel.inference.workspace import Workspace
from bicsel.support import Flags, Floats, Ints


def corrections(space: Workspace, reach: float) -> Floats:
    """By column: what to add to its charge, so that the winner's drops and likely adds get their real scores."""
    quadratic = space.quadratic
    (winner,), (columns, places, sizes) = quadratic.sizes_of([space.winner]), space.entries()
    is_drop, near = sizes == winner[places], np.tile(winner, (len(columns) + 1, 1))
    near[np.arange(len(columns)), places] = sizes * ~is_drop
    estimates = space.estimates(Models(quadratic.terms, near))
    costs = estimates[:-1] - estimates[-1]
    order = np.argsort(np.where(is_drop, -np.inf, costs))[: len(space.winner) + EFFORT.refitted_entries]
    order = order[is_drop[order] | (costs[order] < reach)]
    scores = space.scores(Models(quadratic.terms, near[np.append(order, -1)]))
    misses, found = scores[:-1] - scores[-1] - costs[order], np.zeros(len(quadratic.columns))
    found[columns[order]] = misses * ~is_drop[order]
    # A term that is never dropped is still swapped for a near copy, and the quadratic judges that well.
    may_drop = is_drop[order] & (costs[order] + misses.clip(max=0) < reach)
    by_place = np.bincount(places[order], -misses * may_drop, len(quadratic.terms))
    return found + np.repeat(by_place, quadratic.widths)


def is_faithful(space: Workspace, reach: float) -> bool:
    """Whether the rows are many, and the quadratic gives about the real score of each likely move from the winner."""
    rows, error = EFFORT.faithful
    if space.scoring.sample.n < rows * (space.winner.width + 5) or space.refit(space.winner).separating is not None:
        return False
    near = space.near_winner()[1]
    real, estimated = (scores - scores[0] for scores in (space.scores(near), space.estimates(near)))
    return bool(np.abs(real - estimated)[np.minimum(real, estimated) < reach / 2].max() < error)


class CheckedRuns:
    """Short runs of the sampler on the corrected quadratic. One refit at the end of each decides whether it stands."""

    def __init__(self, space: Workspace, corrected: Floats, run: Callable[[Ints, int, Floats, Flags], None]) -> None:
        """`run` takes so many steps from some sizes, in place, and fills in each place's share and the models met."""
        self.space, self.corrected, self.run = space, corrected, run
        (self.sizes,) = space.quadratic.sizes_of([space.winner])
        self.miss, self.length = self._miss(self.sizes), 16

    def _miss(self, sizes: Ints) -> float:
        model = Models(self.space.quadratic.terms, sizes[None])
        added = self.corrected[self.space.quadratic.starts[:-1] + sizes - 1] @ (sizes > 0)
        return float((self.space.scores(model) - self.space.estimates(model))[0] - added)

    def walk(self, most: int, random: np.random.Generator, inside: Flags) -> Floats:
        """Two runs, by Metropolis' rule. They grow to `most` steps while they stand, and shrink when they do not."""
        total, runs = np.zeros(len(self.sizes)), []
        for _ in range(2):
            sizes, shares = self.sizes.copy(), np.zeros(len(self.sizes))
            self.run(sizes, self.length, shares, met := np.empty((self.length, len(sizes)), bool))
            if stands := (miss := self._miss(sizes)) - self.miss < 2 * random.exponential():
                self.sizes, self.miss = sizes, miss
            self.length = max(min(self.length * 3 // 2, most) if stands else self.length // 2, 4)
            total += (shares if stands else self.sizes > 0) / 2
            runs.append(stretched(met if stands else self.sizes[None] > 0, len(inside)))
        inside[:] = stretched(np.concatenate(runs), len(inside))
        return total
