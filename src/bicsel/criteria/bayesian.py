"""The criteria that look for the true model."""

import math
from dataclasses import dataclass

from bicsel.criteria.base import Criterion, Measure
from bicsel.support import require_number


@dataclass(frozen=True)
class MarginalBIC(Criterion):
    """The default: the marginal likelihood that BIC approximates, with an equal prior on each model size."""

    name = "marginal-bic"
    in_words = (
        "their marginal likelihood, which the Bayesian information criterion approximates, with an equal"
        " prior probability for each number of terms"
    )
    formula = "L + d log(n) + 2 M(k)"
    sources = ("Schwarz 1978", "Zellner 1986", "Chen and Chen 2008")
    calibrates = True

    def measure(self, has_scale: bool) -> Measure:
        return "marginal" if has_scale else "plain"

    def written(self, symbols: dict[str, float]) -> str:
        formula = "m log(1 + g u) - (m - d) log(1 + g) + 2 log(g / n) + 2 M(k)" if "g" in symbols else self.formula
        formula = f"G + (m - h){formula[1:]}" if "G" in symbols else formula
        added = "".join(f" + {name}" for name in "CVPN" if name in symbols)
        return formula.replace("L", "L / phi" if "phi" in symbols else "L") + added

    @property
    def multiplicity(self) -> float:
        return 1.0


@dataclass(frozen=True)
class ModifiedBIC(Criterion):
    """Wang, Li and Leng (2009). `cn` defaults to max(1, log log p)."""

    name = "modified-bic"
    in_words = "the modified Bayesian information criterion"
    formula = "L + d log(n) Cn"
    sources = ("Wang, Li and Leng 2009",)
    caveat = (
        "Its consistency was shown for fewer candidates than rows, and among penalties was argued only for SCAD and "
        "the adaptive lasso."
    )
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
    in_words = "the semiparametric Bayesian information criterion"
    formula = "L + d (log(n) + log(p))"
    sources = ("Lian 2014",)
    caveat = (
        "Its theory takes a fixed number of true terms and sub-Gaussian noise. The formula is as implemented in "
        "bicsel, and was not checked against the full text of that paper."
    )

    def price(self, n: float, p: int) -> float:
        return math.log(n) + math.log(max(p, 1))


@dataclass(frozen=True)
class BIC(Criterion):
    """Schwarz's criterion."""

    name = "bic"
    in_words = "the Bayesian information criterion"
    formula = "L + d log(n)"
    sources = ("Schwarz 1978",)


@dataclass(frozen=True)
class EBIC(Criterion):
    """Chen and Chen's extended BIC. `gamma` weighs the number of models of each size; 0 gives BIC."""

    name = "ebic"
    in_words = "the extended Bayesian information criterion"
    formula = "L + d log(n) + 2 gamma M(k)"
    sources = ("Chen and Chen 2008",)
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
    in_words = "the high-dimensional Bayesian information criterion"
    formula = "L + d max(2, log(p) log(log(n)))"
    sources = ("Wang, Kim and Li 2013",)

    def price(self, n: float, p: int) -> float:
        return max(2.0, math.log(max(p, 1)) * math.log(max(math.log(n), 1.0)))
