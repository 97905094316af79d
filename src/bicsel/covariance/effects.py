"""Effects that the rows of a level share: random ones, with the covariance tau Z Z', and absorbed ones, its limit."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bicsel.covariance.columns import Columns, dense, level_sums
from bicsel.covariance.precision import Fitted, Parameter, Part, Precision, conjugate_gradients
from bicsel.data import Grouping, Rows
from bicsel.design.base import TILE, starts_of
from bicsel.design.sparse import Sparse, by_level
from bicsel.effort import EFFORT
from bicsel.support import Floats, Ints

NEARLY_FREE = 1e6  # the variance of absorbed effects where estimates can be infinite, as in a level with no events
NO_INFORMATION = 1e-11  # the share of a level's own that the other absorbed levels may leave of it


class Variance(Part):
    """Its first parameter is log(1 + tau * information), where that is what a level has of it on average."""

    square: float  # the mean of its covariance's diagonal at tau = 1

    def __init__(self, name: str, information: float, largest: float) -> None:
        self.name, self.information = name, information
        self.parameters = (Parameter(1.0, 0.0, math.log1p(min(max(largest * information, 1), 1e10))),)

    def ratio(self, values: list[float]) -> float:
        """tau."""
        return math.expm1(values[0]) / self.information

    def row_variance(self, values: list[float]) -> float:
        """What it adds to an average row's, in units of the noise's."""
        return self.ratio(values) * self.square

    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        return {f"variance[{self.name}]": self.ratio(values) * variance}


class Effect(Variance):
    """Z has each row's value in the column of its code. The values are ones for an intercept."""

    within: str | None = None  # the name of the factor whose levels it has; None if they come from time
    column: str | None = None  # if it is a slope, the name of the term or the time that it multiplies
    grouping: Grouping | None = None  # if it is the intercept of one that new rows can have too

    def __init__(self, name: str, codes: Ints, values: Floats | None, curvature: float, largest: float) -> None:
        self.codes, self.levels = codes, int(codes.max()) + 1
        self.values = np.ones(len(codes)) if values is None else values
        self.square = float(self.values @ self.values) / len(codes)
        super().__init__(name, curvature * self.square * len(codes) / self.levels, largest / (self.square or 1))

    def belongs_to(self, rows: Rows) -> bool:
        if self.within is None:
            return rows.time is not None
        return any(each.name == self.within for each in rows.groupings)

    def pieces(self, values: list[float]) -> float:
        return self.levels if self.parameters else math.inf

    def sums(self, block: Floats) -> Floats:
        """Z' times each row of `block`, as levels by those."""
        return level_sums(block, self.codes, self.values, self.levels)

    def share(self, by_level: Floats) -> Fitted:
        return Fitted(self, by_level.T.take(self.codes, axis=1) * self.values, by_level)


class Absorbed(Effect):
    def __init__(self, grouping: Grouping, can_separate: bool) -> None:
        super().__init__(grouping.name, grouping.labels.codes, None, 1.0, 1.0)
        self.grouping, self.within = grouping, grouping.name
        self.parameters, self.fixed = (), NEARLY_FREE if can_separate else math.inf

    def ratio(self, values: list[float]) -> float:
        return self.fixed

    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        return {}


class Nested(Precision):
    """For an effect in whose levels all inner parts lie, so that Z'MZ is diagonal.

    With the loads u = M z, the new M is M - u u' / (z'Mz + 1 / tau) in each level.
    """

    def __init__(self, inner: Precision, effect: Effect, ratio: float) -> None:
        self.inner, self.effect, self.is_dear = inner, effect, inner.is_dear
        self.loads, information = inner.loading(effect)
        if ratio < math.inf:
            growth = 1 + ratio * information
            self.shrinkage = (ratio / growth)[:, None]
        else:
            growth = np.where(information > 0, information, 1)
            self.shrinkage = ((information > 0) / growth)[:, None]
        own = float(np.log(growth).sum())
        self.log_det = inner.log_det + own
        self.absorbed_log_det = inner.absorbed_log_det + own * isinstance(effect, Absorbed)

    def _effects(self, block: Floats) -> Floats:
        return level_sums(block, self.effect.codes, self.loads, self.effect.levels) * self.shrinkage

    def _sums(self, columns: Columns) -> Any:
        return columns.level_sums(self.effect, self.effect.codes, self.loads, self.effect.levels)

    def times(self, block: Floats) -> Floats:
        lost = self._effects(block).T.take(self.effect.codes, axis=1)
        return np.subtract(self.inner.times(block), np.multiply(lost, self.loads, out=lost), out=lost)

    def gram(self, columns: Columns) -> Floats:
        sums = self._sums(columns) * np.sqrt(self.shrinkage)
        return self.inner.gram(columns) - columns.pair(sums, sums)

    def level_sums(self, columns: Columns, effect: Effect) -> Any:
        def make() -> Any:
            own, values = self.effect, self.loads * effect.values
            if (cells := effect.levels * own.levels) <= TILE:
                return np.bincount(effect.codes * own.levels + own.codes, values, cells).reshape(effect.levels, -1)
            return (
                by_level(effect.codes, values, effect.levels) @ by_level(own.codes, np.ones(len(values)), own.levels).T
            )

        overlap = self.inner.memo.get((self.effect, effect), None, make)
        return self.inner.level_sums(columns, effect) - overlap @ (self._sums(columns) * self.shrinkage)

    def fitted(self, block: Floats) -> list[Fitted]:
        share = self.effect.share(self._effects(block))
        return [share, *self.inner.fitted(block - share.by_row)]

    def diagonal(self) -> Floats | None:
        inner = self.inner.diagonal()
        return None if inner is None else inner - self.loads**2 * self.shrinkage[self.effect.codes, 0]


class Eliminated(Precision):
    """M - M Z S^-1 Z'M for several effects at once, where `solve` applies S^-1 to an array of all their levels."""

    solve: Callable[[Floats], Floats]

    def __init__(self, inner: Precision, effects: Sequence[Effect]) -> None:
        self.inner, self.effects, self.is_dear = inner, effects, inner.is_dear
        self.log_det, self.absorbed_log_det = inner.log_det, inner.absorbed_log_det

    def _shares(self, block: Floats) -> list[Fitted]:
        image, starts = self.inner.times(block), starts_of([effect.levels for effect in self.effects])
        solved = self.solve(np.concatenate([effect.sums(image) for effect in self.effects]))
        return [effect.share(solved[starts[at] : starts[at + 1]]) for at, effect in enumerate(self.effects)]

    def times(self, block: Floats) -> Floats:
        return self.inner.times(block - sum(share.by_row for share in self._shares(block)))

    def gram(self, columns: Columns) -> Floats:
        sums = np.concatenate([dense(self.inner.level_sums(columns, effect)) for effect in self.effects])
        return self.inner.gram(columns) - columns.pair(sums, self.solve(sums))

    def fitted(self, block: Floats) -> list[Fitted]:
        shares = self._shares(block)
        return shares + self.inner.fitted(block - sum(share.by_row for share in shares))


class Crossing:
    """The effects that no order makes nested, and their Z. `has_sums` says that inner parts need only sums by level."""

    def __init__(self, effects: Sequence[Effect], has_sums: bool) -> None:
        self.effects, self.levels = effects, sum(effect.levels for effect in effects)
        self.is_small = self.levels * len(effects[0].codes) <= EFFORT.dense_indicators
        self.has_matrix = has_sums or self.is_small or self.levels <= EFFORT.crossed_levels[0]

    @cached_property
    def indicators(self) -> Columns:
        from scipy.sparse import vstack

        matrix = vstack([by_level(effect.codes, effect.values, effect.levels) for effect in self.effects], "csr")
        if self.levels * matrix.shape[1] <= 4 * TILE:
            return Columns.of_block(matrix.toarray())
        return Columns(Sparse(matrix.T), np.arange(self.levels))


class Crossed(Eliminated):
    """S = Z'MZ + 1 / tau is factored if it is small enough. If not it is solved by iteration.

    Its log determinant is then that of its diagonal, which is close where every level meets many of the others.
    """

    def __init__(self, inner: Precision, crossing: Crossing, ratios: list[float], weights: Floats | None) -> None:
        super().__init__(inner, effects := crossing.effects)
        self.crossing = crossing
        ridges = np.repeat(1 / np.maximum(ratios, 1e-30), [effect.levels for effect in effects])
        plain = np.concatenate([e.sums((e.values if weights is None else e.values * weights)[None]) for e in effects])
        diagonal = np.maximum(plain[:, 0] + ridges, 1e-300)
        matrix = inner.memo.get(crossing, None, self._information) if crossing.has_matrix else None
        if matrix is not None and crossing.levels <= EFFORT.crossed_levels[1]:
            own = self._factor(dense(matrix) + np.diag(ridges), np.sqrt(diagonal))
        else:
            if matrix is not None:
                diagonal = np.maximum(matrix.diagonal() + ridges, 1e-6 * diagonal)
            own = float(np.log(diagonal).sum())

            def times(block: Floats) -> Floats:
                return (
                    _information_times(inner, effects, block.T) if matrix is None else matrix @ block.T
                ).T + block * ridges

            self.solve = lambda sums: conjugate_gradients(times, sums.T, diagonal, 1e-20).T
        own -= float(np.log(ridges[ridges > 0]).sum())
        self.log_det += own
        self.absorbed_log_det += own * all(isinstance(effect, Absorbed) for effect in effects)

    def _information(self) -> Any:
        """Z'MZ."""
        from scipy.sparse import vstack

        parts = [self.inner.level_sums(self.crossing.indicators, effect) for effect in self.effects]
        return (
            np.concatenate([*map(dense, parts)])
            if any(isinstance(p, np.ndarray) for p in parts)
            else vstack(parts, "csr")
        )

    def _factor(self, matrix: Floats, scale: Floats) -> float:
        """With pivots, since absorbed factors determine some of each other's levels. Returns the log determinant."""
        from scipy.linalg import lapack

        matrix /= np.outer(scale, scale)
        lower, pivots, rank, _ = lapack.dpstrf(matrix, tol=NO_INFORMATION, lower=True)
        rank *= matrix.diagonal().max() > NO_INFORMATION  # LAPACK takes any first pivot
        lower, live = np.asfortranarray(lower[:rank, :rank]), pivots[:rank] - 1

        def solve(sums: Floats) -> Floats:
            out = np.zeros(sums.shape)
            if rank:
                out[live] = lapack.dpotrs(lower, sums[live] / scale[live, None], lower=True)[0] / scale[live, None]
            return out

        self.solve = solve
        return 2 * float(np.log(lower.diagonal() * scale[live]).sum())

    def diagonal(self) -> Floats | None:
        if not self.crossing.is_small or (inner := self.inner.diagonal()) is None:
            return None
        image = self.inner.memo.get((self.crossing,), None, lambda: self.inner.times(self.crossing.indicators.at()))
        return inner - np.einsum("ij,ij->j", image, self.solve(image))


def _information_times(inner: Precision, effects: Sequence[Effect], values: Floats) -> Floats:
    """Z'MZ times an array of all the effects' levels."""
    parts = np.split(values, np.cumsum([effect.levels for effect in effects[:-1]], dtype=int))
    image = inner.times(np.sum([effect.share(part).by_row for effect, part in zip(effects, parts, strict=True)], 0))
    return np.concatenate([effect.sums(image) for effect in effects])
