"""Designs made of designs: several side by side, and one with its terms merged into groups."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bicsel.design.base import Design, Sums, ranges, starts_of
from bicsel.design.hashes import Hashes
from bicsel.kernels.scaling import own_grams
from bicsel.support import Flags, Floats, Ints


class SideBySide(Design):
    def __init__(self, parts: Sequence[Design]) -> None:
        self.parts = parts
        self.rows, self.nbytes = parts[0].rows, sum(part.nbytes for part in parts)
        self.starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
        self.shift = np.concatenate([part.shift for part in parts])
        self.first_columns = starts_of([part.width for part in parts])
        self.first_terms = starts_of([len(part.starts) - 1 for part in parts])
        self.holds_columns = all(part.holds_columns for part in parts)
        self.cheap_tiles = all(part.cheap_tiles for part in parts)
        self.prefers_gram = any(part.prefers_gram for part in parts)

    def block(self, rows: slice, columns: Ints) -> Floats:
        out = np.empty((len(columns), len(range(self.rows)[rows])))
        for part, mine, own in self._split(columns):
            out[mine] = part.block(rows, own)
        return out

    def row_hashes(self, columns: Ints, keys: Hashes) -> Hashes:
        hashes = (part.row_hashes(own, keys[mine]) for part, mine, own in self._split(columns))
        return sum(hashes, np.zeros(self.rows, np.uint64))

    def _split(self, columns: Ints) -> Iterator[tuple[Design, Flags, Ints]]:
        """Each part that has some of the columns, which of them those are, and its own numbers for them."""
        owners = np.searchsorted(self.first_columns, columns, side="right") - 1
        for index, part in enumerate(self.parts):
            if (mine := owners == index).any():
                yield part, mine, columns[mine] - self.first_columns[index]

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        products, grams = zip(*(part.scan(vectors, weights) for part in self.parts), strict=True)
        return np.concatenate(products, axis=1), np.concatenate(grams)

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        for offset, part in zip(self.first_terms.tolist(), self.parts, strict=False):
            for first, products in part.sweep(vectors):
                yield offset + first, products


class Grouped(Design):
    """Term t joins the terms `members[member_starts[t]:member_starts[t + 1]]` of `design`, wherever they lie."""

    def __init__(self, design: Design, members: Ints, member_starts: Ints) -> None:
        self.design, self.members, self.member_starts = design, members, member_starts
        self.order = design.columns_of(members)
        self.rows, self.nbytes, self.shift = design.rows, design.nbytes, design.shift[self.order]
        self.starts = starts_of(np.diff(design.starts)[members])[member_starts]
        self.holds_columns, self.cheap_tiles = design.holds_columns, design.cheap_tiles
        self.prefers_gram, self.is_sparse = design.prefers_gram, design.is_sparse

    def block(self, rows: slice, columns: Ints) -> Floats:
        return self.design.block(rows, self.order[columns])

    def fold(self, columns: Ints, job: Callable[..., Sums], *vectors: Floats | None) -> Sums:
        return self.design.fold(self.order[columns], job, *vectors)

    def multiply(self, columns: Ints, coef: Floats) -> Floats:
        return self.design.multiply(self.order[columns], coef)

    def inner(self, columns: Ints, vectors: Floats) -> Floats:
        return self.design.inner(self.order[columns], vectors)

    def gram(self, columns: Ints, weights: Floats | None, vectors: Floats) -> Sums:
        return self.design.gram(self.order[columns], weights, vectors)

    def level_sums(self, columns: Ints, codes: Ints, weights: Floats, levels: int) -> Any:
        return self.design.level_sums(self.order[columns], codes, weights, levels)

    def row_hashes(self, columns: Ints, keys: Hashes) -> Hashes:
        return self.design.row_hashes(self.order[columns], keys)

    def fill_grams(self, terms: Ints, weights: Floats | None, grams: Floats) -> None:
        if not self.is_sparse:
            return super().fill_grams(terms, weights, grams)
        batches = np.diff(self.starts)[terms].cumsum() // 256
        for batch in np.split(terms, np.flatnonzero(np.diff(batches)) + 1) if len(terms) else ():
            gram = self.gram(self.columns_of(batch), weights, np.empty((0, self.rows)))[0]
            own_grams(gram, self.starts, self.gram_starts, batch, grams)

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        products, own = self.design.scan(vectors, weights)
        grams = np.empty(self.gram_starts[-1])
        sizes = np.diff(self.member_starts)
        alone = np.flatnonzero(sizes == 1)
        source, cells = self.members[self.member_starts[alone]], self.design.gram_starts
        targets = ranges(self.gram_starts[alone], self.gram_starts[alone + 1])
        grams[targets] = own[ranges(cells[source], cells[source + 1])]
        self.fill_grams(np.flatnonzero(sizes > 1), weights, grams)
        return products.take(self.order, axis=1), grams

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        runs = sorted(self.design.sweep(vectors), key=lambda run: run[0])
        products = np.concatenate([part for _, part in runs], axis=1)
        yield 0, products.take(self.order, axis=1)
