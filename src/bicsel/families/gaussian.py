"""Numbers with normal noise. The deviance is the residual sum of squares."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.families.base import Family, Totals, Words
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats

MANY_ZEROS = 0.05  # the share from which Student's t would centre on them
GRID = 1 / (1 + np.exp(-np.linspace(-7.5, 7.5, 61)))  # the levels at which a model keeps its residuals' quantiles
_NOISES = {
    "normal": "The noise was taken to be normal.",
    "student-t": "The noise has heavy tails, so terms were chosen under Student's t with {df:.3g} degrees of freedom. "
    "The coefficients are those of least squares.",
    "skew-t": "The noise is skewed, so terms were chosen under a skewed Student's t with {df:.3g} degrees of freedom. "
    "The coefficients are those of least squares.",
    "log-normal": "The response has zeros and a long tail, so terms were chosen with normal noise in "
    "log(response + {shift:.3g}). The coefficients are those of least squares on the response itself.",
}


class Gaussian(Family):
    name = "gaussian"
    words = Words(
        "linear regression", explained="variance", residual="residual", deviance="n log(RSS/n)", noises=_NOISES
    )
    noise = "normal"
    is_quadratic = has_scale = has_outliers = True
    can_separate = False

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        self.y = self.numbers()
        if self.offset is not None:
            self.y -= self.offset
        self.shift, self.offset = float(self.y[0]), None
        self.y -= self.shift  # a constant response becomes exactly zero

    @staticmethod
    def suits(response: Response) -> bool:
        return True

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        error = y - eta
        residual = error if weights is None else error * weights
        return Derivatives(float(residual @ error), residual, weights)

    def first_intercept(self) -> float:
        return self.average(self.y)

    @staticmethod
    def predict(eta: Floats) -> Floats:
        return eta

    @cached_property
    def spread(self) -> float:  # type: ignore[override]
        return math.sqrt(self.average(np.square(self.y - self.average(self.y)))) or 1.0

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """By Student's t; or where the noise was not normal, by the residuals' own quantiles."""
        from scipy.special import stdtrit

        if not len(quantiles := law["quantiles"]):
            return eta + stdtrit(law["df"], levels) * np.sqrt(law["variance"] + variances)
        return eta + np.interp(levels, GRID, quantiles) * np.sqrt(1 + variances / (law["variance"] + 1e-300))

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        return {"variance": self.total * self.average(np.square(self.y - eta)) / spare, "df": spare}

    def mode_of(self, errors: Floats) -> float:
        return self.average(errors)

    def errors(self, eta: Floats) -> Floats:
        return self.y - eta

    def rivals(self, lean: int) -> Iterator[Family]:
        from bicsel.families.skewed import Skewed
        from bicsel.families.student_t import SKEW, Student

        if (
            self.rows.offset is None
            and self.y.min() == -self.shift
            and self.average(self.y == -self.shift) > MANY_ZEROS
        ):
            yield Skewed(self)
        if lean:
            yield Student(self, SKEW**lean)
        yield Student(self)

    def log_likelihood(self, deviance: float) -> float:
        return -self.total / 2 * math.log(2 * math.pi * math.e * max(deviance, 1e-300) / self.total)

    def measures(self, held: Floats, eta: Floats) -> Totals:
        mse = super().measures(held, eta)["deviance"]
        return {"mse": mse, "mae": (float(self.weights_of(held) @ np.abs(self.y - eta)), mse[1])}

    def pearson(self, eta: Floats) -> Floats:
        return self.y - eta
