"""Missing values in a chunk of numbers, whose columns lie in the rows of `values`."""

from typing import Any

import numpy as np

from bicsel.kernels.jit import kernel
from bicsel.support import Floats


@kernel
def tally_gaps(values: Any, weights: Floats, out: Floats) -> None:
    """For each column, the rows of `out` get: its values that are not finite; and among rows of positive weight, its
    NaNs, its infinities, and the weighted sum and the weight of the rest."""
    for column in range(len(values)):
        x = values[column]
        anywhere = blank = infinite = total = weight = 0.0
        for i in range(len(x)):
            value, counts = np.float64(x[i]), 1.0 if weights[i] > 0 else 0.0
            finite = abs(value) < np.inf
            anywhere += 0.0 if finite else 1.0
            blank += counts if value != value else 0.0
            infinite += counts if abs(value) == np.inf else 0.0
            total += weights[i] * (value if finite else 0.0)
            weight += weights[i] if finite else 0.0
        out[0, column], out[1, column], out[2, column] = anywhere, blank, infinite
        out[3, column], out[4, column] = total, weight


@kernel
def fill_gaps(values: Any, fills: Floats, out: Floats) -> None:
    for column in range(len(values)):
        x, fill, filled = values[column], fills[column], out[column]
        for i in range(len(x)):
            filled[i] = x[i] if x[i] == x[i] else fill
