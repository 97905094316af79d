"""The posterior where terms have parents, by Occam's window: a sum over the best models and all their neighbours.

A sampler would seldom bring in a pair together with both its parents.
"""

import heapq

import numpy as np

from bicsel.effort import EFFORT
from bicsel.engine import Models
from bicsel.inference.posterior.draws import Draws
from bicsel.inference.workspace import Workspace
from bicsel.scoring.scoring import masses_of
from bicsel.search.hierarchical import Moves
from bicsel.support import Flags, Floats, Ints, Watch, changed


def windowed(space: Workspace, discounts: Floats, visits: int, watch: Watch) -> Draws:
    """A probability's error is how far the later half of the visits moved it."""
    quadratic, scoring = space.quadratic, space.scoring
    charges = np.zeros(space.problem.design.width) if scoring.charges is None else scoring.charges.copy()
    charges[quadratic.columns] -= np.repeat(discounts, quadratic.widths)
    moves, (winner,) = Moves(quadratic, changed(scoring, charges=charges)), quadratic.sizes_of([space.winner])
    known, waiting, visited = dict[bytes, float](), [(-np.inf, _key(winner))], dict[bytes, None]()
    lowest, early = np.inf, None
    while waiting and len(visited) < visits:
        if (key := heapq.heappop(waiting)[1]) in visited:
            continue
        (model,), visited[key] = _models([key]), None
        near, scores = _around(moves, model, lowest + EFFORT.window)
        if not quadratic.is_exact:  # the quadratic errs by about as much in the neighbours, but more in the drops
            real = near[: 1 + np.count_nonzero(model) * (len(visited) == 1)]
            misses = space.scores(Models(quadratic.terms, real)) - space.estimates(Models(quadratic.terms, real))
            scores += np.nan_to_num(np.append(misses, np.full(len(near) - len(real), misses[0])))
        known[key], lowest = scores[0], min(lowest, scores[0])
        for other, score in zip(map(_key, near), scores.tolist(), strict=True):
            if other not in known and score < np.inf:
                known[other] = score
                heapq.heappush(waiting, (score, other))
        early = _weighed(known)[0] if len(visited) == visits // 2 else early
        watch.report("Listing models", len(visited) / visits)
    shares, inside, masses = _weighed(known)
    errors = np.abs(shares - early) if waiting and early is not None else np.zeros(len(shares))
    likely = masses > 1e-7
    return Draws(shares, errors, Models(quadratic.terms, _models(list(visited))), inside[likely], masses[likely])


def _around(moves: Moves, model: Ints, most: float) -> tuple[Ints, Floats]:
    """The model, its drops, its resized curves, and those adds and swaps that score under `most`; and their scores."""
    bases = np.concatenate([model[None], moves.drops(model)[1]])
    others, entries = np.concatenate([bases, moves.resized(model[None])[2]]), moves.entries(bases)
    scores = moves.scores(others)
    rows, columns = (entries < min(most, scores[0] + EFFORT.window)).nonzero()
    return np.concatenate([others, moves.entered(bases[rows], columns)]), np.append(scores, entries[rows, columns])


def _key(model: Ints) -> bytes:
    return model.astype(np.uint16).tobytes()


def _models(keys: list[bytes]) -> Ints:
    return np.frombuffer(b"".join(keys), np.uint16).reshape(len(keys), -1).astype(np.int64)


def _weighed(known: dict[bytes, float]) -> tuple[Floats, Flags, Floats]:
    """Each place's share, and the models with their masses."""
    masses = masses_of(np.fromiter(known.values(), float))
    inside = (np.frombuffer(b"".join(known), np.uint16) > 0).reshape(len(known), -1)
    return np.einsum("i,ij->j", masses, inside), inside, masses
