"""What every term would gain by entering a model, or by replacing one of its terms, all at once.

For each column, `grad` is its product with the residual, `own` holds its term's Gram matrix net of the model, and
`regress` its coefficients on the model's columns. `inverse` is the inverse of the model's Gram matrix.
"""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.supports import ALIASED, add_multiple, append, dot, forward
from bicsel.support import Floats, Ints

LANES = 32  # terms


@step
def lane_room(starts: Ints) -> tuple[int, int]:
    """The cells of all terms' blocks, and the scratch space that `entry_gains` needs."""
    cells = room = 0
    for t in range(len(starts) - 1):
        width = starts[t + 1] - starts[t]
        cells, room = cells + width * width, max(room, (width + 1) * (width + 1) * (LANES if width < 32 else 1))
    return cells, room


@step
def _deal(source: Floats, first: int, stride: int, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = source[np.uint64(first + i * stride)]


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
def _eliminate_lanes(width: int, count: int, lanes: Floats) -> None:
    """Sweep `count` terms of one width side by side, so that the loops run along terms and vectorize.

    Rows of `lanes`: each column's grad, which becomes the gain so far; its rank so far; scratch; the block's cells.
    """
    for a in range(width):
        z, rank, share, pivots = lanes[a], lanes[width + a], lanes[2 * width], lanes[2 * width + 1 + a * width + a]
        for i in range(count):
            pivots[i] = 1 / pivots[i] if pivots[i] > ALIASED else 0.0  # an aliased column is passed over
        for b in range(a + 1, width):
            first = 2 * width + 1 + b * width
            for i in range(count):
                share[i] = lanes[first + a, i] * pivots[i]
            for c in range(a, b + 1):
                target = lanes[b] if c == a else lanes[first + c]
                source = z if c == a else lanes[2 * width + 1 + c * width + a]
                for i in range(count):
                    target[i] -= share[i] * source[i]
        for i in range(count):
            z[i], rank[i] = z[i] * z[i] * pivots[i], pivots[i] > 0
        if a:
            add_multiple(z, 1.0, lanes[a - 1], count)
            add_multiple(rank, 1.0, lanes[width + a - 1], count)


@step
def entry_gains(
    starts: Ints, grad: Floats, own: Floats, regress: Floats, rank: int, lower: Floats, slots: Ints, v: Floats,
    freed: Floats, lanes: Floats, gain: Floats, added: Ints,
) -> None:  # fmt: skip
    """Per column, the fall in deviance and the rank that its term adds up to there, once `slots[:rank]` have left."""
    m = len(grad)
    if len(own) == len(starts) - 1 and rank <= 1:
        row = regress[slots[0]] if rank else grad
        share, spread = (v[0] / lower[0, 0], 1 / lower[0, 0] ** 2) if rank else (0.0, 0.0)
        for c in range(m):
            z, variance = grad[c] + share * row[c], own[c] + spread * row[c] * row[c]
            gain[c], added[c] = z * z / variance if variance > ALIASED else 0.0, variance > ALIASED
        return
    for c in range(m):
        gain[c] = grad[c]
    for a in range(rank):  # the directions that the leaving term frees
        row = freed[a]
        for c in range(m):
            row[c] = regress[slots[a], c] / lower[a, a]
        for b in range(a):
            add_multiple(row, -lower[a, b] / lower[a, a], freed[b], m)
        add_multiple(gain, v[a], row, m)
    t = cell = 0
    while t < len(starts) - 1:
        first, width, count = starts[t], starts[t + 1] - starts[t], 1
        rows = (width + 1) * (width + 1)
        pitch = min(LANES, len(lanes) // rows)
        while count < pitch and t + count < len(starts) - 1 and starts[t + count + 1] - starts[t + count] == width:
            count += 1
        table = lanes[: rows * count].reshape(rows, count)
        for a in range(width):
            for b in range(a + 1):
                _deal(own, cell + a * width + b, width * width, table[2 * width + 1 + a * width + b])
        for freed_row in range(rank):
            for a in range(width):
                _deal(freed[freed_row], first + a, width, table[a])
                for b in range(a + 1):
                    target, left, right = table[2 * width + 1 + a * width + b], table[a], table[b]
                    for i in range(count):
                        target[i] += left[i] * right[i]
        for a in range(width):
            _deal(gain, first + a, width, table[a])
        _eliminate_lanes(width, count, table)
        for i in range(count):
            for a in range(width):
                at = np.uint64(first + i * width + a)
                gain[at], added[at] = table[a, i], table[np.uint64(width + a), i]
        t, cell = t + count, cell + count * width * width


@allocating_kernel
def outside_gains(
    starts: Ints, grad: Floats, base_cross: Floats, cross: Floats, regress: Floats, variance: float, prices: Floats,
    inverse: Floats, coef: Floats, owners: Ints, refunds: Floats, adding: Floats, swapping: Floats,
) -> None:  # fmt: skip
    """For terms outside the working set: the best gain net of `prices` from adding each, and from swapping it in.

    The cross products are with the base model and with the model's columns. `refunds` has each model term's price.
    """
    m, (cells, room), widest = len(grad), lane_room(starts), max(len(owners), 1)
    own, lanes, gain, added = np.empty(cells), np.empty(room), np.empty(m), np.empty(m, np.int64)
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
        entry_gains(starts, grad, own, regress, rank, lower, slots, v, freed, lanes, gain, added)
        out, rest = (adding, 0.0) if term < 0 else (swapping, refunds[term] - dot(v, v, rank))
        for t in range(len(starts) - 1):
            for c in range(starts[t], starts[t + 1]):
                out[t] = max(out[t], gain[c] - prices[c] + rest)
