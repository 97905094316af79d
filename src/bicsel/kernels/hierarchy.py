"""Models in which a term enters only with its ancestors: their prior, and the score of every way to enter one.

By term, `links` from `bounds[0]` lists the ancestors, and from `bounds[1]` the listed terms that have it as one.
A model's *tally* is `base` plus its terms' `traits`.
"""

import math

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.kernels.moves import CHARGE, DEVIANCE, DF, TERMS, Sweep, load_model, make_move, new_sweep
from bicsel.kernels.scores import score
from bicsel.kernels.supports import append, forward
from bicsel.support import Flags, Floats, Ints

# Terms without parents and with; columns that lead pairs and that may be in one; listed terms whose ancestors are in.
VARIABLES, DEPENDENTS, LEADERS, MEMBERS, LISTED, SURCHARGE, ALL_VARIABLES, MULTIPLICITY = range(8)
TALLIES = 8


@step
def _log_choices(among: float, chosen: float) -> float:
    """The largest log C(among, i) for i up to `chosen`."""
    chosen = min(chosen, among // 2)
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1) if chosen > 0 else 0.0


@step
def _prior(tally: Floats) -> float:
    """2 (M(p, k) + M(Q, q) + log(q + 1)), for k of p variables and q of the Q terms that they allow."""
    leaders, q = tally[LEADERS], tally[DEPENDENTS]
    allowed = max(leaders * (tally[MEMBERS] - (leaders + 1) / 2) + tally[LISTED], q)
    choices = _log_choices(tally[ALL_VARIABLES], tally[VARIABLES]) + _log_choices(allowed, q) + math.log(q + 1)
    return 2 * tally[MULTIPLICITY] * choices + tally[SURCHARGE]


@step
def _has_ancestors(bounds: Ints, links: Ints, inside: Flags, term: int) -> bool:
    found = True
    for at in range(bounds[0, term], bounds[0, term + 1]):
        found &= inside[links[at]]
    return found


@step
def _enter(bounds: Ints, links: Ints, traits: Floats, inside: Flags, tally: Floats, term: int) -> None:
    inside[term] = True
    for i in range(traits.shape[1]):
        tally[i] += traits[term, i]
    for at in range(bounds[1, term], bounds[1, term + 1]):
        tally[LISTED] += _has_ancestors(bounds, links, inside, links[at])


@step
def _count(
    bounds: Ints, links: Ints, traits: Floats, base: Floats, terms: Ints, sizes: Ints, inside: Flags, tally: Floats
) -> bool:
    """Set `inside` and `tally` for a model, and say whether each of its terms has its ancestors."""
    for i in range(TALLIES):
        tally[i] = base[i]
    for t in range(len(terms)):
        inside[terms[t]] = False
    for t in range(len(terms)):
        if sizes[t]:
            _enter(bounds, links, traits, inside, tally, terms[t])
    is_whole = True
    for t in range(len(terms)):
        is_whole &= not sizes[t] or _has_ancestors(bounds, links, inside, terms[t])
    return is_whole


@allocating_kernel
def priors_of(bounds: Ints, links: Ints, traits: Floats, base: Floats, terms: Ints, models: Ints) -> Floats:
    """Infinite for a model in which a term lacks an ancestor."""
    out, inside, tally = np.empty(len(models)), np.zeros(len(traits), np.bool_), np.empty(TALLIES)
    for i in range(len(models)):
        out[i] = _prior(tally) if _count(bounds, links, traits, base, terms, models[i], inside, tally) else np.inf
    return out


@step
def _go_to(fit: Sweep, sizes: Ints) -> None:
    for t in range(len(sizes)):
        if fit.sizes[t] and fit.sizes[t] != sizes[t]:
            make_move(fit, t, -1, 0)
    for t in range(len(sizes)):
        if sizes[t] and not fit.sizes[t]:
            make_move(fit, -1, t, sizes[t])


@step
def _joint_gains(
    fit: Sweep,
    firsts: Ints,
    cells: Ints,
    columns: Ints,
    left: Floats,
    lower: Floats,
    order: Ints,
    gains: Floats,
    ranks: Ints,
) -> None:
    """`gains[r]` is the fall in deviance from the first r live ones of these columns; `ranks` counts those.

    By column, `firsts` has its term's first, and `cells` where its row starts in the term's own block.
    """
    rank = 0
    for a in range(len(columns)):
        row = fit.gram[columns[a]]
        for b in range(a + 1):
            if firsts[columns[a]] == firsts[columns[b]]:  # the sweep keeps each term's own block
                left[a, b] = fit.own[cells[columns[a]] + columns[b] - firsts[columns[a]]]
                continue
            total = row[columns[b]]
            for slot in range(fit.counts[DF]):
                total -= row[fit.columns[0, slot]] * fit.regress[slot, columns[b]]
            left[a, b] = total
        if append(lower, rank, left, order, a):
            rank += 1
            gains[rank] = fit.vectors[1, columns[a]]
        ranks[a] = rank
    forward(lower, gains[1:], rank)
    gains[0] = 0.0
    for r in range(rank):
        gains[r + 1] = gains[r] + gains[r + 1] ** 2


@allocating_kernel
def entry_scores(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, charges: Floats, rule: Floats,
    bounds: Ints, links: Ints, traits: Floats, base: Floats, terms: Ints, places: Ints, least: Ints, widest: int,
    models: Ints,
) -> Floats:  # fmt: skip
    """Models by columns: the score once the column's term is in up to there, with the ancestors that it lacks.

    Those come in their `least` sizes, and with the term have at most `widest` columns. `places` is by term.
    """
    fit, out = new_sweep(gram, gradient, anchor, value, starts, charges, rule), np.empty((len(models), len(gram)))
    inside, tally, grown = np.zeros(len(traits), np.bool_), np.empty(TALLIES), np.empty(TALLIES)
    columns, order, ranks = np.empty(widest, np.int64), np.empty(widest, np.int64), np.empty(widest, np.int64)
    left, lower, gains = np.empty((widest, widest)), np.empty((widest, widest)), np.empty(widest + 1)
    firsts, cells, cell = np.empty(len(gram), np.int64), np.empty(len(gram), np.int64), 0
    for t in range(len(terms)):
        for c in range(starts[t], starts[t + 1]):
            firsts[c], cells[c], cell = starts[t], cell, cell + starts[t + 1] - starts[t]
    load_model(fit, models[0])
    for i in range(len(models)):
        sizes = models[i]
        _go_to(fit, sizes)
        _count(bounds, links, traits, base, terms, sizes, inside, tally)
        deviance, df = fit.totals[DEVIANCE], fit.counts[DF]
        for t in range(len(terms)):
            for c in range(starts[t], starts[t + 1]):
                out[i, c] = np.inf
            if sizes[t]:
                continue
            for j in range(TALLIES):
                grown[j] = tally[j]
            first, last = bounds[0, terms[t]], bounds[0, terms[t] + 1]
            count, charge, width = fit.counts[TERMS], fit.totals[CHARGE], 0
            for at in range(first, last + 1):
                place = places[links[at]] if at < last else t
                if not sizes[place]:
                    _enter(bounds, links, traits, inside, grown, terms[place])
                    count += 1
                    charge += charges[starts[place] + least[place] - 1] if at < last else 0.0
                    for c in range(starts[place], starts[place] + least[place] if at < last else starts[t + 1]):
                        columns[width], width = c, width + 1
            for at in range(first, last + 1):
                place = places[links[at]] if at < last else t
                inside[terms[place]] = sizes[place] > 0
            _joint_gains(fit, firsts, cells, columns[:width], left, lower, order, gains, ranks)
            prior, before = _prior(grown), width - (starts[t + 1] - starts[t])
            for c in range(starts[t], starts[t + 1]):
                rank = ranks[before + c - starts[t]]
                if charges[c] < np.inf and rank > (ranks[before - 1] if before else 0):
                    rest = max(deviance - gains[rank], 1e-14 * deviance)
                    out[i, c] = score(rule, rest, df + rank, count, charge + charges[c]) + prior
    return out
