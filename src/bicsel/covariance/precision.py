"""What a part of a covariance must say, and the precision M = V^-1 that is built from the inside out.

Innermost is the Hessian H of rows that are independent. A part with the covariance C makes M into (M^-1 + C)^-1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bicsel.covariance.columns import Columns, Memo
from bicsel.data import Rows
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats

if TYPE_CHECKING:
    from bicsel.covariance.effects import Effect


class Parameter(NamedTuple):
    """On a scale on which the likelihood is about a parabola."""

    start: float
    low: float
    high: float


class Part(ABC):
    """One source of dependence. With all its parameters at zero it is absent."""

    parameters: tuple[Parameter, ...] = ()
    is_optional = False  # whether it was not asked for, and so stays only while it earns its price
    search_price = 0.0  # of having been picked from among others, beyond that of its parameters

    @abstractmethod
    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        """The parameters as users know them, where the noise has this variance."""

    def belongs_to(self, rows: Rows) -> bool:
        """Whether it stems from a structure that these rows have."""
        return True

    def pieces(self, values: list[float]) -> float:
        """About how many independent values its parameters rest on. Few let one term move them far."""
        return math.inf


class Fitted(NamedTuple):
    """One part's share of some vectors: its best linear prediction from each."""

    part: Part
    by_row: Floats
    by_level: Floats | None = None


class Precision(ABC):
    log_det = 0.0  # of V, less that of H^-1
    absorbed_log_det = 0.0  # the share of that which belongs to absorbed factors
    is_dear = False  # whether a product costs far more than a look at each row

    @property
    def random_log_det(self) -> float:
        return self.log_det - self.absorbed_log_det

    @abstractmethod
    def times(self, block: Floats) -> Floats:
        """Each row of `block`, times M."""

    def gram(self, columns: Columns) -> Floats:
        return columns.gram_by(self.times)

    def level_sums(self, columns: Columns, effect: "Effect") -> Any:
        """Z'MX, which may be sparse."""
        return columns.memo.get(
            effect, self, lambda: np.concatenate([effect.sums(self.times(strip)) for strip in columns.strips()], axis=1)
        )

    def loading(self, effect: "Effect") -> tuple[Floats, Floats]:
        """For an effect whose levels M does not connect: M z by row, and z'Mz by level."""

        def make() -> tuple[Floats, Floats]:
            loads = self.times(effect.values[None])[0]
            return loads, effect.sums(loads[None])[:, 0]

        return self.memo.get(effect, None, make)

    def fitted(self, block: Floats) -> list[Fitted]:
        return []

    def diagonal(self) -> Floats | None:
        """Where it is cheap."""
        return None

    @cached_property
    def memo(self) -> Memo:
        return Memo()


class Hessian(Precision):
    """The innermost precision. It weighs *innovations*, which are the rows themselves unless the noise is a series."""

    def __init__(self, at: Derivatives) -> None:
        self.at, self.weights = at, at.curvature

    def innovations(self, block: Floats) -> Floats:
        return block

    def times(self, block: Floats) -> Floats:
        return self.at.hessian_times(block)

    def newton_step(self) -> Floats:
        """H^-1 times the residual."""
        assert self.weights is not None
        return conjugate_gradients(self.times, self.at.residual[None], np.maximum(self.weights, 1e-300), 1e-16)[0]

    def gram(self, columns: Columns) -> Floats:
        return columns.memo.get("gram", self, lambda: columns.gram_by(self.times))


class Diagonal(Hessian):
    def newton_step(self) -> Floats:
        return self.at.residual if self.weights is None else self.at.residual / np.maximum(self.weights, 1e-300)

    def gram(self, columns: Columns) -> Floats:
        return columns.gram(self.weights)

    def level_sums(self, columns: Columns, effect: "Effect") -> Any:
        return columns.level_sums(effect, effect.codes, self.loading(effect)[0], effect.levels)

    def diagonal(self) -> Floats:
        return np.ones(len(self.at.residual)) if self.weights is None else self.weights


def conjugate_gradients(times: Callable[[Floats], Floats], right: Floats, diagonal: Floats, share: float) -> Floats:
    """Solve for each row of `right`, until this share of its squared length is left. The matrix may be singular."""
    solution, left = np.zeros(right.shape), np.array(right)
    direction = left / diagonal
    size = first = np.einsum("ij,ij->i", left, direction)
    for _ in range(20 * right.shape[1]):
        if not (active := size > share * first).any():
            break
        image = times(direction)
        curvature = np.einsum("ij,ij->i", direction, image)
        # Past this only rounding is left, in directions that the matrix cannot reach.
        active &= curvature > 1e-13 * np.einsum("ij,ij,j->i", direction, direction, diagonal)
        length = (active * size / np.where(active, curvature, 1))[:, None]
        solution += length * direction
        left -= length * image
        before, size = size, active * np.einsum("ij,ij->i", left, scaled := left / diagonal)
        direction = scaled + (size / np.maximum(before, 1e-300))[:, None] * direction
    return solution
