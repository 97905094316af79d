"""The intercept and the kept terms, held as an orthonormal basis so that they are solved as accurately as by QR."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from bicsel.design.base import TILE, Design
from bicsel.errors import NotFinite
from bicsel.families.base import Family
from bicsel.support import Flags, Floats, Ints, changed

DEPENDENT = 1e-11  # the share of a column's length, beyond the columns before it, that counts as none
ABSORBED = 1e-9  # the share of a column's squared length, beyond absorbed factors, that counts as none
NO_COLUMNS = np.empty(0, np.int64)


class BaseModel:
    """`basis` has orthonormal rows under the weights. Its first row is constant, and the others span `columns`."""

    def __init__(self, design: Design, columns: Ints, family: Family) -> None:
        unit = 1 / math.sqrt(family.total)
        self.basis: Floats = np.empty((1, 0 if len(columns) else design.rows))
        self.basis.fill(unit)
        self.columns = NO_COLUMNS  # of the design, less those that earlier ones explain
        self.all_columns, self.means = NO_COLUMNS, self.basis[0, :0]  # every kept column, and its shifted mean
        self.to_raw = np.array([[unit]])  # turns coefficients on the basis into an intercept and those on `columns`
        if len(columns):
            self._add(design, columns, family)
        self.first = 0 if family.has_intercept else 1
        self.free = self.basis[self.first :]  # the rows that get a coefficient
        self.rank = self.df = len(self.free)  # absorbed levels add to the df alone

    def beyond(self, design: Design, family: Family, absorbed_df: int, times: Callable[[Floats], Floats]) -> Self:
        """Without the constant and the columns that absorbed factors determine, where `times` takes those off."""
        rows = self.basis[1:]
        alive = independent_columns(times(rows) @ rows.T if len(rows) else rows, ABSORBED)
        rest = self if alive.all() else type(self)(design, self.columns[alive], family)
        free, whole = rest.basis[1:], {"all_columns": self.all_columns, "means": self.means}
        return changed(rest, first=1, free=free, rank=len(free), df=len(free) + absorbed_df, **whole)

    def under(self, family: Family) -> Self:
        """With `free` orthonormal under the precision of dependent rows."""
        if not self.rank:
            return self
        mix, to_raw = np.linalg.inv(np.linalg.cholesky(family.weighed(self.free) @ self.free.T)), self.to_raw.copy()
        to_raw[:, self.first :] = to_raw[:, self.first :] @ mix.T
        return changed(self, free=mix @ self.free, to_raw=to_raw)

    def _add(self, design: Design, columns: Ints, family: Family) -> None:
        values = np.concatenate([np.ones((1, design.rows)), design.block(slice(None), columns)])
        if not np.isfinite(values).all():
            raise NotFinite(int(columns[np.isfinite(values[1:]).all(axis=1).argmin()]))
        weights = family.weights
        self.all_columns, self.means = columns, values[1:] @ (values[0] if weights is None else weights) / family.total
        if weights is not None:
            root, held_out = np.sqrt(weights), weights == 0  # such rows still need the basis, to be predicted
            unscaled = values[:, held_out]
            values *= root
        tiles, q, r = _factor_by_tiles(values)
        # A copy that was shifted far from zero differs from its original by the rounding of that shift.
        noise = DEPENDENT * np.linalg.norm(r, axis=0)
        noise[1:] += 1e-15 * math.sqrt(family.total) * np.abs(design.shift[columns])
        live = np.arange(len(values))
        while True:
            weak = np.flatnonzero(np.abs(np.diag(r)) <= noise[live[: len(r)]])
            if not len(weak):
                break
            live = np.delete(live, weak[0])
            rotation, r = np.linalg.qr(np.delete(r, weak[0], axis=1))
            q = q @ rotation
        signs = np.sign(np.diag(r))
        live, r = live[: len(r)], r[:, : len(r)] * signs[:, None]
        self.columns, self.to_raw = columns[live[1:] - 1], np.linalg.inv(r)
        for tile, rotation in zip(tiles, np.split(q * signs, len(tiles)), strict=True):
            tile[: len(r)] = rotation.T @ tile[: len(rotation)]
        self.basis = values[: len(r)]
        if weights is not None:
            self.basis /= np.where(held_out, 1, root)
            self.basis[:, held_out] = self.to_raw.T @ unscaled[live]


def independent_columns(gram: Floats, least: float) -> Flags:
    """Those whose square beyond the ones before them is over `least`."""
    alive, gram = np.zeros(len(gram), bool), gram.copy()
    for at in range(len(gram)):
        if gram[at, at] > least:
            alive[at] = True
            gram[at:, at:] -= np.outer(gram[at, at:], gram[at, at:] / gram[at, at])
    return alive


def _factor_by_tiles(values: Floats) -> tuple[list[Floats], Floats, Floats]:
    """The QR factors of `values.T`, without the four copies of a tall matrix that one call would make.

    Each tile of rows is overwritten with its own Q. There follow the Q and R of their stacked triangles.
    """
    count = values.shape[1] // max(TILE, len(values))
    tiles, triangles = np.array_split(values, count, axis=1) if count > 1 else [values], []
    for tile in tiles:
        q, r = np.linalg.qr(tile.T)
        tile[: len(r)] = q.T
        triangles.append(r)
    q, r = np.linalg.qr(np.concatenate(triangles)) if count > 1 else (np.eye(len(r)), r)
    return tiles, q, r
