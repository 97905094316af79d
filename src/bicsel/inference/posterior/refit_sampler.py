"""The sampler for likelihoods that are not least squares, where only a refit gives a model's score.

As in `kernels.sampler`, one term or none leaves, and one or none enters. What may enter is estimated at the model in
between, which the way back passes through too. Metropolis and Hastings' rule then corrects by the real scores.
"""

import math
from typing import NamedTuple

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Model
from bicsel.inference.posterior.draws import stretched
from bicsel.inference.workspace import Workspace
from bicsel.support import Flags, Floats, Ints

LIKELY = 0.02  # an entry with this chance is worth a refit before it is ever drawn


class Entries(NamedTuple):
    """For one model: the chance of each entry, the last of which is none; and their sums, running and by place."""

    chances: Floats
    running: Floats
    by_place: Floats


class RefitSampler:
    """`discounts` come off the score of a model for each term in it, by place."""

    def __init__(self, space: Workspace, discounts: Floats) -> None:
        self.space, self.pool, self.discounts = space, space.quadratic, discounts
        _, self.places, sizes = space.entries()
        self.pairs = list(zip(self.pool.terms[self.places].tolist(), sizes.tolist(), strict=True))
        self.index, self.sizes = {pair: at for at, pair in enumerate(self.pairs)}, sizes
        self.scores: dict[Model, float] = {}  # real, and without discounts
        self.entries: dict[Model, Entries] = {}
        self.credit = 200 * EFFORT.refits_per_step  # the refits that it may still make; the first steps need the most

    def _places(self, model: Model) -> Ints:
        return self.places[[self.index[pair] for pair in model]]

    def _loss(self, model: Model, beside: Model | None = None) -> float:
        """A model's fit starts from that of one `beside` it, if it has all of that one's terms."""
        if model not in self.scores:
            start = None if beside is None else (self.space.coefficients(beside), self.space.refit(beside).base_coef)
            self.scores[model] = self.space.scoring.score_fit(fit := self.space.refit(model, start=start))
            self.credit -= 1 if fit.separating is None else 5 + 2 * fit.df  # Firth's fit takes many more steps
        return self.scores[model] - float(self.discounts[self._places(model)].sum())

    def _entries(self, model: Model) -> Entries:
        if model in self.entries:
            return self.entries[model]
        space, own = self.space, self._loss(model)
        local = self.pool.at(space.coefficients(model), space.refit(model).base_coef)
        sizes = np.tile(local.sizes_of([model]), (len(self.pairs) + 1, 1))
        taken = np.append(sizes[0, self.places] > 0, False)
        sizes[np.arange(len(self.pairs)), self.places] = self.sizes
        estimates = space.scoring.estimate(local, sizes)
        estimates[taken] = np.inf
        deviance = local.solve(sizes)[1]
        gains, discounts = (deviance[-1] - deviance).clip(0), np.append(self.discounts[self.places], 0)
        guesses = estimates - estimates[-1] + own - discounts
        losses, guessed = guesses.copy(), np.isfinite(guesses)
        guessed[-1], likely = False, LIKELY
        for _ in range(EFFORT.refitted_entries if self.credit > 0 else 2):
            chances = np.exp((losses.min() - losses) / 2)
            if (chances * guessed)[at := int((chances * guessed).argmax())] < likely * chances.sum():
                break
            losses[at], guessed[at] = self._loss(Model({*model, self.pairs[at]}), model), False
            # A score test errs by more as the gain grows, and by much near separation. Like gains err alike.
            error = (losses[at] - guesses[at]) * np.square(np.minimum(gains / (gains[at] + 1e-300), 1))
            if losses[at] < guesses[at]:
                losses[guessed] = (guesses + error)[guessed]
            if losses[at] < guesses[at] - 4:
                likely = LIKELY / 50
        chances = np.exp(np.maximum((losses.min() - losses) / 2, -600)) * np.isfinite(losses)
        chances /= chances.sum()
        by_place = np.bincount(self.places, chances[:-1], len(local.terms)).astype(np.float64)
        by_place[self._places(model)] = 1
        self.entries[model] = found = Entries(chances, chances.cumsum(), by_place)
        return found

    def walk(self, model: Model, attention: Floats, draws: Floats, inside: Flags) -> tuple[Model, Floats]:
        """A step for each three uniform `draws`, while credit lasts. Returns the last model and each place's chance."""
        shares, steps = np.zeros(len(self.pool.terms)), 0
        self.credit += EFFORT.refits_per_step * len(draws)
        met = list[Model]()
        for first, second, third in draws.tolist():
            if self.credit < 0 and steps > 1:
                break
            steps += 1
            met.append(model)
            members = sorted(model)
            heeded = np.append(attention[self.places[[self.index[pair] for pair in members]]], 1.0)
            choice = min(int(np.searchsorted(heeded.cumsum(), first * heeded.sum())), len(members))
            old = self.index[members[choice]] if choice < len(members) else -1
            between = model if old < 0 else Model(model - {members[choice]})
            entries, rest = self._entries(between), heeded.sum() - (heeded[choice] if old >= 0 else 0)
            new = int(np.searchsorted(entries.running, second * entries.running[-1], side="right"))
            new = new if new < len(self.pairs) else -1
            shares += entries.by_place
            if new == old:
                continue
            proposal = between if new < 0 else Model({*between, self.pairs[new]})
            ratio = (self._loss(model) - self._loss(proposal, between)) / 2
            for entry, sign in ((new, 1), (old, -1)):
                its = attention[self.places[entry]] if entry >= 0 else 0.0
                leaves = its / (rest + its) if entry >= 0 else 1 / rest
                ratio += sign * (math.log(leaves) - math.log(entries.chances[entry] + 1e-300))
            # The chances that were added assume that the proposal is taken.
            accepted = math.exp(min(ratio, 0))
            for entry, sign in ((new, -1), (old, 1)):
                if entry >= 0:
                    shares[self.places[entry]] += sign * (1 - accepted)
            model = proposal if third < accepted else model
        inside[:] = stretched(self.pool.sizes_of(met) > 0, len(inside))
        return model, shares / steps
