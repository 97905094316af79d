"""The score that a search minimizes, as a frozen value."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from bicsel.criteria import Criterion
from bicsel.engine import Fit, Problem, Quadratic
from bicsel.kernels import scores
from bicsel.kernels.scores import BY_DF, BY_TERMS, FLOOR, GIANT_DF, GIANT_LEFT, NOISE, score, score_models
from bicsel.scoring.charges import calibrated_charges, plain_charges, prior_charges
from bicsel.scoring.giants import giants_in
from bicsel.scoring.prior import HierarchicalPrior
from bicsel.scoring.sample import Limits, Sample, limits_of, rounding_error, sample_of
from bicsel.support import Floats, Ints, changed

CHANCE = 1e-10  # the least share of the variance that a model near interpolation is believed to leave
_FORMS = {"log": scores.LOG, "marginal": scores.MARGINAL, "plain": scores.PLAIN, "likelihood": scores.LIKELIHOOD}


@dataclass(frozen=True, eq=False)
class Scoring:
    problem: Problem
    criterion: Criterion
    sample: Sample
    limits: Limits
    rule: Floats  # as `kernels.scores` describes
    charges: Floats | None  # by column of the design; None if every term is one column and free
    is_charged: bool  # whether those stand in place of the price per df
    price: float  # about what a first term must gain
    prior: HierarchicalPrior | None  # where terms have parents; the rule then has no charge by terms
    by_odds: Floats | None  # by term: the part of its charge that the user's prior odds make
    refinements: int = 0

    @classmethod
    def of(
        cls, problem: Problem, criterion: Criterion, max_terms: int | None = None, screened_from: int | None = None,
        noise_charge: float = 0.0,
    ) -> Self:  # fmt: skip
        """`noise_charge` is the score of the problem's base model: what its noise costs, against the plain family's."""
        sample = sample_of(problem, criterion, screened_from)
        limits = limits_of(problem, criterion, sample, max_terms)
        rule, charges = _rule(problem, criterion, sample, limits), None
        if is_charged := criterion.calibrates and problem.width > len(problem.candidates):
            charges = calibrated_charges(problem, sample.n, sample.p)
            rule[BY_DF] -= np.arange(rule.shape[1]) * math.log(sample.n)
        elif problem.design.width > problem.terms.count:
            charges = plain_charges(problem)
        if (by_odds := prior_charges(problem) if criterion.is_bayesian else None) is not None:
            charges = np.repeat(by_odds, np.diff(problem.design.starts)) + (0 if charges is None else charges)
        rule[0, NOISE], rule[0, scores.COLUMN_CHARGE] = noise_charge, math.log(sample.n) if is_charged else 1e300
        price = criterion.price(sample.n, sample.candidates) + 2 * criterion.multiplicity * math.log(max(sample.p, 1))
        if (prior := HierarchicalPrior.of(problem, criterion, sample.p, price)) is not None:
            rule[BY_TERMS, : limits.terms + 1] = 0
        return cls(problem, criterion, sample, limits, rule, charges, is_charged, price, prior, by_odds)

    def refined_by(self, fit: Fit) -> Self:
        """Another scoring if the fit shows what only a good one can, its rounding or its giant effects; or this one."""
        problem, n = self.problem, self.sample.n
        if not problem.family.has_scale or fit.deviance * n >= problem.null_deviance:
            return self
        if fit.deviance < 1e-9 * problem.null_deviance and (floor := rounding_error(problem, fit)) > 4 * self.floor:
            return self._with({FLOOR: floor})
        if not (self.criterion.calibrates and fit.df) or self.is_exact(fit.deviance) or self.refinements > 20:
            return self
        giants = giants_in(fit, problem.null, n)
        left = giants.deviance / problem.null_deviance * (1 + 1e-9)
        is_known = giants.df == self.rule[0, GIANT_DF] and math.isclose(left, self.rule[0, GIANT_LEFT], rel_tol=1e-3)
        return self if is_known else self._with({GIANT_DF: giants.df, GIANT_LEFT: left})

    def _with(self, constants: dict[int, float]) -> Self:
        rule = self.rule.copy()
        rule[0, list(constants)] = list(constants.values())
        return changed(self, rule=rule, refinements=self.refinements + 1)

    @property
    def flat_rule(self) -> Floats:
        """As if no term had parents."""
        if self.prior is None:
            return self.rule
        rule = self.rule.copy()
        rule[BY_TERMS, : self.limits.terms + 1] = _by_terms(self.criterion, self.sample.p, self.limits.terms)
        return rule

    @property
    def floor(self) -> float:
        return float(self.rule[0, FLOOR])

    @property
    def noise_charge(self) -> float:
        return float(self.rule[0, NOISE])

    def is_exact(self, deviance: float) -> bool:
        return self.problem.family.has_scale and deviance <= self.rule[0, FLOOR]

    def deviance_per_point(self, deviance: float, df: int = 0) -> float:
        """About how much of a model's deviance one point of the score is worth."""
        has_scale = self.problem.family.has_scale
        return deviance / max(self.sample.m - df, 1) if has_scale else self.sample.overstatement

    def charges_of(self, quadratic: Quadratic) -> Floats:
        return np.zeros(len(quadratic.columns)) if self.charges is None else self.charges[quadratic.columns]

    def charges_in(self, fit: Fit) -> Floats:
        """By term."""
        return self.charges_of(fit.quadratic)[fit.quadratic.starts[:-1] + fit.sizes - 1]

    def score(self, quadratic: Quadratic, sizes: Ints, deviance: Floats, df: Ints) -> Floats:
        out = np.empty(len(sizes))
        score_models(self.rule, quadratic.starts, self.charges_of(quadratic), sizes, deviance, df, out)
        return out if self.prior is None else out + self.prior(quadratic.terms, sizes)

    def estimate(self, quadratic: Quadratic, sizes: Ints) -> Floats:
        """The models' scores as the quadratic sees them."""
        return self.score(quadratic, sizes, *quadratic.solve(sizes)[1:3])

    def score_fit(self, fit: Fit) -> float:
        charge = 0.0 if self.charges is None else sum(self.charges_in(fit).tolist())
        return score(self.rule, fit.deviance, fit.df, len(fit.sizes), float(charge)) + self._prior_of(fit)

    def _prior_of(self, fit: Fit) -> float:
        return 0.0 if self.prior is None else float(self.prior(fit.quadratic.terms, fit.sizes[None])[0])

    def bound(self, deviance: float, df: int, terms: int, charge: float, unknown: int) -> float:
        """The lowest score of a model of at least this size and deviance. `charge` omits `unknown` of its terms."""
        least = math.log(self.sample.n) * self.is_charged + self._least_by_odds
        return score(self.rule, deviance, df, terms, charge + unknown * least)

    @property
    def _least_by_odds(self) -> float:
        return 0.0 if self.by_odds is None else float(self.by_odds[self.problem.candidates].min())

    @property
    def can_bound(self) -> bool:
        """Every bound takes it that a term which gains nothing raises the score. Very high prior odds undo that."""
        return self._least_by_odds >= -self.criterion.price(self.sample.n, self.sample.candidates)

    def shown(self, values: Floats | float) -> Floats:
        """Scores on the scale of the criterion's formula."""
        return self.criterion.shown(values, self.rule[0, scores.N])

    def fit_measure(self, deviance: Floats | float, n: float) -> Floats:
        """L in the criteria's formulas."""
        return n * np.log(np.maximum(deviance, self.floor) / n) if self.problem.family.has_scale else np.array(deviance)

    def explain(self, fit: Fit, df: float) -> tuple[str, dict[str, float]]:
        """The formula, and the value of each symbol in it."""
        rule, problem, k, n = self.rule, self.problem, len(fit.sizes), self.rule[0, scores.N]
        deviance, m, d = fit.deviance, self.sample.m, int(df)
        if problem.family.has_scale:
            deviance = max(deviance, rule[0, scores.LARGE_FLOOR if df > rule[0, scores.LARGE_DF] else FLOOR])
        symbols = {
            "n": n,
            "p": self.sample.candidates,
            "k": k,
            "d": df,
            "L": self.fit_measure(deviance, n),
            "deviance": deviance,
        }
        if rule[0, scores.FORM] >= scores.MARGINAL:
            u, h, left = scores.share_left(rule, deviance, d) if d else 1.0, 0.0, 1.0
            if d and scores.beyond_giants(rule, u, d) < scores.marginal(n, m, u, df):
                h, left = rule[0, GIANT_DF], rule[0, GIANT_LEFT]
                symbols |= {"G": scores.marginal(n, m, left, h), "h": h}
            symbols |= {"m": m, "u": u / left, "g": scores.prior_scale(n, m - h, u / left, df - h) if d else n}
        elif self.sample.overstatement != 1:
            symbols["phi"] = self.sample.overstatement
        prior, surcharge = self._prior_of(fit), self.prior.surcharge(fit.quadratic.terms) if self.prior else 0.0
        symbols |= {"V": surcharge} if surcharge else {}
        symbols |= {
            "D": df + _base_parameters(problem, self.criterion),
            "M(k)": (rule[BY_TERMS, k] + prior - surcharge) / (2 * self.criterion.multiplicity or 1),
        }
        if self.by_odds is not None:
            symbols["P"] = self.by_odds[fit.quadratic.terms].sum()
        if self.is_charged:
            plain = score(rule, deviance, d, k, k * math.log(n)) + (df - k) * math.log(n)
            symbols["C"] = self.score_fit(fit) - prior - plain - symbols.get("P", 0.0)
        if rule[0, NOISE]:
            symbols["N"] = rule[0, NOISE]
        return self.criterion.explain({name: float(value) for name, value in symbols.items()})


def _base_parameters(problem: Problem, criterion: Criterion) -> int:
    return problem.base.df * problem.design.predictors + (criterion.counts_scale and problem.family.has_scale)


def _rule(problem: Problem, criterion: Criterion, sample: Sample, limits: Limits) -> Floats:
    family, rank, null, p = (
        problem.family,
        _base_parameters(problem, criterion),
        problem.null_deviance,
        sample.candidates,
    )
    n, measure = sample.n if criterion.counts_events else family.total, criterion.measure(family.has_scale)
    if family.can_saturate and criterion.calibrates and measure == "plain":
        measure = "likelihood"
    floor = rounding_error(problem) if family.has_scale else 1e-300
    large = sample.room / 2 if problem.width >= sample.room else np.inf
    rule = _prior(criterion, measure, n, p, rank, limits).copy()
    rule[0, :8] = _FORMS[measure], n, sample.m, null, floor, large, max(floor, CHANCE * null), sample.overstatement
    return rule


@lru_cache(maxsize=16)  # resamples and folds ask for the same few
def _prior(criterion: Criterion, measure: str, n: float, p: int, rank: int, limits: Limits) -> Floats:
    rule = np.full((3, max(scores.CONSTANTS, limits.df + 2)), np.inf)
    rule[0] = 0
    most = max(int(min(limits.df, criterion.most_df(n, rank))) + 1, 0)
    rule[BY_DF, :most] = (
        0.0 if _FORMS[measure] >= scores.MARGINAL else criterion.df_charges(np.arange(most), n, p, rank)
    )
    rule[BY_TERMS, : limits.terms + 1] = _by_terms(criterion, p, limits.terms)
    return rule


def _by_terms(criterion: Criterion, p: int, most: int) -> Floats:
    """M(k) is the largest log C(p, i) for i <= k, and log C(p, k) = sum over i <= k of log((p + 1) / i - 1)."""
    steps = np.log(np.maximum((p + 1.0) / np.arange(1, most + 1) - 1, 1))
    return 2 * criterion.multiplicity * np.append(0, steps.cumsum())


def masses_of(scores: Floats) -> Floats:
    """The posterior probabilities of models with these scores."""
    masses = np.exp((scores.min() - scores) / 2)
    return masses / masses.sum()
