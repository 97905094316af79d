"""So many successes out of so many trials, by logistic regression; and its noise model, the beta-binomial."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bicsel.data import Response, Rows
from bicsel.errors import InputError
from bicsel.families.base import LARGEST_EXPONENT, Family, Totals, Words
from bicsel.families.binomial import Binomial
from bicsel.families.derivatives import Derivatives
from bicsel.families.overdispersion import Overdispersion
from bicsel.support import Flags, Floats

_NOISES = {
    "binomial": "The proportions vary no more than binomial ones do.",
    "beta-binomial": "The proportions are overdispersed, so terms and standard errors come from a beta-binomial in "
    "which the trials of a row have the correlation {correlation:.3g}. The coefficients are those of logistic "
    "regression.",
}


class Trials(Binomial):
    words = Words("binomial logistic regression", "log odds", "odds ratio", noises=_NOISES)
    noise = "binomial"
    lowest = 0.0
    runaway_share = 0.0

    def __init__(self, response: Response, rows: Rows) -> None:
        Family.__init__(self, response, rows)
        assert response.trials is not None
        if response.event_value is not None:
            raise InputError("event_value has no effect with trials: the response counts the successes.")
        successes, trials = self.numbers("Successes cannot be negative."), response.trials.floats()
        counted, whole = (
            response.y._replace(values=successes),
            "With trials, give the number of successes, not a share.",
        )
        response.trials._replace(values=trials).refuse(_are_broken(trials), "Trials are whole numbers.", rows.name)
        counted.refuse(_are_broken(successes), whole, rows.name)
        successes, trials = np.round(successes), np.round(trials)
        counted.refuse(successes > trials, f"That is more than its trials in {response.trials.name!r}.", rows.name)
        if not successes.any() or (successes == trials).all():
            raise InputError(
                f"{'Every' if successes.any() else 'No'} trial is a success, so there is nothing to model."
            )
        self.outcomes, failures = successes / trials, trials - successes
        best = successes * np.log(self.outcomes.clip(1e-300)) + failures * np.log((failures / trials).clip(1e-300))
        self.y = np.stack([successes, trials, best])

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        (successes, trials, best), size = y, np.abs(eta)
        odds, against = np.exp(-np.minimum(size, LARGEST_EXPONENT)), np.where(eta > 0, trials - successes, successes)
        loss, rarer = trials * np.log1p(odds) + against * size + best, trials * odds / (1 + odds)
        residual, curvature = np.where(eta > 0, rarer - against, against - rarer), rarer / (1 + odds)
        if weights is None:
            return Derivatives(2 * float(loss.sum()), residual, curvature)
        return Derivatives(2 * float(loss @ weights), residual * weights, curvature * weights)

    def first_intercept(self) -> float:
        share = min(max(self.average(self.y[0]) / self.average(self.y[1]), 1e-12), 1 - 1e-12)
        return math.log(share / (1 - share)) - (0.0 if self.offset is None else self.average(self.offset))

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """Of the share of successes, from the beta-binomial with its mean and about its variance."""
        from scipy.stats import betabinom

        chance, trials = Binomial.predict(Binomial.averaged_over(eta, variances)).clip(1e-12, 1 - 1e-12), law["trials"]
        spread = variances * chance * (1 - chance)
        shape = 1 / np.maximum((1 + spread) / (1 - law["correlation"]) - 1, 1e-7)
        return betabinom.ppf(levels, trials, shape * chance, shape * (1 - chance)) / trials

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        return {"correlation": noise.get("correlation", 0.0)}

    def measures(self, held: Floats, eta: Floats) -> Totals:
        weights, totals = self.weights_of(held), Family.measures(self, held, eta)
        return totals | {"mae": (float(weights @ np.abs(self.errors(eta))), totals["deviance"][1])}

    def events_in(self, rows: Flags) -> float:
        return int(min(np.count_nonzero(self.outcomes[rows] > 0), np.count_nonzero(self.outcomes[rows] < 1)))

    def row_keys(self) -> Floats:
        return self.outcomes

    def with_free_noise(self) -> Family:
        return BetaBinomial(self) if self.y[1].max() > 1 else self

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        yield from ()


def _are_broken(values: Floats) -> Flags:
    """A count may be a share times its trials, with the rounding of that."""
    return np.abs(values - np.round(values)) > 1e-6


class BetaBinomial(Overdispersion, Trials):  # type: ignore[misc]
    """Each row's chance has a beta law, whose two parameters sum to the shape."""

    noise = "beta-binomial"

    def __init__(self, plain: Trials) -> None:
        self.at_a_price(plain)
        self.row_weights = self.weights_of(np.ones(self.rows.count))

    def narrow(self, eta: Floats) -> tuple[Derivatives, float, float]:
        """The test is Tarone's, or the same with equal weight on each row."""
        at, trials, weights = Trials.at(eta, self.y, None), self.y[1], self.row_weights
        assert at.curvature is not None
        excess = at.residual * (at.residual + np.tanh(eta / 2)) / np.maximum(at.curvature, 1e-10) - 1
        pairs = (trials - 1) * (at.curvature > 1e-10)
        tests = (weights * pairs * (1 + 1 / np.maximum(pairs, 1)), weights * (pairs > 0))
        z = max(float(each @ excess) / math.sqrt(2 * each @ (each / weights.clip(1e-300)) + 1e-300) for each in tests)
        correlation = min(max(float(tests[1] @ excess) / (float(tests[1] @ pairs) + 1e-300), 1e-6), 0.5)
        return at if self.weights is None else Trials.at(eta, self.y, weights), z, 1 / correlation - 1

    def wide(self, eta: Floats, shape: float, is_free: bool) -> tuple[float, Derivatives]:
        from bicsel.kernels.beta_binomial import fit_beta_binomial  # not at the top: a prediction needs no compiler

        chances, out = Binomial.predict(np.array([eta, -eta]).clip(-200, 200)), np.empty((2, len(eta)))
        shape, loss = fit_beta_binomial(self.y, chances, self.row_weights, shape, is_free, out)
        return shape, Derivatives(2 * (loss + float(self.row_weights @ self.y[2])), *out)

    def dispersed(self, amount: float) -> Family:
        share = self.average(self.y[0]) / self.average(self.y[1])
        return super().dispersed(amount * share * (1 - share))

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        return Family.firth(self, eta, block, root)

    def parameters(self, eta: Floats) -> dict[str, float]:
        return {"correlation": 1 / (1 + shape)} if (shape := self.shape_at(eta)) < math.inf else {}

    def inflation(self, eta: Floats, parameters: dict[str, float]) -> Floats | None:
        own = super().inflation(eta, parameters)
        return (1 + (self.y[1] - 1) * parameters["correlation"]) * (1 if own is None else own) if parameters else own
