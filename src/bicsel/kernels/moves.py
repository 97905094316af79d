"""Local search over subsets of a quadratic's terms: adds, drops and swaps, each chosen by its exact score.

A model gives each term a size: how many of its leading columns are in. A size is allowed where its charge is finite.
"""

from typing import NamedTuple

import numpy as np

from bicsel.kernels.gains import add_outer, cost_of_leaving, entry_gains, lane_room
from bicsel.kernels.jit import allocating_kernel, allocating_step, step
from bicsel.kernels.scores import score
from bicsel.kernels.supports import ALIASED, add_multiple, dot, gradient_at, solve_support
from bicsel.support import Floats, Ints

BETTER = 1e-7  # a smaller fall in the score is a tie
DEVIANCE, CHARGE, PEAK, VALUE, WORK = range(5)
DF, TERMS, SKIPPED = range(3)


class Sweep(NamedTuple):
    """A problem, and the least-squares fit of the current model as the sweep operator keeps it; see `gains`."""

    gram: Floats
    gradient: Floats
    anchor: Floats
    starts: Ints
    charges: Floats
    rule: Floats
    sizes: Ints
    columns: Ints  # by slot; row 1 has their terms, and rows 2 and 3 are scratch
    inverse: Floats
    regress: Floats
    vectors: Floats  # coefficients by slot, grad, and two rows of scratch
    own: Floats
    lanes: Floats
    lower: Floats
    freed: Floats
    totals: Floats
    counts: Ints


@allocating_step
def new_sweep(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats
) -> Sweep:
    m, widest, (cells, lanes) = len(gram), 1, lane_room(starts)
    for t in range(len(starts) - 1):
        widest = max(widest, starts[t + 1] - starts[t])
    room, totals = min(m, rule.shape[1] + 2 * widest) + 1, np.empty(5)
    totals[VALUE], totals[WORK] = value, 0.0
    sizes, columns = np.empty(len(starts) - 1, np.int64), np.empty((4, m + 2), np.int64)
    return Sweep(
        gram, gradient, anchor, starts, charges, rule, sizes, columns, np.empty((room, room)), np.empty((room, m)),
        np.empty((4, m + 2)), np.empty(cells), np.empty(lanes), np.empty((room, room)), np.empty((widest, m)),
        totals, np.empty(3, np.int64),
    )  # fmt: skip


@step
def _add_column(fit: Sweep, column: int, term: int) -> bool:
    k, m, inverse, regress = fit.counts[DF], len(fit.gram), fit.inverse, fit.regress
    if k + 1 >= len(inverse) and len(inverse) <= m:
        return False
    coef, grad, row, products = fit.vectors[0], fit.vectors[1], regress[k], fit.gram[column]
    for c in range(m):
        row[c] = products[c]
    for i in range(k):
        add_multiple(row, -products[fit.columns[0, i]], regress[i], m)
    pivot = row[column]
    if not pivot > ALIASED:
        return False
    for c in range(m):
        row[c] /= pivot
    coef[k], inverse[k, k] = grad[column] / pivot, 1 / pivot
    for i in range(k):
        inverse[k, i] = -regress[i, column] / pivot
    for i in range(k):
        share = regress[i, column]
        add_multiple(regress[i], -share, row, m)
        add_multiple(inverse[i], -share, inverse[k], k)
        coef[i], inverse[i, k] = coef[i] - share * coef[k], inverse[k, i]
    add_multiple(grad, -pivot * coef[k], row, m)
    add_outer(fit.own, fit.starts, -pivot, row, row)
    fit.totals[DEVIANCE] -= pivot * coef[k] ** 2
    fit.columns[0, k], fit.columns[1, k], fit.counts[DF] = column, term, k + 1
    fit.totals[WORK] += (2 * k + 8) * (m + 30)
    return True


@step
def _drop_slot(fit: Sweep, slot: int) -> None:
    last, m, inverse, regress = fit.counts[DF] - 1, len(fit.gram), fit.inverse, fit.regress
    coef, row, h = fit.vectors[0], regress[slot], inverse[slot, slot]
    add_multiple(fit.vectors[1], coef[slot] / h, row, m)
    add_outer(fit.own, fit.starts, 1 / h, row, row)
    fit.totals[DEVIANCE] += coef[slot] ** 2 / h
    # Undoing a tiny pivot costs digits, as does a fall from a high deviance. Either calls for a fresh start.
    fit.totals[PEAK] = max(fit.totals[PEAK], fit.totals[DEVIANCE] * h)
    for i in range(last + 1):
        if i != slot:
            share = inverse[i, slot] / h
            add_multiple(regress[i], -share, row, m)
            add_multiple(inverse[i], -share, inverse[slot], last + 1)
            coef[i] -= share * coef[slot]
    for c in range(m):
        row[c] = regress[last, c]
    for i in range(last + 1):
        inverse[slot, i] = inverse[last, i]
    for i in range(last):
        inverse[i, slot] = inverse[i, last]
    coef[slot], fit.columns[0, slot], fit.columns[1, slot] = coef[last], fit.columns[0, last], fit.columns[1, last]
    fit.counts[DF] = last
    fit.totals[WORK] += (last + 8) * (m + 30)


@step
def load_model(fit: Sweep, sizes: Ints) -> None:
    """Fit a model from scratch."""
    m, starts, cell = len(fit.gram), fit.starts, 0
    order, coef = fit.columns[2], fit.vectors[2, :m]
    deviance, df, _ = solve_support(
        fit.gram, fit.gradient, fit.anchor, fit.totals[VALUE], starts, sizes, fit.lower, order, 0, fit.vectors[3], coef
    )
    fit.counts[DF], fit.counts[TERMS], fit.counts[SKIPPED], fit.totals[CHARGE] = 0, 0, -df, 0.0
    for t in range(len(sizes)):
        fit.sizes[t] = sizes[t]
        if sizes[t]:
            fit.counts[TERMS] += 1
            fit.totals[CHARGE] += fit.charges[starts[t] + sizes[t] - 1]
        for a in range(starts[t], starts[t + 1]):
            fit.vectors[1, a] = 0.0
            fit.counts[SKIPPED] += a < starts[t] + sizes[t] and fit.gram[a, a] > ALIASED
            for b in range(starts[t], starts[t + 1]):
                fit.own[cell] = fit.gram[a, b]
                cell += 1
    term = 0
    for i in range(df):
        while starts[term + 1] <= order[i]:
            term += 1
        _add_column(fit, order[i], term)
    for slot in range(fit.counts[DF]):
        fit.vectors[0, slot] = coef[fit.columns[0, slot]]
    gradient_at(fit.gram, fit.gradient, fit.anchor, coef, fit.vectors[1])
    fit.totals[DEVIANCE] = fit.totals[PEAK] = deviance


@step
def make_move(fit: Sweep, leaving: int, entering: int, size: int) -> float:
    """Drop one term and add one, either of which may be -1, and return the new score."""
    starts, sizes, counts = fit.starts, fit.sizes, fit.counts
    if leaving >= 0:
        for slot in range(counts[DF] - 1, -1, -1):
            if fit.columns[1, slot] == leaving:
                _drop_slot(fit, slot)
        fit.totals[CHARGE] -= fit.charges[starts[leaving] + sizes[leaving] - 1]
        sizes[leaving], counts[TERMS] = 0, counts[TERMS] - 1
    again = leaving >= 0 and counts[SKIPPED] > 0  # a column that was aliased may no longer be
    if entering >= 0:
        fit.totals[CHARGE] += fit.charges[starts[entering] + size - 1]
        sizes[entering], counts[TERMS] = size, counts[TERMS] + 1
    if again:
        counts[SKIPPED] = 0
    for t in range(0 if again else max(entering, 0), len(sizes) if again else entering + 1):
        for c in range(starts[t], starts[t] + sizes[t]):
            missing = fit.gram[c, c] > ALIASED
            for slot in range(counts[DF] if again else 0):
                missing &= fit.columns[0, slot] != c
            if missing and not _add_column(fit, c, t):
                counts[SKIPPED] += 1
    if not fit.totals[DEVIANCE] > 1e-5 * fit.totals[PEAK]:
        load_model(fit, sizes)
    return score(fit.rule, fit.totals[DEVIANCE], counts[DF], counts[TERMS], fit.totals[CHARGE])


@step
def _best_move(fit: Sweep, leaving: int, enter: bool) -> tuple[float, int, int]:
    """The score once `leaving` (or -1) has left and, with `enter`, the best term is in; that term, and its size."""
    m, starts, sizes, charges, k = len(fit.gram), fit.starts, fit.sizes, fit.charges, fit.counts[DF]
    slots, v, gain, added = fit.columns[2], fit.vectors[2], fit.vectors[3], fit.columns[3]
    rank = cost_of_leaving(fit.inverse, fit.vectors[0], fit.columns[1, :k], leaving, fit.lower, slots, v)
    deviance, df = fit.totals[DEVIANCE] + dot(v, v, rank), k - rank
    terms, charge = fit.counts[TERMS], fit.totals[CHARGE]
    if leaving >= 0:
        terms, charge = terms - 1, charge - charges[starts[leaving] + sizes[leaving] - 1]
    if not enter:
        return score(fit.rule, deviance, df, terms, charge), -1, 0
    grad = fit.vectors[1, :m]
    entry_gains(starts, grad, fit.own, fit.regress, rank, fit.lower, slots, v, fit.freed, fit.lanes, gain, added)
    fit.totals[WORK] += 12 * (m + 30) + (rank + 8) * (len(fit.own) - m)
    best, entering, size = np.inf, -1, 0
    top, top_added, top_charge = 0.0, 0, np.inf  # of the best so far: a candidate no better in all three is passed over
    for t in range(len(sizes)):
        if sizes[t] and t != leaving:
            continue
        for c in range(starts[t], starts[t + 1]):
            if gain[c] <= top and added[c] >= top_added and charges[c] >= top_charge:
                continue
            if added[c] and charges[c] < np.inf and c - starts[t] + 1 != sizes[t]:
                left = max(deviance - gain[c], 1e-14 * deviance)
                candidate = score(fit.rule, left, df + added[c], terms + 1, charge + charges[c])
                if candidate < best - BETTER / 10:
                    best, entering, size = candidate, t, c - starts[t] + 1
                    top, top_added, top_charge = gain[c], added[c], charges[c]
    return best, entering, size


@step
def _best_of(fit: Sweep, leave: bool, enter: bool, careful: bool) -> tuple[float, int, int, int]:
    """The best add, drop or swap. Where terms overlap, the formulas overstate a drop; `careful` then really drops."""
    best, leaving, entering, size = np.inf, -1, -1, 0
    for t in range(0 if leave else -1, len(fit.sizes) if leave else 0):
        if t >= 0 and not fit.sizes[t]:
            continue
        really, held = careful and t >= 0 and fit.counts[SKIPPED] > 0, fit.sizes[max(t, 0)]
        if really:
            make_move(fit, t, -1, 0)
        candidate, other, its_size = _best_move(fit, -1 if really else t, enter)
        if really:
            make_move(fit, -1, t, held)
        if candidate < best:
            best, leaving, entering, size = candidate, t, other, its_size
    return best, leaving, entering, size


@step
def _settle(fit: Sweep, current: float, careful: bool, scores: Floats, models: Ints) -> float:
    """Make the best swap while one helps, and keep the model if it is the best of its number of terms."""
    before = np.inf
    for _ in range(200):
        k = fit.counts[TERMS]
        if current < np.inf and current < scores[k] - BETTER:
            scores[k] = current
            for t in range(len(fit.sizes)):
                models[k, t] = fit.sizes[t]
        if current > before:  # where terms overlap, a swap can fall short of its promise
            break
        candidate, leaving, entering, size = _best_of(fit, True, True, careful)
        if not candidate < current - BETTER:
            break
        before, current = current - BETTER / 2, make_move(fit, leaving, entering, size)
    return current


@step
def _lowest(scores: Floats) -> int:
    best = 0
    for k in range(len(scores)):
        if scores[k] < scores[best] - BETTER:
            best = k
    return best


@step
def _best_pair(fit: Sweep) -> tuple[int, int]:
    """The two single columns that gain most together. Terms that mask each other gain nothing alone."""
    m, starts, grad, row, variances = len(fit.gram), fit.starts, fit.vectors[1], fit.vectors[2], fit.vectors[3]
    cell, best, pair = 0, 0.0, (-1, -1)
    for t in range(len(fit.sizes)):
        free = not fit.sizes[t] and fit.charges[starts[t]] < np.inf and fit.own[cell] > ALIASED
        variances[t] = fit.own[cell] if free else np.nan
        cell += (starts[t + 1] - starts[t]) ** 2
    for t in range(len(fit.sizes)):
        a, va = starts[t], variances[t]
        if va > 0:
            for c in range(a):
                row[c] = fit.gram[a, c]
            for slot in range(fit.counts[DF]):
                add_multiple(row, -fit.gram[a, fit.columns[0, slot]], fit.regress[slot], a)
            share, alone = grad[a] / va, grad[a] ** 2 / va
            for other in range(t):
                b = np.uint64(starts[other])
                z, left = grad[b] - share * row[b], variances[other] - row[b] * row[b] * (1 / va)
                if z * z > (best - alone) * left and left > ALIASED:
                    best, pair = alone + z * z / left, (t, other)
    fit.totals[WORK] += m * m * (fit.counts[DF] + 10) / 2
    return pair


@step
def _may_stand_in(fit: Sweep, sizes: Ints) -> bool:
    """Whether a term of this model has a close relative, and the model is small enough to be fitted again and again."""
    terms, found = 0, False
    for t in range(len(sizes)):
        if sizes[t]:
            terms, a = terms + 1, fit.starts[t]
            for c in range(len(fit.gram)):
                found |= c != a and fit.gram[a, c] ** 2 > 0.6 * fit.gram[a, a] * fit.gram[c, c]
    return found and terms < 100


@allocating_kernel
def explore(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    seeds: Ints, margin: float, depth: int, budget: float, most_dropped: int, scores: Floats, models: Ints,
) -> bool:  # fmt: skip
    """Improve the table of the best model of each number of terms. Returns False if the budget ran out first.

    From each seed it swaps, and walks down. A model that leads the table is also walked up from, until it trails by
    `margin` and has `depth` df. The leader ends where no add, drop or swap, nor any pair of adds, improves on it;
    nor the best pair in place of up to `most_dropped` weak terms, which may stand in for two that mask each other.
    """
    fit = new_sweep(gram, gradient, anchor, value, starts, charges, rule)
    turn, polished, dropped = 0, np.inf, 0
    while fit.totals[WORK] < budget or not turn:
        leader, polishing = _lowest(scores), turn >= len(seeds)
        if polishing:
            dropped = 0 if scores[leader] < polished else max(dropped + 1, 2)
            if dropped > min(leader, most_dropped) or (dropped and not _may_stand_in(fit, models[leader])):
                return True
        load_model(fit, models[leader] if polishing else seeds[turn])
        turn, current = turn + 1, make_move(fit, -1, -1, 0)
        if polishing and not dropped:
            polished = scores[leader]
            before = _settle(fit, current, True, scores, models) if fit.counts[SKIPPED] else current
            for leave in (True, False):
                _, leaving, entering, size = _best_of(fit, leave, not leave, True)
                held = fit.sizes[max(leaving, 0)]
                if max(leaving, entering) >= 0:
                    moved = make_move(fit, leaving, entering, size)
                    if moved < before - BETTER:
                        _settle(fit, moved, False, scores, models)
                        break
                    make_move(fit, entering, leaving, held)
            if scores[_lowest(scores)] < polished:
                continue
        if polishing:
            for _ in range(dropped):
                make_move(fit, _best_of(fit, True, False, False)[1], -1, 0)
            first, second = _best_pair(fit)
            if first < 0:
                continue
            make_move(fit, -1, first, 1)
            current = make_move(fit, -1, second, 1)
            if dropped and not min(current, _best_of(fit, True, True, False)[0]) < polished - BETTER:
                continue
        best = scores[_lowest(scores)]
        current = _settle(fit, current, False, scores, models)
        upward = current < best - BETTER or turn == 1
        while fit.totals[WORK] < budget:
            candidate, leaving, entering, size = _best_of(fit, not upward, upward, False)
            if upward and candidate == np.inf:
                upward = False
                continue
            if max(leaving, entering) < 0:
                break
            current = make_move(fit, leaving, entering, size)
            k = fit.counts[TERMS]
            known = scores[k] if current < np.inf else np.inf
            if not upward and abs(current - known) < BETTER:
                break  # this way down has been taken before
            current, leader = _settle(fit, current, False, scores, models), _lowest(scores)
            behind = current > scores[leader] + margin
            if upward and behind and fit.counts[DF] >= depth and k > leader + 1:
                upward = False
            elif not upward and (abs(current - known) < BETTER or (behind and k < leader)):
                break
    return False


@allocating_kernel
def neighbours(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    sizes: Ints,
) -> Ints:  # fmt: skip
    """Rows of (term that leaves, term that enters, its size): the best add, and each term's drop and best swap."""
    fit = new_sweep(gram, gradient, anchor, value, starts, charges, rule)
    load_model(fit, sizes)
    moves, count = np.empty((2 * fit.counts[TERMS] + 1, 3), np.int64), 0
    for t in range(-1, len(sizes)):
        if t >= 0 and not sizes[t]:
            continue
        if t >= 0:
            moves[count, 0], moves[count, 1], moves[count, 2] = t, -1, 0
            count += 1
        _, entering, size = _best_move(fit, t, True)
        if entering >= 0:
            moves[count, 0], moves[count, 1], moves[count, 2] = t, entering, size
            count += 1
    return moves[:count]
