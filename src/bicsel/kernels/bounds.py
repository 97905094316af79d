"""Branch and bound over the subsets of a quadratic's terms.

A *node* fixes some terms in (size > 0) or out (0) and leaves the rest FREE. A *frame* is the quadratic of a node's free
terms, with its fixed-in terms eliminated; the node's descendants use it until a new one is worth its cost.
A branch is discarded only on a bound that holds exactly, less a margin for rounding.
"""

from typing import NamedTuple

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.kernels.descent import bound_curvatures, descend
from bicsel.kernels.homotopy import gradient_at
from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.relaxation import EPSILON, choose_diagonal, eliminate, invert
from bicsel.kernels.scores import FORM, MARGINAL, M, N, score, threshold
from bicsel.kernels.supports import ALIASED, dot, solve_support

FREE = -1
TIE = 1e-7  # scores this close are equal
SMALL = 128  # columns; a frame up to this size is rebuilt at every node
# A node's numbers follow its terms' sizes; its lower bound on the score and its surplus follow its relaxed coefficients.
FRAME, LOW, HIGH, UNSCORED = -4, -3, -2, -1
BOUND, SURPLUS = -2, -1
OFFSET, COLUMNS, TERMS, SINGULAR = range(4)  # a frame's counts
GRADIENT, ANCHOR, DIAGONAL, NUMBERS = range(4)  # a frame's rows of floats
VALUE, FULL, MARGIN, PIVOT = range(4)  # its NUMBERS


class Frames(NamedTuple):
    pool: Floats  # the Gram matrices, end to end
    counts: Ints
    indices: Ints  # per frame: its terms, their starts, and its columns, as the whole quadratic numbers them
    values: Floats


class Scratch(NamedTuple):
    matrix: Floats
    other: Floats
    vectors: Floats
    integers: Ints


@step
def _rebuild(frames: Frames, old: int, new: int, node: Ints, starts: Ints, scratch: Scratch, costs: Floats) -> None:
    """Make frame `new`, which may replace `old`. `costs` gets, per term, a bound on what leaving it out adds."""
    size, offset = frames.counts[old, COLUMNS], frames.counts[old, OFFSET]
    gram = frames.pool[offset : offset + size * size].reshape(size, size)
    terms, local, columns = frames.indices[old, 0], frames.indices[old, 1], frames.indices[old, 2]
    gradient, anchor = frames.values[old, GRADIENT], frames.values[old, ANCHOR]
    matrix, picked, owners = scratch.matrix, scratch.integers[0], scratch.integers[1]
    gone, pull = scratch.vectors[0], scratch.vectors[1]
    count = fixed = 0
    for wanted_free in (False, True):
        fixed = count
        for t in range(frames.counts[old, TERMS]):
            state = node[terms[t]]
            for c in range(local[t], local[t + 1]):
                inside = columns[c] - starts[terms[t]] < state
                gone[c] = 0.0 if inside or state == FREE else anchor[c]
                if state == FREE if wanted_free else inside:
                    picked[count], owners[count] = c, terms[t]
                    count += 1
    value = frames.values[old, NUMBERS, VALUE]
    for c in range(size):  # the anchor's part in columns that have left goes back into the residual
        if gone[c]:
            value += gone[c] * (2 * gradient[c] + dot(gram[c], gone, size))
    for a in range(count):
        row, source = matrix[a], gram[picked[a]]
        for b in range(a, count):
            row[np.uint64(b)] = source[np.uint64(picked[np.uint64(b)])]
        row[count] = gradient[picked[a]] + dot(source, gone, size)
    matrix[count, count] = value
    pivot = min(eliminate(matrix, count + 1, 0, fixed, True)[1], frames.values[old, NUMBERS, PIVOT])

    if new != old:
        offset += size * size
    kept = total = 0
    for a in range(fixed, count):  # a column that the fixed terms explain is dead in the whole branch
        if matrix[a, a] > ALIASED:
            if not total or frames.indices[new, 0, total - 1] != owners[a]:
                frames.indices[new, 0, total], frames.indices[new, 1, total] = owners[a], kept
                total += 1
            frames.indices[new, 2, kept], frames.values[new, ANCHOR, kept] = columns[picked[a]], anchor[picked[a]]
            frames.values[new, GRADIENT, kept], picked[kept] = matrix[a, count], a
            kept += 1
    frames.indices[new, 1, total] = kept
    gram, local = frames.pool[offset : offset + kept * kept].reshape(kept, kept), frames.indices[new, 1, : total + 1]
    left = matrix[count, count]
    for a in range(kept):
        for b in range(a, kept):
            gram[a, b] = gram[b, a] = matrix[a, b] = matrix[picked[a], picked[b]]
        matrix[a, kept] = frames.values[new, GRADIENT, a]
    matrix[kept, kept] = left
    singular, least, done = -1, 1.0, 0
    while done < kept:
        done, smallest = eliminate(matrix, kept + 1, done, kept, singular >= 0)
        least = min(least, smallest)
        if done < kept:
            singular = 0
            while local[singular + 1] <= done:
                singular += 1
    frames.counts[new, OFFSET], frames.counts[new, COLUMNS] = offset, kept
    frames.counts[new, TERMS], frames.counts[new, SINGULAR] = total, singular
    numbers, spread = frames.values[new, NUMBERS], 1 / pivot + 1 / least
    numbers[VALUE], numbers[FULL], numbers[PIVOT] = left, matrix[kept, kept], pivot
    for t in range(total):
        costs[t] = 0.0
    if singular < 0 and kept:
        inverse = scratch.other
        invert(matrix, kept, inverse, pull)
        for t in range(total):
            for c in range(local[t], local[t + 1]):
                coef = frames.values[new, ANCHOR, c] + dot(inverse[c], frames.values[new, GRADIENT], kept)
                costs[t] = max(costs[t], coef * coef / inverse[c, c])
                spread += inverse[c, c]
        choose_diagonal(gram, inverse, local, matrix, scratch.vectors, frames.values[new, DIAGONAL])
    # Elimination is exact for a Gram matrix that is off by a few roundings; coefficients magnify that by `spread`.
    numbers[MARGIN] = 16 * EPSILON * (len(starts) + 8) * spread * abs(value) + frames.values[old, NUMBERS, MARGIN]


@step
def _relax(
    frames: Frames, frame: int, node: Ints, relaxed: Floats, starts: Ints, surpluses: Floats, price: float, rate: float,
    scratch: Scratch, pieces: Floats, worth: Floats,
) -> tuple[float, int]:  # fmt: skip
    """A bound for the node with no free term in, and in `worth` how much each free term could lower it. And the work.

    `price` is the deviance that a term must gain to pay for itself, and `rate` that per unit of surplus score.
    """
    size, total, offset = frames.counts[frame, COLUMNS], frames.counts[frame, TERMS], frames.counts[frame, OFFSET]
    gram = frames.pool[offset : offset + size * size].reshape(size, size)
    terms, local, columns = frames.indices[frame, 0], frames.indices[frame, 1, : total + 1], frames.indices[frame, 2]
    gradient, anchor = frames.values[frame, GRADIENT], frames.values[frame, ANCHOR]
    diagonal, vectors = frames.values[frame, DIAGONAL], scratch.vectors
    coef, pull, levels, curvatures = vectors[0, :size], vectors[1, :size], vectors[2], vectors[3]
    for t in range(total):
        state, last = node[terms[t]], starts[terms[t] + 1] - 1
        levels[t] = np.inf if state == 0 else 0.0
        if state == FREE:
            levels[t] = np.sqrt((price + rate * min(surpluses[last], 1e3)) * diagonal[t])
        for c in range(local[t], local[t + 1]):
            coef[c] = relaxed[columns[c]] if state else 0.0
    gradient_at(gram, gradient, anchor, coef, pull)
    bound_curvatures(gram, local, pieces, 1.0, diagonal, curvatures)
    tolerance = 2e-3 * np.sqrt(price)
    _, work = descend(
        gram, local, pieces, 1.0, levels, diagonal, curvatures, tolerance, 30, coef, pull,
        scratch.other, scratch.integers[0], vectors[4],
    )  # fmt: skip
    gradient_at(gram, gradient, anchor, coef, pull)
    bound, magnitude = frames.values[frame, NUMBERS, VALUE], 0.0
    for t in range(total):
        state, d, gain = node[terms[t]], diagonal[t], 0.0
        worth[t] = -np.inf
        for c in range(local[t], local[t + 1]):
            relaxed[columns[c]] = b = coef[c]
            bound -= (b - anchor[c]) * (gradient[c] + pull[c])
            magnitude += (b - anchor[c]) ** 2
            if state == FREE:
                bound += b * (2 * pull[c] + d * b)
                gain += (pull[c] + d * b) ** 2 / d
                magnitude += b * b
                # Dead columns are not in the frame, so this one stands for every size up to the next live one.
                for end in range(columns[c], columns[c + 1] if c + 1 < local[t + 1] else starts[terms[t] + 1]):
                    if surpluses[end] < np.inf:
                        worth[t] = max(worth[t], gain * (1 + 1e-9) - rate * surpluses[end])
            elif state:
                bound -= pull[c] ** 2 / d
    return bound - frames.values[frame, NUMBERS, MARGIN] - 64 * EPSILON * size * magnitude, work


@step
def _remember(sizes: Ints, its_score: float, scores: Floats, models: Ints) -> bool:
    """Put a model in its place among the best few, unless it is there already."""
    if not its_score < scores[-1]:
        return False
    for i in range(len(scores)):
        same = scores[i] < np.inf
        for t in range(len(sizes)):
            same &= models[i, t] == sizes[t]
        if same:
            return False
    at = len(scores) - 1
    while at and scores[at - 1] > its_score + TIE:
        scores[at] = scores[at - 1]
        for t in range(len(sizes)):
            models[at, t] = models[at - 1, t]
        at -= 1
    scores[at] = its_score
    for t in range(len(sizes)):
        models[at, t] = sizes[t]
    return True


@step
def _baseline(
    gram: Floats, starts: Ints, charges: Floats, rule: Floats, overlap: bool, surpluses: Floats
) -> tuple[int, float, float]:
    """The least rank and charge that a term brings, and the least price of a df. `surpluses` gets each size's excess."""
    price, least_rank, least_charge = np.inf, 1 if overlap else len(gram), np.inf
    for d in range(1, min(rule.shape[1], len(gram) + 1)):
        if rule[1, d] < np.inf:
            price = min(price, rule[1, d] - rule[1, d - 1])
    price = max(price + (np.log(1 + rule[0, N]) if rule[0, FORM] == MARGINAL else 0.0), 0.0) if price < np.inf else 0.0
    for t in range(len(starts) - 1):
        rank = 0
        for c in range(starts[t], starts[t + 1]):
            rank += gram[c, c] > ALIASED
            surpluses[c] = charges[c] + (0.0 if overlap else rank * price) if rank else np.inf
            if surpluses[c] < np.inf:
                least_rank, least_charge = min(least_rank, rank), min(least_charge, surpluses[c])
    for c in range(len(gram)):
        surpluses[c] -= least_charge
    return least_rank, least_charge - (0.0 if overlap else least_rank * price), price


@allocating_kernel
def branch_and_bound(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    pool: Floats, counts: Ints, indices: Ints, values: Floats, nodes: Ints, points: Floats, pending: int,
    scores: Floats, models: Ints, wanted: int, budget: float,
) -> tuple[int, int]:  # fmt: skip
    """Work through the `pending` nodes until none is left or the budget is spent; -1 starts the search.

    `scores` and `models` hold the best few so far, of which the first `wanted` are to be proven.
    Returns how many nodes are pending, and how many it visited.
    """
    m, p = len(gram), len(starts) - 1
    frames = Frames(pool, counts, indices, values)
    scratch = Scratch(
        np.empty((m + 1, m + 1)), np.empty((m, m)), np.empty((5, 2 * m + 2)), np.empty((2, m + 1), np.int64)
    )
    lower, order, work, coef = np.empty((m, m)), np.empty(m, np.int64), np.empty(m), np.empty(m)
    surpluses, worth, costs, top, limits = np.empty(m), np.empty(p), np.empty(p), np.empty(p + 2), np.empty(p + 2)
    node, sizes, relaxed, pieces = np.empty(p + 4, np.int64), np.empty(p, np.int64), np.empty(m + 2), np.empty((2, 3))
    pieces.fill(0.0)  # MCP with gamma = 1 / bend
    pieces[0, 0], pieces[0, 1], pieces[0, 2], pieces[1, 0] = 1.0, 1.0, -1.0, np.inf
    if pending < 0:
        counts[0, OFFSET], counts[0, COLUMNS], counts[0, TERMS] = 0, m, p
        values[0, NUMBERS, VALUE], values[0, NUMBERS, MARGIN], values[0, NUMBERS, PIVOT] = value, 0.0, 1.0
        for t in range(p + 1):
            indices[0, 0, t], indices[0, 1, t], nodes[0, t] = t, starts[t], FREE
        for c in range(m):
            indices[0, 2, c], values[0, GRADIENT, c], values[0, ANCHOR, c], points[0, c] = (
                c,
                gradient[c],
                anchor[c],
                0.0,
            )
            for b in range(m):
                pool[c * m + b] = gram[c, b]
        nodes[0, FRAME], nodes[0, LOW], nodes[0, HIGH], nodes[0, UNSCORED] = 0, 0, min(p, rule.shape[1] - 1), 1
        points[0, BOUND], pending = -np.inf, 1
        _rebuild(frames, 0, 0, nodes[0], starts, scratch, costs)
    least_rank, least_charge, df_price = _baseline(gram, starts, charges, rule, counts[0, SINGULAR] >= 0, surpluses)
    slope = rule[0, M] if rule[0, FORM] == MARGINAL else rule[0, N]  # the most that the score rises per log deviance
    target, spent, visited, factored = np.nan, 0.0, 0, 0

    while pending and spent < budget:
        pending, visited = pending - 1, visited + 1
        for i in range(len(node)):
            node[i] = nodes[pending, i]
        for i in range(len(relaxed)):
            relaxed[i] = points[pending, i]
        frame, fresh, branch = node[FRAME], False, -1
        while True:  # tighten the node until it is closed or must branch
            spent += 20 * (m + 100)
            k, charge, free, branch = 0, 0.0, 0, -1
            for t in range(p):
                sizes[t] = max(node[t], 0)
                if sizes[t]:
                    k, charge = k + 1, charge + charges[starts[t] + sizes[t] - 1]
            total, terms = counts[frame, TERMS], indices[frame, 0]
            for t in range(total):
                free += node[terms[t]] == FREE
            # Score the fixed terms as a model. With room for just one more, score each of those models too.
            last_one = node[HIGH] == k + 1 or free == 1
            for t in range(-1 if node[UNSCORED] else 0, total if last_one else 0):
                term = terms[t] if t >= 0 else 0
                if t >= 0 and node[term] != FREE:
                    continue
                for c in range(starts[term], starts[term + 1] if t >= 0 else starts[term] + 1):
                    extra = charges[c] if t >= 0 else 0.0
                    if extra == np.inf:
                        continue
                    if t >= 0:
                        sizes[term] = c - starts[term] + 1
                    deviance, factored = solve_support(
                        gram, gradient, anchor, value, starts, sizes, lower, order, factored, work, coef
                    )
                    spent += 8 * m + 3 * factored * (factored + 30)
                    if factored >= k + (t >= 0):  # or else a term adds nothing
                        _remember(sizes, score(rule, deviance, factored, k + (t >= 0), charge + extra), scores, models)
                    if t >= 0:
                        sizes[term] = 0
                    else:
                        relaxed[SURPLUS] = (factored - k * least_rank) * df_price + charge - k * least_charge
                        if factored < k or not score(rule, 0.0, factored, k, charge) < np.inf:
                            node[HIGH] = k
            node[UNSCORED], node[LOW], node[HIGH] = 0, max(node[LOW], k + 1), min(node[HIGH], k + free)
            if last_one or node[LOW] > node[HIGH]:
                break
            if target != scores[wanted - 1] - TIE:
                target = scores[wanted - 1] - TIE
                limits.fill(np.nan)
            discount = np.exp(-max(relaxed[SURPLUS], 0.0) / slope)
            full = values[frame, NUMBERS, FULL] - values[frame, NUMBERS, MARGIN]
            low, high = node[HIGH] + 1, 0
            for size in range(node[LOW], node[HIGH] + 1):
                if limits[size] != limits[size]:
                    limits[size] = threshold(rule, target, size * least_rank, size, size * least_charge)
                if not full < discount * limits[size]:
                    break  # the limits fall with the size
                low, high = node[LOW], size
            if low > high:
                break
            node[HIGH] = high
            if high == k + 1:
                continue

            changed = False
            if counts[frame, SINGULAR] < 0 and values[frame, DIAGONAL, 0] > 0:
                below = low - 1 if low == high and limits[low - 1] > limits[low] else low
                price = discount * (limits[below] - limits[high]) / (high - below) if high > below else 0.0
                price = price if 0 < price < np.inf else discount * limits[high] / slope
                rate = max(full, 0.0) / slope
                bound, cost = _relax(
                    frames, frame, node, relaxed, starts, surpluses, price, rate, scratch, pieces, worth
                )
                spent += 2 * cost
                count = 0
                for t in range(total):  # the largest worths, in falling order
                    at = count
                    count = min(count + 1, high - k + 1)
                    while at and top[at - 1] < worth[t]:
                        top[at], at = top[at - 1], at - 1
                    top[at] = worth[t]
                top[count] = top[count] if count == high - k + 1 else -np.inf
                must_enter, must_leave, ratio = -np.inf, np.inf, np.inf
                low, high = high + 1, 0
                for size in range(k + 1, node[HIGH] + 1):
                    bound -= top[size - k - 1]
                    slack = discount * limits[size] - bound
                    if size >= node[LOW] and not slack <= 0:
                        low, high, ratio = (
                            min(low, size),
                            size,
                            min(ratio, max(bound, full) / (discount * limits[size])),
                        )
                        must_enter = max(must_enter, top[size - k] + slack * (1 + 1e-9))
                        must_leave = min(must_leave, top[size - k - 1] - slack * (1 + 1e-9))
                if low > high:
                    break
                changed = 4 * (high - low) < 3 * (node[HIGH] - node[LOW]) - 3
                node[LOW], node[HIGH] = low, high
                if ratio > 0:
                    relaxed[BOUND] = max(relaxed[BOUND], target + slope * np.log(ratio))
                best = -np.inf
                for t in range(total):
                    term = terms[t]
                    if node[term] != FREE:
                        continue
                    width, choices = starts[term + 1] - starts[term], 0
                    for c in range(starts[term], starts[term + 1]):
                        choices += charges[c] < np.inf
                    needed = worth[t] > must_enter or (fresh and full + costs[t] * (1 - 1e-6) >= discount * limits[low])
                    if worth[t] < must_leave:
                        node[term], free = 0, free - 1
                    elif needed and choices == 1 and charges[starts[term] + width - 1] < np.inf:
                        node[term], node[UNSCORED], changed, free = width, 1, True, free - 1
                    else:
                        merit = worth[t] + (costs[t] if fresh else 0.0)
                        if merit > best or branch < 0:
                            best, branch = merit, term
                changed |= branch < 0
            else:
                if full > 0:
                    relaxed[BOUND] = max(relaxed[BOUND], target + slope * np.log(full / (discount * limits[low])))
                branch = terms[max(counts[frame, SINGULAR], 0)]
                for t in range(total if node[branch] != FREE else 0):
                    branch = terms[t] if node[terms[t]] == FREE else branch
            if changed:
                continue
            size, offset = counts[frame, COLUMNS], counts[frame, OFFSET]
            shared = frame == 0 or (pending > 0 and nodes[pending - 1, FRAME] == frame)
            room = not shared or (offset + 2 * size * size <= len(pool) and frame + 1 < len(counts))
            hopeless = free >= rule.shape[1] + 2  # more free terms than rows: the largest model fits anything
            worthwhile = size <= SMALL or 10 * free <= 7 * total or counts[frame, SINGULAR] >= 0
            if fresh or free == total or not room or not worthwhile or (hopeless and full <= 0):
                break
            _rebuild(frames, frame, frame + shared, node, starts, scratch, costs)
            frame, fresh = frame + shared, True
            node[FRAME] = frame
            spent += counts[frame, COLUMNS] ** 2 * (counts[frame, COLUMNS] + 150)
        if branch < 0:
            continue
        for size in range(starts[branch + 1] - starts[branch] + 1):  # the child without the term is visited last
            if size == 0 or charges[starts[branch] + size - 1] < np.inf:
                node[branch], node[UNSCORED] = size, size > 0
                for i in range(len(node)):
                    nodes[pending, i] = node[i]
                for i in range(len(relaxed)):
                    points[pending, i] = relaxed[i]
                pending += 1
    return pending, visited
