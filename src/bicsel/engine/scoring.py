"""A criterion applied to one problem: its sample size, its size limits, each term's charge, and its printed parts."""

import math

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.charges import calibrated_charges, plain_charges
from bicsel.engine.newton import Fit
from bicsel.engine.problem import Problem
from bicsel.engine.quadratic import Quadratic
from bicsel.engine.twins import distinct_rows
from bicsel.errors import InputError
from bicsel.kernels import scores
from bicsel.kernels.scores import BY_DF, BY_TERMS, DISPERSION, FLOOR, make_rule, score, score_models
from bicsel.spec.criteria import CV, GCV, AICc, Criterion, MarginalBIC
from bicsel.spec.options import Options

ROUNDING = 1e-28  # a residual whose square is this share of the numbers that made it is rounding error
CHANCE = 1e-10  # the least share of the variance that a model near interpolation is believed to leave


class Scoring:
    def __init__(self, problem: Problem, criterion: Criterion, options: Options) -> None:
        self.problem, self.criterion = problem, criterion
        self.is_default = isinstance(criterion, MarginalBIC)
        self.notes: list[str] = []
        self._estimates = 0
        self.p = self._count_candidates(options.screened_from)
        self._count_rows()
        if isinstance(criterion, AICc) and self.n <= problem.base.rank + 1:
            raise InputError("Criterion 'aicc' needs at least two more rows than the base model has coefficients.")
        self._limit_sizes(options.max_terms)
        self.rule = self._make_rule()
        if problem.family.name == "poisson":
            null = problem.null.subset(problem.candidates[:0])
            self.adapt_to(Fit(null, null.terms, null.anchor, null.base_coef, null.value, 0))
        self.charges: Floats | None = None  # by column of the design; None if every term is one column and free
        self.is_charged = self.is_default and problem.width > len(problem.candidates)
        if self.is_charged:
            self.charges = calibrated_charges(problem, self.n, self.m if problem.family.quadratic else None, self.p)
            self.rule[BY_DF] -= np.arange(self.rule.shape[1]) * math.log(self.n)
        elif problem.design.width > problem.terms.count:
            self.charges = plain_charges(problem)

    def _count_candidates(self, screened_from: int | None) -> int:
        given = len(self.problem.candidates)
        if screened_from is not None and screened_from < given:
            raise InputError(f"screened_from is {screened_from:,}, but the data has {given:,} candidate terms.")
        return screened_from or given

    def _count_rows(self) -> None:
        """Set n and m for the formula, and `room`: the df that would interpolate any response."""
        problem, family = self.problem, self.problem.family
        response, enough = problem.terms.table.response, problem.width + problem.base.rank
        self.n, rows = family.n, problem.design.rows
        if len(problem.candidates) > 1:
            columns = problem.design.columns_of(problem.candidates)
            if len(problem.base.columns):
                columns = np.concatenate([columns, problem.base.columns])
            outcomes = response.values if response.event is None else response.values * (2 * response.event - 1)
            distinct = distinct_rows(problem.design, columns, outcomes, enough)
            rows = distinct if distinct <= enough else math.ceil(family.rows)
        else:  # one term cannot overfit by being chosen, however few distinct rows there are
            rows = math.ceil(family.rows)
        self.room = rows - problem.base.rank
        self.scale = 1.0  # how many times the deviance overstates the evidence
        if self.is_default:
            share = family.efficiency
            if share < 0.999:
                self.notes.append(f"Unequal weights leave an effective sample size of {share * self.n:,.1f}.")
            if rows <= enough and rows < share * family.rows:
                share = rows / family.rows
                self.notes.append(
                    f"Only {rows:,} rows are distinct and the columns could fit them all, so n counts those."
                )
            self.n, self.scale = self.n * share, 1 / share
        self.n = max(self.n, 1.0)
        self.m = self.n - problem.base.rank

    def _limit_sizes(self, max_terms: int | None) -> None:
        problem, gaussian = self.problem, self.problem.family.quadratic
        room = min(self.room, math.ceil(problem.family.rows / self.scale - 1e-9) - problem.base.rank)
        self.max_df = max(min(problem.width, room - 1), 0)
        giants = 0 if problem.kept is problem.terms.kept else np.count_nonzero(problem.kept > problem.terms.kept)
        self.max_terms = len(problem.candidates) if max_terms is None else max_terms - int(giants)
        self.is_capped = False  # by the guard against log RSS falling without bound
        guarded = not (self.is_default and gaussian) and not isinstance(self.criterion, CV)
        if guarded and max_terms is None and 2 * problem.width > room + problem.base.rank and room > 1:
            self.is_capped = True
            self.max_df, self.max_terms = min(self.max_df, room // 2), int(room / math.log(room))
        if problem.null_deviance <= (self._floor(0.0) if gaussian else 1e-12):
            self.max_df = 0  # the base model leaves nothing to explain
        self.max_terms = min(self.max_terms, self.max_df, len(problem.candidates))

    def _floor(self, fitted: float) -> float:
        """The deviance that rounding alone leaves, where the terms' parts have a mean square of `fitted`."""
        family = self.problem.family
        typical = self.problem.null_deviance + self.problem.null.base_coef.dot(self.problem.null.base_coef)
        return max(ROUNDING * float(typical + family.rows * (family.shift**2 + fitted)), 1e-300)

    def _make_rule(self) -> Floats:
        problem, criterion, gaussian = self.problem, self.criterion, self.problem.family.quadratic
        form, price = scores.LOG if gaussian else scores.PLAIN, criterion.price(self.n, self.p)
        growth = scores.SMALL_SAMPLE if isinstance(criterion, AICc) else scores.LINEAR
        if isinstance(criterion, GCV):
            form, growth = scores.LOG, scores.GENERALIZED  # n log GCV, which orders the models alike
        elif self.is_default and gaussian:
            form, price = scores.MARGINAL, 0.0
        floor, null = self._floor(0.0) if gaussian else 1e-300, problem.null_deviance
        large = self.room / 2 if problem.width >= self.room else np.inf
        n = problem.family.rows if isinstance(criterion, GCV) else self.n
        constants = np.array([form, n, self.m, null, floor, large, max(floor, CHANCE * null), self.scale])
        return make_rule(
            constants,
            growth,
            price,
            problem.base.rank,
            self.max_df,
            float(criterion.multiplicity),
            self.p,
            self.max_terms,
        )

    def charges_of(self, quadratic: Quadratic) -> Floats:
        return np.zeros(len(quadratic.columns)) if self.charges is None else self.charges[quadratic.columns]

    def score(self, quadratic: Quadratic, sizes: Ints, deviance: Floats, df: Ints) -> Floats:
        out = np.empty(len(sizes))
        score_models(self.rule, quadratic.starts, self.charges_of(quadratic), sizes, deviance, df, out)
        return out

    def score_fit(self, fit: Fit) -> float:
        return float(self.score(fit.quadratic, fit.sizes[None], np.array([fit.deviance]), np.array([fit.df]))[0])

    def price(self, df: int = 1) -> float:
        """About what a first term of this rank must gain."""
        return df * self.criterion.price(self.n, self.p) + 2 * self.criterion.multiplicity * math.log(max(self.p, 1))

    def adapt_to(self, fit: Fit) -> bool:
        """Learn what only a good fit can tell: its rounding, or overdispersion. Returns whether the rule changed."""
        quadratic, family = fit.quadratic, self.problem.family
        if family.quadratic and fit.deviance < 1e-9 * self.problem.null_deviance:
            raw, columns = quadratic.scaling.to_raw(fit.coef, quadratic.terms), quadratic.columns
            centres = quadratic.source.shift[columns] + quadratic.scaling.means[columns]
            floor = self._floor(float(np.square(raw * centres).sum() + fit.coef @ fit.coef / family.rows))
            if floor > 4 * self.rule[0, FLOOR]:
                self.rule[0, FLOOR] = floor
                return True
        elif family.name == "poisson" and self.is_default:
            local = family.local(quadratic.linear_predictor(fit.coef, fit.base_coef))
            assert local.curvature is not None
            spare = max(family.rows - self.problem.base.rank - fit.df, 1)
            pearson = float(np.sum(local.residual**2 / np.maximum(local.curvature, 1e-300))) / spare
            dispersion = pearson if pearson > 1 + 2 * math.sqrt(2 / spare) else 1.0
            if abs(math.log(dispersion / self.dispersion)) > 0.02 and self._estimates < 10:  # it may cycle
                self._estimates += 1
                self.rule[0, DISPERSION] = dispersion * self.scale
                return True
        return False

    @property
    def dispersion(self) -> float:
        return float(self.rule[0, DISPERSION]) / self.scale

    def is_exact(self, deviance: float) -> bool:
        return self.problem.family.quadratic and deviance <= self.rule[0, FLOOR]

    def shown(self, scores: Floats | float) -> Floats:
        """Scores on the scale of the criterion's formula."""
        return np.exp(scores / self.problem.family.rows) if isinstance(self.criterion, GCV) else np.asarray(scores)

    def bound(self, deviance: float, df: int, terms: int, charge: float, unknown: int) -> float:
        """The lowest score of a model of at least this size and deviance. `charge` omits `unknown` of its terms."""
        return score(self.rule, deviance, df, terms, charge + unknown * math.log(self.n) * self.is_charged)

    def explain(self, fit: Fit, df: float) -> tuple[str, dict[str, float]]:
        """The formula, and the value of each symbol in it."""
        criterion, family, k = self.criterion, self.problem.family, len(fit.sizes)
        n, m, deviance = float(self.rule[0, scores.N]), self.m, fit.deviance
        formula, parts = criterion.formula, {"n": n, "p": self.p, "k": k, "d": df}
        if family.quadratic:
            deviance = max(
                deviance, float(self.rule[0, scores.LARGE_FLOOR if df > self.rule[0, scores.LARGE_DF] else FLOOR])
            )
        if self.rule[0, scores.FORM] == scores.MARGINAL:
            u = deviance / self.problem.null_deviance if df else 1.0
            formula = MarginalBIC.gaussian_formula
            parts |= {"m": m, "u": u, "g": max(n, (1 - u) * (m - df) / (u * df) - 1) if df else n}
        elif isinstance(criterion, GCV):
            parts["deviance"] = deviance
        elif not isinstance(criterion, CV):
            parts["L"] = n * math.log(deviance / n) if family.quadratic else deviance
            if self.rule[0, DISPERSION] != 1:
                formula, parts["phi"] = formula.replace("L", "L / phi", 1), float(self.rule[0, DISPERSION])
        if isinstance(criterion, GCV | AICc):
            parts["D"] = df + self.problem.base.rank
        if criterion.multiplicity:
            parts["M(k)"] = float(self.rule[BY_TERMS, k]) / (2 * criterion.multiplicity)
        if self.is_charged:
            charges = self.charges_of(fit.quadratic)[fit.quadratic.starts[:-1] + fit.sizes - 1]
            formula, parts["C"] = formula + " + C", float(charges.sum()) - df * math.log(n)
        return formula, {name: float(value) for name, value in (parts | criterion.constants(n, self.p)).items()}
