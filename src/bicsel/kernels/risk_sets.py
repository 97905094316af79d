"""The one loop of the Cox model that numpy does slowly."""

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.kernels.jit import allocating_kernel


@allocating_kernel
def bend_by_risk_sets(block: Floats, cells: Ints, risk: Floats, curvature: Floats, moments: Floats) -> Floats:
    """The partial likelihood's Hessian times each row of `block`, in time linear in the rows.

    `cells[i]` is twice the number of event times up to row i's, plus one if the row is an event. `moments[q]` sums
    weight * fraction^q / denominator^2 over the terms of Efron's formula at each time.
    """
    out, sums = np.empty(block.shape), np.empty(2 * moments.shape[1])
    for c in range(len(block)):
        sums.fill(0.0)
        for i in range(len(cells)):
            sums[np.uint64(cells[i])] += risk[i] * block[c, i]
        at_risk = passed = 0.0
        for time in range(moments.shape[1] - 1, -1, -1):
            at_risk += sums[2 * time] + sums[2 * time + 1]
            sums[2 * time] = at_risk
        for time in range(moments.shape[1]):
            at_risk, failing = sums[2 * time], sums[2 * time + 1]
            passed += moments[0, time] * at_risk - moments[1, time] * failing
            sums[2 * time], sums[2 * time + 1] = (
                passed,
                passed - moments[1, time] * at_risk + moments[2, time] * failing,
            )
        for i in range(len(cells)):
            out[c, i] = curvature[i] * block[c, i] - risk[i] * sums[np.uint64(cells[i])]
    return out
