"""A private place to fit more models, so that the result behind a `Selection` is never changed."""

import numpy as np

from bicsel.engine import Model, Models, WorkingSet
from bicsel.search.outside import take_in_rivals
from bicsel.search.result import SearchResult
from bicsel.search.subsets import one_move_from, scored
from bicsel.support import Floats, Ints


class Workspace(WorkingSet):
    """It is accurate near the `winner`, and starts with these terms, by default those of the search."""

    def __init__(self, result: SearchResult, terms: Ints | None = None) -> None:
        super().__init__(result.problem)
        self.scoring, self.winner = result.scoring, result.fit.model
        self.add(result.quadratic.terms if terms is None else terms)
        if not self.quadratic.is_exact:  # from another start, a fit that is not convex could end elsewhere
            self.fits[self.winner] = fit = result.refit or result.fit
            if fit.separating is not None and not result.problem.family.has_parameters:
                self.separating[self.winner] = fit.separating
        if not self.quadratic.is_exact or result.fit.deviance < self.quadratic.resolution:
            self.anchor_at(self.winner)

    def take_in_rivals(self, model: Model, count: int) -> Floats:
        return take_in_rivals(self, self.scoring, self.refit(model), count)

    def entries(self) -> tuple[Ints, Ints, Ints]:
        """Each size in which a term of the set may be in a model: its last column, the term's place, and the size."""
        starts, columns = self.quadratic.starts, np.flatnonzero(self.scoring.charges_of(self.quadratic) < np.inf)
        places = np.searchsorted(starts, columns, side="right") - 1
        return columns, places, columns - starts[places] + 1

    def near_winner(self) -> tuple[Ints, Models]:
        """The moves away from the winner; and the winner itself, followed by the models that they lead to."""
        moves, near = one_move_from(self.quadratic, self.scoring, self.winner, resizing=False)
        return moves, near._replace(sizes=np.concatenate([self.quadratic.sizes_of([self.winner]), near.sizes]))

    def scores(self, models: Models) -> Floats:
        """On the scale of a deviance, whatever the criterion. Outside least squares it costs a refit each."""
        return scored(self, self.scoring, models).scores

    def estimates(self, models: Models) -> Floats:
        return self.scoring.estimate(self.quadratic, self.quadratic.sizes_of(models))
