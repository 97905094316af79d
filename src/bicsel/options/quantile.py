"""The one family that is given as a value."""

from dataclasses import dataclass
from typing import ClassVar

from bicsel.support import require_number


@dataclass(frozen=True)
class Quantile:
    """Quantile regression: a model of the value below which the share `level` of the responses lies."""

    name: ClassVar[str] = "quantile"
    level: float = 0.5

    def __post_init__(self) -> None:
        require_number("level", self.level, 0, 1)
