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
        successes, trials, best = y if weights is None else y * weights
        odds = np.exp(eta := np.minimum(eta, LARGEST_EXPONENT))
        loss, total = float(trials @ np.log1p(odds) - successes @ eta + best.sum()), odds + 1
        means = trials * odds / total
        return Derivatives(2 * loss, successes - means, means / total)

    @property
    def event_count(self) -> None:
        return None

    def first_intercept(self) -> float:
        share = min(max(self.average(self.y[0]) / self.average(self.y[1]), 1e-12), 1 - 1e-12)
        return math.log(share / (1 - share)) - (0.0 if self.offset is None else self.average(self.offset))

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """Of the share of successes, from the beta-binomial with its mean and about its variance."""
        chance, trials = Binomial.predict(Binomial.averaged_over(eta, variances)).clip(1e-12, 1 - 1e-12), law["trials"]
        spread = variances * chance * (1 - chance)
        shape = 1 / np.maximum((1 + spread) / (1 - law["correlation"]) - 1, 1e-7)
        return _share_quantiles(levels, trials, chance, shape)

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


def _share_quantiles(levels: Floats, trials: Floats, chance: Floats, shape: Floats) -> Floats:
    """By adding up its terms; or past a thousand trials, by the beta law with its mean and variance."""
    from scipy.special import betaincinv, betaln

    a, b, few = shape * chance, shape * (1 - chance), np.where(trials <= 1000, trials, 0)
    log_mass, total, counts = betaln(a, b + few) - betaln(a, b), np.zeros(len(a)), np.zeros((len(levels), len(a)))
    for k in range(int(np.nanmax(few, initial=0))):
        total += np.exp(log_mass)
        counts += (total < levels) & (k < few)
        left = np.maximum(few - k, 1)
        log_mass += np.where(k < few, np.log(left * (a + k) / ((k + 1) * (b + left - 1))), 0)
    size = (shape + 1) * trials / (shape + trials) - 1
    return np.where(few > 0, counts / trials + 0 * chance, betaincinv(size * chance, size * (1 - chance), levels))


def _are_broken(values: Floats) -> Flags:
    """A count may be a share times its trials, with the rounding of that."""
    return np.abs(values - np.round(values)) > 1e-6


class BetaBinomial(Overdispersion, Trials):  # type: ignore[misc]
    """Each row's chance has a beta law, whose two parameters sum to the shape."""

    noise = "beta-binomial"

    def __init__(self, plain: Trials) -> None:
        self.at_a_price(plain)
        self.row_weights = weights = self.weights_of(np.ones(self.rows.count))
        trials, codes = np.unique(self.y[1], return_inverse=True)
        self.tally = trials, np.bincount(codes, weights)
        # Tarone's test, and the same with equal weight on each row.
        tests = np.array([self.y[1], np.ones(len(weights))]) * (self.y[1] > 1)
        self.tests = tests * weights / np.sqrt(2 * (np.square(tests) * (1 - 1 / self.y[1])) @ weights + 1e-300)[:, None]

    def narrow(self, eta: Floats) -> tuple[Derivatives, float, float]:
        at, successes, trials = Trials.at(eta, self.y, None), self.y[0], self.y[1]
        assert at.curvature is not None
        lean = 2 * (successes - at.residual) / trials - 1
        excess = (at.residual * (at.residual + lean) - at.curvature) / np.maximum(at.curvature, 1e-10)
        z = self.tests @ excess
        correlation = min(max(float(z[1] / (self.tests[1] @ (trials - 1) + 1e-300)), 1e-6), 0.5)
        return at if self.weights is None else Trials.at(eta, self.y, self.weights), float(z.max()), 1 / correlation - 1

    def wide(self, eta: Floats, shape: float, is_free: bool) -> tuple[float, Derivatives]:
        from bicsel.kernels.beta_binomial import fit_beta_binomial  # not at the top: a prediction needs no compiler

        odds, out = np.exp(eta.clip(-200, 200)), np.empty((3, len(eta)))
        shape, loss = fit_beta_binomial(self.y, odds, self.row_weights, *self.tally, shape, is_free, out)
        return shape, Derivatives(2 * (loss + float(self.row_weights @ self.y[2])), out[0], out[1])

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
