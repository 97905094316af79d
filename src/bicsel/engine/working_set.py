"""The quadratic that a search works on. It holds the promising terms, and grows when a pass finds others."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.design.base import ranges
from bicsel.design.held import Held
from bicsel.engine.newton import SCORED, Fit, fit_model
from bicsel.engine.problem import Problem

HELD_ANYWAY = 1 << 25  # bytes of columns that may be copied out of even a small X
KEPT_FITS = 1000


class WorkingSet:
    """Terms are only ever appended, so a model's `sizes` stay valid when padded with zeros."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.quadratic = problem, copy(problem.null)
        self.outside = np.zeros(problem.terms.count, bool)
        self.held: Held | None = None
        self.fits: dict[bytes, Fit] = {}
        if len(self.quadratic.terms) < len(problem.candidates):
            self.outside[problem.candidates] = True
        design = problem.design
        if design.holds_columns and not (problem.family.quadratic and self.complete):
            self.held = self.quadratic.source = Held(design, max(HELD_ANYWAY, design.nbytes // 5) // (8 * design.rows))
            self._hold(self.quadratic.columns)

    @property
    def complete(self) -> bool:
        return len(self.quadratic.terms) == len(self.problem.candidates)

    @property
    def helping(self) -> int:
        """How many terms to take in at once: their Gram matrix should cost a fraction of a pass."""
        problem = self.problem
        columns = min(3 * problem.width**0.5, 200) * (1 if problem.family.quadratic else 0.3)
        return max(int(columns * len(problem.candidates) / max(problem.width, 1)), 16)

    def add(self, terms: Ints) -> None:
        if not len(terms):
            return
        terms = np.sort(terms)
        self.outside[terms] = False
        self._hold(self.problem.design.columns_of(terms))
        self.quadratic.add(terms)

    def _hold(self, columns: Ints) -> None:
        if self.held is not None and not self.held.fetch(columns):
            self.held, self.quadratic.source = None, self.problem.design  # too many to hold: read them in place

    def add_best(self, *merits: Floats, count: int | None = None) -> Ints:
        """Take in the outside terms that lead by each merit, and return them."""
        outside, count = np.flatnonzero(self.outside), (count or self.helping) // len(merits) + 1
        if len(outside) > count * len(merits):
            outside = outside[np.unique([np.argpartition(-merit[outside], count)[:count] for merit in merits])]
        self.add(outside)
        return outside

    def add_all(self) -> None:
        if not self.complete:
            self.held, self.quadratic.source = None, self.problem.design
            self.problem.passes += 1
            self.add(np.flatnonzero(self.outside))

    def padded(self, rows: np.ndarray, width: int) -> np.ndarray:
        """Rows of sizes or coefficients from before the set last grew."""
        if rows.shape[-1] == width:
            return rows
        out = np.zeros((*rows.shape[:-1], width), rows.dtype)
        out[..., : rows.shape[-1]] = rows
        return out

    def refit(self, sizes: Ints, tolerance: float = SCORED, start: tuple[Floats, Floats] | None = None) -> Fit:
        """The unpenalized fit of one model. Searches meet the same model often, so fits are kept.

        `start` has coefficients for the whole set and for the base, to use if the anchor is far from this model.
        """
        chosen = sizes.nonzero()[0]
        key = chosen.tobytes() + sizes[chosen].tobytes()
        known = self.fits.get(key)
        if known is not None and (tolerance == SCORED or self.problem.family.quadratic):
            return known
        part = copy(known.quadratic) if known is not None else self.quadratic.subset(chosen)
        if known is not None:
            start = known.coef, known.base_coef
        elif start is not None:
            start = start[0][self.columns_in(sizes)], start[1]
        if len(self.fits) >= KEPT_FITS:
            del self.fits[next(iter(self.fits))]
        self.fits[key] = fit = fit_model(part, sizes[chosen], self.problem.null, tolerance, start)
        return fit

    def anchor_at(self, sizes: Ints) -> None:
        """Make the quadratic accurate near this model's fit."""
        fit, quadratic = self.refit(sizes), self.quadratic
        coef = np.zeros(len(quadratic.columns))
        coef[self.columns_in(sizes)] = fit.coef
        quadratic.move_to(coef, fit.base_coef, refresh=True)

    def columns_in(self, sizes: Ints) -> Ints:
        """All the columns of a model's terms, by their places in the quadratic."""
        chosen, starts = sizes.nonzero()[0], self.quadratic.starts
        return chosen if len(starts) > starts[-1] else ranges(starts[chosen], starts[chosen + 1])

    def sweep(self, vectors: Floats) -> Iterator[tuple[slice, Ints, Floats]]:
        """A pass: for one run of terms after another, their starts and their standardized products with `vectors`."""
        design, scaling = self.problem.design, self.problem.scaling
        self.problem.passes += 1
        for first, products in design.sweep(vectors):
            last = int(np.searchsorted(design.starts, design.starts[first] + products.shape[1]))
            starts = design.starts[first : last + 1] - design.starts[first]
            yield slice(first, last), starts, scaling.standardize(products, np.arange(first, last))
