"""What every design can do, written once in terms of `block`. A storage overrides only what it can do faster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bicsel.design.hashes import Hashes, block_hashes
from bicsel.support import Floats, Ints
from bicsel.support.parallel import CORES, shares, spread

TILE = 1 << 16  # values in a tile of rows: about the size of a core's cache
SPAN = 1 << 20  # products held at once during a pass

Sums = tuple[Any, ...]


class Design(ABC):
    """A matrix whose columns come in terms: term t has the columns `starts[t]` to `starts[t + 1]`.

    Every method sees X minus `shift`, a value near each column's own, so that centring cancels no digits.
    Columns and vectors of length `rows` lie in the *rows* of the arrays that go in and out.
    """

    rows: int
    starts: Ints
    shift: Floats
    nbytes: int  # of the data behind it, which sets the memory that a search may use
    holds_columns = True  # whether the columns of a working set are worth copying into memory
    prefers_gram = False  # whether a pass costs so much that one Gram matrix of everything should serve
    cheap_tiles = True  # whether reading a few rows costs in proportion; if not, columns are fetched whole
    is_sparse = False  # whether `multiply`, `inner` and `gram` cost far less than a fold over dense tiles
    predictors = 1  # how many linear ones its columns are in

    @property
    def single(self) -> "Design":
        """With each column once, however many predictors there are."""
        return self

    def once(self, columns: Ints) -> Ints:
        """The columns of whole terms, as `single` numbers them."""
        return columns

    def reading(self, single: "Design") -> "Design":
        """With the values taken from a copy."""
        return single

    @abstractmethod
    def block(self, rows: slice, columns: Ints) -> Floats:
        """The columns at these rows, in any memory layout. The caller must not write to it."""

    def top(self, rows: int, columns: Ints) -> Floats:
        """The first rows of some columns, with `shift` left in. That spares a copy where digits do not matter."""
        return self.block(slice(0, rows), columns) + self.shift[columns, None]

    @property
    def width(self) -> int:
        return len(self.shift)

    @cached_property
    def gram_starts(self) -> Ints:
        """Where each term's own Gram matrix starts, when they are laid end to end."""
        return self.starts if len(self.starts) > self.width else starts_of(np.diff(self.starts) ** 2)

    def columns_of(self, terms: Ints) -> Ints:
        if len(self.starts) > self.width:
            return terms
        return ranges(self.starts[terms], self.starts[terms + 1])

    def terms_of(self, columns: Any) -> Any:
        return np.searchsorted(self.starts, columns, side="right") - 1

    def fold(self, columns: Ints, job: Callable[..., Sums], *vectors: Floats | None) -> Sums:
        """The sum over tiles of rows of `job(block, *vectors at those rows)`."""
        height = max(min(4 * TILE // max(len(columns), 1), 1 << 14), min(4 * len(columns), 1024))

        def run(share: tuple[int, int]) -> Sums:
            total = None
            for top in range(share[0], share[1], height):
                rows = slice(top, min(top + height, share[1]))
                total = add(total, job(self.block(rows, columns), *(v if v is None else v[..., rows] for v in vectors)))
            assert total is not None
            return total

        if self.rows <= height and len(columns) < 128:
            return job(self.block(slice(None), columns), *vectors)
        work = self.rows * len(columns) * (0.15 + len(columns) / 200)
        # More shares than cores let a fast thread make up for a slow one, as long as their sums are small.
        most = CORES * (4 if self.rows > 64 * height and len(columns) < 400 else 1)
        total, *others = spread(run, shares(0, self.rows, work, most))
        for other in others:
            total = add(total, other)
        return total

    def multiply(self, columns: Ints, coef: Floats) -> Floats:
        """`coef @ X[:, columns].T`, for one vector of coefficients or several."""
        height = 4 * TILE // max(len(columns), 1) + 1
        if self.rows <= height:
            return coef @ self.block(slice(None), columns)
        out = np.empty((*coef.shape[:-1], self.rows))

        def run(share: tuple[int, int]) -> None:
            for top in range(share[0], share[1], height):
                rows = slice(top, min(top + height, share[1]))
                out[..., rows] = coef @ self.block(rows, columns)

        spread(run, shares(0, self.rows, self.rows * len(columns)))
        return out

    def inner(self, columns: Ints, vectors: Floats) -> Floats:
        """`vectors @ X[:, columns]`."""
        return self.fold(columns, _inner, vectors)[0]

    def gram(self, columns: Ints, weights: Floats | None, vectors: Floats) -> Sums:
        """The columns' weighted Gram matrix, and `inner`."""
        return self.fold(columns, _gram, weights, vectors)

    def level_sums(self, columns: Ints, codes: Ints, weights: Floats, levels: int) -> Any:
        """Levels by columns: the weighted sum of the rows that have each code. It may be a sparse array."""
        from bicsel.kernels.dependence import add_by_level  # not at the top, so that a prediction needs no compiler

        height = 4 * TILE // max(len(columns), 1) + 1

        def run(share: tuple[int, int]) -> Floats:
            out = np.zeros((levels, len(columns)))
            for top in range(*share, height):
                rows = slice(top, min(top + height, share[1]))
                add_by_level(self.block(rows, columns).T, codes[rows], weights[rows], out)
            return out

        return reduce(np.add, spread(run, shares(0, self.rows, self.rows * len(columns))))

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """The first pass: `vectors @ X`, and each term's own weighted Gram matrix, laid end to end."""
        products = np.concatenate([part for _, part in self.sweep(vectors)], axis=1)
        grams = np.empty(self.gram_starts[-1])
        self.fill_grams(np.arange(len(self.starts) - 1), weights, grams)
        return products, grams

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        """A pass: `vectors @ X` for one run of whole terms after another, each with the number of its first term."""
        terms = len(self.starts) - 1
        stride = max(1, SPAN * terms // max(self.width * len(vectors), 1))
        for first in range(0, terms, stride):
            yield first, self.correlate(vectors, first, min(first + stride, terms))

    def correlate(self, vectors: Floats, first: int, last: int) -> Floats:
        """`vectors @ X` for the terms from `first` up to `last`."""
        columns = np.arange(self.starts[first], self.starts[last])
        return np.concatenate([self.inner(columns[at : at + 120], vectors) for at in range(0, len(columns), 120)], 1)

    def fill_grams(self, terms: Ints, weights: Floats | None, grams: Floats) -> None:
        """Work out these terms' parts of `scan`'s Gram matrices, many of one width at a time."""
        widths = self.starts[terms + 1] - self.starts[terms]
        for width in np.unique(widths).tolist():

            def job(block: Floats, weights: Floats | None, width: int = width) -> Sums:
                stack = np.ascontiguousarray(block).reshape(-1, width, block.shape[1])
                return ((stack if weights is None else stack * weights) @ stack.transpose(0, 2, 1),)

            alike = terms[widths == width]
            for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * width // 512)):
                cells = ranges(self.gram_starts[batch], self.gram_starts[batch + 1])
                grams[cells] = self.fold(self.columns_of(batch), job, weights)[0].ravel()

    def row_hashes(self, columns: Ints, keys: Hashes) -> Hashes:
        """A hash of each row's values in these columns, given a key for each column."""
        total, stride = np.zeros(self.rows, np.uint64), max(1, SPAN // self.rows)
        for at in range(0, len(columns), stride):
            total += block_hashes(self.block(slice(None), columns[at : at + stride]), keys[at : at + stride])
        return total


def _inner(block: Floats, vectors: Floats) -> Sums:
    return (vectors @ block.T,)


def _gram(block: Floats, weights: Floats | None, vectors: Floats) -> Sums:
    return (block if weights is None else block * weights) @ block.T, vectors @ block.T


def add(total: Sums | None, more: Sums) -> Sums:
    """Add each of a job's sums to its running total, in place where it is an array."""
    if total is None:
        return more
    return tuple(np.add(a, b, out=a if isinstance(a, np.ndarray) else None) for a, b in zip(total, more, strict=True))


def starts_of(widths: Any) -> Ints:
    starts = np.zeros(len(widths) + 1, np.int64)
    np.add.accumulate(widths, out=starts[1:])
    return starts


def ranges(firsts: Ints, lasts: Ints) -> Ints:
    """The integers of several half-open ranges, one range after another."""
    widths = lasts - firsts
    return np.repeat(lasts - widths.cumsum(), widths) + np.arange(widths.sum())
