"""What every term would gain by entering a model, or by replacing one of its terms, all at once.

For each column, `pull` is its product with the residual, `own` holds its term's Gram matrix net of the model, and
`regress` its coefficients on the model's columns. `inverse` is the inverse of the model's Gram matrix.
"""

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.supports import ALIASED, add_multiple, append, dot, forward


@step
def add_outer(own: Floats, starts: Ints, scale: float, left: Floats, right: Floats) -> None:
    """Add scale * left right' to each term's block."""
    if len(own) == len(starts) - 1:
        for c in range(len(own)):
            own[c] += scale * left[c] * right[c]
        return
    cell = 0
    for t in range(len(starts) - 1):
        first, width = starts[t], starts[t + 1] - starts[t]
        for a in range(width):
            share = scale * left[first + a]
            for b in range(a + 1):
                own[np.uint64(cell + b)] += share * right[np.uint64(first + b)]
            cell += width


@step
def cost_of_leaving(
    inverse: Floats, coef: Floats, owners: Ints, term: int, lower: Floats, slots: Ints, v: Floats
) -> int:
    """Find the term's slots in the model, and the `v` whose squared length is the deviance that its leaving adds."""
    rank = 0
    for slot in range(len(owners)):
        if owners[slot] == term and append(lower, rank, inverse, slots, slot):
            v[rank] = coef[slot]
            rank += 1
    forward(lower, v, rank)
    return rank


@step
def entry_gains(
    starts: Ints, pull: Floats, own: Floats, regress: Floats, rank: int, lower: Floats, slots: Ints, v: Floats,
    freed: Floats, blocks: Floats, gain: Floats, added: Ints,
) -> None:  # fmt: skip
    """Per column, the fall in deviance and the rank that its term adds up to there, once `slots[:rank]` have left."""
    m = len(pull)
    if len(own) == len(starts) - 1 and rank <= 1:
        row = regress[slots[0]] if rank else pull
        share, spread = (v[0] / lower[0, 0], 1 / lower[0, 0] ** 2) if rank else (0.0, 0.0)
        for c in range(m):
            z, variance = pull[c] + share * row[c], own[c] + spread * row[c] * row[c]
            gain[c], added[c] = z * z / variance if variance > ALIASED else 0.0, variance > ALIASED
        return
    for c in range(m):
        gain[c] = pull[c]
    for cell in range(len(own)):
        blocks[cell] = own[cell]
    for a in range(rank):
        row = freed[a]
        for c in range(m):
            row[c] = regress[slots[a], c] / lower[a, a]
        for b in range(a):
            add_multiple(row, -lower[a, b] / lower[a, a], freed[b], m)
        add_multiple(gain, v[a], row, m)
        add_outer(blocks, starts, 1.0, row, row)
    cell = 0
    for t in range(len(starts) - 1):
        width, z, block = starts[t + 1] - starts[t], gain[starts[t] :], blocks[cell:]
        total, count = 0.0, 0
        for a in range(width):  # elimination in place; an aliased column is passed over
            pivot = block[a * width + a]
            if pivot > ALIASED:
                total, count, reciprocal = total + z[a] * z[a] / pivot, count + 1, 1 / pivot
                for b in range(a + 1, width):
                    share = block[np.uint64(b * width + a)] * reciprocal
                    z[np.uint64(b)] -= share * z[a]
                    for c in range(a + 1, b + 1):
                        block[np.uint64(b * width + c)] -= share * block[np.uint64(c * width + a)]
            z[a], added[starts[t] + a] = total, count
        cell += width * width


@allocating_kernel
def outside_gains(
    starts: Ints, pull: Floats, base_cross: Floats, cross: Floats, regress: Floats, variance: float, prices: Floats,
    inverse: Floats, coef: Floats, owners: Ints, refunds: Floats, adding: Floats, swapping: Floats,
) -> None:  # fmt: skip
    """For terms outside the working set: the best gain net of `prices` from adding each, and from swapping it in.

    The cross products are with the base model and with the model's columns. `refunds` has each model term's price.
    """
    m, cells, widest = len(pull), 0, max(len(owners), 1)
    for t in range(len(starts) - 1):
        cells += (starts[t + 1] - starts[t]) ** 2
    own, blocks, gain, added = np.empty(cells), np.empty(cells), np.empty(m), np.empty(m, np.int64)
    lower, slots, v = np.empty((widest, widest)), np.empty(widest, np.int64), np.empty(widest)
    freed = np.empty((widest, m))
    own.fill(0.0)
    cell = 0
    for t in range(len(starts) - 1):
        width = starts[t + 1] - starts[t]
        for a in range(width):
            own[cell + a * width + a] = variance
        cell += width * width
    for i in range(len(base_cross)):
        add_outer(own, starts, -1.0, base_cross[i], base_cross[i])
    for i in range(len(cross)):
        add_outer(own, starts, -1.0, cross[i], regress[i])
    for term in range(-1, len(refunds)):
        rank = cost_of_leaving(inverse, coef, owners, term, lower, slots, v)
        entry_gains(starts, pull, own, regress, rank, lower, slots, v, freed, blocks, gain, added)
        out, rest = (adding, 0.0) if term < 0 else (swapping, refunds[term] - dot(v, v, rank))
        for t in range(len(starts) - 1):
            for c in range(starts[t], starts[t + 1]):
                out[t] = max(out[t], gain[c] - prices[c] + rest)
