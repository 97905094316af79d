"""The deviance as a quadratic in the standardized coefficients of some terms, with the base model solved out.

This is all that a solver sees. It is exact for Gaussian data; for other families it holds near its anchor.
"""

from copy import copy
from typing import Self

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.design.base import Design, Sums, ranges, starts_of
from bicsel.engine.expansion import Job, expand, total
from bicsel.engine.scaling import Scaling
from bicsel.families.base import Family
from bicsel.kernels.supports import solve_supports

NO_TERMS = np.empty(0, np.int64)


class Quadratic:
    """Its arrays are replaced and never written to, so a shallow copy is a snapshot.

    `gram`, `gradient`, `anchor` and `value` are as `kernels.supports` describes. At b, the best base coefficients
    are `base_coef + base_root @ (base_pull - cross @ (b - anchor))`, where base_root makes its Hessian the identity.
    """

    def __init__(self, source: Design, family: Family, base: Floats, base_coef: Floats) -> None:
        self.source, self.family, self.base, self.base_coef = source, family, base, base_coef
        self.scaling: Scaling
        self.terms = self.columns = NO_TERMS
        self.starts = np.zeros(1, np.int64)
        self.anchor = self.gradient = np.empty(0)
        self.gram, self.cross = np.empty((0, 0)), np.empty((len(base), 0))
        self.base_root, self.base_pull = np.eye(len(base)), np.zeros(len(base))
        self.value = self.deviance = np.inf  # at the anchor, with the base model solved out and as it stands

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, float, Ints]:
        """The first arguments of every solver."""
        return self.gram, self.gradient, self.anchor, self.value, self.starts

    @property
    def resolution(self) -> float:
        """A deviance below this has lost most of its digits to rounding, and calls for a nearer anchor."""
        return 1e-7 * self.value

    def base_at(self, coef: Floats) -> Floats:
        return self.base_coef + (self.base_pull - (coef - self.anchor).dot(self.cross.T)).dot(self.base_root.T)

    def solve(self, sizes: Ints) -> tuple[Floats, Floats, Ints, float]:
        """Each model's least-squares coefficients, deviance and rank, and the last one's smallest pivot."""
        return solve_supports(*self.arrays, sizes)

    def add(self, terms: Ints, sums: Sums | None = None) -> None:
        """Take in more terms at zero. `sums` is their expansion, if a first pass has already made it."""
        known = len(self.columns) if self.family.quadratic else 0
        self.terms = np.concatenate([self.terms, terms])
        self.columns = self.source.columns_of(self.terms)
        self.starts = np.arange(len(self.terms) + 1)
        if len(self.columns) > len(self.terms):
            self.starts = starts_of(self.source.starts[self.terms + 1] - self.source.starts[self.terms])
        anchor, self.anchor = self.anchor, np.zeros(len(self.columns))
        self.anchor[: len(anchor)] = anchor
        self._absorb(sums or self._expand(known), known, terms if known else self.terms)

    def move_to(self, coef: Floats, base_coef: Floats, refresh: bool) -> None:
        """Anchor at new coefficients by a pass over the data; with `refresh`, renew the Hessian too."""
        self.anchor, self.base_coef = coef, base_coef
        known = 0 if refresh and not self.family.quadratic else None
        self._absorb(self._expand(known), known, self.terms)

    def learn_from(self, before: Self) -> None:
        """Correct an old Hessian along the step just taken, as BFGS does. On a path the next step is much the same."""
        step, change = self.anchor - before.anchor, before.gradient - self.gradient
        expected = self.gram.dot(step)
        seen, assumed = float(step.dot(change)), float(step.dot(expected))
        if 0.2 * assumed < seen < 5 * assumed:
            self.gram = self.gram + np.array([change / seen, -expected / assumed]).T.dot(np.array([change, expected]))

    def sum_at(self, coef: Floats, base_coef: Floats, job: Job) -> Sums:
        """The sum of `job` over tiles of rows, at these coefficients."""
        return total(
            self.source, self.columns, self.family, self.base, self.scaling.to_raw(coef, self.terms), base_coef, job
        )

    def subset(self, chosen: Ints) -> Self:
        """The quadratic of some of its terms, given by their places in it, with the others fixed at zero."""
        part, columns = copy(self), chosen
        part.starts = np.arange(len(chosen) + 1)
        if len(self.columns) > len(self.terms):
            columns = ranges(self.starts[chosen], self.starts[chosen + 1])
            part.starts = starts_of(self.starts[chosen + 1] - self.starts[chosen])
        gradient, gone = self.gradient, self.anchor.copy()
        gone[columns] = 0
        if np.count_nonzero(gone):
            gradient = gradient + self.gram @ gone
            part.value += float(gone @ (self.gradient + gradient))
            part.base_pull = self.base_pull + self.cross @ gone
        part.terms, part.columns, part.anchor = self.terms[chosen], self.columns[columns], self.anchor[columns]
        part.gradient, part.cross = gradient[columns], self.cross.take(columns, 1)
        part.gram = self.gram.take(columns, 0).take(columns, 1)
        return part

    def linear_predictor(self, coef: Floats, base_coef: Floats) -> Floats:
        """For one fit or several, without the offset."""
        eta, raw = base_coef @ self.base, self.scaling.to_raw(coef, self.terms)
        used = np.flatnonzero(np.atleast_2d(raw).any(axis=0))
        if len(used):
            eta += self.source.multiply(self.columns[used], raw[..., used])
        return eta

    def _expand(self, known: int | None) -> Sums:
        raw = self.scaling.to_raw(self.anchor, self.terms) if np.count_nonzero(self.anchor) else None
        return expand(self.source, self.columns, self.family, self.base, raw, self.base_coef, known)

    def _absorb(self, sums: Sums, known: int | None, renewed: Ints) -> None:
        self.deviance, base_pull, products = sums[:3]
        if known is not None:
            base_gram, cross, rows = sums[3:6]
            if not self.family.quadratic:
                self.base_root = inverse_root(base_gram)
                cross = self.base_root.T @ cross
            if len(renewed):
                self._absorb_hessian(cross, rows, known, renewed)
        self.base_pull = base_pull.dot(self.base_root)
        self.value = self.deviance - float(self.base_pull.dot(self.base_pull))
        if len(self.terms):
            self.gradient = self.scaling.standardize(products, self.terms) - self.base_pull.dot(self.cross)

    def _absorb_hessian(self, cross: Floats, rows: Floats, known: int, renewed: Ints) -> None:
        standardize = self.scaling.standardize
        cross = standardize(cross, renewed)
        columns = standardize(standardize(rows, self.terms).T, renewed)
        self.cross = np.concatenate([self.cross, cross], axis=1) if known else cross
        columns -= self.cross.T.dot(cross)
        if known:
            gram = np.empty((len(columns), len(columns)))
            gram[:known, :known], gram[:, known:], gram[known:, :known] = self.gram, columns, columns[:known].T
        self.gram = gram if known else columns


def inverse_root(gram: Floats) -> Floats:
    """A matrix R with R @ R.T the inverse of `gram`. A direction without curvature, as in separation, stays finite."""
    if len(gram) <= 1:
        return 1 / np.sqrt(np.maximum(gram, 1e-300))
    values, vectors = np.linalg.eigh(gram)
    return vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1] + 1e-300))
