"""Each term's posterior probability, where a model has the weight exp(-score / 2) under the default criterion."""

import math
from typing import NamedTuple

import numpy as np

from bicsel.criteria import MarginalBIC
from bicsel.effort import EFFORT
from bicsel.engine import Models
from bicsel.inference.candidates import ranked, scored_models
from bicsel.inference.pool import Tail, delegate_tail, take_in_likely
from bicsel.inference.workspace import Workspace
from bicsel.kernels.sampler import sample
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.result import SearchResult
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Columns, Flags, Floats, Ints, Watch, parallel, require_count

CHAINS, BATCHES, STOPS = 2, 8, 4  # each chain's batches show its error, and each batch keeps some models for refits
SURE = 16.0  # a cost of leaving past which the sampler seldom tries a term


class Posterior(NamedTuple):
    """Over a workspace's terms. `models` with their `masses` represent it."""

    shares: Floats
    errors: Floats
    models: Models
    masses: Floats


def inclusion(result: SearchResult, options: Options, seed: int = 0, steps: int | None = None) -> Columns:
    require_count("seed", seed, 0)
    if steps is not None:
        require_count("steps", steps, CHAINS * BATCHES * STOPS)
    with Watch(options.progress) as watch:
        space, problem, tail = Workspace(result, _in_good_models(result)), result.problem, Tail.none()
        if not space.scoring.criterion.calibrates or result.lambda_ is not None:
            _find_mode(space, options, watch)
        if steps is None and space.complete and (choices := _choices(space)) is not None:
            posterior = _enumerate(space, choices)
        else:
            random, usual = np.random.default_rng(seed), EFFORT.sampler_steps
            # More steps ask for more accuracy, which the delegates would otherwise limit.
            columns = EFFORT.pool_columns * math.sqrt(max((steps or 0) / (2 * usual), 1))
            gains = take_in_likely(space, space.winner, int(columns))
            _scout(space, random, watch)
            tail = delegate_tail(space, gains, random)
            posterior = _sample(space, tail, steps or usual * max(result.passes, 2), random, watch)
        if not space.quadratic.is_exact:
            posterior = _corrected_by_refits(space, posterior)
    shares, errors = np.zeros((2, problem.terms.count))
    shares[space.quadratic.terms], errors[space.quadratic.terms] = posterior.shares.clip(0, 1), posterior.errors
    tail.share_out(shares, errors)
    shares[problem.kept] = 1
    for term, copies in problem.aliases.items():  # the data cannot tell copies apart, so they split one probability
        for values in (shares, errors):
            values[[term, *copies]] = values[term] / (1 + len(copies))
    return ranked(result, {"probability": shares, "sampling_error": errors})


def _in_good_models(result: SearchResult) -> Ints:
    """Outside least squares, listing the search's models would cost a refit each."""
    terms = result.fit.quadratic.terms
    if len(result.quadratic.terms) == len(result.problem.candidates) or not result.quadratic.is_exact:
        return terms
    found, values, _ = scored_models(result)
    good = found.models.take(values.scores <= result.score + 2 * SURE)
    return np.union1d(terms, good.terms[good.sizes.any(axis=0)])


def _scout(space: Workspace, random: np.random.Generator, watch: Watch) -> None:
    """Where a short run strays far from the winner, take in the terms that are likely there too."""
    rounds, followed = EFFORT.scouting
    for _ in range(rounds):
        inside = space.quadratic.sizes_of([space.winner])[0] > 0
        if space.complete or _leaving_costs(space)[0][inside].min(initial=np.inf) > SURE / 2:
            return
        terms, sizes = _sample(space, Tail.none(), EFFORT.sampler_steps // 4, random, watch).models
        strangers = np.unique(sizes[((sizes == 0) & inside).sum(axis=1) > 1], axis=0)
        if not len(strangers):
            return
        for model in Models(terms, random.permutation(strangers)[:followed]).unpacked():
            take_in_likely(space, model, EFFORT.pool_columns // 4)


def _find_mode(space: Workspace, options: Options, watch: Watch) -> None:
    """Move the workspace to the default criterion's own winner."""
    scoring = Scoring.of(space.problem, MarginalBIC(), options.max_terms, options.screened_from)
    search = SubsetSearch(space, scoring, watch)
    start = Models(space.quadratic.terms, space.quadratic.sizes_of([space.winner]))
    search.improve(start if len(space.winner) <= search.scoring.limits.terms else None)
    space.scoring, space.winner = search.scoring, search.leader
    if len(space.quadratic.terms):
        space.anchor_at(space.winner)


def _choices(space: Workspace) -> list[Ints] | None:
    """The sizes that each term may have, if the models are few enough to list."""
    starts = space.quadratic.starts
    if len(starts) - 1 > math.log2(EFFORT.enumerated_models):
        return None
    allowed = np.split(space.scoring.charges_of(space.quadratic) < np.inf, starts[1:])[:-1]
    choices = [np.flatnonzero(np.append(True, sizes)) for sizes in allowed]
    return choices if math.prod(map(len, choices)) <= EFFORT.enumerated_models else None


def _enumerate(space: Workspace, choices: list[Ints]) -> Posterior:
    sizes = np.empty((*map(len, choices), len(choices)), np.int64)
    for term, own in enumerate(np.ix_(*choices)):
        sizes[..., term] = own
    models = Models(space.quadratic.terms, sizes.reshape(math.prod(map(len, choices)), len(choices)))
    if not space.quadratic.is_exact:
        models = models.take(models.sizes[:, _leaving_costs(space)[1]].all(axis=1))
    scores = space.estimates(models)
    masses = np.exp((scores.min() - scores) / 2)
    masses /= masses.sum()
    return Posterior(masses @ (models.sizes > 0), np.zeros(len(choices)), models, masses)


def _leaving_costs(space: Workspace) -> tuple[Floats, Flags]:
    """The least that each term's drop or swap costs, and the sure terms that the quadratic takes for doubtful.

    The second happens near separation, where a Wald statistic collapses.
    """
    moves, near = space.near_winner()
    leaving, near = moves[moves[:, 0] >= 0, 0], near.take(np.append(True, moves[:, 0] >= 0))
    scores = space.estimates(near)
    estimated, real = scores[1:] - scores[0], scores[1:] - scores[0]
    if not space.quadratic.is_exact:
        scores = space.scores(near.take(np.append(True, estimated < SURE)))
        real[estimated < SURE] = scores[1:] - scores[0]
    costs = np.tile(np.where(near.sizes[0] > 0, np.inf, 0.0), (2, 1))
    np.minimum.at(costs[0], leaving, estimated)
    np.minimum.at(costs[1], leaving, real)
    return costs[1], (costs[0] < SURE) & (costs[1] >= SURE)


def _sample(space: Workspace, tail: Tail, steps: int, random: np.random.Generator, watch: Watch) -> Posterior:
    quadratic, (costs, pinned) = space.quadratic, _leaving_costs(space)
    attention = np.where(pinned, 0.0, np.where(costs > SURE, 0.01, 0.5))
    charges = space.scoring.charges_of(quadratic) - tail.discounts(space)
    length, (start,) = steps // (CHAINS * BATCHES * STOPS), quadratic.sizes_of([space.winner])

    def chain(stream: np.random.Generator) -> tuple[Floats, Ints]:
        sizes, shares, models = start.copy(), np.zeros(((BATCHES + 1) * STOPS, len(start))), []
        for stop, share in enumerate(shares):
            sample(*quadratic.arrays, charges, space.scoring.rule, attention, stream.random((length, 2)), sizes, share)
            models.append(sizes.copy())
            if stream is streams[0]:
                watch.report("Sampling models", stop / len(shares))
        return shares[STOPS:].reshape(BATCHES, STOPS, -1).mean(axis=1), np.array(models[STOPS:])  # less a burn-in

    streams = random.spawn(CHAINS)
    means, sizes = (np.concatenate(part) for part in zip(*parallel.spread(chain, streams), strict=True))
    errors = means.std(axis=0, ddof=1) / math.sqrt(len(means))
    return Posterior(means.mean(axis=0), errors, Models(quadratic.terms, sizes), np.full(len(sizes), 1 / len(sizes)))


def _corrected_by_refits(space: Workspace, posterior: Posterior) -> Posterior:
    """Outside least squares the quadratic only estimates a score. Reweighting some models shows what that changes."""
    order, count = np.argsort(-posterior.masses, kind="stable"), EFFORT.reweighted_models
    drawn = np.searchsorted(posterior.masses[order].cumsum(), (np.arange(count) + 0.5) / count)
    models = posterior.models.take(order[drawn])
    misses = space.scores(models) - space.estimates(models)
    weights = np.exp((misses.min() - misses) / 2)
    shift, present = weights / weights.sum() - 1 / count, models.sizes > 0
    errors = np.sqrt(posterior.errors**2 + shift**2 @ (present - present.mean(axis=0)) ** 2)
    return posterior._replace(shares=posterior.shares + shift @ present, errors=errors)
