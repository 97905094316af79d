"""The blend's dense part: ridge regression on all the columns, for many effects that are each too small to see.

At any penalty its coefficients lie near the span of g, Gg, GGg, ..., where g is the gradient at the base model and
G the Gram matrix. So the fits are made in a few such directions v = X'u, known by u and by their values z = Xv.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bicsel.design.base import SPAN
from bicsel.effort import EFFORT
from bicsel.engine import Problem, line_search
from bicsel.inference.averaging.fits import Coefficients, Fits
from bicsel.support import Floats


class Standardized:
    """The candidates' standardized columns X, as what multiplies them."""

    def __init__(self, problem: Problem) -> None:
        self.design, self.scaling, self.terms = problem.design.single, problem.scaling.single, problem.candidates
        self.columns, rows = self.design.columns_of(self.terms), problem.design.rows
        self.block: Floats | None = None
        self.kernel: Floats | None = None
        if not self.design.is_sparse and rows < len(self.columns) and rows <= EFFORT.kernel_rows:
            runs = np.array_split(self.terms, min(1 + rows * len(self.columns) // SPAN, len(self.terms)))
            self.kernel = sum((block @ block.T for block in map(self._block, runs)), np.zeros((rows, rows)))
        elif not self.design.is_sparse and 8 * rows * len(self.columns) <= max(EFFORT.held_bytes, self.design.nbytes):
            self.block = self._block(self.terms) if self.design.holds_columns else None

    def _block(self, terms: np.ndarray) -> Floats:
        values = np.array(self.design.block(slice(None), self.design.columns_of(terms)).T, order="C")
        return self.scaling.standardize(values, terms)

    def inner(self, vectors: Floats) -> Floats:
        """X'u, for all the design's columns."""
        whole, everyone = np.zeros((len(vectors), self.design.width)), np.arange(len(self.design.starts) - 1)
        for first, products in self.design.sweep(vectors):
            whole[:, (start := self.design.starts[first]) : start + products.shape[1]] = products
        whole[:, np.setdiff1d(np.arange(self.design.width), self.columns, True)] = 0
        return np.nan_to_num(self.scaling.standardize(whole, everyone))

    def both(self, vectors: Floats) -> Floats:
        """XX'u."""
        if self.kernel is not None:
            return vectors @ self.kernel
        if self.block is not None:
            return vectors @ self.block @ self.block.T
        return self.design.multiply(self.columns, self.scaling.to_raw(self.inner(vectors)[:, self.columns], self.terms))


def penalties_for(problem: Problem) -> Floats:
    """From one that leaves next to nothing to one that changes next to nothing."""
    crowding = problem.width / problem.design.predictors / problem.family.total
    high, low = np.log10(30 * max(crowding, 1)), np.log10(3e-4 * max(crowding, 0.01))
    return 10 ** np.arange(high, low, -0.5)


def ridge_fits(problems: Sequence[Problem], penalties: Floats) -> Iterator[Fits]:
    """The first has all the rows. Several go side by side, so that they share each pass over X."""
    X, predictors = Standardized(problems[0]), problems[0].design.predictors
    count = min(len(X.columns), X.design.rows, max(EFFORT.ridge_directions, 2 * predictors))
    together = max(8 * SPAN // (count * X.design.rows), 1)
    for some in (problems[at : at + together] for at in range(0, len(problems), together)):
        for problem, u, z in zip(some, *_directions(X, some, count), strict=True):
            block, rank = np.concatenate([problem.base.free, z]), problem.base.rank
            coef = _path(problem, block, penalties)
            etas = problem.objective.combine(coef, block)
            own = coef.reshape(len(coef), len(block), predictors)
            own = own[:, rank:].transpose(0, 2, 1) @ u if problem is problems[0] else own
            mixed = partial(_coefficients, X, own, coef[:, : rank * predictors])
            yield Fits(partial(np.tensordot, b=etas, axes=1), mixed)


def _coefficients(X: Standardized, duals: Floats, base_coef: Floats, mix: Floats) -> Coefficients:
    return X.inner(np.tensordot(mix, duals, 1)).T.ravel(), mix @ base_coef


def _directions(X: Standardized, problems: Sequence[Problem], count: int) -> tuple[Floats, Floats]:
    """By problem, the u and the z of orthonormal directions, by Lanczos' method. Spare ones are zero."""
    rows = X.design.rows
    seeds = np.array([each.family.derivatives(each.base_predictor()).residual.reshape(-1, rows) for each in problems])
    (u, z), lag = np.zeros((2, len(problems), count, rows)), seeds.shape[1]
    for at in range(count):
        new = seeds[:, at] if at < lag else np.array(list(map(_weighed, problems, z[:, at - lag])))
        new, before = new[:, None], np.abs(new).max(axis=1) * np.abs(z[:, :1]).max(axis=(1, 2))
        for _ in range(2 * (at > 0)):
            new = new - new @ z[:, :at].transpose(0, 2, 1) @ u[:, :at]
        values = X.both(new[:, 0])
        squares = np.einsum("ij,ij->i", new[:, 0], values)
        is_new = squares > 1e-13 * np.maximum(np.einsum("ij,ij->i", new[:, 0], new[:, 0]), before**2 * 1e-6) + 1e-300
        scales = (is_new / np.sqrt(np.where(is_new, squares, 1)))[:, None]
        u[:, at], z[:, at] = new[:, 0] * scales, values * scales
    return u, z


def _weighed(problem: Problem, values: Floats) -> Floats:
    """What the base model leaves of them, times the weights."""
    family = problem.family
    basis = problem.base.basis if family.precision is None else problem.base.free
    return family.weighed((values - (basis @ family.weighed(values[None])[0]) @ basis)[None])[0]


def _path(problem: Problem, block: Floats, penalties: Floats) -> Floats:
    """By penalty, the coefficients of the rows of `block`, of which the base model's are free. By Newton's method."""
    family, combine, free = problem.family, problem.objective.combine, len(problem.null.base_coef)
    coef = np.append(problem.null.base_coef, np.zeros(len(block) * problem.design.predictors - free))
    at, found = family.derivatives(combine(coef, block)), []
    ridges, hessian = np.outer(penalties, np.arange(len(coef)) >= free) + 1e-10, at.gram(block, 0)
    if family.is_quadratic:
        systems = hessian + ridges[:, None] * np.eye(len(coef))
        return coef + np.linalg.solve(systems, at.gradient(block)[None, :, None])[..., 0]
    for ridge in ridges:
        for _ in range(EFFORT.proximal_steps):
            gradient = at.gradient(block) - ridge * coef
            step = np.linalg.solve(hessian + np.diag(ridge), gradient)
            promise = float(step @ gradient) * (family.total / at.deviance if family.has_scale else 1)

            def trial(share: float, coef: Floats = coef, step: Floats = step, ridge: Floats = ridge) -> tuple:
                there = family.derivatives(combine(moved := coef + share * step, block))
                return there.deviance + ridge @ np.square(moved), moved, there

            ceiling = at.deviance + ridge @ np.square(coef)
            if promise < 0.01 or (moved := line_search(trial, lambda point: point[0], ceiling, 0.0)) is None:
                break
            _, coef, at = moved
            if promise > 1:
                hessian = at.gram(block, 0)
            if promise < 0.01 * family.total:
                break
        found.append(coef)
    return np.array(found)
