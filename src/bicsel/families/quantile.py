"""A quantile of the response. The searches smooth the check loss, and the coefficients are those of the exact one."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import special

from bicsel.data import Response, Rows
from bicsel.data.far import GAP, few_rows
from bicsel.errors import InputError
from bicsel.families.base import NO_WEIGHTS, Family, Totals, Words
from bicsel.families.derivatives import Derivatives
from bicsel.families.gaussian import Gaussian
from bicsel.families.simplex import check_loss_minimum
from bicsel.support import Floats

# Normal noise has a power of 0.64 and Laplace noise 1. Far more comes from residuals that ties or an overfit have
# heaped at zero, and would pay for the next overfit.
MOST_POWER = 1.5
_NOISES = {
    "quantile": "Terms were chosen under a check loss that was smoothed with the bandwidth "
    "{bandwidth:.3g}. The coefficients are those of the exact loss."
}


class QuantileRegression(Gaussian):
    """The deviance is S^2 / n, so that a criterion has 2 n log(S), as it would under an asymmetric Laplace law.

    S = sum((level - 1/2) e + (sqrt(h^2 + e^2) - share h) / 2), at the bandwidth h that minimizes it. There the mean
    of h / sqrt(h^2 + e^2) is `share`, so that h follows the residuals' size and no outlier moves it. S is convex.
    """

    name = noise = "quantile"
    words = Words(
        "quantile regression", explained="check loss", residual="level, less 1 for a row below", noises=_NOISES,
        deviance="2 n log of the smoothed check loss, but for a constant",
    )  # fmt: skip
    is_quadratic = is_rowwise = has_outliers = False
    has_parameters = is_smoothed = True
    power = 1.0

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self.level = level = response.quantile
        if (beyond := self.total * min(level, 1 - level)) < 1:
            raise InputError(
                f"The {level:g} quantile needs at least {math.ceil(self.total / beyond):,} rows, so that one lies "
                f"beyond it, and there are {self.total:,.0f}."
            )
        # Smoothing shrinks as the rows grow, fast enough that its bias never shows as a term. S has a minimum only
        # while the share is under twice the root of this variance.
        variance = level * (1 - level)
        self.share = min(2 * (variance / (self.total * self.efficiency)) ** 0.25, 1.2 * math.sqrt(variance))
        # A fit can pass through all the tied responses at once, and the loss must stay smooth there.
        values, codes = np.unique(self.y, return_inverse=True)
        masses = np.bincount(codes)
        tied, distances = (masses.max() - 1) / len(codes), np.abs(self.y - values[masses.argmax()])
        step = float(np.diff(values).min()) if 1 < len(values) < len(codes) / 2 else 0.0
        typical = float(np.median(distances[distances > 0])) if tied and distances.any() else 0.0
        self.least_bandwidth = max(step / 2, tied * typical / 3)

    def _smoothed(self, eta: Floats) -> tuple[float, float, Floats]:
        """S, the bandwidth, and by row the loss's slope and its curvature."""
        from bicsel.kernels.check_loss import smooth_check_loss  # not at the top: a prediction needs no compiler

        out, weights = np.empty((2, len(eta))), NO_WEIGHTS if self.weights is None else self.weights
        least = max(self.least_bandwidth, 1e-16 * self.spread)
        loss, bandwidth = smooth_check_loss(self.y - eta, weights, self.total, self.level, self.share, least, out)
        return loss, bandwidth, out

    def deviance_of(self, loss: float) -> tuple[float, float]:
        """And half its slope."""
        return loss * loss / self.total, loss / self.total

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:  # type: ignore[override]
        loss, _, parts = self._smoothed(eta)
        deviance, rate = self.deviance_of(loss)
        parts *= rate
        return Derivatives(deviance, *parts)

    def first_intercept(self) -> float:
        return self.mode_of(self.y)

    def mode_of(self, errors: Floats) -> float:
        return float(np.quantile(errors, self.level))

    def rivals(self, lean: int) -> Iterator[Family]:
        yield from ()

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"level": self.level, "bandwidth": self._smoothed(eta)[1]}

    def calibrated(self, eta: Floats, base: Floats, df: int) -> Family:
        other = Calibrated(self, eta, base, df)
        is_same = self.fits_noise and math.isclose(other.power, self.power, rel_tol=0.05)
        return self if is_same else other

    def residuals(self, eta: Floats) -> tuple[Floats, Floats]:
        return self.level - np.where(self.y < eta, 1.0, 0.0), self.weights_of(np.ones(len(eta)))

    def row_losses(self, eta: Floats) -> Floats:  # type: ignore[override]
        errors = self.y - eta
        return errors * (self.level - (errors < 0))

    def reported_deviance(self, eta: Floats) -> float:
        return self.total * self.average(self.row_losses(eta))

    def exact_step(self, eta: Floats, block: Floats) -> Floats:
        return check_loss_minimum(block, self.y - eta, self.weights_of(np.ones(len(eta))), self.level)

    def estimating(self, eta: Floats) -> Derivatives:
        """The slopes are Powell's estimate of each row's density, with Hall and Sheather's bandwidth."""
        errors, level, z = self.y - eta, self.level, float(special.ndtri(self.level))
        reach = (1.96**2 * 1.5 * math.exp(-z * z) / (2 * math.pi) / (2 * z * z + 1) / self.total) ** (1 / 3)
        while reach >= min(level, 1 - level):
            reach /= 2
        sizes = [float(errors.std(ddof=1)), float(np.subtract(*np.quantile(errors, [0.75, 0.25]))) / 1.34]
        size = min(sizes) if sizes[1] > 1e-9 * sizes[0] else sizes[0]
        bandwidth = max(float(special.ndtri(level + reach) - special.ndtri(level - reach)) * size, 1e-16 * self.spread)
        density = np.exp(-np.square(errors / bandwidth) / 2) / (bandwidth * math.sqrt(2 * math.pi))
        return Derivatives(0.0, self.weights_of(np.where(errors < 0, level - 1, level)), self.weights_of(density))

    def score_variances(self, eta: Floats, spare: float) -> Floats:
        return self.weights_of(np.full(len(eta), self.level * (1 - self.level)))

    def measures(self, held: Floats, eta: Floats) -> Totals:
        (loss, total), weights = Family.measures(self, held, eta)["deviance"], self.weights_of(held)
        return {"check_loss": (loss, total), "share_below": (float(weights @ (self.y < eta)), total)}

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        low, high = levels.ravel().tolist()
        raise InputError(
            f"One quantile gives no prediction interval. Its ends are the predictions under Quantile({low:.4g}) and "
            f"Quantile({high:.4g})."
        )

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        return {}


class Calibrated(QuantileRegression):
    """The default's loss: a power of S, in which a column of noise gains what it would in a likelihood.

    A few responses beyond a gap are drawn in to its edge. That moves no quantile, and keeps a model with many terms
    from gaining by reaching for them.
    """

    holds_noise, is_dearer = True, False

    def __init__(self, family: QuantileRegression, eta: Floats, base: Floats, df: int) -> None:
        plain = family.plain
        assert isinstance(plain, QuantileRegression)
        self.widen(plain, y=family.y if family.fits_noise else _drawn_in(plain.y))
        loss, bandwidth, _ = self._smoothed(eta)
        lengths = np.hypot(errors := self.y - eta, bandwidth)
        # Noise lowers twice S by mean(slope^2) / mean(curvature). A fit draws about a row for each df onto itself, and
        # those say nothing of the curvature.
        near = self.total * self.average((bandwidth / lengths) ** 3)
        squares = self.total * self.average(np.square(self.level - 0.5 + errors / lengths / 2))
        gain = squares * 2 * bandwidth / (max(near - df / 2, near / 4) + 1e-300)
        self.power = min(max(loss / (self.total * gain + 1e-300), 0.02), MOST_POWER)
        # At the base model its slope is the plain family's, whose first pass it shares.
        self.base_loss = self._smoothed(base)[0]
        self.unit = plain._smoothed(base)[0] * self.base_loss / (self.total * self.power)

    def deviance_of(self, loss: float) -> tuple[float, float]:
        deviance = self.unit * min(max(loss / self.base_loss, 1e-300), 1e3) ** (2 * self.power)
        return deviance, deviance * self.power / (loss + 1e-300)

    def parameters(self, eta: Floats) -> dict[str, float]:
        return super().parameters(eta) | {"calibration": self.power}


def _drawn_in(values: Floats) -> Floats:
    centre = np.median(values)
    tops = np.sort(np.abs(values - centre))[-1 - few_rows(len(values)) :]
    reach = GAP * tops[:-1][(tops[1:] > GAP * tops[:-1]) & (tops[:-1] > 0)].min(initial=np.inf)
    return values.clip(centre - reach, centre + reach)
