"""Selection among dependent rows: search under a covariance, fit it anew at the winner, and repeat until it settles.

A covariance that is held flatters the model that it was fitted at. So near misses get their own before they lose.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bicsel.covariance import HELD, ROUGH, TIGHT, Covariance, CovarianceFit, Start, Whitened, cold_start, fit_covariance
from bicsel.covariance.extensions import Residuals
from bicsel.criteria import Criterion
from bicsel.effort import EFFORT
from bicsel.engine import BASE_MODEL, EXACT, Fit, Model, Models, Problem, WorkingSet, base_beyond_absorbed, whitened
from bicsel.families.base import Family
from bicsel.search.dependence.offers import (
    Offer,
    other_laws,
    plainer,
    single_columns,
    with_dispersion,
    with_further_parts,
)
from bicsel.search.noise import Search
from bicsel.search.result import Candidates, Estimate, SearchResult
from bicsel.support import Floats, Watch, changed

OWN_COVARIANCE = "no near miss scores better under a covariance of its own"
_WITH_HELD = ", with the covariance held"


class Rules(NamedTuple):
    criterion: Criterion
    extends: bool  # whether the covariance may get further parts
    has_laws: bool  # whether the noise may get another law
    watch: Watch


class Settled(NamedTuple):
    """A model under its own covariance. `cost` is minus twice its log likelihood, plus the price of the noise."""

    model: Model
    block: Floats  # the base model's columns, and its own
    fit: CovarianceFit
    cost: float
    terms_fit: Fit | None = None


class DependentSearch:
    """`best` is the model with the lowest real score so far, and `result` the last search."""

    result: SearchResult
    anchor: Settled  # under whose covariance that was made
    posed: Problem

    def __init__(self, problem: Problem, rules: Rules, charge: float) -> None:
        self.problem, self.rules, self.charge, self.has_slopes = problem, rules, charge, False
        family = problem.family if problem.family.holds_noise else problem.family.plain
        start = cold_start(family) if problem.base_separates else Start(problem.base_predictor())
        curvature = family.derivatives(start.fixed).curvature
        covariance = Covariance(problem.terms.table, family, 1.0 if curvature is None else float(curvature.mean()))
        self.base = base_beyond_absorbed(problem, covariance)
        self.efficiency = family.efficiency * covariance.efficiency if rules.criterion.calibrates else 1.0
        self.price = math.log(max(family.n * self.efficiency, 2)) if rules.criterion.calibrates else 0.0
        self.spare = max(family.total - self.base.df, 1)
        self.at_base = self.best = self.extended = self._extended(
            self._settle(BASE_MODEL, self.base.free, covariance, family, start)
        )
        self.seen = {BASE_MODEL}

    def _settle(
        self, model: Model, block: Floats, covariance: Covariance, law: Family, start: Start, tolerance: float = ROUGH
    ) -> Settled:
        fit = fit_covariance(block, covariance, law, start, tolerance)
        cost = self._measure(fit.deviance)
        if law.has_scale:
            cost += fit.precision.log_det + float(np.linalg.slogdet(fit.gram[: self.base.rank, : self.base.rank])[1])
        price = covariance.price(self.price) + self.price * (law.has_scale and law.fits_noise and law.is_dearer)
        return Settled(model, block, fit, cost * self.efficiency + price)

    def _measure(self, deviance: float) -> float:
        """The deviance's part of minus twice the log likelihood."""
        has_scale = self.problem.family.has_scale
        return _restricted(deviance, self.spare) if has_scale else deviance

    def own(self, fit: Fit, family: Family, covariance: Covariance | None = None) -> Settled:
        """For the model of a fit under this family."""
        known, eta = self.best.fit, fit.linear_predictor()
        start, law = Start(eta), known.law
        if not law.is_quadratic:
            start = known.start._replace(fixed=eta, shared=(whole := family.with_effects(eta)) - eta)
            if not law.has_scale and not law.derivatives(whole).deviance < 2 * self.at_base.fit.deviance:
                start = self.at_base.fit.start  # the quadratic has overshot
        block = np.concatenate([self.base.free, fit.columns()])
        return self._settle(fit.model, block, covariance or known.covariance, law, start)._replace(terms_fit=fit)

    def _under(self, settled: Settled, covariance: Covariance, law: Family, tolerance: float = ROUGH) -> Settled:
        start = settled.fit.start
        if law is not settled.fit.law and start.shared is None:
            start = start._replace(
                shared=Whitened(self.problem.family, settled.fit).with_effects(start.fixed) - start.fixed
            )
        other = self._settle(settled.model, settled.block, covariance, law, start, tolerance)
        return other._replace(terms_fit=settled.terms_fit)

    def _extended(self, settled: Settled) -> Settled:
        """With each further part and each other law that earns its price, and without the parts that no longer do."""
        for _ in range(EFFORT.covariance_rounds):
            rivals = [self._under(settled, *offer) for offer in self._offers(settled)]
            if not rivals or (rival := min(rivals, key=lambda each: each.cost)).cost >= settled.cost:
                break
            settled = rival
        return settled

    def _offers(self, settled: Settled) -> Iterator[Offer]:
        fit, problem, rules = settled.fit, self.problem, self.rules
        if not rules.criterion.calibrates or (fit.law.has_scale and fit.deviance < 1e-20 * problem.null_deviance):
            return
        residuals, has_choice = Residuals(fit), len(problem.candidates) > 0
        yield from plainer(fit, self.price)
        yield from with_dispersion(residuals, problem.family, self.price)
        for law in other_laws(residuals, self.price) if rules.has_laws and has_choice else ():
            # Most lose, and a first trial shows that at a fraction of the cost.
            if law.is_quadratic or self._under(settled, fit.covariance, law, HELD).cost < settled.cost + self.price / 2:
                yield fit.covariance, law
        if rules.extends and has_choice and fit.covariance.efficiency == 1:
            sloped = single_columns(problem.terms, settled.terms_fit) if self.has_slopes else {}
            yield from with_further_parts(residuals, problem.terms.table, self.price, not settled.model, sloped)

    def start_at(self, fit: Fit, family: Family) -> None:
        """From a model that is likely to be nearer to the winner than the base model is."""
        if fit.model:
            self.best, self.seen = self.own(fit, family), {fit.model, BASE_MODEL}

    def search_by(self, search: Search) -> SearchResult:
        """Once, under the best model's covariance."""
        best = self.best
        if not hasattr(self, "result") or not self._is_near_anchor():
            self.anchor, self.posed = best, whitened(self.problem, self.base, Whitened(self.problem.family, best.fit))
        return search(self.posed, self.charge + self._charge(self.anchor), None)

    def _charge(self, anchor: Settled) -> float:
        """N in the formulas. Under a g-prior it is the base model's score, against that among independent rows."""
        problem, fit, criterion = self.problem, anchor.fit, self.rules.criterion
        family, price = problem.family, fit.covariance.price(self.price)
        base = anchor.cost + (self._measure(self.posed.null_deviance) - self._measure(fit.deviance)) * self.efficiency
        if not criterion.calibrates:
            return fit.precision.random_log_det * family.has_scale
        if family.has_scale:
            return base - _restricted(problem.null_deviance, family.total - problem.base.rank) * self.efficiency
        return base - problem.null_deviance * self.efficiency if family.can_saturate else price

    def real_score(self, settled: Settled) -> float:
        """Its score in the last search, put right for its own covariance."""
        if not self._holds(settled.model):
            return math.inf
        fit, anchor = self.working.refit(settled.model), self.anchor
        floor = self.result.scoring.floor if self.problem.family.has_scale else 0.0
        held = self._measure(max(fit.deviance, floor)) - self._measure(max(anchor.fit.deviance, floor))
        return self.result.scoring.score_fit(fit) + settled.cost - anchor.cost - held * self.efficiency

    def settle(self, search: Search, quick: Search, earlier: Model = BASE_MODEL) -> None:
        """The `quick` search serves on the way. `earlier` is one more model to try."""
        for turn in range(EFFORT.covariance_rounds):
            # Most selections are settled by the first search under a winner's covariance. Where not, more will follow.
            is_passing = not (turn or self.best.model) or (turn > 1 and not self._is_near_anchor())
            self.result = result = self.search_by(quick if is_passing else search)
            self.working, before = WorkingSet(result.problem, result.quadratic), self.best
            self.working.fits[result.fit.model] = result.fit
            self.working.add(np.array([*self.best.model.terms, *earlier.terms], np.int64))
            if (
                self.problem.family.has_scale
                and result.scoring.is_exact(result.fit.deviance)
                and before.fit.law.is_quadratic
            ):
                self.best = self.extended = self._exact(result.fit)
                return
            self._try(result.fit.model)
            self.best = min(self.best, self.at_base, key=self.real_score)
            if self._is_near_anchor():
                self._try(earlier)
                self._try_near_misses()
            if self.best is not self.extended:
                self.best = self.extended = self._extended(plain := self.best)
                self.seen = self.seen if self.best is plain else {self.best.model}
            if self.rules.watch.expired() or (self._is_near_anchor() and (quick is search or not is_passing)):
                break
        if self.best.model != result.fit.model and not result.candidates.in_order:
            fit = self.working.refit(self.best.model, EXACT)
            score, scored = result.scoring.shown(result.scoring.score_fit(fit)), _widened(result, self.working)
            moved = result._replace(fit=fit, score=float(score), stop_reason=OWN_COVARIANCE)
            self.result = moved._replace(
                quadratic=self.working.quadratic, candidates=Candidates(scored, in_order=False)
            )

    def _holds(self, model: Model) -> bool:
        """Under another covariance, some of its terms may be no candidates."""
        return set(model.terms) <= set(self.working.quadratic.terms.tolist())

    def _exact(self, fit: Fit) -> Settled:
        """No noise is left to fit a covariance to, and none would change the fit."""
        held = self.anchor.fit._replace(fixed=fit.linear_predictor(), deviance=0.0)
        return Settled(fit.model, np.concatenate([self.base.free, fit.columns()]), held, -math.inf, fit)

    def allow_slopes(self, search: Search) -> None:
        """Last of all, since slopes of their own would stand in for any structure that is still to be found."""
        self.has_slopes = self.rules.extends and bool(self.problem.family.rows.clusters)
        if self.has_slopes and (richer := self._extended(self.best)) is not self.best:
            self.best, self.extended, self.seen = richer, richer, {richer.model}
            self.settle(search, search)

    def _try(self, model: Model) -> float:
        """Returns what its own covariance gains it, unless that is known already."""
        if model in self.seen or not self._holds(model):
            return math.inf
        self.seen.add(model)
        rival = self.own(fit := self.working.refit(model), self.result.problem.family)
        if (score := self.real_score(rival)) < self.real_score(self.best) - 1e-6:
            self.best = rival
        return self.result.scoring.score_fit(fit) - score

    def _is_near_anchor(self) -> bool:
        """Whether another search, under the best model's covariance, would be much the same."""
        if (best := self.best) is (anchor := self.anchor):
            return True
        if best.fit.covariance.parts != anchor.fit.covariance.parts or type(best.fit.law) is not type(anchor.fit.law):
            return False
        moves = (abs(a - b) for a, b in zip(best.fit.covariance.values, anchor.fit.covariance.values, strict=True))
        if max(moves, default=0) > 0.1:
            return False
        if best.fit.law.is_quadratic or not self._holds(best.model):
            return best.fit.law.is_quadratic
        return abs(self.real_score(best) - self.result.scoring.score_fit(self.working.refit(best.model))) < 0.5

    def _try_near_misses(self) -> None:
        """A change of D in the deviance can move parameters that rest on G values by enough to gain D^2 / 2G.

        The first fit among larger models, and the first among smaller ones, shows how much of that is real.
        """
        result, fit, quadratic = self.result, self.best.fit, self.working.quadratic
        if result.candidates.in_order or not result.problem.family.holds_noise:
            return
        models, scoring, covariance = _widened(result, self.working), result.scoring, fit.covariance
        behind = scoring.estimate(quadratic, models.sizes) - scoring.score_fit(self.working.refit(self.best.model))
        moves = np.count_nonzero(models.sizes != quadratic.sizes_of([self.best.model]), axis=1)
        change, are_larger = scoring.price * moves * (moves <= EFFORT.rival_moves), models.counts > len(self.best.model)
        pieces = min((part.pieces(covariance.of(part)) for part in covariance.parts), default=math.inf)
        reach = change * (np.minimum(change / (1.5 * pieces), 0.7) + 0.2 * (not fit.law.is_quadratic))
        for _ in range(EFFORT.rival_fits):
            if not (promise := np.where(reach > 0, reach - behind, 0))[at := promise.argmax()] > 0:
                return
            gain, alike = max(self._try(models.at(at)), 0.0), are_larger == are_larger[at]
            reach[alike] = np.minimum(reach, 1 + 2 * gain * (moves / moves[at]).clip(0.5) ** 2)[alike]
            reach[at] = 0

    def gain_over(self, plain: Callable[[Covariance], Covariance], earlier: Model) -> float:
        """By how much the best model beats itself and `earlier` under a plainer covariance."""
        if self.best.cost == -math.inf:
            return -math.inf
        covariance, family = plain(self.best.fit.covariance), self.result.problem.family
        models = filter(self._holds, {self.best.model, earlier})
        rivals = (self.own(self.working.refit(model), family, covariance) for model in models)
        return min(map(self.real_score, rivals)) - self.real_score(self.best)

    def finished(self, result: SearchResult) -> SearchResult:
        """With the user's own family fitted to its terms, under their own covariance."""
        family, law = result.problem.family, self.anchor.fit.law
        assert isinstance(family, Whitened)
        found = law.parameters(_at_innovations(self.anchor.fit)) if law.fits_noise or law.has_parameters else {}
        result = result._replace(noise_parameters=tuple(found.items()))
        if not family.holds_noise and not law.fits_noise:
            return result
        if result.proven or result.gap is not None:
            reason = result.stop_reason + _WITH_HELD * bool(len(result.problem.candidates))
            result = result._replace(proven=not len(result.problem.candidates), gap=None, stop_reason=reason)
        if result.refit is not None or result.scoring.is_exact(result.fit.deviance):  # those coefficients stand
            return result
        is_known = result.fit.model == self.best.model and self.best.terms_fit is not None
        settled = self.best if is_known or not (result.fit.model or self.best.model) else self.own(result.fit, family)
        covariance = settled.fit.covariance
        own = self._under(settled, covariance.plain(), self.problem.family.plain, TIGHT).fit
        problem = whitened(self.problem, self.base, Whitened(self.problem.family, own), result.problem)
        working = WorkingSet(problem)
        working.add(result.fit.quadratic.terms)
        fit = working.refit(result.fit.model, EXACT)._replace(converged=own.converged)
        if own.escape is not None:
            owners = result.fit.owners()
            lengths = np.abs(own.escape[self.base.rank :])
            fit = fit._replace(separating=np.unique(owners[lengths > 0.05 * np.abs(own.escape).max()]))
        if not own.law.is_quadratic:  # the quadratic would only guess at it
            base = self.at_base
            if base.fit.law is not own.law:
                base = self._under(base, own.covariance, own.law)
            problem = changed(problem, null_deviance=base.fit.deviance)
        return result._replace(estimate=Estimate(problem, fit, fit))


def _restricted(squares: float, spare: float) -> float:
    return spare * math.log(2 * math.pi * math.e * max(squares, 1e-300) / spare)


def _widened(result: SearchResult, working: WorkingSet) -> Models:
    return Models(working.quadratic.terms, working.quadratic.sizes_of(result.candidates.models))


def _at_innovations(fit: CovarianceFit) -> Floats:
    """The linear predictor at which the law's residuals are the innovations."""
    eta = fit.fixed if fit.shared is None else fit.fixed + fit.shared
    return fit.law.y - fit.hessian.innovations((fit.law.y - eta)[None])[0] if fit.law.has_scale else eta
