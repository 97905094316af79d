"""The design for each way in which a table's numbers can be stored."""

from typing import Any

import numpy as np

from bicsel.design.base import Design
from bicsel.design.chunked import Chunked
from bicsel.design.dense import Dense
from bicsel.design.sparse import Sparse


def design_for(numbers: Any) -> Design:
    if isinstance(numbers, np.ndarray):
        return Dense(numbers)
    return Sparse(numbers) if hasattr(numbers, "tocsc") else Chunked(numbers)
