"""Effects so large that their g would raise the price of every other term. They get a g of their own."""

import numpy as np

from bicsel.engine import SCORED, Fit, Quadratic, fit_model


def giants_in(fit: Fit, null: Quadratic, n: float) -> Fit:
    """The fit of the fewest of its strongest terms that leave at most n times its deviance."""
    quadratic, order = fit.quadratic, np.argsort(-fit.strengths(), kind="stable")
    too_few, giants = 0, fit
    while (count := (too_few + len(giants.sizes)) // 2) > too_few:
        places = np.sort(order[:count])
        fewer = fit_model(quadratic.subset(places), fit.sizes[places], null, SCORED, None)
        too_few, giants = (too_few, fewer) if fewer.deviance <= n * fit.deviance else (count, giants)
    return giants
