"""The best noise parameters for given residuals, by Newton's method in one logarithm, and the look for far rows.

An empty array of weights stands for all ones.
"""

import math

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.support import Flags, Floats

MOST_DF = 200.0  # past this, Student's t is normal for every purpose
LEAST_SHAPE, MOST_SHAPE = 1e-4, 1e14
SETTLED = 1e-5  # a step that promises a smaller fall in deviance than this is taken on trust


@step
def next_step(at: float, slope: float, bend: float, low: float, high: float) -> tuple[float, float, float]:
    """A Newton step that stays within what is known to bracket the minimum, and that bracket."""
    low, high = (at, high) if slope < 0 else (low, at)
    ahead = at - max(min(slope / bend if bend > 0 else math.copysign(2.0, slope), 3.0), -3.0)
    # A step from one end of the bracket to the other could be repeated for ever.
    return (ahead if abs(ahead - at) < 0.9 * (high - low) else (low + high) / 2), low, high


@step
def _mean_log(df: float) -> float:
    """The mean of log(1 + t^2 / df) under Student's t: a difference of digammas, by recurrence and then a series."""
    total = 0.0
    for _ in range(4):
        total, df = total + 2 / (df * (df + 1)), df + 2
    return total + 1 / df + 1 / (2 * df**2) - 1 / (4 * df**4) + 1 / (2 * df**6)


@step
def _t_sums(squares: Floats, weights: Floats, width: float) -> tuple[float, float, float]:
    logs, first, second, product = 0.0, 0.0, 0.0, 1.0
    for i in range(len(squares)):
        weight, share = weights[i] if len(weights) else 1.0, squares[i] / (width + squares[i])
        first, second = first + weight * share, second + weight * share * share
    for i in range(len(squares)):
        if len(weights):
            logs += weights[i] * math.log1p(squares[i] / width)
        else:  # one logarithm serves hundreds of rows
            product *= 1 + squares[i] / width
            if product > 1e150:
                logs, product = logs + math.log(product), 1.0
    return logs + math.log(product), first, second


@kernel
def fit_student(
    squares: Floats, weights: Floats, total: float, least_df: float, least_width: float, width: float
) -> tuple[float, float, float]:
    """Minus twice the mean log likelihood, the df, and the *width*, df times the squared scale, from a first guess."""
    floor = math.log(least_width)
    at, low, high, loss, df = math.log(max(width, least_width)), floor - 1.0, np.inf, 0.0, least_df
    for _ in range(200):
        width = math.exp(at)
        logs, first, second = _t_sums(squares, weights, width)
        logs, first, second, aim = logs / total, first / total, second / total, logs / total
        for _ in range(6):  # the df whose mean log is the one seen
            df = min(max((1 + math.sqrt(1 + 2 * aim)) / (2 * aim + 1e-300), least_df), max(MOST_DF, least_df))
            aim = logs + 1 / df + 1 / (2 * df**2) - _mean_log(df)
        loss = at + (df + 1) * logs + 2 * (math.lgamma(df / 2) - math.lgamma((df + 1) / 2)) + math.log(math.pi)
        slope, bend = 1 - (df + 1) * first, (df + 1) * (first - second)
        if least_df < df < MOST_DF:
            bend -= first**2 / (1 / df**2 + 1 / df**3 - 1 / df**5)
        if total * slope**2 < SETTLED**2 * bend or (at <= floor and slope > 0) or high - low < 1e-9:
            break
        at, low, high = next_step(at, slope, bend, low, high)
        at = max(at, floor)
    return loss, df, width


@step
def stirling_error(x: float) -> float:
    if x > 12:
        return (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * x * x)) / (x * x)) / (x * x)) / x
    return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(2 * math.pi)


@step
def _saturated(values: Floats, masses: Floats, shape: float) -> float:
    """By how much the best deviance of these counts under a negative binomial exceeds that under a Poisson."""
    total, own = 0.0, stirling_error(shape)
    for i in range(len(values)):
        total += masses[i] * (math.log1p(values[i] / shape) + 2 * (own - stirling_error(values[i] + shape)))
    return total


@kernel
def excess_variance(residual: Floats, curvature: Floats, counts: Floats, weights: Floats) -> tuple[float, float]:
    """From a Poisson fit's derivatives: the larger z of two score tests for overdispersion, and a first shape."""
    excess, squares, relative, total, means = 0.0, 1e-300, 0.0, 0.0, 1e-300
    for i in range(len(counts)):
        weight = weights[i] if len(weights) else 1.0
        if weight > 0:
            mean = max(curvature[i] / weight, 1e-10)
            extra = weight * ((residual[i] / weight) ** 2 - counts[i])
            excess, squares, means = excess + extra, squares + weight * mean * mean, means + weight * mean
            relative, total = relative + extra / max(mean, 0.3), total + weight * min(mean / 0.3, 1.0) ** 2
    z = max(excess / math.sqrt(2 * squares), relative / math.sqrt(2 * total))
    return z, 1 / max(excess / squares, relative / means, 1 / MOST_SHAPE)


@kernel
def fit_shape(
    counts: Floats, means: Floats, weights: Floats, values: Floats, masses: Floats, shape: float, is_free: bool
) -> tuple[float, float]:
    """The negative binomial's shape from a first guess, and the part of its deviance that depends on that.

    `values` are the distinct counts, and `masses` their weights.
    """
    low, high, h, loss = math.log(LEAST_SHAPE), math.log(MOST_SHAPE), 1e-3, 0.0
    at = min(max(math.log(shape), -3.0), high) if is_free else math.log(shape)
    for _ in range(100):
        shape, loss, first, second = math.exp(at), 0.0, 0.0, 0.0
        for i in range(len(counts)):
            weight, y, mean = 2 * weights[i] if len(weights) else 2.0, counts[i], means[i]
            miss = (y - mean) / (mean + shape)
            log = math.log((mean + shape) / (y + shape)) if shape < 1e4 else -math.log1p(max(miss, 1e-16 - 1))
            loss, first = loss + weight * (y + shape) * log, first + weight * (log + miss)
            second += weight * miss * miss / (y + shape)
        here, ahead, behind = (
            _saturated(values, masses, shape), _saturated(values, masses, shape * math.exp(h)),
            _saturated(values, masses, shape * math.exp(-h)),
        )  # fmt: skip
        loss, slope = loss + here, shape * first + (ahead - behind) / (2 * h)
        bend = shape * first - shape * shape * second + (ahead - 2 * here + behind) / (h * h)
        if not is_free or high - low < 1e-7:
            break
        if slope**2 < SETTLED * min(bend, bend * bend):
            return shape * math.exp(-slope / bend), loss - slope**2 / (2 * bend)
        at, low, high = next_step(at, slope, bend, low, high)
    return shape, loss


@kernel
def count_ordinary(block: Floats, means: Floats, variances: Floats, most: int, calm: Flags) -> None:
    """Mark the columns, rows of `block`, in which at most `most` values lie over 0.7 sd from the mean."""
    for c in range(len(block)):
        count = 0
        for i in range(block.shape[1]):
            count += (block[c, i] - means[c]) ** 2 > 0.49 * variances[c]
        calm[c] = count <= most and variances[c] > 0


AT_MEAN = 1e-6  # a value this near the mean, as a share of the farthest one's distance, is taken for a fill


@kernel
def gains_without_far(block: Floats, residuals: Floats, gap: float, few: int, gains: Floats) -> None:
    """Each column's best score statistic without its farthest rows, where those are few."""
    rows = block.shape[1]
    for c in range(len(block)):
        values, mean, farthest = block[c], 0.0, 1e-300
        for i in range(rows):
            mean += values[i] / rows
        for i in range(rows):
            farthest = max(farthest, abs(values[i] - mean))
        far, stay, centre, scale = 0, 0, 0.0, 1 / farthest
        for i in range(rows):
            away = (values[i] - mean) * scale
            is_near = AT_MEAN <= abs(away) <= 1 / gap
            far, stay, centre = far + (abs(away) > 1 / gap), stay + is_near, centre + away * is_near
        for residual in residuals[: len(residuals) * (far <= few and stay > 0)]:
            product = squares = noise = 0.0
            for i in range(rows):
                away = (values[i] - mean) * scale
                is_near = AT_MEAN <= abs(away) <= 1 / gap
                rest = (away - centre / stay) * is_near
                product, squares = product + rest * residual[i], squares + rest * rest
                noise += residual[i] * residual[i] * is_near
            if squares > 1e-28 * stay * (centre / stay) ** 2 * rows:  # or else they differ only by rounding
                gains[c] = max(gains[c], product * product * stay / (squares * noise + 1e-300))
