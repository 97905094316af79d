"""Each term's posterior probability, where a model has the weight exp(-score / 2) under the default criterion."""

import math
from typing import NamedTuple

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models, Problem
from bicsel.inference.calibration import CheckedRuns, corrections
from bicsel.inference.candidates import names_in, ranked, scored_models
from bicsel.inference.pool import Tail, delegate_tail, take_in_likely
from bicsel.inference.refit_sampler import RefitSampler
from bicsel.inference.window import windowed
from bicsel.inference.workspace import Workspace
from bicsel.kernels.sampler import sample
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.search.run import selector
from bicsel.support import Columns, Floats, Ints, Watch, parallel, require_count

CHAINS, BATCHES, STOPS = 2, 8, 4  # each chain's batches show its error, and each batch keeps some models for refits
SURE = 16.0  # a cost of leaving past which the sampler seldom tries a term


class Posterior(NamedTuple):
    """Over a workspace's terms, with some of the `models` that were met."""

    shares: Floats
    errors: Floats
    models: Models


def inclusion(result: SearchResult, options: Options, seed: int = 0, steps: int | None = None) -> tuple[Columns, str]:
    """There follows a sentence on a better model than the winner, if one was met."""
    require_count("seed", seed, 0)
    if steps is not None:
        require_count("steps", steps, CHAINS * BATCHES * STOPS)
    with Watch(options.progress) as watch:
        mode = _under_default(result, options, watch)
        space, problem, tail = Workspace(mode, _in_good_models(mode)), mode.problem, Tail.none()
        if steps is None and len(problem.candidates) <= math.log2(EFFORT.enumerated_models):
            space.add_all()
        if steps is None and space.complete and (choices := _choices(space)) is not None:
            posterior = _enumerate(space, choices)
        else:
            random, usual = np.random.default_rng(seed), EFFORT.sampler_steps
            # More steps ask for more accuracy, which the delegates would otherwise limit.
            columns = EFFORT.pool_columns * math.sqrt(max((steps or 0) / (2 * usual), 1))
            gains = take_in_likely(space, space.winner, int(columns))
            if problem.hierarchy is None:
                _scout(space, random, watch)
            tail = delegate_tail(space, gains, random)
            passes = max(mode.passes, 2) if space.quadratic.is_exact else 8 if space.complete else 3
            if problem.hierarchy is None:
                posterior = _sample(space, tail, steps or usual * passes, random, watch)
            else:
                visits = steps or usual * (2 if _refits_are_quick(space) or space.quadratic.is_exact else 0.25)
                posterior = Posterior(
                    *windowed(space, tail.discounts(space), int(visits) // EFFORT.window_steps, watch)
                )
    better = _better_than_winner(space, posterior.models) if mode is result and not problem.family.holds_noise else ""
    shares, errors = np.zeros((2, problem.terms.count))
    shares[space.quadratic.terms], errors[space.quadratic.terms] = posterior.shares.clip(0, 1), posterior.errors
    tail.share_out(shares, errors)
    shares[problem.terms.kept] = 1
    for term, copies in problem.aliases.items():  # the data cannot tell copies apart, so they split one probability
        for values in (shares, errors):
            values[[term, *copies]] = values[term] / (1 + len(copies))
    return ranked(result, {"probability": shares, "sampling_error": errors}), better


def _under_default(result: SearchResult, options: Options, watch: Watch) -> SearchResult:
    """The default's own winner on the same terms and rows, unless the result is that already."""
    problem = result.problem
    if result.scoring.criterion.calibrates and options.search_by in ("auto", "subset"):
        return result
    problem = problem.unwhitened or problem
    if (family := problem.family.independent.with_free_noise()) is not problem.family:
        problem = Problem(problem.terms, family)
    return selector(options.piloting(), family.name, watch)(problem, 0.0, False)[0]


def _better_than_winner(space: Workspace, models: Models) -> str:
    models = models._replace(sizes=np.concatenate([space.quadratic.sizes_of([space.winner]), models.sizes]))
    scores = space.scores(models)
    if (lead := scores[0] - scores.min()) < 0.01:
        return ""
    better, problem = models.at(scores.argmin()), space.problem
    changes = {"adds": names_in(problem, better - space.winner), "drops": names_in(problem, space.winner - better)}
    how = " and ".join(f"{verb} {names}" for verb, names in changes.items() if names)
    return f"The sampler met a model that scores {lead:.3g} better than the selected one. It {how}."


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
    if not space.quadratic.is_exact:  # the winner's Hessian says little of what could replace a term that it leans on
        for term in space.winner.terms[: EFFORT.proposals]:
            take_in_likely(space, space.winner.without(term), EFFORT.pool_columns // (1 + len(space.winner)))
    for _ in range(rounds if space.quadratic.is_exact or _refits_are_quick(space) else 0):
        inside = space.quadratic.sizes_of([space.winner])[0] > 0
        if space.complete or _leaving_costs(space)[inside].min(initial=np.inf) > SURE / 2:
            return
        terms, sizes = _sample(space, Tail.none(), EFFORT.sampler_steps // 4, random, watch).models
        strangers = np.unique(sizes[((sizes == 0) & inside).sum(axis=1) > 1], axis=0)
        if not len(strangers):
            return
        for model in Models(terms, random.permutation(strangers)[:followed]).unpacked():
            take_in_likely(space, model, EFFORT.pool_columns // 4)


def _choices(space: Workspace) -> list[Ints] | None:
    """The sizes that each term may have, if the models are few enough to list."""
    starts = space.quadratic.starts
    if len(starts) - 1 > math.log2(EFFORT.enumerated_models):
        return None
    allowed = np.split(space.scoring.charges_of(space.quadratic) < np.inf, starts[1:])[:-1]
    choices = [np.flatnonzero(np.append(True, sizes)) for sizes in allowed]
    refits = EFFORT.enumerated_refits // (1 if _refits_are_quick(space) else 8)
    most = EFFORT.enumerated_models if space.quadratic.is_exact else refits
    return choices if math.prod(map(len, choices)) <= most else None


def _enumerate(space: Workspace, choices: list[Ints]) -> Posterior:
    sizes = np.empty((*map(len, choices), len(choices)), np.int64)
    for term, own in enumerate(np.ix_(*choices)):
        sizes[..., term] = own
    models = Models(space.quadratic.terms, sizes.reshape(math.prod(map(len, choices)), len(choices)))
    scores = space.scores(models)
    masses = np.exp((scores.min() - scores) / 2)
    return Posterior(masses @ (models.sizes > 0) / masses.sum(), np.zeros(len(choices)), models.take([scores.argmin()]))


def _leaving_costs(space: Workspace) -> Floats:
    """By place: the least that the drop or the swap of each of the winner's terms costs."""
    moves, near = space.near_winner()
    scores = space.scores(near.take(np.append(True, moves[:, 0] >= 0)))
    costs = np.where(near.sizes[0] > 0, np.inf, 0.0)
    np.minimum.at(costs, moves[moves[:, 0] >= 0, 0], scores[1:] - scores[0])
    return costs


def _refits_are_quick(space: Workspace) -> bool:
    return space.problem.design.rows * (space.winner.width + 10) ** 2 <= EFFORT.quick_refit_work


def _sample(space: Workspace, tail: Tail, steps: int, random: np.random.Generator, watch: Watch) -> Posterior:
    quadratic, discounts = space.quadratic, tail.discounts(space)
    attention = np.where(_leaving_costs(space) > SURE, 0.01, 0.5)
    charges = space.scoring.charges_of(quadratic) - np.repeat(discounts, quadratic.widths)
    length, refits, corrected = steps // (CHAINS * BATCHES * STOPS), None, None
    if not quadratic.is_exact and _refits_are_quick(space):
        # A near copy of a sure term may stand in for it by more than the quadratic can see.
        refits, attention = RefitSampler(space, discounts), attention.clip(min=0.5 / max(len(space.winner), 1))
    elif not quadratic.is_exact:
        charges += (corrected := corrections(space, SURE))

    def chain(stream: np.random.Generator) -> tuple[Floats, Ints]:
        def run(sizes: Ints, length: int, share: Floats) -> None:
            sample(*quadratic.arrays, charges, space.scoring.rule, attention, stream.random((length, 2)), sizes, share)

        model, (sizes,) = space.winner, quadratic.sizes_of([space.winner])
        checked = None if corrected is None else CheckedRuns(space, corrected, run)
        shares, models = np.zeros(((BATCHES + 1) * STOPS, len(sizes))), []
        for stop, share in enumerate(shares):
            if refits is not None:
                model, share[:] = refits.walk(model, attention, stream.random((length, 3)))
                (sizes,) = quadratic.sizes_of([model])
            elif checked is not None:
                share[:], sizes = checked.walk(length, stream), checked.sizes
            else:
                run(sizes, length, share)
            models.append(sizes.copy())
            if stream is streams[0]:
                watch.report("Sampling models", stop / len(shares))
        return shares[STOPS:].reshape(BATCHES, STOPS, -1).mean(axis=1), np.array(models[STOPS:])  # less a burn-in

    streams = random.spawn(CHAINS)
    runs = (parallel.spread if quadratic.is_exact else map)(chain, streams)  # chains that refit share their fits
    means, sizes = (np.concatenate(part) for part in zip(*runs, strict=True))
    # Batches are too alike where a chain moves slowly. Twice as long ones show that, and so the larger error is taken.
    pairs = means.reshape(len(means) // 2, 2, -1).mean(axis=1)
    errors = np.maximum(*(part.std(axis=0, ddof=1) / math.sqrt(len(part)) for part in (means, pairs)))
    if refits is not None:
        sizes = np.concatenate([sizes, quadratic.sizes_of([min(refits.scores, key=refits.scores.__getitem__)])])
    return Posterior(means.mean(axis=0), errors, Models(quadratic.terms, sizes))
