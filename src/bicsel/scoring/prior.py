"""The prior over models that obey a hierarchy, which stands in for 2 M(k)."""

import math
from typing import NamedTuple, Self

from bicsel.criteria import Criterion
from bicsel.engine import Problem
from bicsel.kernels.hierarchy import ALL_VARIABLES, MULTIPLICITY, SURCHARGE, priors_of
from bicsel.support import Floats, Ints


class HierarchicalPrior(NamedTuple):
    """As `kernels.hierarchy` describes."""

    bounds: Ints
    links: Ints
    traits: Floats
    base: Floats

    @classmethod
    def of(cls, problem: Problem, criterion: Criterion, variables: int, price: float) -> Self | None:
        """Where uneven noise multiplies what a product gains by chance, its `price` is multiplied too."""
        if (hierarchy := problem.hierarchy) is None:
            return None
        table, traits, base = problem.terms.table, hierarchy.traits, hierarchy.base.copy()
        base[ALL_VARIABLES], base[MULTIPLICITY] = variables, criterion.multiplicity
        if table.unevenness and criterion.calibrates:
            traits, term_at = traits.copy(), problem.terms.by_position()
            for position, parts in table.products.items():
                traits[term_at[position], SURCHARGE] = price * (
                    math.prod(table.unevenness.get(at, 1) for at in parts) - 1
                )
        return cls(hierarchy.bounds, hierarchy.links, traits, base)

    def __call__(self, terms: Ints, sizes: Ints) -> Floats:
        """Infinite for a model in which a term lacks a parent."""
        return priors_of(*self, terms, sizes)

    def surcharge(self, terms: Ints) -> float:
        return float(self.traits[terms, SURCHARGE].sum())
