"""One view of whatever holds the predictors, for selection and for prediction."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.io.loci import Loci
from bicsel.io.matrices import ArrayMatrix, Matrix
from bicsel.io.names import ArrayNames, require_distinct
from bicsel.io.vectors import Labels, Vector, as_vector, label_text
from bicsel.support import Ints, changed, counted


class Source(ABC):
    """An *index* counts all of its columns, the response's too."""

    names: Sequence[str]
    rows: int
    named = True  # whether the names are the user's
    library = "polars"  # the frame library in which tables go back to the user
    imputes = False  # whether missing="auto" fills gaps, because nearly every row has one
    markers: Matrix | None = None  # its genotypes, if it is a file of them
    loci: Loci | None = None  # and where they lie
    unordered: Collection[str] = ()  # the factors whose levels have a declared order that does not rise
    notes: tuple[str, ...] = ()  # on how it was read
    ids: Sequence[int] = ()  # the columns that name the rows, and are no candidates

    @abstractmethod
    def series(self, index: int) -> Any:
        """A whole column, as a series or an array."""

    def column(self, index: int) -> Vector:
        values = as_vector(self.series(index), f"Column {(name := self.names[index])!r}")
        return replace(values, ordered=False) if isinstance(values, Labels) and name in self.unordered else values

    def renamed(self, names: Any) -> "Source":
        """With these names in place of the invented ones, which come first."""
        invented = (
            len(self.names)
            if not self.named
            else sum(1 for _ in takewhile(bool, map(eq, self.names, ArrayNames(len(self.names)))))
        )
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise InputError(f"names takes a list with a name for each column, not {names!r}.")
        if len(names := [*map(label_text, names)]) != invented:
            has = f"X has {invented:,} columns without one" if invented else "the columns have names of their own"
            raise InputError(f"names has {counted(len(names), 'name')}, but {has}.")
        require_distinct(names := [*names, *self.names[invented:]])
        return changed(self, names=names, named=True)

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
