"""Models, in the global numbers of their terms, so that they mean the same in every working set."""

from typing import Any, NamedTuple

import numpy as np

from bicsel.support import Ints


class Model(frozenset[tuple[int, int]]):
    """Pairs of a term and its size: how many of its leading columns are in. Only a curve's can be fewer than all."""

    __slots__ = ()

    @property
    def terms(self) -> list[int]:
        return sorted(term for term, _ in self)

    @property
    def width(self) -> int:
        return sum(size for _, size in self)

    def without(self, term: int) -> "Model":
        return Model(pair for pair in self if pair[0] != term)


class Models(NamedTuple):
    """Many models, packed as the kernels give them: row i of `sizes` has model i's size of each of `terms`."""

    terms: Ints
    sizes: Ints

    def at(self, index: int | np.integer) -> Model:
        (places,) = (sizes := self.sizes[index]).nonzero()
        return Model(zip(self.terms[places].tolist(), sizes[places].tolist(), strict=True))

    def take(self, rows: Any) -> "Models":
        return Models(self.terms, self.sizes[rows])

    def unpacked(self) -> list[Model]:
        return list(map(self.at, range(len(self.sizes))))

    @property
    def counts(self) -> Ints:
        """Each one's number of terms."""
        return np.count_nonzero(self.sizes, axis=1)


BASE_MODEL = Model()
