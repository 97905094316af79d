"""A B-spline basis for some columns of another design. Only the knots are stored."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bicsel.design.base import TILE, Design
from bicsel.design.dense import NOTHING
from bicsel.kernels.splines import correlate_splines, place_knots, spline_columns, straight_line
from bicsel.support import Floats, Ints
from bicsel.support.parallel import spread


@dataclass(frozen=True)
class SplineLayout:
    order: int
    knots: int  # interior ones
    uniform: bool

    @property
    def width(self) -> int:
        """The B-splines sum to one, so centring leaves one fewer."""
        return self.knots + self.order - 1


class Splines(Design):
    """Each term spans the centred splines of one column of `source`, in a basis ordered by roughness.

    Its first column is the straight line, so a prefix of its columns is a smoother curve of the same variable.
    """

    def __init__(self, source: Design, columns: Ints, layout: SplineLayout, knots: Floats | None = None) -> None:
        self.source, self.columns, self.layout, self.order = source, columns, layout, layout.order
        self.curves = _curves(layout.width + 1)
        self.rows, self.nbytes = source.rows, source.nbytes * len(columns) // source.width
        self.cheap_tiles, self.prefers_gram = source.cheap_tiles, source.prefers_gram
        self.starts = np.arange(len(columns) + 1) * layout.width
        self.shift = np.zeros(self.starts[-1])
        self.shift[:: layout.width] = source.shift[columns]
        self.knots = self._place(layout) if knots is None else knots  # less the source's shift, like the values

    def block(self, rows: slice, columns: Ints) -> Floats:
        terms, rank = np.divmod(columns, len(self.curves))
        needed, owner = np.unique(terms, return_inverse=True)
        x = np.ascontiguousarray(self.source.block(rows, self.columns[needed]))
        out = np.empty((len(columns), x.shape[1]))
        spline_columns(x, self.knots[needed], self.order, self.curves, owner, rank, out)
        return out

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        return self._pass(vectors, np.ones(self.rows) if weights is None else weights, 0, len(self.columns))

    def correlate(self, vectors: Floats, first: int, last: int) -> Floats:
        return self._pass(vectors, NOTHING, first, last)[0]

    def basis(self, term: int) -> tuple[Floats, Floats]:
        """A term's knots in the data's units, and each of its unshifted columns as B-spline coefficients."""
        knots, mix = self.knots[term] + self.source.shift[self.columns[term]], self.curves.copy()
        straight_line(knots, self.order, mix[0])
        return knots, mix

    def _batches(self, first: int, last: int) -> list[slice]:
        size = max(8 if self.rows < TILE else 1, min(TILE // self.rows, (last - first) // 4 + 1))
        return [slice(at, min(at + size, last)) for at in range(first, last, size)]

    def _values(self, terms: slice) -> Floats:
        return np.ascontiguousarray(self.source.block(slice(None), self.columns[terms]))

    def _place(self, layout: SplineLayout) -> Floats:
        knots = np.empty((len(self.columns), layout.knots + 2 * layout.order))

        def run(terms: slice) -> None:
            x = self._values(terms)
            ordered = np.stack([x.min(axis=1), x.max(axis=1)], axis=1) if layout.uniform else np.sort(x, axis=1)
            place_knots(ordered, layout.order, layout.uniform, knots[terms])

        spread(run, self._batches(0, len(knots)))
        return knots

    def _pass(self, vectors: Floats, weights: Floats, first: int, last: int) -> tuple[Floats, Floats]:
        width, vectors = len(self.curves), np.ascontiguousarray(vectors)
        out = np.empty((len(vectors), last - first, width))
        grams = np.empty((last - first if len(weights) else 0, width, width))

        def run(terms: slice) -> None:
            here = slice(terms.start - first, terms.stop - first)
            x, part = self._values(terms), np.empty((terms.stop - terms.start, len(vectors), width))
            correlate_splines(x, self.knots[terms], self.order, self.curves, vectors, weights, part, grams[here])
            out[:, here] = part.transpose(1, 0, 2)

        spread(run, self._batches(first, last))
        return out.reshape(len(vectors), -1), grams.ravel()


@cache
def _curves(count: int) -> Floats:
    """Patterns of `count` B-spline coefficients by rising roughness. Row 0 is left for each term's straight line.

    They are the eigenvectors of the second-difference penalty. With knots at quantiles every column's B-splines have
    about the same Gram matrix, so these come close to its Demmler-Reinsch basis without an eigenproblem per term.
    """
    differences = np.diff(np.eye(count), 2, axis=0)
    patterns = np.linalg.eigh(differences.T @ differences)[1].T[1:]
    return np.ascontiguousarray(patterns * np.where(patterns[:, :1] < 0, -1, 1))
