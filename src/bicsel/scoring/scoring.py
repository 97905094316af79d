"""The score that a search minimizes, as a frozen value."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from bicsel.criteria import Criterion
from bicsel.engine import NO_TERMS, Fit, Problem, Quadratic
from bicsel.kernels import scores
from bicsel.kernels.scores import BY_DF, BY_TERMS, DISPERSION, FLOOR, prior_scale, score, score_models
from bicsel.scoring.charges import calibrated_charges, plain_charges
from bicsel.scoring.sample import Limits, Sample, limits_of, rounding_error, sample_of
from bicsel.support import Floats, Ints, changed

CHANCE = 1e-10  # the least share of the variance that a model near interpolation is believed to leave
_FORMS = {"log": scores.LOG, "marginal": scores.MARGINAL, "plain": scores.PLAIN}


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
    estimates: int = 0  # of the dispersion, so far

    @classmethod
    def of(
        cls, problem: Problem, criterion: Criterion, max_terms: int | None = None, screened_from: int | None = None
    ) -> Self:
        sample = sample_of(problem, criterion, screened_from)
        limits = limits_of(problem, criterion, sample, max_terms)
        rule, charges = _rule(problem, criterion, sample, limits), None
        if is_charged := criterion.calibrates and problem.width > len(problem.candidates):
            charges = calibrated_charges(problem, sample.n, sample.m if problem.family.has_scale else None, sample.p)
            rule[BY_DF] -= np.arange(rule.shape[1]) * math.log(sample.n)
        elif problem.design.width > problem.terms.count:
            charges = plain_charges(problem)
        price = criterion.price(sample.n, sample.p) + 2 * criterion.multiplicity * math.log(max(sample.p, 1))
        scoring = cls(problem, criterion, sample, limits, rule, charges, is_charged, price)
        if not (criterion.calibrates and problem.family.may_be_overdispersed):
            return scoring
        null = problem.null.subset(NO_TERMS)
        return scoring.refined_by(Fit(null, NO_TERMS, null.anchor, null.base_coef, null.value, 0))

    def refined_by(self, fit: Fit) -> Self:
        """Another scoring if the fit shows what only a good one can, its rounding or overdispersion; or else this."""
        problem, family = self.problem, self.problem.family
        if family.has_scale and fit.deviance < 1e-9 * problem.null_deviance:
            return self._with(FLOOR, floor) if (floor := rounding_error(problem, fit)) > 4 * self.floor else self
        if family.may_be_overdispersed and self.criterion.calibrates and self.estimates < 10:  # it may cycle
            dispersion = family.dispersion(fit.linear_predictor(), max(family.total - problem.base.rank - fit.df, 1))
            if abs(math.log(dispersion / self.dispersion)) > 0.02:
                return self._with(DISPERSION, dispersion * self.sample.overstatement)
        return self

    def _with(self, constant: int, value: float) -> Self:
        rule = self.rule.copy()
        rule[0, constant] = value
        return changed(self, rule=rule, estimates=self.estimates + 1)

    @property
    def floor(self) -> float:
        return float(self.rule[0, FLOOR])

    @property
    def dispersion(self) -> float:
        return float(self.rule[0, DISPERSION]) / self.sample.overstatement

    def is_exact(self, deviance: float) -> bool:
        return self.problem.family.has_scale and deviance <= self.rule[0, FLOOR]

    def deviance_per_point(self, deviance: float, df: int = 0) -> float:
        """About how much of a model's deviance one point of the score is worth."""
        has_scale = self.problem.family.has_scale
        return deviance / max(self.sample.m - df, 1) if has_scale else float(self.rule[0, DISPERSION])

    def charges_of(self, quadratic: Quadratic) -> Floats:
        return np.zeros(len(quadratic.columns)) if self.charges is None else self.charges[quadratic.columns]

    def charges_in(self, fit: Fit) -> Floats:
        """By term."""
        return self.charges_of(fit.quadratic)[fit.quadratic.starts[:-1] + fit.sizes - 1]

    def score(self, quadratic: Quadratic, sizes: Ints, deviance: Floats, df: Ints) -> Floats:
        out = np.empty(len(sizes))
        score_models(self.rule, quadratic.starts, self.charges_of(quadratic), sizes, deviance, df, out)
        return out

    def estimate(self, quadratic: Quadratic, sizes: Ints) -> Floats:
        """The models' scores as the quadratic sees them."""
        return self.score(quadratic, sizes, *quadratic.solve(sizes)[1:3])

    def score_fit(self, fit: Fit) -> float:
        charge = 0.0 if self.charges is None else sum(self.charges_in(fit).tolist())
        return score(self.rule, fit.deviance, fit.df, len(fit.sizes), float(charge))

    def bound(self, deviance: float, df: int, terms: int, charge: float, unknown: int) -> float:
        """The lowest score of a model of at least this size and deviance. `charge` omits `unknown` of its terms."""
        return score(self.rule, deviance, df, terms, charge + unknown * math.log(self.sample.n) * self.is_charged)

    def shown(self, values: Floats | float) -> Floats:
        """Scores on the scale of the criterion's formula."""
        return self.criterion.shown(values, self.rule[0, scores.N])

    def fit_measure(self, deviance: Floats | float, n: float) -> Floats:
        """L in the criteria's formulas."""
        return n * np.log(np.maximum(deviance, self.floor) / n) if self.problem.family.has_scale else np.array(deviance)

    def explain(self, fit: Fit, df: float) -> tuple[str, dict[str, float]]:
        """The formula, and the value of each symbol in it."""
        rule, problem, k, n = self.rule, self.problem, len(fit.sizes), self.rule[0, scores.N]
        deviance = fit.deviance
        if problem.family.has_scale:
            deviance = max(deviance, rule[0, scores.LARGE_FLOOR if df > rule[0, scores.LARGE_DF] else FLOOR])
        symbols = {"n": n, "p": self.sample.p, "k": k, "d": df, "L": self.fit_measure(deviance, n)}
        if rule[0, scores.FORM] == scores.MARGINAL:
            u = deviance / problem.null_deviance if df else 1.0
            symbols |= {"m": self.sample.m, "u": u, "g": prior_scale(rule, u, int(df)) if df else n}
        elif rule[0, DISPERSION] != 1:
            symbols["phi"] = rule[0, DISPERSION]
        symbols["deviance"] = deviance
        symbols |= {"D": df + problem.base.rank, "M(k)": rule[BY_TERMS, k] / (2 * self.criterion.multiplicity or 1)}
        if self.is_charged:
            symbols["C"] = self.charges_in(fit).sum() - df * math.log(n)
        return self.criterion.explain({name: float(value) for name, value in symbols.items()})


def _rule(problem: Problem, criterion: Criterion, sample: Sample, limits: Limits) -> Floats:
    family, rank, null, p = problem.family, problem.base.rank, problem.null_deviance, sample.p
    n, measure = sample.n if criterion.counts_events else family.total, criterion.measure(family.has_scale)
    floor = rounding_error(problem) if family.has_scale else 1e-300
    large = sample.room / 2 if problem.width >= sample.room else np.inf
    rule = _prior(criterion, measure, n, p, rank, limits).copy()
    rule[0, :8] = _FORMS[measure], n, sample.m, null, floor, large, max(floor, CHANCE * null), sample.overstatement
    return rule


@lru_cache(maxsize=16)  # resamples and folds ask for the same few
def _prior(criterion: Criterion, measure: str, n: float, p: int, rank: int, limits: Limits) -> Floats:
    rule = np.full((3, max(8, limits.df + 2)), np.inf)
    most = max(int(min(limits.df, criterion.most_df(n, rank))) + 1, 0)
    rule[BY_DF, :most] = 0.0 if measure == "marginal" else criterion.df_charges(np.arange(most), n, p, rank)
    # M(k) is the largest log C(p, i) for i <= k, and log C(p, k) = sum over i <= k of log((p + 1) / i - 1).
    steps = np.log(np.maximum((p + 1.0) / np.arange(1, limits.terms + 1) - 1, 1))
    rule[BY_TERMS, : limits.terms + 1] = 2 * criterion.multiplicity * np.append(0, steps.cumsum())
    return rule
