"""Which covariance a selection is made under: the one that is named, with whatever more the default finds."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bicsel.covariance import Covariance, Whitened
from bicsel.data import Rows, Table
from bicsel.data.kinship import from_markers
from bicsel.engine import BASE_MODEL, Fit, Model, Problem, WorkingSet
from bicsel.options.methods import Penalty
from bicsel.options.options import Options
from bicsel.search.best_subset import QUICK
from bicsel.search.dependence.classes import among_clusters, clusters_proposed
from bicsel.search.dependence.finding import MEDIAN_CHI_SQUARE, may_have_units, proposed
from bicsel.search.dependence.settling import DependentSearch, Rules
from bicsel.search.evidence import with_true_evidence
from bicsel.search.noise import Search, Tails, tails_of, with_best_noise, with_estimate
from bicsel.search.outside import take_in_rivals
from bicsel.search.result import SearchResult
from bicsel.support import Watch, changed, parallel

Searcher = Callable[[Options, str | Penalty], Search]
NO_TAILS = Tails(0.0, 0.0, np.empty(0))


class Structured:
    """One selection on one set of rows."""

    def __init__(self, options: Options, searcher: Searcher, pose: Callable[[Table], Problem], watch: Watch) -> None:
        self.options, self.searcher, self.pose = options, searcher, pose
        # A path's models are too large or too shrunk to fit a covariance at, so the default's winner settles it.
        self.pilot = options.piloting() if isinstance(options.search_by, Penalty) else options
        self.method = "stepwise" if options.search_by == "stepwise" else "auto"
        calibrates = options.score_by.calibrates
        self.rules = Rules(self.pilot.score_by, options.seeks_dependence, calibrates and options.refits, watch)

    def run(self, problem: Problem, charge: float, looks: bool) -> tuple[SearchResult, Tails]:
        options, found = self.options, None
        is_whole, looks = looks, looks and options.seeks_dependence
        if problem.family.contrasts is not None:
            return (result := self._of_classes(problem, charge, looks)), tails_of(result)
        if looks and may_have_units(problem.terms.table):
            while (further := self._further(found.problem if found else problem, None, found, charge)) is not None:
                found = further
        if found is None and problem.family.rows.are_dependent:
            found = self._settled(problem, charge)
        if found is None:
            if not options.score_by.calibrates:
                return with_estimate(self.searcher(options, options.search_by)(problem, 0.0, None)), NO_TAILS
            # A proof is too dear to spend on a noise model that then loses.
            search = self.searcher(options, "auto" if options.search_by == "subset" else options.search_by)
            result, tails = with_best_noise(problem, search, charge, options.refits)
            if not looks or (found := self._further(problem, result, None, charge)) is None:
                return result, tails
        while looks and (further := self._further(found.problem, found.result, found, charge)) is not None:
            found = further
        if is_whole and found.problem.family.rows.kinship_is_made:
            found = self._without_own_regions(found, charge)
        found.allow_slopes(self.searcher(self.pilot, self.method))
        result = found.result
        if options.search_by != self.method:
            found.rules = found.rules._replace(criterion=options.score_by)
            result = found.search_by(self.searcher(options, options.search_by))
        return found.finished(result), tails_of(result)

    def _of_classes(self, problem: Problem, charge: float, looks: bool) -> SearchResult:
        options, pilot = self.options, self.searcher(self.pilot, self.method)
        search = pilot if options.search_by in (self.method, "subset") else self.searcher(options, options.search_by)
        price = math.log(problem.family.total) * options.score_by.calibrates
        if problem.family.rows.clusters:
            return among_clusters(problem, pilot, search, charge + price)

        def with_clusters(fit: Fit | None) -> SearchResult | None:
            """Without them, false terms may soak them up. So their own winner is asked what they gain it."""
            if not looks or (table := clusters_proposed(problem, fit)) is None:
                return None
            found = among_clusters(self.pose(table), pilot, search, charge + price)
            family, eta = found.problem.family, (found.refit or found.fit).linear_predictor()
            gain = family.independent.derivatives(eta).deviance - family.derivatives(eta).deviance
            return found if gain * family.efficiency > 2 * price else None

        if may_have_units(problem.terms.table) and (found := with_clusters(None)):
            return found
        own = search if options.score_by.calibrates else self.searcher(options, options.search_by)
        return with_clusters((result := own(problem, charge, None)).refit or result.fit) or result

    def _settled(self, problem: Problem, charge: float, earlier: Model = BASE_MODEL) -> DependentSearch:
        search, tried = self.searcher(self.pilot, self.method), list[DependentSearch]()
        quick = self.searcher(self.pilot, QUICK) if self.method == "auto" else search

        def settle(problem: Problem) -> SearchResult:
            tried.append(found := DependentSearch(problem, self.rules, charge))
            is_tall = problem.design.rows > 50 * problem.width and len(problem.null.terms)
            if is_tall and problem.family.is_quadratic and found.best.fit.covariance.values and not found.base.first:
                found.start_at(quick(problem, 0.0, None).fit, problem.family)  # the Gram matrix is made already
            found.settle(search, quick, earlier)
            return found.result

        with parallel.using(parallel.allowed()):  # even a tiny fit, since two libraries' idle threads would fight
            if self.options.score_by.calibrates:
                with_true_evidence(problem, settle)
            else:
                settle(problem)
        return tried[-1]

    def _without_own_regions(self, found: DependentSearch, charge: float) -> DependentSearch:
        """A variant in the kinship matrix hides its own effect, and so do its neighbours (Listgarten and others).

        The median chi-square shows by how much. So the matrix is made again without the regions of the winner's terms,
        and of those that would enter but for that.
        """
        result, table = found.result, found.problem.terms.table
        fit, scoring, working = result.fit, result.scoring, WorkingSet(result.problem, result.quadratic)
        if not len(result.problem.candidates):
            return found
        take_in_rivals(working, scoring, fit, 1)
        gains = working.gains / scoring.deviance_per_point(fit.deviance, fit.df)
        gains /= np.clip(np.median(gains[result.problem.candidates]) / MEDIAN_CHI_SQUARE, 0.3, 1)
        gains[fit.quadratic.terms] = np.inf
        best = np.argsort(-gains, kind="stable")[: min(np.count_nonzero(gains > scoring.price), 1000)]
        if not len(best):
            return found
        kinship = from_markers(table, result.problem.terms.positions[best].tolist())
        return self._settled(self.pose(changed(table, rows=changed(table.rows, kinship=kinship))), charge, fit.model)

    def _further(
        self, problem: Problem, result: SearchResult | None, known: DependentSearch | None, charge: float
    ) -> DependentSearch | None:
        """With the structure that the table proposes next, if that scores better by the price of finding it."""
        if self.rules.watch.expired():
            return None
        if result is None:
            table = proposed(problem, None)
        else:
            plain = result.plain
            base = (
                None
                if known is None
                else Whitened(problem.family, known.at_base.fit).innovations(known.at_base.fit.fixed)
            )
            table = proposed(plain.problem, plain.unpenalized, base)
        if table is None:
            return None
        posed, price = self.pose(table), math.log(problem.design.rows)
        earlier = BASE_MODEL if result is None else result.winner_in(posed)
        found = self._settled(posed, charge, earlier)
        plainer = partial(_without_new, problem.terms.table.rows)
        return found if found.gain_over(plainer, earlier) > price else None


def _without_new(rows: Rows, covariance: Covariance) -> Covariance:
    """Just the parts that these rows call for."""
    return covariance.without(*(part for part in covariance.parts if not part.belongs_to(rows)))
