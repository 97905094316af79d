"""Selection for a multinomial response in clusters: search under their variance, fit it anew, and repeat."""

import math

import numpy as np

from bicsel.data import Table
from bicsel.effort import EFFORT
from bicsel.engine import Fit, Problem, WorkingSet
from bicsel.families.clustered_classes import ClusteredClasses
from bicsel.search.dependence.finding import proposed
from bicsel.search.noise import Search
from bicsel.search.result import SearchResult
from bicsel.support import changed


def among_clusters(problem: Problem, pilot: Search, search: Search, charge: float) -> SearchResult:
    """The `pilot` search settles the variance. The base model's is too large, which keeps the first one cautious."""
    plain, seen = problem.family.independent, set()
    family = ClusteredClasses(plain, problem.base_predictor())
    for _ in range(EFFORT.covariance_rounds):
        result = pilot(posed := problem.under(family).ready_to_search(), charge, None)
        before, family = family, _at_own_variance(problem, result)
        if math.isclose(family.variance, before.variance, rel_tol=0.03, abs_tol=1e-3) or result.fit.model in seen:
            break
        seen.add(result.fit.model)
    result = result if search is pilot else search(posed, charge, None)
    return result._replace(proven=not len(problem.candidates), gap=None)


def _at_own_variance(problem: Problem, result: SearchResult) -> ClusteredClasses:
    """The variance and the winner's coefficients grow together, so each is fitted in turn."""
    fit, variance = result.fit, math.inf
    for _ in range(EFFORT.covariance_rounds):
        family = ClusteredClasses(problem.family.independent, fit.linear_predictor())
        if math.isclose(family.variance, variance, rel_tol=0.01, abs_tol=1e-3):
            break
        working, variance = WorkingSet(problem.under(family)), family.variance
        working.add(fit.quadratic.terms)
        fit = working.refit(fit.model)
    return family


def clusters_proposed(problem: Problem, fit: Fit | None) -> Table | None:
    """The table with the clusters that the residuals of one of the commonest classes propose."""
    family = problem.family
    for label in np.argsort(-family.y.sum(axis=1), kind="stable")[:3].tolist():
        looked_at = changed(problem, family=changed(family, looked_at=label, is_rowwise=False))
        if (table := proposed(looked_at, fit)) is not None:
            return table
    return None
