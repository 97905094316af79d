"""Rows that are related: the covariance tau K."""

import numpy as np

from bicsel.covariance.columns import Columns
from bicsel.covariance.effects import Variance
from bicsel.covariance.precision import Fitted, Precision
from bicsel.data import Rows
from bicsel.errors import InputError
from bicsel.support import Floats, parallel


class Kinship(Variance):
    def __init__(self, matrix: Floats, curvature: float, largest: float) -> None:
        self.matrix, self.square = matrix, float(matrix.diagonal().mean())
        super().__init__("kinship", curvature * self.square, min(largest, 100) / self.square)

    def belongs_to(self, rows: Rows) -> bool:
        return rows.kinship is not None

    def pieces(self, values: list[float]) -> float:
        return len(self.matrix) / 10

    def over(self, inner: Precision, values: list[float], weights: Floats | None) -> Precision:
        return _Related(self, self.ratio(values), weights)


class _Related(Precision):
    """M = R (I + tau R K R)^-1 R, where R is the root of a diagonal Hessian."""

    is_dear = True

    def __init__(self, kinship: Kinship, ratio: float, weights: Floats | None) -> None:
        from scipy.linalg import lapack

        self.kinship, self.ratio = kinship, ratio
        self.roots = np.ones(len(kinship.matrix)) if weights is None else np.sqrt(weights)
        matrix = kinship.matrix * (ratio * self.roots)
        matrix *= self.roots[:, None]
        matrix.flat[:: len(matrix) + 1] += 1
        with parallel.blas_on_all_threads():
            self.lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise InputError("kinship is far from positive semidefinite, and so cannot be a covariance. Make it anew.")
        self.log_det = 2 * float(np.log(self.lower.diagonal()).sum())

    def _half(self, block: Floats, transposed: bool = False) -> Floats:
        from scipy.linalg import lapack

        return lapack.dtrtrs(self.lower, block.T, lower=True, trans=transposed)[0].T

    def times(self, block: Floats) -> Floats:
        return self._half(self._half(block * self.roots), True) * self.roots

    def gram(self, columns: Columns) -> Floats:
        if columns.squares is not None:
            halves = (self._half(strip * self.roots).T for strip in columns.strips())
            return np.concatenate([columns.pair(half, half) for half in halves])
        half = self._half(columns.at() * self.roots)
        return half @ half.T

    def fitted(self, block: Floats) -> list[Fitted]:
        return [Fitted(self.kinship, self.ratio * self.times(block) @ self.kinship.matrix)]
