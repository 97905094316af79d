"""The criteria that look for the best predictions."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from bicsel.criteria.base import Criterion, Measure
from bicsel.errors import InputError
from bicsel.support import require_count


@dataclass(frozen=True)
class AIC(Criterion):
    """Akaike's criterion."""

    name = "aic"
    in_words = "Akaike's information criterion"
    formula = "L + 2 d"
    is_bayesian = False
    sources: ClassVar[tuple[str, ...]] = ("Akaike 1974",)

    def price(self, n: float, p: int) -> float:
        return 2.0


@dataclass(frozen=True)
class AICc(AIC):
    """AIC corrected for small samples. D is d plus the base model's rank, and one for a variance that is estimated."""

    name = "aicc"
    in_words = "Akaike's information criterion, corrected for small samples"
    formula = "L + 2 D + 2 D (D + 1) / (n - D - 1)"
    sources = ("Hurvich and Tsai 1989",)
    counts_scale = True

    def df_charges(self, d: Any, n: float, p: int, base_rank: int) -> Any:
        size = d + base_rank
        return 2 * size + 2 * size * (size + 1) / (n - size - 1)

    def most_df(self, n: float, base_rank: int) -> float:
        if n <= base_rank + 1:
            raise InputError("Criterion 'aicc' needs at least two more rows than the base model has parameters.")
        return math.ceil(n - 1) - 1 - base_rank


@dataclass(frozen=True)
class GCV(AIC):
    """Generalized cross-validation. With `trace`, a penalized fit is charged Fan and Li's trace in place of d."""

    name = "gcv"
    in_words = "generalized cross-validation"
    formula = "deviance / (n (1 - D/n)^2)"
    sources = ("Craven and Wahba 1979",)
    counts_events = False
    trace: bool = False

    def measure(self, has_scale: bool) -> Measure:
        return "log"  # the searches minimize n log GCV, which orders the models alike

    def df_charges(self, d: Any, n: float, p: int, base_rank: int) -> Any:
        import numpy as np

        return -2 * n * np.log(1 - (d + base_rank) / n)

    def most_df(self, n: float, base_rank: int) -> float:
        return math.ceil(n) - 1 - base_rank

    def shown(self, scores: Any, n: float) -> Any:
        return math.e ** (scores / n)


@dataclass(frozen=True)
class CV(AIC):
    """Mean held-out deviance along a path. `one_se` takes the sparsest fit within one standard error of the best."""

    name = "cv"
    in_words = "their cross-validated deviance"
    formula = "mean held-out deviance"
    sources = ()
    folds: int = 10
    one_se: bool = False

    def __post_init__(self) -> None:
        require_count("folds", self.folds, 2)

    def explain(self, symbols: dict[str, float]) -> tuple[str, dict[str, float]]:
        return self.formula, {name: symbols[name] for name in "npkd"} | {"folds": self.folds}
