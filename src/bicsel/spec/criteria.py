"""The criteria as frozen values. `bicsel.engine.scoring` turns one into the tables that the kernels read."""

import math
from dataclasses import dataclass
from typing import ClassVar

from bicsel.errors import InputError
from bicsel.spec.checks import require_choice, require_count, require_number


@dataclass(frozen=True)
class Criterion:
    """Most criteria are L + d * price + 2 * multiplicity * M(k)."""

    name: ClassVar[str]
    formula: ClassVar[str]

    def price(self, n: float, p: int) -> float:
        """The charge for one degree of freedom."""
        return math.log(n)

    @property
    def multiplicity(self) -> float:
        """The weight of M(k), the log of the number of models with k terms."""
        return 0.0

    @property
    def counts_candidates(self) -> bool:
        """Whether the score depends on p."""
        return bool(self.multiplicity) or self.price(1e6, 10**9) != self.price(1e6, 1)

    def constants(self, n: float, p: int) -> dict[str, float]:
        """The values of the symbols that only this formula has."""
        return {}


@dataclass(frozen=True)
class MarginalBIC(Criterion):
    """The default: the marginal likelihood that BIC approximates, with an equal prior on each model size."""

    name = "marginal-bic"
    formula = "L + d log(n) + 2 M(k)"
    gaussian_formula = "m log(1 + g u) - (m - d) log(1 + g) + 2 M(k)"

    @property
    def multiplicity(self) -> float:
        return 1.0


@dataclass(frozen=True)
class ModifiedBIC(Criterion):
    """Wang, Li and Leng (2009). `cn` defaults to max(1, log log p)."""

    name = "modified-bic"
    formula = "L + d log(n) Cn"
    cn: float | None = None

    def __post_init__(self) -> None:
        if self.cn is not None:
            require_number("cn", self.cn, 0)

    def constants(self, n: float, p: int) -> dict[str, float]:
        return {"Cn": self.cn or math.log(max(math.e, math.log(max(p, 1))))}

    def price(self, n: float, p: int) -> float:
        return math.log(n) * self.constants(n, p)["Cn"]


@dataclass(frozen=True)
class SemiparametricBIC(Criterion):
    """Lian (2014), for additive models."""

    name = "semiparametric-bic"
    formula = "L + d (log(n) + log(p))"

    def price(self, n: float, p: int) -> float:
        return math.log(n) + math.log(max(p, 1))


@dataclass(frozen=True)
class BIC(Criterion):
    """Schwarz's criterion."""

    name = "bic"
    formula = "L + d log(n)"


@dataclass(frozen=True)
class EBIC(Criterion):
    """Chen and Chen's extended BIC."""

    name = "ebic"
    formula = "L + d log(n) + 2 gamma M(k)"
    gamma: float = 1.0

    def __post_init__(self) -> None:
        require_number("gamma", self.gamma, 0, closed=True)

    @property
    def multiplicity(self) -> float:
        return self.gamma

    def constants(self, n: float, p: int) -> dict[str, float]:
        return {"gamma": self.gamma}


@dataclass(frozen=True)
class HBIC(Criterion):
    """The high-dimensional BIC of Wang, Kim and Li."""

    name = "hbic"
    formula = "L + d max(2, log(p) log(log(n)))"

    def price(self, n: float, p: int) -> float:
        return max(2.0, math.log(max(p, 1)) * math.log(max(math.log(n), 1.0)))


@dataclass(frozen=True)
class AIC(Criterion):
    """Akaike's criterion."""

    name = "aic"
    formula = "L + 2 d"

    def price(self, n: float, p: int) -> float:
        return 2.0


@dataclass(frozen=True)
class AICc(AIC):
    """AIC corrected for small samples. D is d plus the base model's rank."""

    name = "aicc"
    formula = "L + 2 D + 2 D (D + 1) / (n - D - 1)"


@dataclass(frozen=True)
class GCV(AIC):
    """Generalized cross-validation. With `trace`, a penalized fit is charged Fan and Li's trace in place of d."""

    name = "gcv"
    formula = "deviance / (n (1 - D/n)^2)"
    trace: bool = False


@dataclass(frozen=True)
class CV(AIC):
    """Mean held-out deviance along a path. `one_se` takes the sparsest fit within one standard error of the best."""

    name = "cv"
    formula = "mean held-out deviance"
    folds: int = 10
    one_se: bool = False

    def __post_init__(self) -> None:
        require_count("folds", self.folds, 2)

    def constants(self, n: float, p: int) -> dict[str, float]:
        return {"folds": self.folds}


CRITERIA = {
    kind.name: kind for kind in (MarginalBIC, ModifiedBIC, SemiparametricBIC, BIC, EBIC, HBIC, AIC, AICc, GCV, CV)
}


def as_criterion(criterion: object) -> Criterion:
    if isinstance(criterion, Criterion):
        return criterion
    if isinstance(criterion, type):
        raise InputError(f"criterion must be a name or a value: write {criterion.__name__}() with brackets.")
    require_choice("criterion", criterion, ("auto", *CRITERIA))
    return CRITERIA.get(str(criterion), MarginalBIC)()
