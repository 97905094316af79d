"""Branch and bound over the subsets of a quadratic's terms. `frames` has the bound, and says what a node is.

The best model so far sets, for each number of terms, a *limit* that the deviance must beat if all of them were of the
cheapest kind. What a model's terms cost beyond that is its *surplus*, which lowers the limit. A node keeps the range of
sizes that its bound has not ruled out, and is discarded when that is empty.
"""

from typing import Any

import numpy as np

from bicsel.kernels.frames import (  # isort: skip
    ANCHOR, COLUMNS, COUNT, DIAGONAL, FREE, FULL, GRADIENT, MARGIN, NUMBERS, OFFSET, PIVOT, RELAXATION, SINGULAR,
    STARTS, TERMS, USED, VALUE, WIDTH, Frames, rebuild, relax, tune,
)  # fmt: skip
from bicsel.kernels.jit import kernel, step
from bicsel.kernels.scores import BY_DF, FORM, MARGINAL, M, N, score, threshold
from bicsel.kernels.supports import ALIASED, solve_support
from bicsel.support import Floats, Ints

TIE = 1e-7  # scores this close are equal
SMALL = 128  # columns; a frame up to this size is rebuilt at every node
# A node's integers follow its terms' sizes, and its floats follow its relaxed coefficients.
FRAME, LOW, HIGH, UNSCORED = -4, -3, -2, -1
BOUND, SURPLUS = -2, -1
SURPLUSES, LIMITS, WORTH, TOP, WORK, COEF = range(6)  # rows of scratch space


@step
def _is_among(sizes: Ints, models: Ints, count: int) -> bool:
    found = False
    for i in range(count):
        same = True
        for t in range(len(sizes)):
            same &= models[i, t] == sizes[t]
        found |= same
    return found


@step
def _remember(sizes: Ints, its_score: float, scores: Floats, models: Ints, refuted: Ints) -> None:
    """Put a model in its place among the best few, unless it is there already."""
    at, count = len(scores) - 1, 0
    for known in scores:
        count += known < np.inf
    if not its_score < scores[at] or _is_among(sizes, models, count) or _is_among(sizes, refuted, len(refuted)):
        return
    while True:
        last = at == 0 or scores[at - 1] <= its_score + TIE
        scores[at] = its_score if last else scores[at - 1]
        for t in range(len(sizes)):
            models[at, t] = sizes[t] if last else models[at - 1, t]
        if last:
            return
        at -= 1


@step
def _cheapest(
    gram: Floats, starts: Ints, charges: Floats, rule: Floats, overlap: bool, surpluses: Floats
) -> tuple[int, float, float]:
    """The least rank and charge that a term brings, and the least price of a df. `surpluses` gets each size's excess.

    Where terms `overlap`, any of them might add just one df.
    """
    price, least_rank, least = np.inf, 1 if overlap else len(gram), np.inf
    for d in range(1, min(rule.shape[1], len(gram) + 1)):
        if rule[BY_DF, d] < np.inf:
            price = min(price, rule[BY_DF, d] - rule[BY_DF, d - 1])
    price = max(price + (rule[0, FORM] == MARGINAL) * np.log(1 + rule[0, N]), 0.0) if price < np.inf else 0.0
    per_rank = 0.0 if overlap else price
    for t in range(len(starts) - 1):
        rank = 0
        for c in range(starts[t], starts[t + 1]):
            rank += gram[c, c] > ALIASED
            surpluses[c] = charges[c] + rank * per_rank if rank else np.inf
            if surpluses[c] < np.inf:
                least_rank, least = min(least_rank, rank), min(least, surpluses[c])
    for c in range(len(gram)):
        surpluses[c] -= least
    return least_rank, least - least_rank * per_rank, price


@step
def _narrow(
    node: Ints, k: int, terms: Ints, starts: Ints, charges: Floats, bound: float, discount: float, scratch: Floats
) -> tuple[int, bool, float]:
    """Shrink the node's range of sizes, and fix each term that every model in range must have, or must lack.

    Returns the term to branch on, whether enough changed to bound again first, and the least ratio of bound to limit.
    """
    limits, worth, top = scratch[LIMITS], scratch[WORTH], scratch[TOP]
    count, most = 0, node[HIGH] - k + 1
    top[most - 1] = -np.inf
    for t in range(len(terms)):  # the largest worths, in falling order
        at, count = count, min(count + 1, most)
        while at and top[at - 1] < worth[t]:
            top[at], at = top[at - 1], at - 1
        top[at] = worth[t]
    must_enter, must_leave, ratio, low, high = -np.inf, np.inf, np.inf, node[HIGH] + 1, 0
    for size in range(k + 1, node[HIGH] + 1):
        bound -= top[size - k - 1]
        slack = (discount * limits[size] - bound) * (1 + 1e-9)
        if size >= node[LOW] and not slack <= 0:
            low, high, ratio = min(low, size), size, min(ratio, bound / (discount * limits[size]))
            must_enter, must_leave = max(must_enter, top[size - k] + slack), min(must_leave, top[size - k - 1] - slack)
    again, branch = 4 * (high - low) < 3 * (node[HIGH] - node[LOW]) - 3, -1
    node[LOW], node[HIGH] = low, high
    for t in range(len(terms) if low <= high else 0):
        term, choices = terms[t], 0
        if node[term] != FREE:
            continue
        for c in range(starts[term], starts[term + 1]):
            choices += charges[c] < np.inf
        if worth[t] < must_leave:
            node[term] = 0
        elif worth[t] > must_enter and choices == 1 and charges[starts[term + 1] - 1] < np.inf:
            node[term], node[UNSCORED], again = starts[term + 1] - starts[term], 1, True
        elif branch < 0 or worth[t] > worth[branch]:
            branch = t
    return terms[branch], again or branch < 0 or low > high, ratio


@step
def _improve_frame(
    frames: Frames, node: Ints, relaxed: Floats, starts: Ints, shared: bool, most_df: int, price: float, turn: int
) -> float:
    """Give a node that would have to branch a frame of its own, or tune that. Returns the work, if any."""
    counts, values, frame = frames.counts, frames.values, node[FRAME]
    width, total, free, numbers = counts[frame, WIDTH], counts[frame, COUNT], 0, values[frame, NUMBERS]
    for t in range(total):
        free += node[frames.indices[frame, TERMS, t]] == FREE
    room = not shared or (counts[frame, OFFSET] + 2 * width * width <= len(frames.pool) and frame + 1 < len(counts))
    pays = width <= SMALL or 10 * free <= 7 * total or counts[frame, SINGULAR] >= 0 or frame == 0
    pays |= not shared and numbers[USED] > width * width * width
    hopeless = free > most_df and numbers[FULL] <= numbers[MARGIN]  # the largest model will still fit anything
    build = turn == 0 and free < total and room and pays and not hopeless
    if build:
        node[FRAME] = frame + shared
        rebuild(frames, frame, node[FRAME], node, starts)
        frame, width = node[FRAME], counts[node[FRAME], WIDTH]
    tunable = price > 0 and width > 0 and counts[frame, SINGULAR] < 0 and values[frame, DIAGONAL, 0] > 0
    tunable &= (build or turn > 0 or free == total) and turn < (1 if width <= SMALL else 4)
    if tunable:
        tune(frames, frame, relaxed, price, build)
    return (0.4 * build + 0.7 * tunable) * (width * width * (width + 150) + 1)


def tree_arrays(m: int, p: int, max_terms: int) -> tuple[tuple[Any, ...], tuple[Any, ...], tuple[Ints, Floats]]:
    """Room for the frames, the scratch space, and the stack of nodes, for m columns in p terms."""
    depth = min(max_terms, 2 * SMALL) + 3  # each frame below the first is held by a term fixed in
    pool, counts = np.empty(max(4 * m * m, depth * min(m, SMALL) ** 2)), np.empty((depth, 4), np.int64)
    frames = pool, counts, np.empty((depth, 3, m + 1), np.int64), np.empty((depth, 4, m + 6))
    scratch = np.empty((3, m + 1, m + 1)), np.empty((5, m + 1)), np.empty((4, m + 1), np.int64), np.empty((6, m + 2))
    return frames, (*scratch, RELAXATION), (np.empty((m + 2, p + 4), np.int64), np.empty((m + 2, m + 2)))


@kernel
def write_root(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints,
    pool: Floats, counts: Ints, indices: Ints, values: Floats, nodes: Ints, points: Floats,
) -> None:  # fmt: skip
    """Write the whole problem as frame 0, not yet examined, and the root as the one pending node."""
    m, p = len(gram), len(starts) - 1
    counts[0, OFFSET], counts[0, WIDTH], counts[0, COUNT], counts[0, SINGULAR] = 0, m, p, 0
    values[0, NUMBERS, VALUE], values[0, NUMBERS, MARGIN], values[0, NUMBERS, PIVOT] = value, 0.0, 1.0
    for t in range(p + 1):
        indices[0, TERMS, t], indices[0, STARTS, t], nodes[0, t] = t, starts[t], FREE
    for c in range(m):
        indices[0, COLUMNS, c], values[0, GRADIENT, c], values[0, ANCHOR, c] = c, gradient[c], anchor[c]
        points[0, c] = 0.0
        for b in range(m):
            pool[c * m + b] = gram[c, b]
    nodes[0, FRAME], nodes[0, LOW], nodes[0, HIGH], nodes[0, UNSCORED], points[0, BOUND] = 0, 0, p, 1, -np.inf


@kernel
def branch_and_bound(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    pool: Floats, counts: Ints, indices: Ints, values: Floats, matrices: Floats, vectors: Floats, integers: Ints,
    scratch: Floats, pieces: Floats, nodes: Ints, points: Floats, scores: Floats, models: Ints, refuted: Ints,
    pending: int, visited: int, wanted: int, budget: float,
) -> tuple[int, int]:  # fmt: skip
    """Work through the stack of `pending` nodes until it is empty or the budget is spent. Returns both counts anew.

    `scores` and `models` hold the best few so far, of which the first `wanted` are to be proven. The `refuted`
    models once seemed to win, but did not when refitted from the data.
    """
    m, p, frames = len(gram), len(starts) - 1, Frames(pool, counts, indices, values, matrices, vectors, integers)
    sizes, order, limits, coef = integers[2, :p], integers[3], scratch[LIMITS], scratch[COEF, :m]
    if not visited:
        rebuild(frames, 0, 0, nodes[0], starts)
    least_rank, least_charge, df_price = _cheapest(
        gram, starts, charges, rule, counts[0, SINGULAR] >= 0, scratch[SURPLUSES]
    )
    slope = rule[0, M] if rule[0, FORM] == MARGINAL else rule[0, N]  # the most that the score rises per log deviance
    target, spent, factored, turn, price = np.nan, 0.0, 0, 0, 0.0

    # Each round tightens the top node, closes it, or replaces it by its children.
    while pending and (spent < budget or turn):
        node, relaxed = nodes[pending - 1], points[pending - 1]
        frame, k, charge, free, spent = node[FRAME], 0, 0.0, 0, spent + 20 * (m + 100)
        terms = indices[frame, TERMS, : counts[frame, COUNT]]
        for t in range(p):
            sizes[t] = max(node[t], 0)
            if sizes[t]:
                k, charge = k + 1, charge + charges[starts[t] + sizes[t] - 1]
        for term in terms:
            free += node[term] == FREE

        # Score the fixed terms as a model. With room for just one more, score each of those models too.
        last = node[HIGH] == k + 1 or free == 1
        for t in range(-node[UNSCORED], len(terms) if last else 0):
            term, more = terms[t] if t >= 0 else 0, t >= 0
            for c in range(starts[term], starts[term + 1] if more else 1):
                if more and (node[term] != FREE or charges[c] == np.inf):
                    continue
                sizes[term] += more * (c - starts[term] + 1)
                deviance, factored, whole = solve_support(
                    gram, gradient, anchor, value, starts, sizes, matrices[2], order, factored, scratch[WORK], coef
                )
                for i in range(factored):
                    whole += factored * (coef[order[i]] - anchor[order[i]]) * (coef[order[i]] - anchor[order[i]]) / 16
                # A model gets the benefit of its rounding, and may even be exact. The caller refits a winner.
                deviance = deviance - 2e-14 * whole if deviance > 1e-11 * whole else 0.0
                spent += 8 * m + 3 * factored * (factored + 30)
                if factored >= k + more:  # or else some term adds nothing
                    its_charge = charge + charges[c] if more else charge
                    _remember(sizes, score(rule, deviance, factored, k + more, its_charge), scores, models, refuted)
                sizes[term] -= more * (c - starts[term] + 1)
                if not more:
                    relaxed[SURPLUS] = (factored - k * least_rank) * df_price + charge - k * least_charge
                    last |= factored < k or not score(rule, 0.0, factored, k, charge) < np.inf

        if target != scores[wanted - 1] - TIE:
            target = scores[wanted - 1] - TIE
            for size in range(p + 1):
                limits[size] = np.nan
        discount = np.exp(-max(relaxed[SURPLUS], 0.0) / slope)
        full = values[frame, NUMBERS, FULL] - values[frame, NUMBERS, MARGIN]
        low, high = max(node[LOW], k + 1), 0
        for size in range(low, 0 if last else min(node[HIGH], k + free) + 1):
            if limits[size] != limits[size]:
                limits[size] = threshold(rule, target, size * least_rank, size, size * least_charge)
            if not full < discount * limits[size]:
                break  # the limits fall with the size
            high = size
        node[UNSCORED], node[LOW], node[HIGH] = 0, low, high
        if low > high:
            pending, visited, turn = pending - 1, visited + 1, 0
        if low > high or high == k + 1:
            continue

        branch, again, ratio = terms[max(counts[frame, SINGULAR], 0)], False, full / (discount * limits[low])
        if counts[frame, SINGULAR] < 0 and values[frame, DIAGONAL, 0] > 0:
            below = low - 1 if low == high and limits[low - 1] > limits[low] else low
            price = discount * (limits[below] - limits[high]) / (high - below)  # the slope of the limits' chord
            price = price if 0 < price < np.inf else discount * limits[high] / slope
            rate = max(full, 0.0) / slope
            bound, work = relax(
                frames, frame, node, relaxed, starts, scratch[SURPLUSES], price, rate, pieces, scratch[WORTH]
            )
            spent, values[frame, NUMBERS, USED] = spent + 2 * work, values[frame, NUMBERS, USED] + work
            branch, again, tighter = _narrow(node, k, terms, starts, charges, bound, discount, scratch)
            ratio = max(ratio, tighter)
        for term in terms:
            branch = term if node[branch] != FREE else branch
        if 0 < ratio < np.inf:
            relaxed[BOUND] = max(relaxed[BOUND], target + slope * np.log(ratio))
        if again:
            continue
        shared = frame == 0 or (pending > 1 and nodes[pending - 2, FRAME] == frame)
        work_done = _improve_frame(frames, node, relaxed, starts, shared, rule.shape[1], price, turn)
        if work_done:
            spent, turn = spent + work_done, turn + 1
            continue

        node[branch], visited, turn = 0, visited + 1, 0  # the child without the term stays below the others
        for c in range(starts[branch], starts[branch + 1]):
            if charges[c] < np.inf:
                for i in range(len(node)):
                    nodes[pending, i] = node[i]
                for i in range(len(relaxed)):
                    points[pending, i] = relaxed[i]
                nodes[pending, branch], nodes[pending, UNSCORED] = c - starts[branch] + 1, 1
                pending += 1
    return pending, max(visited, 1)
