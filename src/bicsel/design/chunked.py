"""A design over chunks. Each task builds the in-memory design of its chunk, where that lies, and returns its sums."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from bicsel.design.base import Design, Sums, starts_of
from bicsel.design.composite import SideBySide
from bicsel.design.dense import Dense
from bicsel.design.factors import Factors
from bicsel.design.hashes import Hashes
from bicsel.design.splines import SplineLayout, Splines
from bicsel.effort import EFFORT
from bicsel.io.chunks.matrix import Chunks
from bicsel.io.chunks.schedulers import Threads
from bicsel.support import Floats, Ints, memory

GATHERED = 1 << 25  # values that one task may gather from several chunks
VECTORS = 100  # of the rows' length, which a search may hold if it has no such matrix


@dataclass(frozen=True)
class Recipe:
    """How to build some terms' columns from an array of numbers. It is small, as it travels with each task."""

    shift: Floats
    smooth: Ints  # columns of the array
    layout: SplineLayout | None = None
    knots: Floats | None = None
    factors: Factors | None = None

    def parts(self, values: np.ndarray) -> list[Design]:
        """The numbers, the splines and the factors, as far as there are any."""
        numbers = Dense(values, self.shift)
        splines = [Splines(numbers, self.smooth, self.layout, self.knots)] if self.layout and len(self.smooth) else []
        return [numbers, *splines, *([self.factors] if self.factors else [])]

    def apply(self, action: Callable[..., Any], values: np.ndarray, *inputs: Any) -> Any:
        parts = self.parts(values)
        return action(parts[0] if len(parts) == 1 else SideBySide(parts), *inputs)


class Chunked(Design):
    """Its terms are those of `SideBySide`: the numbers, the factors, the splines. The factors' codes are held here."""

    cheap_tiles = False

    def __init__(self, chunks: Chunks) -> None:
        self.chunks, (self.rows, width) = chunks, chunks.shape
        self.shift = self.centres = chunks.typical_values()
        self.starts, self.nbytes = np.arange(width + 1), memory.share(8 * self.rows * width)
        widest = max(map(len, chunks.strips()), default=0)
        gathers = width <= 2 * widest or chunks.height * width <= GATHERED
        is_tall = 8 * VECTORS * self.rows > memory.limit()
        self.prefers_gram = gathers and (width <= EFFORT.chunked_gram_columns or is_tall)
        self.first_factor = self.first_spline = width
        self.factors: Factors | None = None
        self.splines: Splines | None = None
        self.layout: SplineLayout | None = None
        if isinstance(chunks.store.scheduler, Threads):
            memory.require(
                4 * chunks.height * widest,
                f"A chunk of {chunks.height:,} rows and {widest:,} columns",
                "Write the files again with smaller row groups, of about 100,000 rows.",
            )

    def knots(self, columns: Ints, layout: SplineLayout) -> Floats:
        """Quantiles need whole columns, so each task gathers a few."""
        chunks, stride = self.chunks, max(GATHERED // 8 // self.rows, 1)
        batches = (strip[at : at + stride] for strip in chunks.strips(columns) for at in range(0, len(strip), stride))
        recipes = ((batch, Recipe(self.centres[batch], np.arange(len(batch)), layout)) for batch in batches)
        groups = ([chunks.task(partial(_knots, recipe), list(chunks.bands), batch)] for batch, recipe in recipes)
        return np.concatenate(list(chunks.totals(groups, 4 * self.rows * stride, 16 * stride)))

    def standing_for(self, whole: Design, parts: list[Design]) -> "Chunked":
        """The design that gives the answers of `whole`, whose parts are these numbers, factors and splines."""
        other, by_kind = copy(self), dict[type, Any](zip(map(type, parts), parts, strict=True))
        assert by_kind.keys() <= {Chunked, Factors, Splines}, "a Recipe must know how to build each part on a worker"
        other.starts, other.shift = whole.starts, whole.shift
        other.factors, other.splines = factors, splines = by_kind.get(Factors), by_kind.get(Splines)
        other.layout = splines and splines.layout
        other.first_spline = len(whole.starts) - 1 - (len(splines.columns) if splines else 0)
        other.first_factor = other.first_spline - (len(factors.codes) if factors else 0)
        return other

    def block(self, rows: slice, columns: Ints) -> Floats:
        span = range(self.rows)[rows]
        if self._is_local(columns):
            first = self.starts[self.first_factor]
            return self.factors.block(rows, columns - first) if self.factors else np.empty((0, len(span)))
        return self._gather(columns, span, len(columns), partial(methodcaller, "block", slice(None)))

    def multiply(self, columns: Ints, coef: Floats) -> Floats:
        if self._is_local(columns):
            return super().multiply(columns, coef)
        count = len(np.atleast_2d(coef))
        out = self._gather(columns, range(self.rows), count, lambda own: methodcaller("multiply", own, coef))
        return out.reshape(*coef.shape[:-1], self.rows)

    def row_hashes(self, columns: Ints, keys: Hashes) -> Hashes:
        local = self._sources(self._terms(columns)) < 0
        total = super().row_hashes(columns[local], keys[local])
        columns, keys = columns[~local], keys[~local]
        strips = np.searchsorted(
            self.chunks.store.column_starts, self.chunks.columns[self._sources(self._terms(columns))], side="right"
        )
        order = np.argsort(strips, kind="stable")
        for some in np.split(order, np.flatnonzero(np.diff(strips[order])) + 1) if len(order) else ():
            action = partial(methodcaller, "row_hashes", keys=keys[some])
            total += self._gather(columns[some], range(self.rows), 1, action, np.uint64)[0]
        return total

    def fold(self, columns: Ints, job: Callable[..., Sums], *vectors: Floats | None) -> Sums:
        if self._is_local(columns):
            return super().fold(columns, job, *vectors)
        chunks, cut = self.chunks, self.chunks.cut_up(*vectors)
        needed, own, recipe_for = self._plan(columns)
        action = partial(_fold, own, job)
        tasks = [
            chunks.task(partial(recipe_for(rows).apply, action), [band], needed, cut[band])
            for band, rows in chunks.bands.items()
        ]
        return next(chunks.totals([tasks], chunks.height * len(needed), len(columns) ** 2))

    def level_sums(self, columns: Ints, codes: Ints, weights: Floats, levels: int) -> Any:
        """Each band returns the sums of just the levels that it has."""
        if self._is_local(columns):
            return super().level_sums(columns, codes, weights, levels)
        chunks, cut, out = self.chunks, self.chunks.cut_up(codes, weights), np.zeros((levels, len(columns)))
        needed, own, recipe_for = self._plan(columns)
        action = partial(_level_sums, own)
        groups = (
            [chunks.task(partial(recipe_for(rows).apply, action), [band], needed, cut[band])]
            for band, rows in chunks.bands.items()
        )
        for present, sums in chunks.totals(groups, chunks.height * len(needed), min(levels, chunks.height) * len(own)):
            out[present] += sums
        return out

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        products, grams = np.empty((len(vectors), self.width)), np.empty(self.gram_starts[-1])
        for first, some, own in self._pass(vectors, weights, scans=True):
            products[:, self.starts[first] :][:, : some.shape[1]] = some
            grams[self.gram_starts[first] :][: len(own)] = own
        return products, grams

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        return ((first, products) for first, products, _ in self._pass(vectors, None, scans=False))

    def _pass(self, vectors: Floats, weights: Floats | None, scans: bool) -> Iterator[tuple[int, Floats, Floats]]:
        """Each chunk is read once, for its numbers and its splines. Yields a run's first term, products and Grams."""
        lines, smooth = self.first_factor > 0, self._smooth
        strips = self.chunks.strips(None if lines else smooth)

        def curves(strip: Ints) -> Ints:
            return np.arange(*np.searchsorted(smooth, (strip[0], strip[-1] + 1)))

        def job(strip: Ints) -> Callable[..., Sums]:
            return partial(_scan, self._recipe(strip, curves(strip)), lines, scans)

        each = len(vectors) * -(-self.width // max(len(self.centres), 1))
        for strip, sums in zip(strips, self.chunks.by_strip(job, strips, each, vectors, weights), strict=True):
            firsts = [*strip[: int(lines)].tolist(), *(self.first_spline + curves(strip)[:1]).tolist()]
            yield from zip(firsts, sums[::2], sums[1::2], strict=True)
        if self.factors:
            yield self.first_factor, *_products(self.factors, scans, vectors, weights)

    @property
    def _smooth(self) -> Ints:
        return self.splines.columns if self.splines else self.starts[:0]

    def _terms(self, columns: Ints) -> Ints:
        return np.searchsorted(self.starts, columns, side="right") - 1

    def _sources(self, terms: Ints) -> Ints:
        """The column of numbers behind each term; -1 for a factor."""
        sources, curved = np.where(terms < self.first_factor, terms, -1), terms >= self.first_spline
        sources[curved] = self._smooth[terms[curved] - self.first_spline]
        return sources

    def _is_local(self, columns: Ints) -> bool:
        return bool((self._sources(self._terms(columns)) < 0).all())

    def _recipe(self, needed: Ints, curves: Ints) -> Recipe:
        knots = self.splines.knots[curves] if self.splines else None
        return Recipe(self.centres[needed], np.searchsorted(needed, self._smooth[curves]), self.layout, knots)

    def _plan(self, columns: Ints) -> tuple[Ints, Ints, Callable[[slice], Recipe]]:
        """The numbers behind `columns`, the columns' places in the design made of those, and a band's recipe for it."""
        terms, owners = np.unique(self._terms(columns), return_inverse=True)
        sources, widths = self._sources(terms), self.starts[terms + 1] - self.starts[terms]
        needed, curved, coded = np.unique(sources[sources >= 0]), terms >= self.first_spline, sources < 0
        firsts, later = np.searchsorted(needed, sources), np.append(np.flatnonzero(curved), np.flatnonzero(coded))
        firsts[later] = len(needed) + starts_of(widths[later])[:-1]
        recipe, factors = self._recipe(needed, terms[curved] - self.first_spline), self.factors

        def recipe_for(rows: slice) -> Recipe:
            if factors is None or not coded.any():
                return recipe
            return replace(recipe, factors=factors.part(terms[coded] - self.first_factor, rows))

        return needed, columns + (firsts - self.starts[terms])[owners], recipe_for

    def _gather(
        self, columns: Ints, span: range, count: int, action_for: Callable[[Ints], Any], dtype: Any = np.float64
    ) -> Any:
        """`count` vectors over the rows in `span`, which an action on each band's design makes."""
        memory.require(
            16 * count * len(span),
            f"This search holds {count:,} vectors of {len(span):,} rows at once, and so",
            "Set max_terms, use fewer rows, or run it on a larger machine.",
        )
        chunks, out = self.chunks, np.empty((count, len(span)), dtype)
        needed, own, recipe_for = self._plan(columns)
        bands = {band: rows for band, rows in chunks.bands.items() if rows.start < span.stop and rows.stop > span.start}
        action = action_for(own)
        groups = ([chunks.task(partial(recipe_for(rows).apply, action), [b], needed)] for b, rows in bands.items())
        results = chunks.totals(groups, chunks.height * len(needed), chunks.height * count)
        for rows, result in zip(bands.values(), results, strict=True):
            top, bottom = max(rows.start, span.start), min(rows.stop, span.stop)
            out[:, top - span.start : bottom - span.start] = result[..., top - rows.start : bottom - rows.start]
        return out


def _knots(recipe: Recipe, values: np.ndarray) -> Floats:
    return recipe.parts(values)[1].knots  # type: ignore[attr-defined]


def _fold(columns: Ints, job: Callable[..., Sums], design: Design, vectors: Sums) -> Sums:
    with np.errstate(all="ignore"):  # the caller looks for values that are not finite
        return design.fold(columns, job, *vectors)


def _level_sums(columns: Ints, design: Design, vectors: Sums) -> Sums:
    present, codes = np.unique(vectors[0], return_inverse=True)
    return present, design.level_sums(columns, codes, np.array(vectors[1]), len(present))


def _scan(recipe: Recipe, lines: bool, scans: bool, values: np.ndarray, vectors: Sums) -> Sums:
    with np.errstate(all="ignore"):
        return tuple(sums for part in recipe.parts(values)[not lines :] for sums in _products(part, scans, *vectors))


def _products(design: Design, scans: bool, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    if scans:
        return design.scan(vectors, None if weights is None else np.array(weights))
    return design.correlate(vectors, 0, len(design.starts) - 1), np.empty(0)
