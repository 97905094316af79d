"""What each kind of estimator hands to the blend."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bicsel.engine import Quadratic
from bicsel.support import Floats

Coefficients = tuple[Floats, Floats]  # the standardized ones of all the design's columns, and the base model's


class Fits(NamedTuple):
    """One kind's fits to some rows, from the most shrunk on. The i-th means the same in every fold."""

    predictors: Callable[[Floats], Floats]  # the linear predictors of all rows, for some mixes of the fits
    coefficients: Callable[[Floats], Coefficients]  # those of one mix

    @classmethod
    def on(cls, quadratic: Quadratic, coef: Floats, base_coef: Floats) -> "Fits":
        def coefficients(mix: Floats) -> Coefficients:
            whole = np.zeros(quadratic.objective.design.width)
            whole[quadratic.columns] = mix @ coef
            return whole, mix @ base_coef

        return cls(lambda mixes: quadratic.linear_predictor(mixes @ coef, mixes @ base_coef), coefficients)
