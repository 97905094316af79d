"""Numbers with heavy tails: Student's t, with the scale and df that are best for each fit.

It is a family, and also the noise model of others.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.families.base import NO_WEIGHTS, Family, Totals, Words
from bicsel.families.derivatives import Derivatives
from bicsel.families.gaussian import Gaussian
from bicsel.support import Floats

SKEW = 2.0  # puts a fifth of the values on the short side of the mode, about as lognormal noise does
_NORMAL = math.log(2 * math.pi * math.e)
_NOISES = {"student-t": "The noise is Student's t with {df:.3g} degrees of freedom and the scale {scale:.3g}."}


class StudentT(Gaussian):
    """Its deviance is the RSS at which normal noise would have the same likelihood, so that one formula scores both."""

    name = noise = "student-t"
    words = Words(
        "linear regression with Student's t noise", explained=None, residual="residual", noises=_NOISES,
        deviance="minus twice the log likelihood, but for a constant",
    )  # fmt: skip
    is_quadratic = is_rowwise = has_outliers = False
    has_parameters = True
    losses_are_logs = True
    fewest_df = 1.0
    skew = 1.0  # the scale above the mode is multiplied by this, and that below it divided (Fernandez and Steel)

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self._set_bounds()

    def _set_bounds(self) -> None:
        # Precisions set a row's scale. What is left of a weight says how many rows it stands for.
        self.masses = self.weights if self.variances is None else self.weights_of(self.variances)
        self.mass = self.total if self.masses is None else float(self.masses.sum())
        # The likelihood has no bound once the share df / (df + 1) of the rows is fitted exactly, as tied ones can be.
        values, codes = np.unique(self.y, return_inverse=True)
        tied = min(float(np.bincount(codes, self.masses).max()) / self.mass, 1 - 1e-6)
        self.least_df = max(self.fewest_df, 4 * tied / (1 - tied))
        spare = self.mass * (self.least_df / (self.least_df + 1) - tied + 1 / self.total) / 2
        self.most_df = (
            spare if self.masses is None else float(np.searchsorted(np.sort(self.masses)[::-1].cumsum(), spare))
        )
        # Nor can a law be narrower than the steps in which the response was recorded.
        self.least_width = max(float(np.diff(values).min(initial=np.inf)) / 2, 1e-12 * self.spread) ** 2

    def _sides(self, error: Floats) -> Floats | float:
        return 1.0 if self.skew == 1 else np.where(error > 0, self.skew**-2, self.skew**2)

    def _fitted(self, error: Floats) -> tuple[Floats, float, float, float]:
        from bicsel.kernels.noise import fit_student  # not at the top, so that a prediction needs no compiler

        squares = error * error if self.variances is None else error * error / self.variances
        squares *= self._sides(error)
        guess, stride = 8 * float(np.abs(error[:512]).mean()) ** 2, len(error) // 2048
        for rows in ((slice(None, None, stride),) if stride > 3 else ()) + (slice(None),):  # a sample gives a start
            part, masses = np.ascontiguousarray(squares[rows]), self.masses
            masses = NO_WEIGHTS if masses is None else np.ascontiguousarray(masses[rows])
            total = float(masses.sum()) or float(len(part))
            loss, df, guess = fit_student(part, masses, total, self.least_df, self.least_width, guess)
        return squares, self.mass * math.exp(loss - _NORMAL) * ((self.skew + 1 / self.skew) / 2) ** 2, df, guess

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:  # type: ignore[override]
        squares, deviance, df, width = self._fitted(error := y - eta)
        pull = deviance / self.mass * (df + 1) / (width + squares)
        pull *= self._sides(error) * (1 if weights is None else weights)
        # In the tails the true curvature is negative. A floor keeps every Newton step downhill.
        return Derivatives(deviance, pull * error, pull * np.maximum((width - squares) / (width + squares), 0.3))

    def first_intercept(self) -> float:
        return self.mode_of(self.y)

    def mode_of(self, errors: Floats) -> float:
        return float(np.quantile(errors, 1 / (1 + self.skew**2)))

    def parameters(self, eta: Floats) -> dict[str, float]:
        _, _, df, width = self._fitted(self.y - eta)
        return {"df": df, "scale": math.sqrt(width / df)} | ({} if self.skew == 1 else {"skew": self.skew})

    def rivals(self, lean: int) -> Iterator[Family]:
        yield from ()

    def estimating(self, eta: Floats) -> Derivatives:
        """With the expected slopes."""
        squares, deviance, df, width = self._fitted(error := self.y - eta)
        slopes = self.weights_of(np.full(len(eta), (df + 1) / (df + 3) * df / width))
        return Derivatives(deviance, self.weights_of(error * (df + 1) / (width + squares)), slopes)

    def score_variances(self, eta: Floats, spare: float) -> Floats | None:
        return self.estimating(eta).hessian_times(np.full(len(eta), self.total / spare))

    def row_losses(self, eta: Floats) -> Floats:  # type: ignore[override]
        squares, _, df, width = self._fitted(self.y - eta)
        constant = math.log(math.pi * width) + 2 * (math.lgamma(df / 2) - math.lgamma((df + 1) / 2))
        return constant + (df + 1) * np.log1p(squares / width)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        totals = super().measures(held, eta)
        loss, total = totals.pop("mse")
        return {"log_loss": (loss / 2, total)} | totals

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        return Gaussian.interval(eta, variances, {**law, "quantiles": ()}, levels)

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        _, _, df, width = self._fitted(self.y - eta)
        return {"variance": width / df * self.total / spare, "df": 1 / (1 / df + 1 / spare)}


class Student(StudentT):
    """As the noise model of a family whose coefficients are those of the mean, and so with a finite variance."""

    fewest_df = 3.0
    has_outliers = True

    def __init__(self, plain: Gaussian, skew: float = 1.0) -> None:
        self.widen(plain, skew=skew, noise="student-t" if skew == 1 else "skew-t")
        self._set_bounds()
