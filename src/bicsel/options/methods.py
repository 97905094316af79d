"""The ways to search, and the penalties as frozen values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from bicsel.support import require_choice, require_number, require_value

# A penalty's derivative at t is a run of linear pieces. In the piece (end, height, slope), which reaches to
# t = end * lambda, it is height * lambda + slope * t.
Pieces = tuple[tuple[float, float, float], ...]


@dataclass(frozen=True)
class Penalty:
    """A penalized path. The defaults describe the lasso."""

    name: ClassVar[str]
    source: ClassVar[str]  # what a methods section cites

    @property
    def pieces(self) -> Pieces:
        return ((math.inf, 1.0, 0.0),)


@dataclass(frozen=True)
class Lasso(Penalty):
    """The lasso; on groups, the group lasso."""

    name, source = "lasso", "Tibshirani 1996"


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """A blend of the lasso (share `mix`) and ridge."""

    name, source = "elastic-net", "Zou and Hastie 2005"
    mix: float = 0.5

    def __post_init__(self) -> None:
        require_number("mix", self.mix, 1e-3, 1, closed=True)


@dataclass(frozen=True)
class AdaptiveLasso(Penalty):
    """A lasso with weights 1 / |first estimate| ** power.

    `initial` replaces the first estimate: one coefficient per column, in the data's units. Its zeros stay out.
    """

    name, source = "adaptive-lasso", "Zou 2006"
    power: float = 1.0
    initial: Sequence[float] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_number("power", self.power, 0)


@dataclass(frozen=True)
class SCAD(Penalty):
    """Fan and Li's penalty, which stops shrinking at `a` times lambda."""

    name, source = "scad", "Fan and Li 2001"
    a: float = 3.7

    def __post_init__(self) -> None:
        require_number("a", self.a, 2)

    @property
    def pieces(self) -> Pieces:
        return ((1.0, 1.0, 0.0), (self.a, self.a / (self.a - 1), -1 / (self.a - 1)), (math.inf, 0.0, 0.0))


@dataclass(frozen=True)
class OneStepSCAD(SCAD):
    """A lasso weighted by SCAD's derivative at a first estimate."""

    name, source = "one-step-scad", "Zou and Li 2008"


@dataclass(frozen=True)
class MCP(Penalty):
    """The minimax concave penalty, which stops shrinking at `gamma` times lambda."""

    name, source = "mcp", "Zhang 2010"
    gamma: float = 3.0

    def __post_init__(self) -> None:
        require_number("gamma", self.gamma, 1)

    @property
    def pieces(self) -> Pieces:
        return ((self.gamma, 1.0, -1 / self.gamma), (math.inf, 0.0, 0.0))


@dataclass(frozen=True)
class Bridge(Penalty):
    """The penalty lambda * |b| ** q."""

    name, source = "bridge", "Fu 1998"
    q: float = 0.5

    def __post_init__(self) -> None:
        require_number("q", self.q, 0, 1)


SUBSET_SEARCHES = ("auto", "subset", "stepwise")
PENALTIES = {kind.name: kind for kind in (Lasso, ElasticNet, AdaptiveLasso, SCAD, OneStepSCAD, MCP, Bridge)}
METHODS = (*SUBSET_SEARCHES, *PENALTIES)


def as_method(method: object) -> str | Penalty:
    """A penalty value, or the name of a subset search."""
    if isinstance(method, Penalty):
        return method
    require_value("method", method)
    require_choice("method", method, METHODS)
    return PENALTIES[method]() if method in PENALTIES else str(method)  # type: ignore[index]
