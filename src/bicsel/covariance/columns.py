"""Some columns, and those sums over their rows from which a precision makes their Gram matrix."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Self

import numpy as np

from bicsel.design.base import SPAN, TILE, Design
from bicsel.families.products import weighted_gram
from bicsel.kernels.dependence import add_by_level
from bicsel.support import Floats, Ints


class Memo:
    """Under each key, the last result. It stands while it is asked for with the very same `source`."""

    def __init__(self) -> None:
        self.held: dict[Hashable, tuple[Any, Any]] = {}

    def get(self, key: Hashable, source: Any, make: Callable[[], Any]) -> Any:
        if (entry := self.held.get(key)) is None or entry[0] is not source:
            self.held[key] = entry = source, make()
        return entry[1]


class Columns:
    """They lie in a `design`, or in the rows of a `block`. Sums that no variance enters are made only once.

    With `squares`, their weighted sums of squares, only the diagonal of any Gram matrix is made.
    """

    def __init__(self, design: Design, indices: Ints, squares: Floats | None = None) -> None:
        self.design, self.indices, self.squares, self.memo = design, indices, squares, Memo()
        self.rows, self.count = design.rows, len(indices)
        is_small = not design.is_sparse and self.rows * self.count <= 4 * TILE
        self.block = design.block(slice(None), indices) if is_small else None

    @classmethod
    def of_block(cls, block: Floats) -> Self:
        columns = cls.__new__(cls)
        columns.block, (columns.count, columns.rows), columns.squares, columns.memo = block, block.shape, None, Memo()
        return columns

    def pair(self, left: Any, right: Any) -> Floats:
        """left' right, for arrays of anything by these columns. Either may be sparse."""
        if self.squares is None:
            return dense(left.T @ right)
        is_dense = isinstance(left, np.ndarray) and isinstance(right, np.ndarray)
        return np.einsum("ij,ij->j", left, right) if is_dense else (left * right).sum(axis=0)

    def gram(self, weights: Floats | None) -> Floats:
        def make() -> Floats:
            if self.block is not None:
                return weighted_gram(self.block, weights, 0)
            if self.design.is_sparse:
                return self.design.gram(self.indices, weights, np.empty((0, self.rows)))[0]
            return self.design.fold(self.indices, _gram, weights)[0]

        return self.memo.get("gram", weights, make) if self.squares is None else self.squares

    def level_sums(self, key: Hashable, codes: Ints, weights: Floats, levels: int) -> Any:
        def make() -> Any:
            if self.block is None:
                return self.design.level_sums(self.indices, codes, weights, levels)
            return level_sums(self.block, codes, weights, levels)

        return self.memo.get(key, weights, make)

    def at(self, rows: slice = slice(None), part: slice = slice(None)) -> Floats:
        return self.design.block(rows, self.indices[part]) if self.block is None else self.block[part, rows]

    def strips(self) -> Iterator[Floats]:
        """A few whole columns at a time."""
        stride = max(SPAN // self.rows, 8)
        return (self.at(part=slice(first, first + stride)) for first in range(0, self.count, stride))

    def gram_by(self, times: Callable[[Floats], Floats]) -> Floats:
        """X'MX, where M is known only by its products."""
        if self.squares is not None:
            return np.concatenate([np.einsum("ij,ij->i", times(strip), strip) for strip in self.strips()])
        if self.block is not None:
            return times(self.block) @ self.block.T
        return np.concatenate([self.design.inner(self.indices, times(strip)) for strip in self.strips()])


def _gram(block: Floats, weights: Floats | None) -> tuple[Floats]:
    return (weighted_gram(block, weights, 0),)


def level_sums(block: Floats, codes: Ints, weights: Floats, levels: int) -> Floats:
    """Levels by the rows of `block`."""
    out = np.zeros((levels, len(block)))
    add_by_level(block.T, codes, weights, out)
    return out


def dense(array: Any) -> Floats:
    return array if isinstance(array, np.ndarray) else array.toarray()
