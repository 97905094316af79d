"""What the default may add to a covariance, where a score test of the residuals asks. The criterion then decides.

AR(1) and a shared intercept are only the simplest cases. Longer memory, seasons, a trend and slopes that differ
between clusters would each let columns of noise in.
"""

import math
from collections.abc import Iterator

import numpy as np

from bicsel.covariance.columns import level_sums
from bicsel.covariance.effects import Effect
from bicsel.covariance.fitting import CovarianceFit
from bicsel.covariance.serial import Autoregression, Timeline
from bicsel.covariance.structure import Covariance
from bicsel.data import FEWEST_CLUSTERS
from bicsel.effort import EFFORT
from bicsel.kernels.dependence import TRANSPOSED
from bicsel.support import Floats, Ints

_SHOCKS = "effect of each time"


class Residuals:
    """Of one fit: the `errors` beyond the effects, their `innovations`, and the `scores` M (z - eta)."""

    def __init__(self, fit: CovarianceFit) -> None:
        self.fit, hessian, errors = fit, fit.hessian, (fit.z - fit.fixed)[None]
        self.scores = fit.precision.times(errors)[0]
        self.errors = errors - sum(share.by_row for share in fit.precision.fitted(errors))
        own = hessian.innovations(self.errors)[0]
        own = own if hessian.weights is None else own * np.sqrt(hessian.weights)
        self.innovations = own / (math.sqrt(own @ own / len(own)) or 1)
        self.spare = max(len(own) - fit.covariance.absorbed_df - len(fit.gram), 1)
        self.squares = float(self.scores @ errors[0])
        self.variance = max(self.squares / self.spare, 1e-300) if fit.law.has_scale else 1.0

    def are_overdispersed(self, price: float) -> bool:
        """Whether Pearson's statistic is clearly over what is expected of it."""
        return self.squares > self.spare + math.sqrt(price * self.spare / 2)

    def gains(self, columns: Floats, loads: Floats, codes: Ints, levels: int) -> Floats:
        """About what a slope for each level would gain, in each column. `loads` are their products with M."""
        sums = level_sums(columns, codes, self.scores, levels)
        information = level_sums(columns * loads, codes, np.ones(len(codes)), levels)
        heard = information > 1e-9 * information.max(axis=0) + 1e-300
        statistics = (heard * np.square(sums) / np.where(heard, information, 1)).sum(axis=0) / self.variance
        return np.array([*map(_gain, statistics.tolist(), np.count_nonzero(heard, axis=0).tolist())])


def _gain(statistic: float, df: int) -> float:
    """Of one variance for `df` effects, from their chi-square."""
    return statistic - df - df * math.log(statistic / df) if statistic > df > 0 else 0.0


def in_time(residuals: Residuals, price: float, has_trend: bool, at_base: bool) -> Iterator[Covariance]:
    """Seasons, shocks and trends are tried at the base model too, since columns that have them would soak them up."""
    covariance = residuals.fit.covariance
    if (timeline := covariance.timeline) is None:
        return
    names = {effect.name for effect in covariance.effects}
    if not has_trend and "trend" not in names:
        codes, trend = timeline.series * 0, (timeline.steps - timeline.steps.mean())[None]
        if residuals.gains(trend, residuals.fit.precision.times(trend), codes, 1)[0] > price:
            yield _with(covariance, covariance.effect("trend", codes, trend[0]))
    if not timeline.is_regular or timeline.steps.max() > 10 * len(timeline.steps):
        return
    steps = timeline.steps.astype(np.int64)
    sums, counts = np.bincount(steps, residuals.innovations), np.bincount(steps)
    is_panel = timeline.series.any() and len(steps) > 2 * len(counts)
    if is_panel and _SHOCKS not in names and _level_gain(sums, counts) > price:
        yield _with(covariance, covariance.effect(_SHOCKS, np.unique(steps, return_inverse=True)[1]))
    if not any(name.startswith("season") for name in names) and (period := _season(sums, counts, price)):
        yield _with(covariance, covariance.effect(f"season of {period}", steps % period))
    series = covariance.series
    if series is not None and not at_base and (lag := _next_lag(residuals, timeline, series, price)):
        longer = Autoregression(timeline, (*series.lags, lag))
        parts = [longer if part is series else part for part in covariance.parts]
        yield covariance.with_parts(parts, {longer: covariance.of(series)})


def _with(covariance: Covariance, effect: Effect, rivals: int = 1) -> Covariance:
    effect.is_optional, effect.search_price = True, 2 * math.log(rivals)
    return covariance.with_parts([*covariance.parts, effect])


def _level_gain(sums: np.ndarray, counts: np.ndarray) -> float:
    return _gain(float(sums @ (sums / np.maximum(counts, 1))), int(np.count_nonzero(counts)) - 1)


def _season(sums: np.ndarray, counts: Ints, price: float) -> int:
    """The period whose means stand out most, if the periodogram has a peak; or else 0."""
    sums, counts = sums[: EFFORT.serial_steps], counts[: EFFORT.serial_steps]
    power = np.square(np.abs(np.fft.rfft(sums, 2 * len(sums))[6:]))
    if len(sums) < 12 or 2 * power.max() / counts.sum() < price + 2 * math.log(len(sums)):
        return 0
    steps, periods = np.arange(len(sums)), range(2, min(EFFORT.longest_lag, len(sums) // 3) + 1)
    gains = [_level_gain(*(np.bincount(steps % period, part) for part in (sums, counts))) for period in periods]
    return periods[int(np.argmax(gains))] * (max(gains) > price)


def _next_lag(residuals: Residuals, timeline: Timeline, series: Autoregression, price: float) -> int:
    runs = timeline.runs[: 4 * EFFORT.serial_steps]
    if (longest := min(EFFORT.longest_lag, int(runs.max()), len(runs) // 4)) < 2:
        return 0
    places = np.cumsum(np.where(runs, 1, longest + 1))  # with room between runs, so that no pair spans two
    whiten = residuals.fit.covariance.filter()
    assert whiten is not None
    # A partial autocorrelation is that of what the rows between leave of the later row, and of the earlier one.
    forward, backward = (
        np.bincount(places, timeline.in_time(values)[: len(runs)], places[-1] + longest + 1)
        for values in (residuals.innovations, whiten(residuals.errors, TRANSPOSED)[0])
    )
    pairs = np.bincount(runs.clip(max=longest))[::-1].cumsum()[-2::-1]
    correlations = np.correlate(forward, backward[:-longest])[1:] / pairs
    correlations /= math.sqrt(forward @ forward * (backward @ backward)) / len(runs) + 1e-300
    if residuals.fit.covariance.nested:  # taking off a series' mean lowers them all
        correlations -= correlations @ pairs / pairs.sum()
    gains = pairs * np.square(correlations) - 2 * np.log(np.arange(longest).clip(1))
    gains[np.array(series.lags).clip(max=longest) - 1] = 0
    return (int(gains.argmax()) + 1) * bool(gains.max() > price)


def in_clusters(residuals: Residuals, price: float, names: list[str], columns: Floats) -> Iterator[Covariance]:
    """A slope of its own for each cluster, in the one of these columns that asks most."""
    covariance, columns = residuals.fit.covariance, columns - columns.mean(axis=1, keepdims=True)
    known, loads = {effect.name for effect in covariance.effects}, residuals.fit.precision.times(columns)
    for grouping in covariance.family.rows.clusters:
        if len(grouping.labels.levels) >= FEWEST_CLUSTERS:
            titles = [f"slope of {name} by {grouping.name}" for name in names]
            gains = residuals.gains(columns, loads, grouping.labels.codes, len(grouping.labels.levels))
            best = int((gains := gains * [title not in known for title in titles]).argmax())
            if gains[best] > price + 2 * math.log(len(names)):
                slope = covariance.effect(titles[best], grouping.labels.codes, columns[best])
                slope.within, slope.column = grouping.name, names[best]
                yield _with(covariance, slope, len(names))
