"""How alike terms are: their correlation, or for terms of several columns the first canonical one."""

import numpy as np

from bicsel.design.base import starts_of
from bicsel.engine import Problem, inverse_root
from bicsel.support import Floats, Ints

PURE = 0.5  # terms that are less alike than this are not taken for one signal (Wang, Sarkar, Carbonetto and Stephens)


class Likeness:
    """From the Gram matrix of centred columns, and where each term starts."""

    def __init__(self, gram: Floats, starts: Ints) -> None:
        diagonal = gram.diagonal()
        self.gram, self.starts, self.scales = gram, starts, diagonal.clip(1e-300) ** -0.5 * (diagonal > 0)
        self.roots = {place: self._root(place) for place in np.flatnonzero(np.diff(starts) > 1).tolist()}

    @classmethod
    def plain(cls, problem: Problem, terms: Ints) -> "Likeness":
        """Of the terms' own columns, whatever the family and the covariance."""
        design, family = problem.design.single, problem.family
        weights = family.weights_of(np.ones((1, design.rows)))
        gram, (sums,) = design.gram(design.columns_of(terms), family.weights, weights)
        return cls(gram - np.outer(sums, sums / family.total), starts_of(np.diff(design.starts)[terms]))

    def _columns(self, place: int) -> slice:
        return slice(self.starts[place], self.starts[place + 1])

    def _root(self, place: int) -> Floats:
        own = self._columns(place)
        return inverse_root(self.gram[own, own] * self.scales[own] * self.scales[own, None])

    def to(self, place: int) -> Floats:
        """Of each term to this one."""
        own = self._columns(place)
        cross = self.gram[own] * self.scales * self.scales[own, None]
        cross = self.roots[place].T @ cross if place in self.roots else cross
        found = np.sqrt(np.square(cross).sum(axis=0))[self.starts[:-1]]
        for other, root in self.roots.items():
            block = cross[:, self._columns(other)] @ root
            found[other] = np.linalg.norm(block, 2) if block.size else 0.0
        return found.clip(max=1)
