"""One posterior, from which come the inclusion probabilities, the credible sets and the discoveries."""

import math
from typing import NamedTuple

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models, Problem
from bicsel.inference.candidates import names_in, ranked
from bicsel.inference.posterior.draws import Draws
from bicsel.inference.posterior.pool import Tail, delegate_tail, take_in_likely
from bicsel.inference.posterior.sampling import FEWEST_STEPS, SURE, enumerated, refits_are_quick, sampled, scout
from bicsel.inference.posterior.window import windowed
from bicsel.inference.workspace import Workspace
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.search.run import run, selector
from bicsel.support import Columns, Flags, Floats, Ints, Watch, require_count


class Posterior(NamedTuple):
    problem: Problem
    shares: Floats  # by term: the probability that it, or a copy of it, is in the model
    errors: Floats
    terms: Ints  # those that were followed singly
    inside: Flags  # models by those terms
    masses: Floats  # of the models
    better: str  # a sentence on a better model than the winner, if one was met

    def with_copies(self, term: int) -> tuple[list[int], Floats]:
        """The data cannot tell copies apart, so they split one probability by their prior odds."""
        terms, odds = [term, *self.problem.aliases.get(term, ())], self.problem.terms.prior_odds
        return terms, np.full(len(terms), 1 / len(terms)) if odds is None or np.isnan(odds[terms]).any() else odds[
            terms
        ] / odds[terms].sum()

    def inclusion(self, result: SearchResult) -> Columns:
        shares, errors = self.shares.copy(), self.errors.copy()
        for term in self.problem.aliases:
            terms, parts = self.with_copies(term)
            shares[terms], errors[terms] = parts * shares[term], parts * errors[term]
        return ranked(result, {"probability": shares, "sampling_error": errors})


def posterior_of(result: SearchResult, options: Options, seed: int = 0, steps: int | None = None) -> Posterior:
    require_count("seed", seed, 0)
    if steps is not None:
        require_count("steps", steps, FEWEST_STEPS)
    with Watch(options.progress) as watch:
        mode = under_default(result, options, watch)
        space, problem = Workspace(mode, _in_good_models(mode)), mode.problem
        if steps is None and len(problem.candidates) <= math.log2(EFFORT.enumerated_models):
            space.add_all()
        draws, tail = enumerated(space) if steps is None and space.complete else None, Tail.none()
        if draws is None:
            draws, tail = _explored(space, mode.passes, steps, np.random.default_rng(seed), watch)
    better = _better_than_winner(space, draws.best) if mode is result and not problem.family.holds_noise else ""
    terms, (shares, errors) = space.quadratic.terms, np.zeros((2, problem.terms.count))
    shares[terms], errors[terms] = draws.shares.clip(0, 1), draws.errors
    tail.share_out(shares, errors)
    shares[problem.terms.kept], singly = 1, ~np.isin(terms, tail.delegates)
    return Posterior(problem, shares, errors, terms[singly], draws.inside[:, singly], draws.masses, better)


def _explored(
    space: Workspace, passes: int, steps: int | None, random: np.random.Generator, watch: Watch
) -> tuple[Draws, Tail]:
    """`passes` are those of the search."""
    usual, is_exact, has_parents = EFFORT.sampler_steps, space.quadratic.is_exact, space.problem.hierarchy is not None
    # More steps ask for more accuracy, which the delegates would otherwise limit.
    columns = EFFORT.pool_columns * math.sqrt(max((steps or 0) / (2 * usual), 1))
    gains = take_in_likely(space, space.winner, int(columns))
    if not has_parents:
        scout(space, random, watch)
    tail = delegate_tail(space, gains, random)
    if has_parents:
        visits = steps or usual * (2 if refits_are_quick(space) or is_exact else 0.25)
        return windowed(space, tail.discounts(space), int(visits) // EFFORT.window_steps, watch), tail
    passes = max(passes, 2) if is_exact else 8 if space.complete else 3
    return sampled(space, tail, steps or usual * passes, random, watch), tail


def under_default(result: SearchResult, options: Options, watch: Watch) -> SearchResult:
    """The default's own winner on the same terms and rows, unless the result is that already."""
    problem = result.problem
    if result.scoring.criterion.calibrates and options.search_by in ("auto", "subset"):
        return result
    if problem.family.rows.summarized:
        return run(problem, options.piloting(), watch)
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
    models = result.candidates.models
    good = models.take(
        result.scoring.estimate(result.quadratic, result.quadratic.sizes_of(models)) <= result.score + 2 * SURE
    )
    return np.union1d(terms, good.terms[good.sizes.any(axis=0)])
