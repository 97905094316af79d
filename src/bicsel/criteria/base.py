"""What a criterion says. `scoring` turns that into the table which the kernels read."""

import math
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

# How the deviance counts: as it is, as n log(deviance / n), or through Zellner's g-prior on an RSS or on a likelihood.
Measure = Literal["plain", "log", "marginal", "likelihood"]


@dataclass(frozen=True)
class Criterion:
    """score = measure of fit + df_charges(d) + 2 multiplicity M(k). The defaults describe BIC."""

    name: ClassVar[str]
    formula: ClassVar[str]
    in_words: ClassVar[str]  # for a methods section
    sources: ClassVar[tuple[str, ...]] = ()  # what a methods section cites
    caveat: ClassVar[str] = ""  # and what it must add
    calibrates: ClassVar[bool] = (
        False  # whether it chooses the noise, and allows for weights, copied rows and wide terms
    )
    is_bayesian: ClassVar[bool] = True  # whether exp(-score / 2) is a model's posterior weight
    counts_scale: ClassVar[bool] = False  # whether a variance that is estimated counts as a parameter
    counts_events: ClassVar[bool] = True  # whether n is the family's own sample size, or else the rows

    def measure(self, has_scale: bool) -> Measure:
        return "log" if has_scale else "plain"

    def price(self, n: float, p: int) -> float:
        """The charge for one degree of freedom."""
        return math.log(n)

    def df_charges(self, d: Any, n: float, p: int, base_rank: int) -> Any:
        """For each df in the array `d`, none of which is past `most_df`."""
        return d * self.price(n, p)

    def most_df(self, n: float, base_rank: int) -> float:
        """Past this the formula has no value."""
        return math.inf

    @property
    def multiplicity(self) -> float:
        """The weight of M(k), the log of the number of models with k terms."""
        return 0.0

    @property
    def counts_candidates(self) -> bool:
        """Whether the score depends on p."""
        return bool(self.multiplicity) or self.price(1e6, 10**9) != self.price(1e6, 1)

    def shown(self, scores: Any, n: float) -> Any:
        """From the scale of a deviance, on which the searches work, to that of the formula."""
        return scores

    def constants(self, n: float, p: int) -> dict[str, float]:
        """The values of the symbols that only this formula has."""
        return {}

    def written(self, symbols: dict[str, float]) -> str:
        """The formula that applies where these symbols have a value."""
        return self.formula + "".join(f" + {name}" for name in "PN" if name in symbols)

    def explain(self, symbols: dict[str, float]) -> tuple[str, dict[str, float]]:
        """The formula, and the value of each symbol in it. n, p, k and d are always given."""
        formula = self.written(symbols)
        used = {"n", "p", "k", "d", *re.findall(r"M\(k\)|\w+", formula)}
        parts = {name: value for name, value in symbols.items() if name in used}
        return formula, parts | self.constants(symbols["n"], int(symbols["p"]))
