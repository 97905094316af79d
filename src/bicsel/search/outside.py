"""The pass that weighs every term outside the working set against one model, as an addition and as a replacement."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bicsel.engine import Fit, Problem, WorkingSet, inverse_root
from bicsel.families.derivatives import Derivatives
from bicsel.kernels.gains import outside_gains
from bicsel.scoring.scoring import Scoring
from bicsel.support import Floats, Ints
from bicsel.support.parallel import shares, spread


class _Predictor(NamedTuple):
    """One linear predictor of a fit. Several are weighed one at a time, and their gains are added."""

    vectors: Floats  # the residual; and the base model's columns and the fit's, times the Hessian
    inverse: Floats  # of the Gram matrix of the fit's columns
    coef: Floats
    variance: float  # of a standardized column under the Hessian, about


def _predictors(problem: Problem, fit: Fit, live: Ints) -> Iterator[_Predictor]:
    quadratic, family, free = fit.quadratic, problem.family, problem.base.free

    def predictor(at: Derivatives, base: Floats, columns: Floats, gram: Floats, coef: Floats) -> _Predictor:
        vectors = np.concatenate([at.residual[None], at.hessian_times(base), at.hessian_times(columns)])
        vectors -= np.outer(vectors @ problem.base.basis[0], family.weights_of(problem.base.basis[0]))
        return _Predictor(
            vectors, (root := inverse_root(gram)) @ root.T, coef, problem.mean_curvature(at) * problem.unit**2
        )

    if family.contrasts is None:
        rows = fit.predictor_and_columns()
        # A standardized column is already net of a constant, unless the weights have moved.
        base = (quadratic.base_root.T @ free)[int(family.is_quadratic and not problem.base.first) :]
        gram = quadratic.gram[np.ix_(live, live)]
        yield predictor(family.derivatives(rows[0]), base, rows[1:], gram, fit.coef[live])
        return
    (turn, parts), block = family.derivatives(fit.linear_predictor()).apart(), quadratic.standardized(live)
    for at, coef in zip(parts, turn @ fit.coef[live].reshape(-1, len(turn)).T, strict=True):
        base = inverse_root(at.gram(free, 0)).T @ free
        columns = block - at.hessian_times(block) @ base.T @ base
        yield predictor(at, base, columns, at.gram(columns, 0), coef)


def take_in_rivals(working: WorkingSet, scoring: Scoring, fit: Fit, count: int | None = None) -> Floats:
    """Add the terms that would gain most, in either way, to the working set, where the search scores them exactly.

    Returns each term's gain as an addition.
    """
    problem, live = working.problem, fit.quadratic.live(fit.coef)
    parts = list(_predictors(problem, fit, live))
    owners = np.searchsorted(fit.quadratic.starts, live[:: len(parts)], side="right") - 1

    # Prices in deviance, near enough to rank terms of different sizes. Each predictor bears its share.
    rate = scoring.deviance_per_point(fit.deviance)
    per_df = 0.0 if scoring.is_charged else scoring.criterion.price(scoring.sample.n, scoring.sample.candidates)
    refunds = rate * (np.bincount(owners, minlength=len(fit.sizes)) * per_df + scoring.charges_in(fit) / len(parts))
    gains, working.slopes = np.full((len(parts), 2, problem.terms.count), -np.inf), np.zeros(problem.terms.count)

    def weigh(span: slice, starts: Ints, products: Floats) -> None:
        def run(share: tuple[int, int]) -> None:
            its_starts, terms = starts[share[0] : share[1] + 1], slice(span.start + share[0], span.start + share[1])
            block = np.ascontiguousarray(products[:, its_starts[0] : its_starts[-1]])
            its_starts, prices = its_starts - its_starts[0], np.zeros(block.shape[1])
            if scoring.charges is not None:
                charges = scoring.charges[problem.design.starts[terms.start] + len(parts) - 1 :: len(parts)]
                df = np.arange(1, len(prices) + 1) - np.repeat(its_starts[:-1], np.diff(its_starts))
                prices = rate * (charges[: len(prices)] / len(parts) + per_df * df)
            for part, own, out in zip(parts, block.reshape(len(parts), -1, len(prices)), gains, strict=True):
                base, cross = own[1 : len(own) - len(owners)], own[len(own) - len(owners) :]
                outside_gains(
                    its_starts, own[0], base, cross, part.inverse @ cross, part.variance, prices, part.inverse,
                    part.coef, owners, refunds, out[0, terms], out[1, terms],
                )  # fmt: skip

        spread(run, shares(0, len(starts) - 1, 12 * products.size, len(starts)))
        working.slopes[span] = products[-len(parts[-1].vectors), starts[:-1]] / parts[-1].variance ** 0.5

    vectors = parts[0].vectors if len(parts) == 1 else np.concatenate([part.vectors for part in parts])
    for each in working.sweep(vectors, single=True):
        weigh(*each)
    adding, swapping = gains.sum(axis=0)
    working.gains = np.zeros(problem.terms.count)
    least = (
        0.0
        if scoring.charges is None
        else np.minimum.reduceat(scoring.charges.clip(max=1e9), problem.design.starts[:-1])
    )
    working.gains[problem.candidates] = (adding + rate * least)[problem.candidates].clip(0)
    merits = [adding, swapping] if len(live) else [adding]
    if (hierarchy := problem.hierarchy) is not None:  # a term must pay for the parents that it lacks
        places, ancestors = hierarchy.edges(np.arange(len(adding)))
        lacking = np.bincount(places[~np.isin(ancestors, fit.quadratic.terms)], minlength=len(adding))
        merits = [merit - rate * scoring.price * lacking for merit in merits]
    working.add_best(*merits, count=count)
    return merits[0]
