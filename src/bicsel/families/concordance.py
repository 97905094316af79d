"""Harrell's concordance, of which the area under the ROC curve is the case with two times."""

import numpy as np

from bicsel.support import Floats


def concordant_pairs(
    time: Floats, event: Floats, risk: Floats, weights: Floats, strata: np.ndarray | int = 0
) -> tuple[float, float]:
    """The weight of the pairs in which the earlier event has the higher risk, ties counting half, and of all pairs.

    A pair lies in one stratum. Two ranks of time first differ at one bit, so each bit's pairs are counted by one sort.
    """
    ranks = np.unique(2 * np.unique(time, return_inverse=True)[1] + (event == 0), return_inverse=True)[1]
    risks, span = np.unique(risk, return_inverse=True)[1], len(risk)
    ranks += strata << (bits := int(ranks.max(initial=0)).bit_length())
    agreeing = pairs = 0.0
    for bit in range(bits):
        later, floors = (ranks >> bit) % 2 == 1, (ranks >> (bit + 1)) * span
        keys, earlier = floors + risks, ~later & (event > 0)
        order = np.argsort(keys[later])
        totals = np.append(0, weights[later][order].cumsum())
        edges = np.array([floors, keys, keys + 1, floors + span])[:, earlier]
        first, below, tied, last = totals[np.searchsorted(keys[later][order], edges)] @ weights[earlier]
        agreeing, pairs = agreeing + (below + tied) / 2 - first, pairs + last - first
    return agreeing, pairs
