"""A Gibbs sampler over subsets of a quadratic's terms, in which a model has the weight exp(-score / 2).

Each step lets one term leave, or none, and then draws the term that enters, or none, from the exact conditional law
over all terms and sizes. Adds, drops and swaps are thus one move, and two near copies trade places freely.
"""

import numpy as np

from bicsel.kernels.gains import entry_gains
from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.moves import CHARGE, DEVIANCE, DF, TERMS, Sweep, load_model, make_move, new_sweep
from bicsel.kernels.scores import M, score
from bicsel.support import Flags, Floats, Ints

FRESH_START = 256  # steps after which the fit is made anew, so that rounding cannot build up


@step
def _leaving(sizes: Ints, attention: Floats, draw: float) -> tuple[int, float]:
    """A term of the model by its `attention`, or -1, whose attention is 1; and the attention of what is left."""
    total = 1.0
    for t in range(len(sizes)):
        total += attention[t] if sizes[t] else 0.0
    draw *= total
    for t in range(len(sizes)):
        if sizes[t]:
            draw -= attention[t]
            if draw < 0:
                return t, total - attention[t]
    return -1, total


@step
def _entry_chances(fit: Sweep, attention: Floats, rest: float, chances: Floats) -> None:
    """By column, the chance that its term enters with the size that ends there. The last place is for no term."""
    m, starts, gain, added = len(fit.gram), fit.starts, fit.vectors[3], fit.columns[3]
    grad, slots, v = fit.vectors[1, :m], fit.columns[2], fit.vectors[2]
    entry_gains(starts, grad, fit.own, fit.regress, 0, fit.lower, slots, v, fit.freed, fit.lanes, gain, added)
    deviance, df, terms, charge = fit.totals[DEVIANCE], fit.counts[DF], fit.counts[TERMS], fit.totals[CHARGE]
    best = chances[m] = score(fit.rule, deviance, df, terms, charge)
    # Most columns gain little, and over so short a range the score is a parabola, which spares two logarithms.
    reach, usual = deviance * min(12 / max(fit.rule[0, M], 1.0), 0.02), fit.charges[0]
    none = score(fit.rule, deviance, df + 1, terms + 1, charge + usual)
    whole = score(fit.rule, deviance - reach, df + 1, terms + 1, charge + usual) - none
    half = score(fit.rule, deviance - reach / 2, df + 1, terms + 1, charge + usual) - none
    reach = reach if abs(whole - 2 * half) < 0.02 * abs(whole) else -1.0
    for t in range(len(fit.sizes)):
        for c in range(starts[t], starts[t + 1]):
            chances[c] = np.inf
            if fit.sizes[t] or fit.charges[c] == np.inf:
                continue
            if gain[c] < reach and added[c] == 1 and fit.charges[c] == usual:
                x = gain[c] / reach
                chances[c] = none + x * (4 * half - whole + 2 * x * (whole - 2 * half))
            else:
                left = max(deviance - gain[c], 1e-14 * deviance)
                chances[c] = score(fit.rule, left, df + added[c], terms + 1, charge + fit.charges[c])
            best = min(best, chances[c])
    total = chances[m] = np.exp((best - chances[m]) / 2) / rest
    for t in range(len(fit.sizes)):
        way_back = attention[t] / (rest + attention[t])  # the chance that it would be the one to leave
        for c in range(starts[t], starts[t + 1]):
            chances[c] = np.exp((best - chances[c]) / 2) * way_back if chances[c] < best + 80 else 0.0
            total += chances[c]
    total = 1 / total
    for c in range(m + 1):
        chances[c] *= total


@allocating_kernel
def sample(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    attention: Floats, draws: Floats, sizes: Ints, shares: Floats, inside: Flags,
) -> None:  # fmt: skip
    """Take a step from the model `sizes`, in place, for each pair of uniform `draws`.

    `shares` gets each term's mean conditional chance of being in the model, which varies less than a count would.
    The rows of `inside` get the models of evenly spaced steps.
    """
    fit = new_sweep(gram, gradient, anchor, value, starts, charges, rule)
    chances = np.empty(len(gram) + 1)
    for turn in range(len(draws)):
        if turn % FRESH_START == 0:
            load_model(fit, sizes)
        leaving, rest = _leaving(sizes, attention, draws[turn, 0])
        if leaving >= 0:
            make_move(fit, leaving, -1, 0)
            sizes[leaving] = 0
        _entry_chances(fit, attention, rest, chances)
        draw, entering, size = draws[turn, 1], -1, 0
        for t in range(len(sizes)):
            share = 1.0 if sizes[t] else 0.0
            for c in range(starts[t], starts[t + 1]):
                share += chances[c]
                if 0 <= draw < chances[c]:
                    entering, size = t, c - starts[t] + 1
                draw -= chances[c]
            shares[t] += share * (1 / len(draws))
        if entering >= 0:
            make_move(fit, -1, entering, size)
            sizes[entering] = size
        row = inside[turn * len(inside) // len(draws)]
        for t in range(len(sizes)):
            row[t] = sizes[t] > 0
