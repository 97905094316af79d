"""The noise model for amounts with zeros and a long tail, such as costs: normal on a scale close to the logarithm."""

import math

import numpy as np

from bicsel.families.gaussian import Gaussian
from bicsel.support import Floats


class Skewed(Gaussian):
    """Least squares on log(y + c), in units in which its likelihood is that of y, as in Box and Cox's method.

    c is the lower quartile of the amounts that are not zero.
    """

    noise = "log-normal"
    transforms = True

    def __init__(self, plain: Gaussian) -> None:
        self.widen(plain)
        amounts = self.numbers()
        self.start = float(np.quantile(amounts[amounts > 0], 0.25))
        logs = np.log(amounts + self.start)
        self.y, self.shift = (logs - logs[0]) * math.exp(self.average(logs)), 0.0

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"shift": self.start}
