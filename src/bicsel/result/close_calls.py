"""The models one move from the winner, and a sentence for those that nearly beat it."""

import numpy as np

from bicsel.arrays import Ints
from bicsel.engine.quadratic import Quadratic
from bicsel.engine.scoring import Scoring
from bicsel.kernels.moves import neighbours
from bicsel.search.outcome import Outcome

NEAR_TIE = 2.0  # in score: odds of under 3 to 1, by custom "not worth more than a bare mention"


def one_move_from(quadratic: Quadratic, scoring: Scoring, sizes: Ints) -> tuple[Ints, Ints]:
    """The best add, and each term's drop and best swap for another term: as (leaves, enters) and as models."""
    if not len(sizes):
        return np.empty((0, 2), np.int64), np.empty((0, 0), np.int64)
    charges = scoring.charges_of(quadratic)
    selected = np.repeat(sizes > 0, np.diff(quadratic.starts))
    selected[(quadratic.starts[:-1] + sizes - 1)[sizes > 0]] = False
    moves = neighbours(*quadratic.arrays, np.where(selected, np.inf, charges), scoring.rule, sizes)
    models = np.tile(sizes, (len(moves), 1))
    for model, (leaving, entering, size) in zip(models, moves.tolist(), strict=True):
        if leaving >= 0:
            model[leaving] = 0
        if entering >= 0:
            model[entering] = size
    return moves[:, :2], models


def close_calls(outcome: Outcome) -> tuple[str, ...]:
    """The closest stand-in and the closest add or drop. It reads no data, so outside Gaussian data it estimates."""
    working, scoring, quadratic = outcome.working, outcome.scoring, outcome.working.quadratic
    if outcome.fit.separating is not None or scoring.is_exact(outcome.fit.deviance):
        return ()
    sizes = working.padded(outcome.sizes, len(quadratic.terms))
    moves, models = one_move_from(quadratic, scoring, sizes)
    if not len(moves):
        return ()
    models = np.concatenate([sizes[None], models])
    scores = scoring.score(quadratic, models, *quadratic.solve(models)[1:3])
    behind, said = scores[1:] - scores[0], dict[bool, str]()
    for index in np.argsort(behind).tolist():
        if not -1e-6 < behind[index] < NEAR_TIE:
            continue
        old, new = (repr(working.problem.terms.name(int(quadratic.terms[at]))) for at in moves[index])
        drops, adds = moves[index] >= 0
        change = f"{new} in place of {old}" if drops and adds else f"dropping {old}" if drops else f"adding {new}"
        amount = f"{'' if quadratic.family.quadratic else 'about '}{max(behind[index], 0):.1f}"
        said.setdefault(bool(drops and adds), f"{change} scores only {amount} worse")
    return tuple(said.values())
