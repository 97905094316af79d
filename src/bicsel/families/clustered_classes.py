"""A multinomial response in clusters, each of which has a normal effect on the log odds of each class.

Each fit gets its best effects u, and its deviance is D(eta + u) + |u|^2 / variance. With a cluster's Hessian A,
Laplace's approximation adds log det(1 + variance A). The variance is held at one model's fit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from bicsel.design.base import starts_of
from bicsel.families.base import Family
from bicsel.families.multinomial import Contrasted, Multinomial, helmert
from bicsel.support import Floats, Ints, changed

VARIANCES = 1e-4, 50.0  # past the larger, Laplace's approximation says nothing


class Clusters:
    def __init__(self, codes: Ints) -> None:
        self.codes, self.order, self.starts = codes, codes.argsort(kind="stable"), starts_of(np.bincount(codes))[:-1]

    def sums(self, values: Floats) -> Floats:
        """From rows on the last axis to clusters on the first."""
        return np.moveaxis(np.add.reduceat(values[..., self.order], self.starts, axis=-1), -1, 0)


@dataclass(slots=True)
class _Profiled(Contrasted):
    """Its Hessian is less B' P B, where P = (A + 1 / variance)^-1 and B ties the effects to the coefficients."""

    clusters: Clusters
    effects: Floats  # clusters by contrasts
    by_row: Floats  # contrasts by contrasts by rows: each row's Hessian
    inverses: np.ndarray  # P

    def _ties(self, block: Floats) -> Floats:
        ties = np.stack([self.clusters.sums(self.by_row * column) for column in block], axis=2)
        return ties.reshape(*self.effects.shape, -1)

    def gram(self, block: Floats, known: int) -> Floats:
        ties = self._ties(block)
        lost = ties.reshape(self.effects.size, -1).T @ (self.inverses @ ties).reshape(self.effects.size, -1)
        return (Contrasted.gram(self, block, 0) - lost)[known:]

    def moves(self, block: Floats, root: Floats) -> Iterator[tuple[slice, Floats]]:
        follow = self.inverses @ self._ties(block) @ root
        return ((rows, own - follow[self.clusters.codes[rows]]) for rows, own in Contrasted.moves(self, block, root))

    def passed_on(self, pull: Floats) -> Floats:
        taken = (self.inverses @ self.clusters.sums(pull)[..., None])[self.clusters.codes, :, 0]
        return pull - np.einsum("abi,ib->ai", self.by_row, taken)


class ClusteredClasses(Multinomial):
    is_rowwise, holds_noise = False, True
    row_losses = None  # type: ignore[assignment]
    unclustered: Family
    clusters: Clusters

    def __init__(self, plain: Family, eta: Floats) -> None:
        """With the variance that is best for the terms' linear predictor `eta`."""
        from scipy.optimize import minimize_scalar

        vars(self).update(vars(plain), unclustered=plain, clusters=Clusters(plain.rows.clusters[0].labels.codes))
        self.start = np.zeros((len(self.clusters.starts), len(eta)))

        def height(log_variance: float) -> float:
            self.variance = math.exp(log_variance)
            at = self.at(eta, self.y, self.weights)
            self.start = at.effects
            return at.deviance

        height(minimize_scalar(height, bounds=np.log(VARIANCES), options={"xatol": 0.02}).x)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _Profiled:  # type: ignore[override]
        clusters, basis, ridge = self.clusters, helmert(len(y)), np.eye(len(eta)) / self.variance
        effects, step, last = self.start, 0 * self.start, math.inf
        for _ in range(100):
            at = Multinomial.at(eta + (trial := effects + step).T[:, clusters.codes], y, weights)
            if (deviance := at.deviance + float(np.square(trial).sum()) / self.variance) > last * (1 + 1e-12):
                step /= 2
                continue
            squares = (basis[:, :, None] * basis[:, None]).reshape(len(y), -1).T @ at.weighted
            by_row = squares.reshape(*ridge.shape, -1) - (basis.T @ at.weighted)[:, None] * (basis.T @ at.chances)
            inverses, slopes = (
                np.linalg.inv(clusters.sums(by_row) + ridge),
                clusters.sums(at.residual) - trial / self.variance,
            )
            effects, step, last = trial, (inverses @ slopes[..., None])[..., 0], deviance
            if not np.vdot(step, slopes) > 1e-9:
                break
        found = _Profiled(
            last, at.residual, at.curvature, at.chances, at.weighted, clusters, effects + step, by_row, inverses
        )
        # The determinant moves with eta as Firth's does. The last step is taken on trust.
        spreads = (basis @ inverses @ basis.T)[clusters.codes]
        pull = at.pull(np.einsum("ikk->ki", spreads) - 2 * np.einsum("ikl,li->ki", spreads, at.chances))
        moves = step[clusters.codes]
        found.deviance += 2 * float(np.vdot(pull.T, moves)) - float(np.vdot(step, slopes))
        found.deviance -= float(np.linalg.slogdet(inverses / self.variance)[1].sum())
        found.residual = at.residual - np.einsum("abi,ib->ai", by_row, moves) - found.passed_on(pull)
        return found

    @property
    def independent(self) -> Family:
        return self.unclustered

    def effects(self, eta: Floats) -> Floats:
        """Clusters by contrasts."""
        return self.at(eta, self.y, self.weights).effects

    def with_effects(self, eta: Floats) -> Floats:
        return eta + self.effects(eta).T[:, self.clusters.codes]

    def on(self, share: Floats) -> Self:
        plain = self.unclustered.on(share)
        return changed(self, **vars(plain), unclustered=plain)

    def cluster_scores(self, eta: Floats, block: Floats) -> Floats:
        """Clusters by coefficients, enlarged for the leverage that an average cluster has."""
        residual, count = self.derivatives(eta).residual, len(self.start)
        scores = np.concatenate([self.clusters.sums(residual * column) for column in block], axis=1)
        return scores * math.sqrt(count / max(count - len(block), count / 4))
