"""How far to go along a step."""

from collections.abc import Callable
from typing import TypeVar

from bicsel.engine.quadratic import Quadratic
from bicsel.support import Floats

Point = TypeVar("Point")


def line_search(
    at: Callable[[float], Point], height: Callable[[Point], float], start: float, rise: float, first: float = 1.0
) -> Point | None:
    """Halve a step from the length `first` until the height is at most `start + length * rise`, if that can be."""
    for halvings in range(40):
        length = first * 0.5**halvings
        if height(point := at(length)) <= start + length * rise:
            return point
    return None


def along(quadratic: Quadratic, coef: Floats, base_coef: Floats, length: float) -> Quadratic:
    """The quadratic at this share of the way from its anchor to these coefficients."""
    anchor, base = quadratic.anchor, quadratic.base_coef
    return quadratic.at(anchor + length * (coef - anchor), base + length * (base_coef - base))
