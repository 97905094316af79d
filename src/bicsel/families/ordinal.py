"""Classes in an order, by proportional odds: the log odds of a class above the k-th are eta - cutpoint[k].

Each fit gets its best cutpoints, as a Cox model gets its baseline. So there is no intercept, and the Hessian is
diag(curvature) - U S^-1 U', where S is that of the cutpoints and U ties each row to the two around its class.
"""

from dataclasses import dataclass

import numpy as np

from bicsel.data import Response, Rows
from bicsel.errors import InputError
from bicsel.families.base import NO_WEIGHTS, Totals, Words
from bicsel.families.binomial import Binomial
from bicsel.families.classes import Classes
from bicsel.families.derivatives import Derivatives
from bicsel.families.products import weighted_gram
from bicsel.io.vectors import Labels
from bicsel.support import Floats, Ints, listed


@dataclass(slots=True)
class _Profiled(Derivatives):
    codes: Ints
    ties: Floats  # U: each row's entry at the cutpoint below its class, and at the one above
    cutpoints: Floats
    inverse: Floats  # of S, with a border of zeros for the cutpoints at infinity

    def pulls(self, block: Floats) -> Floats:
        """block @ U."""
        from bicsel.kernels.cutpoints import sums_by_cutpoint

        return sums_by_cutpoint(np.ascontiguousarray(block), self.codes, self.ties, len(self.inverse))

    def hessian_times(self, block: Floats) -> Floats:
        moves, out = self.pulls(block) @ self.inverse, Derivatives.hessian_times(self, block)
        out -= moves.take(self.codes, axis=1) * self.ties[0]
        out -= moves[:, 1:].take(self.codes, axis=1) * self.ties[1]
        return out

    def gram(self, block: Floats, known: int) -> Floats:
        pulls = self.pulls(block)
        return weighted_gram(block, self.curvature, known) - pulls[known:] @ self.inverse @ pulls.T


class Ordinal(Classes):
    name = "ordinal"
    words = Words(
        "proportional odds", "log odds of a higher class", "odds ratio", residual="probability-scale residual"
    )
    most_classes = 200
    is_rowwise = has_intercept = False
    couples_rows = can_saturate = True

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        values = response.y.values
        if response.order is None and isinstance(values, Labels) and not _have_an_order(values):
            raise InputError(
                f"The order of the classes in {response.y.name!r} is not known: {listed(self.labels)}. List them from "
                "the lowest to the highest in order; in the command, --order."
            )
        self.y, below = self.outcomes, self.masses.cumsum()[:-1]
        self.marginal = np.log(below / self.masses[::-1].cumsum()[-2::-1])

    @staticmethod
    def suits(response: Response) -> bool:
        if response.event_value is not None:
            return False
        values = response.y.values
        return response.order is not None or (isinstance(values, Labels) and values.ordered and len(values.levels) > 2)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> _Profiled:
        from bicsel.kernels.cutpoints import fit_cutpoints  # not at the top, so that a prediction needs no compiler

        eta = eta - (centre := self.average(eta))
        odds = np.exp(eta) if np.abs(eta).max() < 100 else NO_WEIGHTS
        # A logistic law's variance is 3.29, and the latent response has that of eta too.
        cutpoints = self.marginal * np.sqrt(1 + self.average(eta * eta) / 3.29)
        weights, out = NO_WEIGHTS if weights is None else weights, np.empty((4, len(eta)))
        loss, inverse = fit_cutpoints(eta, odds, self.codes, weights, self.masses, cutpoints, out)
        return _Profiled(2 * loss, out[0], out[1], self.codes, out[2:], cutpoints + centre, inverse)

    def first_intercept(self) -> float:
        return 0.0

    @staticmethod
    def predict(eta: Floats) -> Floats:
        """`eta` has a row for each cutpoint, which was taken off it."""
        above, below = Binomial.predict(eta), Binomial.predict(-eta)
        between = above[:-1] * below[1:] * -np.expm1(np.diff(eta, axis=0))  # a product loses no digits
        return np.concatenate([below[:1], between, above[-1:]])

    averaged_over = staticmethod(Binomial.averaged_over)

    @staticmethod
    def constants_for(classes: int) -> tuple[int, int]:
        return 0, classes - 1

    def chances(self, eta: Floats) -> Floats:
        full = self.with_offset(eta)
        return self.predict(full - self.at(full, self.y, self.weights).cutpoints[:, None])

    def cutpoints(self, eta: Floats, block: Floats) -> tuple[Floats, Floats, Floats]:
        at = self.at(self.with_offset(eta), self.y, self.weights)
        return at.cutpoints, at.inverse.diagonal()[1:-1], (at.pulls(block) @ at.inverse).T[1:-1]

    def measures(self, held: Floats, eta: Floats) -> Totals:
        totals, medians = super().measures(held, eta), (self.on(1 - held).chances(eta).cumsum(axis=0) < 0.5).sum(axis=0)
        return totals | {"classes_off": (float(self.weights_of(held) @ np.abs(medians - self.y)), totals["brier"][1])}

    def row_scores(self, eta: Floats, block: Floats) -> Floats:
        """Less what the row's pull on the cutpoints takes back."""
        at = self.at(self.with_offset(eta), self.y, self.weights)
        edges = np.concatenate([[-np.inf], at.cutpoints, [np.inf]])
        lower, upper = (Binomial.predict(edges[self.codes + side] - self.with_offset(eta)) for side in (0, 1))
        gap, moves = 1 / np.expm1(np.minimum(np.diff(edges), 700))[self.codes], at.pulls(block) @ at.inverse
        own = moves[:, self.codes + 1] * (1 - upper + gap) - moves[:, self.codes] * (lower + gap)
        return block * at.residual + self.weights_of(own)

    def residuals(self, eta: Floats) -> tuple[Floats, Floats]:
        """The chance of a lower class than the row's, less that of a higher one (Li and Shepherd)."""
        weights = self.weights_of(np.ones(len(eta)))
        return self.derivatives(eta).residual / weights, weights


def _have_an_order(labels: Labels) -> bool:
    """Words that are merely sorted do not: "high" would come before "low"."""
    if labels.ordered or not any(isinstance(level, str) for level in labels.levels):
        return True
    if all(str(level).isdecimal() for level in labels.levels):
        return labels.levels == sorted(labels.levels, key=int)
    return labels.declared and labels.levels != sorted(labels.levels, key=str)
