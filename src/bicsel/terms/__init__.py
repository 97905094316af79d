"""The named terms of a table, and the ways in which an input column expands into the columns of a term."""

from bicsel.terms.base import Expansion
from bicsel.terms.curve import Curve
from bicsel.terms.factor import Factor
from bicsel.terms.number import Number
from bicsel.terms.product import Product
from bicsel.terms.recipe import Column

# In the order of their columns in the design. A column is stored as the last kind that `made` it.
EXPANSIONS: tuple[type[Expansion], ...] = (Number, Factor, Curve, Product)


def kind_of(column: Column) -> type[Expansion]:
    return next(kind for kind in reversed(EXPANSIONS) if kind.made(column))
