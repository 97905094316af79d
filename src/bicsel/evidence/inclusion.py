"""Each term's posterior probability, where a model has the weight exp(-score / 2) under the default criterion."""

import math
from dataclasses import dataclass

import numpy as np

from bicsel import parallel
from bicsel.arrays import Flags, Floats, Ints
from bicsel.engine.scoring import Scoring
from bicsel.evidence.pool import Tail, delegate_tail, take_in_likely
from bicsel.evidence.ranking import ranked
from bicsel.evidence.scored import scored_models
from bicsel.evidence.workspace import Workspace
from bicsel.kernels.sampler import sample
from bicsel.result.close_calls import one_move_from
from bicsel.result.selection import Origin
from bicsel.search.outcome import Outcome
from bicsel.search.subsets import SubsetSearch
from bicsel.spec.checks import require_count
from bicsel.spec.criteria import MarginalBIC
from bicsel.tables.frames import Columns
from bicsel.watch import Watch

MOST_ENUMERATED = 1 << 13
STEPS = 1024  # for each pass that the search made over the data, since a harder search means a rougher posterior
RIVALS = 64  # columns taken in at the winner
SCOUTING_ROUNDS, SCOUTED = 3, 6
CHAINS, BATCHES, STOPS = 2, 8, 4  # each chain's batches show its error, and each batch keeps some models for refits
SURE = 16.0  # a cost of leaving past which the sampler seldom tries a term
REFITS = 64


@dataclass(slots=True)
class Posterior:
    """Over a workspace's terms, as its quadratic sees it. `models` with their `masses` represent it."""

    shares: Floats
    errors: Floats
    models: Ints
    masses: Floats


def inclusion(origin: Origin, seed: int = 0, steps: int | None = None) -> Columns:
    require_count("seed", seed, 0)
    if steps is not None:
        require_count("steps", steps, CHAINS * BATCHES * STOPS)
    outcome, options = origin.outcome, origin.options
    with parallel.using(options.threads), Watch(options.progress) as watch:
        space = Workspace(outcome, _in_good_models(outcome))
        if not space.scoring.is_default or outcome.level is not None:
            _find_mode(space, origin, watch)
        problem, tail = space.problem, Tail.none()
        if steps is None and space.complete and (choices := _choices(space)) is not None:
            posterior = _enumerate(space, choices)
        else:
            random = np.random.default_rng(seed)
            # More steps ask for more accuracy, which the delegates would otherwise limit.
            take_in_likely(space, space.winner, int(RIVALS * math.sqrt(max((steps or 0) / (2 * STEPS), 1))))
            gains = space.gains
            _scout(space, random, watch)
            tail = delegate_tail(space, gains, random)
            posterior = _sample(space, tail, steps or STEPS * max(outcome.working.problem.passes, 2), random, watch)
        if not problem.family.quadratic:
            _correct_by_refits(space, posterior)
    shares, errors = np.zeros((2, problem.terms.count))
    shares[space.quadratic.terms], errors[space.quadratic.terms] = posterior.shares.clip(0, 1), posterior.errors
    tail.share_out(shares, errors)
    shares[problem.kept] = 1
    for term, copies in problem.aliases.items():  # the data cannot tell copies apart, so they split one probability
        for values in (shares, errors):
            values[[term, *copies]] = values[term] / (1 + len(copies))
    return ranked(outcome, {"probability": shares, "sampling_error": errors})


def _in_good_models(outcome: Outcome) -> Flags:
    """By the search's terms. Outside Gaussian data, listing its models would cost a refit each."""
    sizes = outcome.working.padded(outcome.sizes, len(outcome.working.quadratic.terms))
    if outcome.working.complete or not outcome.working.problem.family.quadratic:
        return sizes > 0
    found = scored_models(outcome)[0]
    return found.sizes[found.scores <= outcome.score + 2 * SURE].any(axis=0) | (sizes > 0)


def _scout(space: Workspace, random: np.random.Generator, watch: Watch) -> None:
    """Where a short run strays far from the winner, take in the terms that are likely there too."""
    for _ in range(SCOUTING_ROUNDS):
        if space.complete or _leaving_costs(space)[0][space.current(space.winner) > 0].min(initial=np.inf) > SURE / 2:
            return
        models = _sample(space, Tail.none(), STEPS // 4, random, watch).models
        lacks = ((models == 0) & (space.current(space.winner) > 0)).sum(axis=1)
        strangers = np.unique(models[lacks > 1], axis=0)
        if not len(strangers):
            return
        for sizes in random.permutation(strangers)[:SCOUTED]:
            take_in_likely(space, sizes, RIVALS // 4)


def _find_mode(space: Workspace, origin: Origin, watch: Watch) -> None:
    """Move the workspace to the default criterion's own winner."""
    space.scoring = Scoring(space.problem, MarginalBIC(), origin.options)
    search = SubsetSearch(space, space.scoring, watch)
    search.improve(space.winner[None] if np.count_nonzero(space.winner) <= space.scoring.max_terms else None)
    space.winner = space.current(search.leader)
    if len(space.winner):
        space.anchor_at(space.winner)


def _choices(space: Workspace) -> list[Ints] | None:
    """The sizes that each term may have, if the models are few enough to list."""
    starts = space.quadratic.starts
    if len(starts) - 1 > math.log2(MOST_ENUMERATED):
        return None
    allowed = np.split(space.scoring.charges_of(space.quadratic) < np.inf, starts[1:])[:-1]
    choices = [np.flatnonzero(np.append(True, sizes)) for sizes in allowed]
    return choices if math.prod(map(len, choices)) <= MOST_ENUMERATED else None


def _enumerate(space: Workspace, choices: list[Ints]) -> Posterior:
    models = np.empty((*map(len, choices), len(choices)), np.int64)
    for term, sizes in enumerate(np.ix_(*choices)):
        models[..., term] = sizes
    models = models.reshape(math.prod(map(len, choices)), len(choices))
    if not space.problem.family.quadratic:
        models = models[models[:, _leaving_costs(space)[1]].all(axis=1)]
    scores = space.scores_of(models, exact=False)
    masses = np.exp((scores.min() - scores) / 2)
    masses /= masses.sum()
    return Posterior(masses @ (models > 0), np.zeros(len(choices)), models, masses)


def _leaving_costs(space: Workspace) -> tuple[Floats, Flags]:
    """The least that each term's drop or swap costs, and the sure terms that the quadratic takes for doubtful.

    The second happens near separation, where a Wald statistic collapses.
    """
    winner = space.current(space.winner)
    moves, models = one_move_from(space.quadratic, space.scoring, winner)
    leaving, models = moves[moves[:, 0] >= 0, 0], np.concatenate([winner[None], models[moves[:, 0] >= 0]])
    scores = space.scores_of(models, exact=False)
    estimated, real = scores[1:] - scores[0], scores[1:] - scores[0]
    if not space.problem.family.quadratic:
        scores = space.scores_of(models[np.append(True, estimated < SURE)])
        real[estimated < SURE] = scores[1:] - scores[0]
    costs = np.tile(np.where(winner > 0, np.inf, 0.0), (2, 1))
    np.minimum.at(costs[0], leaving, estimated)
    np.minimum.at(costs[1], leaving, real)
    return costs[1], (costs[0] < SURE) & (costs[1] >= SURE)


def _sample(space: Workspace, tail: Tail, steps: int, random: np.random.Generator, watch: Watch) -> Posterior:
    quadratic, (costs, pinned) = space.quadratic, _leaving_costs(space)
    attention = np.where(pinned, 0.0, np.where(costs > SURE, 0.01, 0.5))
    charges = space.scoring.charges_of(quadratic) - tail.discounts(space)
    length = steps // (CHAINS * BATCHES * STOPS)

    def chain(stream: np.random.Generator) -> tuple[Floats, Ints]:
        sizes = space.current(space.winner).copy()
        shares, models = np.zeros(((BATCHES + 1) * STOPS, len(sizes))), []
        for stop, share in enumerate(shares):
            draws = stream.random((length, 2))
            sample(*quadratic.arrays, charges, space.scoring.rule, attention, draws, sizes, share)
            models.append(sizes.copy())
            if stream is streams[0]:
                watch.report("Sampling models", stop / len(shares))
        return shares[STOPS:].reshape(BATCHES, STOPS, -1).mean(axis=1), np.array(models[STOPS:])  # less a burn-in

    streams = random.spawn(CHAINS)
    means, models = (np.concatenate(part) for part in zip(*parallel.spread(chain, streams), strict=True))
    errors = means.std(axis=0, ddof=1) / math.sqrt(len(means))
    return Posterior(means.mean(axis=0), errors, models, np.full(len(models), 1 / len(models)))


def _correct_by_refits(space: Workspace, posterior: Posterior) -> None:
    """Outside Gaussian data the quadratic only estimates a score. Reweighting some models shows what that changes."""
    order = np.argsort(-posterior.masses, kind="stable")
    drawn = order[np.searchsorted(posterior.masses[order].cumsum(), (np.arange(REFITS) + 0.5) / REFITS)]
    models = posterior.models[drawn]
    misses = space.scores_of(models) - space.scores_of(models, exact=False)
    weights = np.exp((misses.min() - misses) / 2)
    shift = weights / weights.sum() - 1 / REFITS
    present = models > 0
    posterior.shares = posterior.shares + shift @ present
    posterior.errors = np.sqrt(posterior.errors**2 + shift**2 @ (present - present.mean(axis=0)) ** 2)
