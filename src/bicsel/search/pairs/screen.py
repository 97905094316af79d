"""The pairs that would improve a model most, among all there are: the largest cells of X' diag(r) X, tile by tile.

Each cell is squared, and divided by its own variance, (X * X)' diag(w) (X * X). The columns are standardized, and a
factor has a column for every level, so that neither a shift nor a reference level changes the ranking.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bicsel.data.products import MOST_COLUMNS
from bicsel.design.base import Sums, starts_of
from bicsel.effort import EFFORT
from bicsel.errors import InputError
from bicsel.kernels.pairs import best_partners, standardize_rows
from bicsel.search.result import SearchResult
from bicsel.support import Flags, Floats, Ints, Watch, parallel
from bicsel.terms.product import plain_columns

MOST_CELLS = 1e13  # rows times pairs of columns; one screen of so many takes minutes


class _Strip(NamedTuple):
    members: Ints  # places among the hierarchy's
    columns: Ints
    starts: Ints


def scores_and_weights(result: SearchResult, observed: bool = False) -> tuple[Floats, Floats]:
    """By linear predictor, the rows' scores at the winner, of length 1; and their information, which sums to 1.

    Under heavy tails a row with a large residual has little that is `observed`, though as much as any is expected.
    """
    family = result.problem.family
    at = family.derivatives((result.refit or result.fit).linear_predictor())
    parts = [at] if family.contrasts is None else at.apart()[1]
    scores = np.array([part.residual for part in parts])
    usual = family.weights_of(np.ones(family.rows.count))
    is_even = family.has_scale and not observed
    weights = np.array([usual if is_even or part.curvature is None else part.curvature for part in parts])
    weights = (weights.clip(0) / (weights.clip(0).sum(axis=1, keepdims=True) + 1e-300)).mean(axis=0)
    scores /= np.abs(scores).max(axis=1, keepdims=True) + 1e-300
    return scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-300), weights


class Screen:
    """At the winner of one search."""

    def __init__(self, result: SearchResult) -> None:
        terms, hierarchy = result.problem.terms, result.problem.hierarchy
        assert hierarchy is not None
        self.members, self.leaders, table = hierarchy.members, hierarchy.leaders, terms.table
        self.design, term_at = plain_columns(table, terms.numbers, every_level=True)
        self.terms, starts = term_at[self.members], self.design.starts
        self.widths = starts[self.terms + 1] - starts[self.terms]
        self.ranks = (self.widths - 1).clip(1)
        self.most_df = min(MOST_COLUMNS, result.scoring.limits.df + 1, self.design.rows // 2)
        cells = float(self.widths[: self.leaders].sum()) * float(self.widths.sum()) * self.design.rows / 2
        if cells > MOST_CELLS:
            raise InputError(
                f"interactions would weigh {hierarchy.dependents:,} pairs in {self.design.rows:,} rows, and rows times "
                f"pairs of columns may be at most {MOST_CELLS:.0e}. Name some columns in it, to pair only those."
            )
        (self.scores, self.weights), self.price = scores_and_weights(result), result.scoring.price
        with np.errstate(all="ignore"):  # a column that is ignored may hold anything
            vectors = np.concatenate([np.full((1, self.design.rows), 1 / self.design.rows), self.scores])
            (self.centres, *products), grams = self.design.scan(vectors, vectors[0])
            variances = grams[self.design.gram_starts[:-1]].repeat(np.diff(starts)) - np.square(self.centres)
            is_level = np.repeat(np.diff(starts) > 1, np.diff(starts))  # scaled as in correspondence analysis
            self.scales = np.where(is_level, self.centres, variances).clip(1e-300) ** -0.5
            own = np.square((products - np.outer(self.scores.sum(axis=1), self.centres)) * self.scales).sum(axis=0)
        is_free = np.isin(np.arange(terms.count), result.problem.explained) | result.selected
        self.absent = 1 - is_free[terms.by_position()[self.members]]
        self.own = self.absent * (np.add.reduceat(own, starts[:-1])[self.terms] - (self.ranks * len(products) - 1))

    def promising(self, watch: Watch) -> dict[tuple[int, int], bool]:
        """As positions. The best few of those that have both parents in the model, of those with one, and with none.

        With each comes whether it has some prospect of entering.
        """
        design, strips = self.design, self._strips()
        tiles = [
            (one, other) for at, one in enumerate(strips) for other in strips[at:] if one.members[0] < self.leaders
        ]
        done = iter(range(len(tiles)))

        def weigh(tile: tuple[_Strip, _Strip]) -> Floats:
            watch.report("Screening pairs", next(done) / len(tiles))
            return np.empty((0, 4)) if watch.expired() else self._best_in(*tile)

        found = parallel.spread(weigh, tiles) if design.cheap_tiles else list(map(weigh, tiles))
        best = _best(np.concatenate(found))
        pairs = map(tuple, self.members[best[:, 2:].astype(np.int64)].tolist())
        return dict(zip(pairs, self._may_enter(best[:, 0], best[:, 1]).tolist(), strict=True))

    def _may_enter(self, lacking: Floats | Ints, merits: Floats) -> Flags:
        return merits > EFFORT.pair_prospect * self.price * (1 + lacking)

    def _strips(self) -> list[_Strip]:
        """Runs of the leaders, and then of the others."""
        narrow, wide = EFFORT.pair_strips
        size, strips = narrow if self.widths.sum() < 4 * wide and self.design.cheap_tiles else wide, []
        for part in np.split(np.arange(len(self.terms)), [self.leaders]):
            part = part[self.ranks[part] <= self.most_df]
            bands = (self.widths[part].cumsum() - 1) // size
            for first, last in pairwise([*np.flatnonzero(np.diff(bands, prepend=-1)), len(part)]):
                own = part[first:last]
                strips.append(_Strip(own, self.design.columns_of(self.terms[own]), starts_of(self.widths[own])))
        return strips

    def _best_in(self, one: _Strip, other: _Strip) -> Floats:
        """Rows of: how many parents are lacking, the merit, and the two members."""
        both = [one] if one is other else [one, other]
        members, columns = (np.concatenate([strip[field] for strip in both]) for field in (0, 1))
        job = partial(_tile, self.centres[columns], self.scales[columns], one.starts, other.starts)
        products, variances = self.design.fold(columns, job, self.scores, self.weights)
        squares = np.square(products[0]) if len(products) == 1 else np.square(products).sum(axis=0)
        squares = _by_term(_by_term(squares, other.starts).T, one.starts).T
        merits, partners = np.full((3, len(members)), -np.inf), np.zeros((3, len(members)), np.int64)
        about = self.ranks[members], self.absent[members], self.own[members], self.most_df
        best_partners(np.ascontiguousarray(squares), variances, one is other, len(products), *about, merits, partners)
        lacking, at = (merits > -np.inf).nonzero()
        pairs = np.sort([members[at], members[partners[lacking, at]]], axis=0)
        # One with many columns would slow every search, and so must have some prospect of entering.
        is_wide, merits = self.ranks[pairs].prod(axis=0) > EFFORT.wide_term, merits[lacking, at]
        return _best(np.c_[lacking, merits, pairs.T][~is_wide | self._may_enter(lacking, merits)])


def _tile(
    centres: Floats, scales: Floats, one: Ints, other: Ints, block: Floats, scores: Floats, weights: Floats
) -> Sums:
    """In single precision, which is twice as fast and only has to rank. `one` and `other` are the strips' starts."""
    values = np.empty(block.shape[::-1], np.float32)
    standardize_rows(np.ascontiguousarray(block.T), centres, scales, values)
    left, right, squares = values[:, : one[-1]], values[:, -other[-1] :], np.square(values)
    products = np.array([(left * each[:, None]).T @ right for each in scores.astype(np.float32)])
    lengths = _by_term(squares[:, : one[-1]], one) * weights.astype(np.float32)[:, None]
    return products, lengths.T @ _by_term(squares[:, -other[-1] :], other)


def _by_term(values: Floats, starts: Ints) -> Floats:
    """The sums over each term's columns."""
    return values if len(starts) > values.shape[1] else np.add.reduceat(values, starts[:-1], axis=1)


def _best(found: Floats) -> Floats:
    """The first few of each kind, once each."""
    found = found[np.lexsort((found[:, 3], found[:, 2], -found[:, 1], found[:, 0]))]
    found = found[np.diff(found[:, 2:], axis=0, prepend=-1).any(axis=1)]
    return np.concatenate([found[found[:, 0] == kind][:count] for kind, count in enumerate(EFFORT.screened_pairs)])
