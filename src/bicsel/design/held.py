"""A working set's columns, copied out once so that every later product reads contiguous float64."""

import numpy as np

from bicsel.design.base import TILE, Design
from bicsel.design.dense import is_run
from bicsel.support import Floats, Ints
from bicsel.support.parallel import shares, spread


class Held(Design):
    """Numbered like the design behind it. Only the columns that were fetched can be asked for."""

    def __init__(self, design: Design, capacity: int) -> None:
        self.design, self.capacity = design, capacity
        self.rows, self.starts, self.shift, self.nbytes = design.rows, design.starts, design.shift, design.nbytes
        self.slots = np.empty(design.width, np.int64)
        self.values = np.empty((0, design.rows))
        self.count = 0

    def fetch(self, columns: Ints) -> bool:
        """Copy in more columns, unless they would pass the capacity."""
        if not len(columns) or self.count + len(columns) > self.capacity:
            return not len(columns)
        first, self.count = self.count, self.count + len(columns)
        if self.count > len(self.values):
            # Spare room costs nothing until it is written to.
            held, self.values = self.values, np.empty((min(6 * self.count, self.width, self.capacity), self.rows))
            self.values[:first] = held[:first]
        self.slots[columns] = np.arange(first, self.count)
        height = self.rows if not self.design.cheap_tiles else max(256, 2 * TILE // max(len(columns), 1))

        def copy(share: tuple[int, int]) -> None:
            for top in range(share[0], share[1], height):
                rows = slice(top, min(top + height, share[1]))
                self.values[first : self.count, rows] = self.design.block(rows, columns)

        spread(copy, shares(0, self.rows, 4 * self.rows * len(columns) * self.design.cheap_tiles))
        return True

    def block(self, rows: slice, columns: Ints) -> Floats:
        slots = self.slots[columns]
        if len(slots) and is_run(slots):
            return self.values[slots[0] : slots[-1] + 1, rows]
        return self.values[slots, rows]

    def correlate(self, vectors: Floats, first: int, last: int) -> Floats:
        return vectors @ self.block(slice(None), np.arange(self.starts[first], self.starts[last])).T
