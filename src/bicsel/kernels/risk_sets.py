"""The running sums of the Cox model, in time linear in the rows.

`cells[i]` is twice the number of event times up to row i's, plus one if the row is an event. Each time measures risks
against the largest in its own risk set, so that no spread of risks can underflow; `decay[t]` converts time t + 1's
scale to time t's. Time t has the *ties* `tie_starts[t]` to `tie_starts[t + 1]`: the terms of Efron's formula.

Strata lie end to end in time, and `links[t]` is false at the last time of each. A row that enters late is at risk from
the start, less a *double* of it that leaves when it enters. Doubles follow the rows, with negative risks, and `late`
has the row of each.
"""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, kernel
from bicsel.support import Flags, Floats, Ints


@kernel
def rescale(eta: Floats, cells: Ints, links: Flags, peaks: Floats, relative: Floats) -> None:
    """Each time's largest eta at risk, and each row's eta less that of its own time."""
    for time in range(len(peaks)):
        peaks[time] = -1e300
    for i in range(len(cells)):
        peaks[np.uint64(cells[i] >> 1)] = max(peaks[np.uint64(cells[i] >> 1)], eta[i])
    for time in range(len(peaks) - 2, -1, -1):
        peaks[time] = max(peaks[time], peaks[time + 1]) if links[time] else peaks[time]
    for i in range(len(cells)):
        relative[i] = eta[i] - peaks[np.uint64(cells[i] >> 1)]


@kernel
def accumulate(decay: Floats, sums: Floats) -> None:
    """From sums by cell to, for each time, the sum over its risk set and that over its events."""
    at_risk = 0.0
    for time in range(len(decay) - 1, -1, -1):
        at_risk = at_risk * decay[time] + sums[2 * time] + sums[2 * time + 1]
        sums[2 * time] = at_risk


@allocating_kernel
def expect_events(
    cells: Ints, risk: Floats, decay: Floats, tie_starts: Ints, tie_weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each row's expected events, each tie's denominator, and each time's sums of fraction^q / denominator^2."""
    sums, expected = np.empty(2 * len(decay)), np.empty(len(cells))
    denominators, moments = np.empty(tie_starts[-1]), np.empty((len(decay), 3))
    sums.fill(0.0)
    for i in range(len(cells)):
        sums[np.uint64(cells[i])] += risk[i]
    accumulate(decay, sums)
    hazard = 0.0
    for time in range(len(decay)):
        first, count = tie_starts[time], tie_starts[time + 1] - tie_starts[time]
        spared = zeroth = linear = square = 0.0
        for tie in range(count):
            fraction = tie / count
            denominators[first + tie] = denominator = sums[2 * time] - fraction * sums[2 * time + 1]
            rise = tie_weights[first + tie] / denominator
            hazard, spared, rise = hazard + rise, spared + fraction * rise, rise / denominator
            zeroth, linear, square = zeroth + rise, linear + fraction * rise, square + fraction * fraction * rise
        moments[time, 0], moments[time, 1], moments[time, 2] = zeroth, linear, square
        sums[2 * time], sums[2 * time + 1] = hazard, hazard - spared
        hazard *= decay[time]
    for i in range(len(cells)):
        expected[i] = risk[i] * sums[np.uint64(cells[i])]
    return expected, denominators, moments


@allocating_kernel
def hessian_times(
    block: Floats, cells: Ints, late: Ints, risk: Floats, decay: Floats, expected: Floats, moments: Floats, out: Floats
) -> None:
    """The partial likelihood's Hessian times each row of `block`."""
    sums, rows = np.empty(2 * len(decay)), block.shape[1]
    for c in range(len(block)):
        sums.fill(0.0)
        for i in range(rows):
            sums[np.uint64(cells[i])] += risk[i] * block[c, i]
        for j, i in enumerate(late):
            sums[np.uint64(cells[rows + j])] += risk[rows + j] * block[c, np.uint64(i)]
        accumulate(decay, sums)
        passed = 0.0
        for time in range(len(decay)):
            at_risk, failing = sums[2 * time], sums[2 * time + 1]
            passed += moments[time, 0] * at_risk - moments[time, 1] * failing
            sums[2 * time] = passed
            sums[2 * time + 1] = passed - moments[time, 1] * at_risk + moments[time, 2] * failing
            passed *= decay[time]
        for i in range(rows):
            out[c, i] = expected[i] * block[c, i] - risk[i] * sums[np.uint64(cells[i])]
        for j, i in enumerate(late):
            out[c, np.uint64(i)] -= risk[rows + j] * sums[np.uint64(cells[rows + j])]
