"""A problem under a covariance of its rows: the base model and each term are made orthonormal under the precision.

Every search then runs as it does on independent rows, and X is still never changed.
"""

from functools import partial

import numpy as np

from bicsel.covariance import Columns, Covariance, Whitened
from bicsel.covariance.effects import NEARLY_FREE
from bicsel.design.base import SPAN
from bicsel.effort import EFFORT
from bicsel.engine.base_model import ABSORBED, BaseModel
from bicsel.engine.hierarchy import Hierarchy
from bicsel.engine.newton import fit_base
from bicsel.engine.objective import Objective
from bicsel.engine.problem import Problem
from bicsel.engine.scaling import norms, within_scaling
from bicsel.kernels.dependence import subtract_outer
from bicsel.kernels.scaling import own_grams
from bicsel.kernels.supports import ALIASED
from bicsel.support import Floats, Ints, changed


def base_beyond_absorbed(problem: Problem, covariance: Covariance) -> BaseModel:
    if not covariance.absorbed_df:
        return problem.base
    times = partial(covariance.take_off_absorbed, problem.family.weights)
    return problem.base.beyond(problem.design, problem.family, covariance.absorbed_df, times)


def whitened(problem: Problem, base: BaseModel, family: Whitened, like: Problem | None = None) -> Problem:
    """`base` is the problem's, beyond any absorbed factors. With `like` it keeps that one's scaling, and reads no X."""
    design, other = problem.design, changed(like or problem, family=family, unwhitened=problem, unit=1.0)
    other.base, other.base_separates = base.under(family), False
    other.objective = Objective(design, family, other.base.free)
    other.null = fit_base(other.objective)[0]
    other.null_deviance = max(other.null.value, 0.0)
    if like is not None or not len(problem.candidates):
        other.objective.scaling = (like or problem).scaling
        return other
    columns = design.columns_of(problem.candidates)
    # Outside least squares the weights move, so that each Gram matrix would be made anew and serve one search.
    is_cheap = (other if family.independent.is_quadratic else problem).gram_is_cheap(len(columns))
    left = _gram_pass(other, columns) if is_cheap else _scan_pass(other)
    other.ranks = other.scaling.ranks
    if not (useful := left > (ALIASED if family.absorbed_df else -np.inf)).all():
        other.explained = np.union1d(problem.explained, problem.candidates[~useful])
        other.candidates = problem.candidates[useful]
        other.null = other.null.subset(np.flatnonzero(useful)) if len(other.null.terms) else other.null
        other.hierarchy = Hierarchy.of(other)
    other.width = int(other.ranks[other.candidates].sum())
    return other


def _rescale(problem: Problem, grams: Floats, totals: Floats) -> None:
    """`grams` has each term's X'MX, and `totals` each column's product with the constant, if that is in the base."""
    assert problem.unwhitened is not None
    design, plain, total = problem.design, problem.unwhitened.scaling, problem.family.total
    subtract_outer(grams, design.gram_starts, design.starts, totals)
    least = ABSORBED + 2 * problem.family.independent.can_separate / NEARLY_FREE
    problem.objective.scaling = within_scaling(
        design, grams, plain, total, 1.0, least * bool(problem.family.absorbed_df)
    )


def _gram_pass(problem: Problem, columns: Ints) -> Floats:
    """Both passes return each candidate's variance beyond the base model."""
    design, objective, plain = problem.design, problem.objective, problem.unwhitened
    assert plain is not None
    if plain.columns is None or not np.array_equal(plain.columns.indices, columns):
        plain.columns = Columns(design, columns)
    objective.columns = plain.columns
    sums = objective.expand(columns, None, problem.null.base_coef, 0)
    grams, totals = np.zeros(design.gram_starts[-1]), np.zeros(design.width)
    own_grams(sums[5], design.starts, design.gram_starts, problem.candidates, grams)
    totals[columns] = 0 if problem.base.first else sums[4][0]
    _rescale(problem, grams, totals)
    problem.null = null = problem.null.with_terms(problem.candidates, sums)
    problem.gradients, problem.line_gradients = np.zeros(problem.terms.count), None
    problem.gradients[problem.candidates] = norms(null.gradient[None], null.starts)[0]
    return np.add.reduceat(null.gram.diagonal(), null.starts[:-1])


def _scan_pass(problem: Problem) -> Floats:
    design, family, base = problem.design, problem.family, problem.base
    assert isinstance(family, Whitened)
    residual = family.derivatives(problem.null.base_coef @ base.free).residual
    products, grams = design.scan(
        np.concatenate([residual[None], family.weighed(base.free)]), family.fit.hessian.weights
    )
    totals = np.zeros(design.width) if base.first else products[1].copy()
    _own_grams(problem, family, grams, totals)
    _rescale(problem, grams, totals)
    products = problem.scaling.standardize(
        np.delete(products, [] if base.first else 1, 0), np.arange(problem.terms.count)
    )
    lengths = norms(products, design.starts)
    problem.gradients = lengths[0]
    problem.line_gradients = None if problem.terms.nested is None else np.abs(products[0, design.starts[:-1]])
    return (problem.scaling.ranks - np.square(lengths[1:]).sum(axis=0))[problem.candidates]


def _own_grams(problem: Problem, family: Whitened, grams: Floats, totals: Floats) -> None:
    """Replace the candidates' X'WX by their X'MX. The other terms get zeros."""
    assert problem.unwhitened is not None
    design, terms, variances = problem.design, problem.candidates, problem.unwhitened.scaling.variances
    precision, cells, plain = family.precision, design.gram_starts, grams.copy()
    widths = np.diff(design.starts)[terms]
    grams.fill(0)
    wide, single = terms[widths > 1], terms[widths == 1]
    for batch in np.split(wide, np.flatnonzero(np.diff(widths[widths > 1].cumsum() // 64)) + 1) if len(wide) else ():
        own_grams(precision.gram(Columns(design, design.columns_of(batch))), design.starts, cells, batch, grams)

    def fill(batch: Ints) -> None:
        grams[cells[batch]] = precision.gram(Columns(design, design.starts[batch], plain[cells[batch]]))

    if precision.is_dear and design.rows**2 * len(single) > EFFORT.exact_scaling and not family.absorbed_df:
        # Markers all lose about the same share (Svishcheva and others). That only ranks them; scores stay exact.
        fill(some := single[:: len(single) // 128 + 1])
        spreads = family.total * variances[design.starts[:-1]].clip(1e-300)
        squares = np.square(totals[design.starts[:-1]])
        share = np.median((grams[cells[some]] - squares[some]) / spreads[some])
        grams[cells[single]] = (share * spreads + squares)[single]
        return
    levels = max((effect.levels for effect in family.fit.covariance.effects), default=1)
    stride = 4096 if design.is_sparse and not family.fit.covariance.crossing else min(8 * SPAN // levels + 1, 4096)
    for at in range(0, len(single), stride):
        fill(single[at : at + stride])
