"""The design for each way in which a table's numbers can be stored."""

from typing import Any

from bicsel.design.base import Design
from bicsel.design.dense import Dense


def design_for(numbers: Any) -> Design:
    return Dense(numbers)
