"""The designs for each way in which a table's numbers can be stored."""

import numpy as np

from bicsel.design.base import Design
from bicsel.design.chunked import Chunked
from bicsel.design.composite import SideBySide
from bicsel.design.dense import Dense
from bicsel.design.sparse import Sparse
from bicsel.design.splines import SplineLayout, Splines
from bicsel.io.matrices import Matrix, SparseMatrix
from bicsel.support import Ints


def design_for(numbers: Matrix) -> Design:
    if isinstance(numbers.values, np.ndarray):
        return Dense(numbers.values)
    return Sparse(numbers.values) if isinstance(numbers, SparseMatrix) else Chunked(numbers.values)


def splines_of(numbers: Design, columns: Ints, layout: SplineLayout) -> Splines:
    return Splines(numbers, columns, layout, numbers.knots(columns, layout) if isinstance(numbers, Chunked) else None)


def side_by_side(numbers: Design, parts: list[Design]) -> Design:
    """The parts as one design. Each is `numbers`, is made from it, or lies in this process."""
    whole = parts[0] if len(parts) == 1 else SideBySide(parts)
    return numbers.standing_for(whole, parts) if isinstance(numbers, Chunked) else whole


def with_products(design: Design, products: Design) -> Design:
    """These are built in this process, from the few columns that they need."""
    return SideBySide([design, products])
