"""What each term costs at each of its sizes, listed by the size's last column. An infinite charge forbids a size."""

import math

import numpy as np

from bicsel.arrays import Flags, Floats
from bicsel.engine.problem import Problem


def plain_charges(problem: Problem) -> Floats:
    """A named criterion charges by df alone."""
    return np.where(_allowed(problem), 0.0, np.inf)


def calibrated_charges(problem: Problem, n: float, m: float | None, p: int) -> Floats:
    """The default's charges, in place of log(n) per df: a term of pure noise pays its way as rarely as one column does.

    A curve shares that chance among its sizes, half to the straight line and the rest evenly. The chance comes from
    the exact law of the gain for Gaussian data with `m` spare rows, and from chi-square without.
    """
    from scipy import special

    starts, ranks, nested = problem.design.starts, problem.ranks, problem.terms.nested
    widths, counted = np.diff(starts), problem.scaling.alive.cumsum(dtype=np.int32)
    df = counted - np.repeat(np.append(0, counted)[starts[:-1]].astype(np.int32), widths)
    choices = np.ones(len(ranks), np.int32) if nested is None else np.where(nested, ranks, 1).clip(1).astype(np.int32)

    sizes, options = np.arange(1, max(int(ranks.max()), 1) + 1), np.arange(1, choices.max() + 1)[:, None]
    share = np.where(options == 1, 1.0, np.where(sizes == 1, 0.5, 0.5 / np.maximum(options - 1, 1)))
    search = 2 * math.log(max(p, 1))
    price = math.log(n) + search
    with np.errstate(divide="ignore", invalid="ignore"):
        if m is None:
            gains = special.chdtri(sizes, share * special.chdtrc(1, price))
        else:
            chance = share * special.betainc((m - 1) / 2, 0.5, math.exp(-price / m)) if m > 1 else share
            gains = -m * np.log(special.betaincinv((m - sizes) / 2, sizes / 2, chance))
    table = np.pad(np.nan_to_num(gains - search, nan=np.inf, posinf=np.inf), ((1, 0), (1, 0)), constant_values=np.inf)
    table[1, 1] = math.log(n)  # exactly, so that single columns score as they do without groups
    charges = table[np.repeat(choices, widths), df]
    charges[~_allowed(problem)] = np.inf
    return charges


def _allowed(problem: Problem) -> Flags:
    """A whole term, and each prefix of a curve that ends on a live column."""
    starts, nested = problem.design.starts, problem.terms.nested
    allowed = (
        np.zeros(starts[-1], bool) if nested is None else np.repeat(nested, np.diff(starts)) & problem.scaling.alive
    )
    allowed[starts[1:] - 1] = True
    return allowed
