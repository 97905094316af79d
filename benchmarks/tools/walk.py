"""A Gaussian path for peers that have no size cap of their own."""

import numpy as np

from benchmarks.criterion import best_point


def lambdas(case, products):
    """The grid, from X'y for the centred response."""
    return np.abs(products).max() / case.n * np.geomspace(1, case.depth, case.points)


def select(case, fits):
    """Draws (coefficients, RSS) from `fits` until one is past the cap, and returns the best."""
    supports, losses = [], []
    for coef, rss in fits:
        supports.append(np.flatnonzero(coef))
        losses.append(case.n * np.log(rss))
        if len(supports[-1]) > case.max_terms:
            break
    sizes = [len(support) for support in supports]
    best = best_point(case, np.array(losses), sizes, sizes)
    return {"support": supports[best], "at_end": best == len(sizes) - 1}
