"""The pass that weighs every term outside the working set against one model, as an addition and as a replacement."""

import numpy as np

from bicsel.engine import Fit, WorkingSet, inverse_root
from bicsel.kernels.gains import outside_gains
from bicsel.scoring.scoring import Scoring
from bicsel.support import Floats
from bicsel.support.parallel import shares, spread


def take_in_rivals(working: WorkingSet, scoring: Scoring, fit: Fit, count: int | None = None) -> Floats:
    """Add the terms that would gain most, in either way, to the working set, where the search scores them exactly.

    Returns each term's gain as an addition.
    """
    problem, quadratic, family = working.problem, fit.quadratic, working.problem.family
    live = np.flatnonzero(fit.coef)
    owners = np.searchsorted(quadratic.starts, live, side="right") - 1
    root = inverse_root(quadratic.gram[np.ix_(live, live)])
    inverse = root @ root.T

    columns = fit.columns()
    at = family.derivatives(fit.linear_predictor())
    # A standardized column is already net of a constant, unless the weights have moved.
    base = (quadratic.base_root.T @ problem.base.free)[int(family.is_quadratic and not problem.base.first) :]
    vectors = np.concatenate([at.residual[None], at.hessian_times(base), at.hessian_times(columns)])
    weighted = problem.base.basis[0] * (1 if family.weights is None else family.weights)
    vectors -= np.outer(vectors @ problem.base.basis[0], weighted)
    variance = 1.0 if at.curvature is None else float(at.curvature.sum()) / family.total * problem.unit**2

    # Prices in deviance, near enough to rank terms of different sizes.
    rate = scoring.deviance_per_point(fit.deviance)
    per_df = 0.0 if scoring.is_charged else scoring.criterion.price(scoring.sample.n, scoring.sample.p)
    refunds = np.bincount(owners, minlength=len(fit.sizes)) * per_df
    refunds = rate * (refunds + scoring.charges_in(fit))
    adding, swapping, working.slopes = np.full((3, problem.terms.count), -np.inf)

    def weigh(span: slice, starts: np.ndarray, products: np.ndarray) -> None:
        def run(share: tuple[int, int]) -> None:
            its_starts, terms = starts[share[0] : share[1] + 1], slice(span.start + share[0], span.start + share[1])
            part = np.ascontiguousarray(products[:, its_starts[0] : its_starts[-1]])
            its_starts, prices = its_starts - its_starts[0], np.zeros(part.shape[1])
            if scoring.charges is not None:
                first = problem.design.starts[terms.start]
                df = np.arange(1, len(prices) + 1) - np.repeat(its_starts[:-1], np.diff(its_starts))
                prices = rate * (scoring.charges[first : first + len(prices)] + per_df * df)
            cross = part[1 + len(base) :]
            outside_gains(
                its_starts, part[0], part[1 : 1 + len(base)], cross, inverse @ cross, variance, prices,
                inverse, fit.coef[live], owners, refunds, adding[terms], swapping[terms],
            )  # fmt: skip

        spread(run, shares(0, len(starts) - 1, 12 * products.size, len(starts)))
        working.slopes[span] = products[0, starts[:-1]] / variance**0.5

    for part in working.sweep(vectors):
        weigh(*part)
    working.gains = np.zeros(problem.terms.count)
    least = (
        0.0
        if scoring.charges is None
        else np.minimum.reduceat(scoring.charges.clip(max=1e9), problem.design.starts[:-1])
    )
    working.gains[problem.candidates] = (adding + rate * least)[problem.candidates].clip(0)
    working.add_best(*((adding, swapping) if len(live) else (adding,)), count=count)
    return adding
