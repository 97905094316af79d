"""Listing all the models where they are few, and otherwise sampling them."""

import math

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models
from bicsel.inference.posterior.calibration import CheckedRuns, corrections, is_faithful
from bicsel.inference.posterior.draws import Draws
from bicsel.inference.posterior.pool import Tail, take_in_likely
from bicsel.inference.posterior.refit_sampler import RefitSampler
from bicsel.inference.workspace import Workspace
from bicsel.kernels.sampler import sample
from bicsel.scoring.scoring import masses_of
from bicsel.support import Flags, Floats, Ints, Watch, parallel

CHAINS, BATCHES, STOPS = 2, 8, 4  # each chain's batches show its error, and each batch keeps some models for refits
FEWEST_STEPS = CHAINS * BATCHES * STOPS
KEPT_MODELS = 256  # the most that are kept between two stops
SURE = 16.0  # a cost of leaving past which the sampler seldom tries a term


def scout(space: Workspace, random: np.random.Generator, watch: Watch) -> None:
    """Where a short run strays far from the winner, take in the terms that are likely there too."""
    rounds, followed = EFFORT.scouting
    if not space.quadratic.is_exact:  # the winner's Hessian says little of what could replace a term that it leans on
        for term in space.winner.terms[: EFFORT.proposals]:
            take_in_likely(space, space.winner.without(term), EFFORT.pool_columns // (1 + len(space.winner)))
    for _ in range(rounds if space.quadratic.is_exact or refits_are_quick(space) else 0):
        inside = space.quadratic.sizes_of([space.winner])[0] > 0
        if space.complete or _leaving_costs(space)[inside].min(initial=np.inf) > SURE / 2:
            return
        terms, sizes = sampled(space, Tail.none(), EFFORT.sampler_steps // 4, random, watch).best
        strangers = list(dict.fromkeys(Models(terms, sizes[((sizes == 0) & inside).sum(axis=1) > 1]).unpacked()))
        if not len(strangers):
            return
        for at in random.permutation(len(strangers))[:followed]:
            take_in_likely(space, strangers[at], EFFORT.pool_columns // 4)


def _choices(space: Workspace) -> list[Ints] | None:
    """The sizes that each term may have, if the models are few enough to list."""
    starts = space.quadratic.starts
    if len(starts) - 1 > math.log2(EFFORT.enumerated_models):
        return None
    allowed = np.split(space.scoring.charges_of(space.quadratic) < np.inf, starts[1:])[:-1]
    choices = [np.flatnonzero(np.append(True, sizes)) for sizes in allowed]
    refits = EFFORT.enumerated_refits // (1 if refits_are_quick(space) else 8)
    most = EFFORT.enumerated_models if space.quadratic.is_exact else refits
    return choices if math.prod(map(len, choices)) <= most else None


def enumerated(space: Workspace) -> Draws | None:
    """None if the models are too many."""
    if (choices := _choices(space)) is None:
        return None
    sizes = np.empty((*map(len, choices), len(choices)), np.int64)
    for term, own in enumerate(np.ix_(*choices)):
        sizes[..., term] = own
    models = Models(space.quadratic.terms, sizes.reshape(math.prod(map(len, choices)), len(choices)))
    scores = space.scores(models)
    masses, inside = masses_of(scores), models.sizes > 0
    return Draws(masses @ inside, np.zeros(len(choices)), models.take([scores.argmin()]), inside, masses)


def _leaving_costs(space: Workspace) -> Floats:
    """By place: the least that the drop or the swap of each of the winner's terms costs."""
    moves, near = space.near_winner()
    scores = space.scores(near.take(np.append(True, moves[:, 0] >= 0)))
    costs = np.where(near.sizes[0] > 0, np.inf, 0.0)
    np.minimum.at(costs, moves[moves[:, 0] >= 0, 0], scores[1:] - scores[0])
    return costs


def refits_are_quick(space: Workspace) -> bool:
    return space.problem.design.rows * (space.winner.width + 10) ** 2 <= EFFORT.quick_refit_work


def sampled(space: Workspace, tail: Tail, steps: int, random: np.random.Generator, watch: Watch) -> Draws:
    quadratic, discounts = space.quadratic, tail.discounts(space)
    attention = np.where(_leaving_costs(space) > SURE, 0.01, 0.5)
    charges = space.scoring.charges_of(quadratic) - np.repeat(discounts, quadratic.widths)
    length, refits, corrected = steps // (CHAINS * BATCHES * STOPS), None, None
    if not quadratic.is_exact and refits_are_quick(space) and not is_faithful(space, SURE):
        # A near copy of a sure term may stand in for it by more than the quadratic can see.
        refits, attention = RefitSampler(space, discounts), attention.clip(min=0.5 / max(len(space.winner), 1))
    elif not quadratic.is_exact:
        charges += (corrected := corrections(space, SURE))

    def chain(stream: np.random.Generator) -> tuple[Floats, Ints, Flags]:
        def run(sizes: Ints, length: int, share: Floats, inside: Flags) -> None:
            draws = stream.random((length, 2))
            sample(*quadratic.arrays, charges, space.scoring.rule, attention, draws, sizes, share, inside)

        model, (sizes,) = space.winner, quadratic.sizes_of([space.winner])
        checked = None if corrected is None else CheckedRuns(space, corrected, run)
        shares, models = np.zeros(((BATCHES + 1) * STOPS, len(sizes))), []
        met = np.zeros((len(shares), min(length, KEPT_MODELS), len(sizes)), bool)
        for stop, (share, inside) in enumerate(zip(shares, met, strict=True)):
            if refits is not None:
                model, share[:] = refits.walk(model, attention, stream.random((length, 3)), inside)
                (sizes,) = quadratic.sizes_of([model])
            elif checked is not None:
                share[:], sizes = checked.walk(length, stream, inside), checked.sizes
            else:
                run(sizes, length, share, inside)
            models.append(sizes.copy())
            if stream is streams[0]:
                watch.report("Sampling models", stop / len(shares))
        means = shares[STOPS:].reshape(BATCHES, STOPS, -1).mean(axis=1)  # less a burn-in
        return means, np.array(models[STOPS:]), np.concatenate(met[STOPS:])

    streams = random.spawn(CHAINS)
    runs = (parallel.spread if quadratic.is_exact else map)(chain, streams)  # chains that refit share their fits
    means, sizes, inside = (np.concatenate(part) for part in zip(*runs, strict=True))
    # Batches are too alike where a chain moves slowly. Twice as long ones show that, and so the larger error is taken.
    pairs = means.reshape(len(means) // 2, 2, -1).mean(axis=1)
    errors = np.maximum(*(part.std(axis=0, ddof=1) / math.sqrt(len(part)) for part in (means, pairs)))
    if refits is not None:
        sizes = np.concatenate([sizes, quadratic.sizes_of([min(refits.scores, key=refits.scores.__getitem__)])])
    return Draws(means.mean(axis=0), errors, Models(quadratic.terms, sizes), inside, masses_of(np.zeros(len(inside))))
