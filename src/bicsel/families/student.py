"""The noise model for numbers with heavy tails: Student's t, with the scale and df that are best for each fit."""

import math

import numpy as np

from bicsel.families.base import NO_WEIGHTS, Derivatives
from bicsel.families.gaussian import Gaussian
from bicsel.kernels.noise import fit_student
from bicsel.support import Floats

LEAST_DF = 3.0  # the fewest whole df with a finite variance, which a model of the mean needs
SKEW = 2.0  # puts a fifth of the values on the short side of the mode, about as lognormal noise does
_NORMAL = math.log(2 * math.pi * math.e)


class Student(Gaussian):
    """Its deviance is the RSS at which normal noise would have the same likelihood, so that one formula scores both."""

    is_quadratic = is_rowwise = False
    fits_noise = True
    skew: float  # the scale above the mode is multiplied by this, and that below it divided (Fernandez and Steel)

    def __init__(self, plain: Gaussian, skew: float = 1.0) -> None:
        vars(self).update(vars(plain), widens=plain, skew=skew, noise="student-t" if skew == 1 else "skew-t")
        # Precisions set a row's scale. What is left of a weight says how many rows it stands for.
        self.masses = self.weights if self.variances is None else self.weights_of(self.variances)
        self.mass = self.total if self.masses is None else float(self.masses.sum())
        # The likelihood has no bound once the share df / (df + 1) of the rows is fitted exactly, as tied ones can be.
        values, codes = np.unique(self.y, return_inverse=True)
        tied = min(float(np.bincount(codes, self.masses).max()) / self.mass, 1 - 1e-6)
        self.least_df = max(LEAST_DF, 4 * tied / (1 - tied))
        spare = self.mass * (self.least_df / (self.least_df + 1) - tied + 1 / self.total) / 2
        self.most_df = (
            spare if self.masses is None else float(np.searchsorted(np.sort(self.masses)[::-1].cumsum(), spare))
        )
        # Nor can a law be narrower than the steps in which the response was recorded.
        self.least_width = max(float(np.diff(values).min(initial=np.inf)) / 2, 1e-12 * self.spread) ** 2

    def _sides(self, error: Floats) -> Floats | float:
        return 1.0 if self.skew == 1 else np.where(error > 0, self.skew**-2, self.skew**2)

    def _fitted(self, error: Floats) -> tuple[Floats, float, float, float]:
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
