"""Designs made of designs: several side by side, and one with its terms merged into groups."""

from collections.abc import Iterator, Sequence

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.design.base import Design, ranges, starts_of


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
        owners = np.searchsorted(self.first_columns, columns, side="right") - 1
        for index, part in enumerate(self.parts):
            if (mine := owners == index).any():
                out[mine] = part.block(rows, columns[mine] - self.first_columns[index])
        return out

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
        self.prefers_gram = design.prefers_gram

    def block(self, rows: slice, columns: Ints) -> Floats:
        return self.design.block(rows, self.order[columns])

    def scan(self, vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        products, own = self.design.scan(vectors, weights)
        grams = np.empty(self.gram_starts[-1])
        sizes = np.diff(self.member_starts)
        alone = np.flatnonzero(sizes == 1)
        source, cells = self.members[self.member_starts[alone]], self.design.gram_starts
        grams[ranges(self.gram_starts[alone], self.gram_starts[alone + 1])] = own[
            ranges(cells[source], cells[source + 1])
        ]
        self.fill_grams(np.flatnonzero(sizes > 1), weights, grams)
        return products.take(self.order, axis=1), grams

    def sweep(self, vectors: Floats) -> Iterator[tuple[int, Floats]]:
        products = np.concatenate([part for _, part in self.design.sweep(vectors)], axis=1)
        yield 0, products.take(self.order, axis=1)
