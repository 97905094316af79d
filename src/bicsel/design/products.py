"""Products of centred columns, built on request. Centring spares their digits, and makes them blind to a shift."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from bicsel.design.base import Design, starts_of
from bicsel.design.held import Held
from bicsel.effort import EFFORT
from bicsel.support import Floats, Ints


class Products(Design):
    """Term t has a column for each choice of one column from each of the terms `parts[t]` of `plain`."""

    def __init__(self, plain: Design, parts: Sequence[Sequence[int]]) -> None:
        bounds, depth = plain.starts, max(map(len, parts))
        choices = [list(product(*(range(bounds[term], bounds[term + 1]) for term in own))) for own in parts]
        self.sources: Ints = np.array([(*each, *[-1] * (depth - len(each))) for own in choices for each in own])
        self.starts, self.shift = starts_of(list(map(len, choices))), np.zeros(len(self.sources))
        self.rows, self.nbytes = plain.rows, 0
        used = np.unique(self.sources[self.sources >= 0])
        held = Held(plain, max(EFFORT.held_bytes, plain.nbytes // 5 * plain.holds_columns) // (8 * plain.rows))
        self.plain = held if held.fetch(used) else plain
        self.cheap_tiles, self.holds_columns = self.plain.cheap_tiles, self.plain.holds_columns
        self.centres = np.zeros(plain.width)  # less the shift, as `plain` reads them
        with np.errstate(all="ignore"):  # the first pass finds what is not finite
            self.centres[used] = self.plain.inner(used, np.full((1, plain.rows), 1 / plain.rows))[0]

    def block(self, rows: slice, columns: Ints) -> Floats:
        used, places = np.unique(sources := self.sources[columns], return_inverse=True)
        real, places = used[used >= 0], places.reshape(sources.shape)
        values = np.ones((len(used), len(range(self.rows)[rows])))
        with np.errstate(all="ignore"):
            np.subtract(self.plain.block(rows, real), self.centres[real, None], out=values[len(used) - len(real) :])
            out = values[places[:, 0]]
            for others in places.T[1:]:
                out *= values[others]
        return out
