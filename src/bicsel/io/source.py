"""One view of whatever holds the predictors, for selection and for prediction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from bicsel.io.loci import Loci
from bicsel.io.matrices import ArrayMatrix, Matrix
from bicsel.io.vectors import Vector, as_vector
from bicsel.support import Ints


class Source(ABC):
    """An *index* counts all of its columns, the response's too."""

    names: Sequence[str]
    rows: int
    named = True  # whether the names are the user's
    library = "polars"  # the frame library in which tables go back to the user
    imputes = False  # whether missing="auto" fills gaps, because nearly every row has one
    markers: Matrix | None = None  # its genotypes, if it is a file of them
    loci: Loci | None = None  # and where they lie
    ids: Sequence[int] = ()  # the columns that name the rows, and are no candidates

    @abstractmethod
    def series(self, index: int) -> Any:
        """A whole column, as a series or an array."""

    def column(self, index: int) -> Vector:
        return as_vector(self.series(index), f"Column {self.names[index]!r}")

    def irregular(self) -> list[int]:
        """The columns that cannot be part of a block, because they may hold something else than numbers."""
        return list(range(len(self.names)))

    def block(self, indices: Ints) -> tuple[Matrix, Ints]:
        """A matrix with these columns, and the index of each of its columns. It has more if that saves a copy."""
        return self._block(indices) if len(indices) else (ArrayMatrix(np.empty((self.rows, 0))), indices)

    def _block(self, indices: Ints) -> tuple[Matrix, Ints]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.rows:,} rows and {len(self.names):,} columns, read on demand>"
