"""A sentence for the models one move from the winner that nearly beat it."""

import numpy as np

from bicsel.search.result import SearchResult
from bicsel.search.subsets import one_move_from

NEAR_TIE = 2.0  # in score: odds of under 3 to 1, by custom "not worth more than a bare mention"


def close_calls(result: SearchResult) -> tuple[str, ...]:
    """The closest stand-in and the closest add or drop. It reads no data, so outside least squares it estimates."""
    scoring, quadratic, winner = result.scoring, result.quadratic, result.fit.model
    if result.fit.separating is not None or scoring.is_exact(result.fit.deviance):
        return ()
    moves, near = one_move_from(quadratic, scoring, winner, resizing=False)
    scores = scoring.estimate(quadratic, np.concatenate([quadratic.sizes_of([winner]), near.sizes]))
    behind, said = scores[1:] - scores[0], dict[bool, str]()
    for index in np.argsort(behind).tolist():
        if not -1e-6 < behind[index] < NEAR_TIE:
            continue
        old, new = (repr(result.problem.terms.name(int(quadratic.terms[at]))) for at in moves[index])
        drops, adds = moves[index] >= 0
        change = f"{new} in place of {old}" if drops and adds else f"dropping {old}" if drops else f"adding {new}"
        amount = f"{'' if quadratic.is_exact else 'about '}{max(behind[index], 0):.1f}"
        said.setdefault(bool(drops and adds), f"{change} scores only {amount} worse")
    return tuple(said.values())
