"""Rows in time. Noise with a scale is autoregressive itself; otherwise a hidden series of that kind is added."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from bicsel.covariance.columns import Columns
from bicsel.covariance.effects import Effect, Eliminated
from bicsel.covariance.precision import Hessian, Parameter, Part, Precision
from bicsel.data import Rows
from bicsel.design.base import TILE
from bicsel.families.derivatives import Derivatives
from bicsel.families.products import weighted_gram
from bicsel.kernels.dependence import FORWARD, INVERSE, TRANSPOSED, run_filter
from bicsel.support import Floats, Ints
from bicsel.support.parallel import shares, spread

UNEVEN = 0.15  # of a step, by which a gap may miss a whole number of them, as months do
WALK = 7.0  # the inverse tanh of a correlation that a million rows cannot tell from 1


class Timeline:
    """The rows in `order` of series and time, each with the `gaps` before it: in steps, and infinite for a first."""

    def __init__(self, times: Floats, series: Ints | None) -> None:
        self.times, self.series = times, np.zeros(len(times), np.int64) if series is None else series
        rises, changes = np.diff(times), np.diff(self.series)
        self.order: Ints | None = None  # None where they are in it already
        if changes.min() < 0 or ((rises < 0) & (changes == 0)).any():
            self.order = np.lexsort((times, self.series))
            rises, changes = np.diff(times[self.order]), np.diff(self.series[self.order])
        real = rises[(changes == 0) & (rises > 0)]
        self.step = float(np.quantile(real[:: len(real) // 1000 + 1], 0.5, method="lower")) if len(real) else 1.0
        self.gaps = np.append(np.inf, np.where(changes == 0, rises / self.step, np.inf))
        whole = np.maximum(np.rint(gaps := real / self.step), 1)
        self.is_regular = bool((np.abs(gaps - whole) <= UNEVEN * np.sqrt(whole)).all())
        if self.is_regular:
            np.rint(self.gaps, out=self.gaps)
        self.has_ties = not self.gaps.all()

    def in_time(self, block: Floats) -> Floats:
        return block if self.order is None else block.take(self.order, axis=-1)

    def in_rows(self, block: np.ndarray) -> np.ndarray:
        return block if self.order is None else block.take(self._places, axis=-1)

    @cached_property
    def _places(self) -> Ints:
        assert self.order is not None
        return np.argsort(self.order)

    @cached_property
    def runs(self) -> Ints:
        """In time: how many rows come just before each, a step apart."""
        places = np.arange(len(self.gaps))
        return places - np.maximum.accumulate(np.where(self.gaps == 1, 0, places))

    @cached_property
    def steps(self) -> Floats:
        """By row: the steps since the earliest time."""
        times, codes = np.unique(self.times, return_inverse=True)
        gaps = np.diff(times, prepend=times[0]) / self.step
        return np.cumsum(np.rint(gaps) if self.is_regular else gaps)[codes]


def _decay(correlation: float, gaps: Floats) -> Floats:
    """The correlation of an AR(1) series across each gap."""
    sizes = abs(correlation) ** gaps
    return sizes if correlation >= 0 else sizes * np.cos(np.pi * np.where(gaps < np.inf, gaps, 0))


class Autoregression(Part):
    """Its parameters are the inverse tanh of the partial autocorrelations at `lags`. Those at other lags are zero.

    A row is predicted from the unbroken run before it, or across a gap from one row. For AR(1) that is exact.
    """

    def __init__(self, timeline: Timeline, lags: Sequence[int] = (1,)) -> None:
        self.timeline, self.lags, self.order = timeline, tuple(lags), max(lags)
        self.parameters = (Parameter(0.5, -WALK, WALK), *[Parameter(0.0, -3.0, 3.0)] * (len(lags) - 1))
        self.search_price = 2 * sum(math.log(lag - 1) for lag in lags[1:])
        # Rows of one kind share their filter: those with a run of 1 to `order` before them, then those after each gap.
        breaks = timeline.runs == 0
        self.gaps, after = np.unique(timeline.gaps[breaks], return_inverse=True)
        self.kinds = np.minimum(timeline.runs, self.order) - 1
        self.kinds[breaks] = self.order + after
        self.counts = np.bincount(self.kinds, minlength=self.order + len(self.gaps))

    def filter(self, values: list[float]) -> "Filter":
        """By Durbin and Levinson's recursion. Its output has the variance of the innovations in every row."""
        taps, left = np.zeros((len(self.counts), self.order + 1)), np.empty(len(self.counts))
        partials, slopes, share = dict(zip(self.lags, map(math.tanh, values), strict=True)), list[float](), 1.0
        for lag in range(1, self.order + 1):
            partial = partials.get(lag, 0.0)
            slopes = [*(near - partial * far for near, far in zip(slopes, slopes[::-1], strict=True)), partial]
            taps[lag - 1, 1 : lag + 1], left[lag - 1] = slopes, (share := share * (1 - partial * partial))
        taps[self.order :, 1] = across = _decay(partials[1], self.gaps)
        taps[:, 0], left[self.order :] = -1, np.maximum(1 - across * across, 1e-12)
        left /= share
        return Filter(self, -taps / np.sqrt(left)[:, None], float(self.counts @ np.log(left)))

    def belongs_to(self, rows: Rows) -> bool:
        return rows.time is not None

    def pieces(self, values: list[float]) -> float:
        return len(self.kinds) * (1 - abs(math.tanh(values[0]))) / 2 + self.counts[-1]

    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        partials = dict(sorted(zip(self.lags, map(math.tanh, values), strict=True)))
        found = {"autocorrelation" + f"[{lag}]" * (lag > 1): partial for lag, partial in partials.items()}
        return found | {"variance": variance / math.prod(1 - partial**2 for partial in partials.values())}


class Filter:
    """L, which turns the noise into independent innovations."""

    def __init__(self, part: Autoregression, taps: Floats, log_det: float) -> None:
        self.timeline, self.taps, self.log_det = part.timeline, taps.T.take(part.kinds, axis=1), log_det

    def __call__(self, block: Floats, mode: int = FORWARD) -> Floats:
        return self.timeline.in_rows(self.in_time(self.timeline.in_time(block), 0, mode))

    def in_time(self, block: Floats, top: int, mode: int = FORWARD) -> Floats:
        """For the rows from `top` on. The first few come out wrong, unless that is 0."""
        out = np.empty_like(block)
        run_filter(block.T, self.taps, top, mode, out.T)
        return out


class Filtered(Hessian):
    """L'WL, where `at` is for the innovations."""

    def __init__(self, at: Derivatives, whiten: Filter) -> None:
        super().__init__(at)
        self.whiten, self.log_det = whiten, whiten.log_det

    def innovations(self, block: Floats) -> Floats:
        return self.whiten(block)

    def times(self, block: Floats) -> Floats:
        return self.whiten(self.at.hessian_times(self.whiten(block)), TRANSPOSED)

    def newton_step(self) -> Floats:
        assert self.weights is not None
        return self.whiten((self.at.residual / np.maximum(self.weights, 1e-300))[None], INVERSE)[0]

    def gram(self, columns: Columns) -> Floats:
        timeline, lags = self.whiten.timeline, len(self.whiten.taps)
        if timeline.order is not None or (columns.block is None and not columns.design.cheap_tiles):
            if columns.squares is not None:
                return columns.gram_by(self.times)
            columns = columns.memo.get(timeline, None, lambda: Columns.of_block(timeline.in_time(columns.at())))
        weights = None if self.weights is None else timeline.in_time(self.weights)
        height = max(TILE // max(columns.count, 1), 16 * lags, 256)

        def tile(top: int, bottom: int) -> Floats:
            first = max(top - lags, 0)
            block = self.whiten.in_time(columns.at(slice(first, bottom)), first)[:, top - first :]
            own = None if weights is None else weights[top:bottom]
            if columns.squares is None:
                return weighted_gram(block, own, 0)
            return columns.pair(block.T, (block if own is None else block * own).T)

        def run(share: tuple[int, int]) -> Floats:
            return reduce(np.add, (tile(top, min(top + height, share[1])) for top in range(*share, height)))

        if columns.rows <= height:
            return tile(0, columns.rows)
        return reduce(np.add, spread(run, shares(0, columns.rows, columns.rows * columns.count)))


class HiddenSeries(Effect):
    """An effect for each time in each series, with the correlations of AR(1). Rows at one time share theirs."""

    def __init__(self, name: str, timeline: Timeline, curvature: float, largest: float) -> None:
        self.timeline, self.gaps = timeline, timeline.gaps[timeline.gaps > 0]
        super().__init__(name, timeline.in_rows(np.cumsum(timeline.gaps > 0) - 1), None, curvature, largest)
        self.parameters += (Parameter(1.0, 0.0, WALK),)

    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        return super().reported(values, variance) | {"autocorrelation": math.tanh(values[1])}

    def pieces(self, values: list[float]) -> float:
        return self.levels * (1 - math.tanh(values[1])) / 4 + np.count_nonzero(self.gaps == np.inf)

    def over(self, inner: Precision, values: list[float], weights: Floats | None) -> Precision:
        return _Smoothed(inner, self, self.ratio(values), math.tanh(values[1]), weights)


class _Smoothed(Eliminated):
    """tau S = tau Z'HZ + Q is tridiagonal, where Q is the inverse of the series' correlations."""

    def __init__(
        self, inner: Precision, series: HiddenSeries, ratio: float, correlation: float, weights: Floats | None
    ) -> None:
        from scipy.linalg import lapack

        super().__init__(inner, [series])
        across = _decay(correlation, series.gaps)
        left = np.maximum(1 - across * across, 1e-12)
        main = ratio * np.bincount(series.codes, weights, series.levels) + 1 / left
        main[:-1] += (across * across / left)[1:]
        self.ratio, self.main, self.beside = ratio, main, (-across / left)[1:]
        pivots, multipliers, _ = lapack.dpttrf(main, self.beside)
        self.pivots = pivots
        self.solve = lambda sums: ratio * lapack.dpttrs(pivots, multipliers, sums)[0]
        self.log_det += float(np.log(self.pivots * left).sum())

    def diagonal(self) -> Floats | None:
        """A tridiagonal inverse's diagonal comes from the pivots of the two ways to eliminate."""
        from scipy.linalg import lapack

        if (inner := self.inner.diagonal()) is None:
            return None
        backward = lapack.dpttrf(self.main[::-1], self.beside[::-1])[0][::-1]
        return inner - inner**2 * (self.ratio / (self.pivots + backward - self.main))[self.effects[0].codes]
