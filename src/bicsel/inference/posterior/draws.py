"""What every way of exploring the posterior returns."""

from typing import NamedTuple

import numpy as np

from bicsel.engine import Models
from bicsel.support import Flags, Floats


class Draws(NamedTuple):
    """By place in a workspace's quadratic."""

    shares: Floats  # each term's probability, with less error than `inside` alone would give
    errors: Floats
    best: Models  # some that might beat the winner
    inside: Flags  # models by places
    masses: Floats  # of those models; they sum to 1


def stretched(inside: Flags, count: int) -> Flags:
    """So many of a run's models, evenly spaced."""
    return inside[np.arange(count) * len(inside) // count]
