"""The exact minimum of the check loss, as a linear programme on just the rows that lie near a good start."""

import numpy as np

from bicsel.support import Floats


def check_loss_minimum(block: Floats, errors: Floats, weights: Floats, level: float) -> Floats:
    """The coefficients of the columns in `block` that minimize the weighted check loss of errors - coef @ block.

    The dual maximizes errors'a, where block @ a = 0 and level - 1 <= a / weights <= level. A far row's a is at the
    bound of its sign; where that proves wrong, more rows are freed (Portnoy and Koenker).
    """
    from scipy.optimize import linprog

    # Where the start passes through most rows, the median is only rounding error.
    unit = max(float(np.median(np.abs(errors))), 1e-4 * float(np.abs(errors).mean()))
    if not (len(block) and unit):
        return np.zeros(len(block))
    sizes = np.sqrt(np.einsum("ij,ij->i", block, block) / len(errors))
    block, errors = block / sizes[:, None], errors / unit
    distances = np.abs(errors) / np.sqrt(np.einsum("ij,ij->j", block, block) + 1e-300)
    count, wrong = int(2 * (len(block) * len(errors)) ** 0.5) + 4 * len(block), np.zeros(len(errors), bool)
    while True:
        free = wrong | (distances <= np.partition(distances, last := min(count, len(errors) - 1))[last])
        bounds = np.outer(weights[free], [level - 1, level])
        pull = block @ (weights * (level - (errors < 0)) * ~free)
        found = linprog(-errors[free], A_eq=block[:, free], b_eq=-pull, bounds=bounds, options={"presolve": False})
        if found.success:
            crossed = ~free & ((errors + found.eqlin.marginals @ block) * errors < 0)
            if not crossed.any():
                return -found.eqlin.marginals * unit / sizes
            wrong |= crossed
        elif free.all():
            raise ArithmeticError(f"The quantile's linear programme failed: {found.message}")
        count *= 2
