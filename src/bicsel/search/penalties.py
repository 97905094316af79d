"""A penalty as the numbers that the kernels take, for every term of one problem."""

import math
from dataclasses import dataclass, field

import numpy as np

from bicsel.design.dense import NOTHING
from bicsel.engine import Problem
from bicsel.options.methods import AdaptiveLasso, Bridge, ElasticNet, Lasso, OneStepSCAD, Penalty
from bicsel.support import Floats, Ints


@dataclass(slots=True)
class Weighting:
    """A term enters once its gradient passes lambda times its factor, unless there are estimates."""

    penalty: Penalty
    pieces: Floats
    factors: Floats  # infinite for a term that stays out
    power: float = 1.0
    estimates: Floats = field(default_factory=lambda: NOTHING)  # one-step SCAD: each first estimate's length
    ridges: Floats = field(default_factory=lambda: NOTHING)  # elastic net: each term's ridge penalty per unit of lambda
    has_knots: bool = False  # whether the path is linear between knots

    def of(self, terms: Ints | slice) -> tuple[Floats, Floats, Floats]:
        """The factors, estimates and ridges of some terms."""
        estimates, ridges = (part[terms] if len(part) else part for part in (self.estimates, self.ridges))
        return self.factors[terms], estimates, ridges

    def entry_lambdas(self, gradients: Floats) -> Floats:
        """Per term, a lambda from which up it is out of the base model's fit."""
        return (np.maximum(gradients, self.estimates) if len(self.estimates) else gradients) / self.factors

    def shown(self, lambdas: Floats | float, rows: float) -> Floats:
        """Lambda for the loss deviance / (2 rows) on columns of unit variance, not of unit length."""
        scaled = np.asarray(lambdas) / math.sqrt(rows)
        if self.power == 1:
            return scaled
        return (scaled * 2 * (1 - self.power) / (2 - self.power)) ** (2 - self.power) / (2 * (1 - self.power))


def weighting_of(penalty: Penalty, problem: Problem, estimates: Floats | None = None) -> Weighting:
    """`estimates` has the length of each term's first estimate, for the penalties that need one."""
    family, candidates, given = problem.family, problem.candidates, problem.terms.penalty_factors
    factors = np.empty(problem.terms.count)
    factors.fill(np.inf)
    single = problem.design.width == problem.terms.count
    factors[candidates] = 1.0 if single else np.sqrt(problem.ranks[candidates])
    if given is not None:
        factors[candidates] *= given[candidates]
    weighting = Weighting(penalty, np.array(penalty.pieces), factors)
    weighting.has_knots = single and family.is_quadratic and isinstance(penalty, Lasso | AdaptiveLasso)
    if isinstance(penalty, AdaptiveLasso):
        assert estimates is not None
        with np.errstate(divide="ignore", over="ignore"):
            factors /= (estimates / math.sqrt(family.total)) ** penalty.power
    elif isinstance(penalty, OneStepSCAD):
        assert estimates is not None
        weighting.estimates = estimates
    elif isinstance(penalty, Bridge):
        weighting.power = float(penalty.q)
        factors **= 1 / (2 - penalty.q)
    elif isinstance(penalty, ElasticNet):
        weighting.ridges = factors * ((1 - penalty.mix) / (family.spread * math.sqrt(family.total)))
        weighting.pieces[0, 2] = 1.0
        factors *= penalty.mix
    return weighting
