"""What each term costs at each of its sizes, listed by the size's last column. An infinite charge forbids a size."""

import math

import numpy as np

from bicsel.engine import Problem
from bicsel.support import Flags, Floats, Ints


def plain_charges(problem: Problem) -> Floats:
    """A named criterion charges by df alone."""
    return np.where(_allowed(problem), 0.0, np.inf)


def calibrated_charges(problem: Problem, n: float, p: int) -> Floats:
    """The default's charges, in place of log(n) per df.

    A factor or group of pure noise pays its way as rarely as one column of noise does, by the chi-square law.
    A curve pays for each column as one on its own does, and for the choice of its size: the prior puts half on
    the straight line, and spreads the rest evenly.
    """
    starts, ranks, nested = problem.design.starts, problem.ranks.clip(0), problem.terms.nested
    widths, whole = np.diff(starts), np.ones(len(ranks), bool) if nested is None else ~nested
    costs = np.full(len(ranks), math.log(n))
    if (several := whole & (ranks > 1)).any():
        costs[several] = _equally_rare(np.arange(2, ranks[several].max() + 1), n, p)[ranks[several] - 2]
    charges = np.repeat(costs, widths)
    if nested is not None:
        count = problem.design.predictors
        curved = np.repeat(nested & (ranks > count), widths)
        choices = np.repeat(2 * np.log(2 * (ranks // count).clip(2) - 2), widths)
        df = problem.scaling.alive.cumsum(dtype=np.int32)
        df -= np.repeat(df[starts[:-1]] - problem.scaling.alive[starts[:-1]], widths)
        choices[df == count] = 2 * math.log(2)
        each = math.log(n) if count == 1 else _equally_rare(np.array([count]), n, p)[0] / count
        np.add(df * each, choices, out=charges, where=curved)
    charges[~_allowed(problem)] = np.inf
    return charges


def _equally_rare(ranks: Ints, n: float, p: int) -> Floats:
    from scipy import special

    search = 2 * math.log(max(p, 1))
    return special.chdtri(ranks, special.chdtrc(1, math.log(n) + search)) - search


def _allowed(problem: Problem) -> Flags:
    """A whole term, and each prefix of a curve that ends on a live column."""
    starts, nested = problem.design.starts, problem.terms.nested
    allowed = problem.scaling.alive & (False if nested is None else np.repeat(nested, np.diff(starts)))
    allowed.reshape(-1, problem.design.predictors)[:, :-1] = False  # a column is in all the predictors or in none
    allowed[starts[1:] - 1] = True
    return allowed


def prior_charges(problem: Problem) -> Floats | None:
    """By term: -2 log of its prior odds over the candidates' mean. Equal odds cost nothing, and so change nothing."""
    if (odds := problem.terms.prior_odds) is None:
        return None
    given = odds[problem.candidates][~np.isnan(odds[problem.candidates])]
    if not len(given) or given.min() == given.max():
        return None
    return np.nan_to_num(-2 * np.log(odds.clip(1e-100) / given.mean()))
