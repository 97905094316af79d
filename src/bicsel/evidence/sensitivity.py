"""How the winner depends on the strength of the penalty."""

import math

import numpy as np

from bicsel.arrays import Floats
from bicsel.evidence.scored import names_in, scored_models
from bicsel.kernels.scores import FLOOR
from bicsel.search.outcome import Outcome
from bicsel.tables.frames import Columns


def sensitivity(outcome: Outcome) -> Columns:
    """Each scored model's L + d log(n) Cn is a line in Cn. The rows are the pieces of their lower envelope."""
    (found, winner), family = scored_models(outcome), outcome.working.problem.family
    fits = found.deviance / outcome.scoring.dispersion
    if family.quadratic:
        fits = family.n * np.log(np.maximum(found.deviance, outcome.scoring.rule[0, FLOOR]) / family.n)
    places, starts = lower_envelope(fits, np.asarray(found.df, float) * math.log(max(family.n, 2)))
    models = found.sizes[places]
    return {
        "cn_from": np.array(starts),
        "cn_to": np.array([*starts[1:], np.inf]),
        "size": np.count_nonzero(models, axis=1),
        "df": found.df[places],
        "selected": (models == found.sizes[winner]).all(axis=1),
        "terms": [names_in(outcome.working, sizes) for sizes in models],
    }


def lower_envelope(heights: Floats, slopes: Floats) -> tuple[list[int], list[float]]:
    """The lines that are lowest somewhere right of zero, in order, and where each starts to be."""
    places, starts = [int(np.lexsort((slopes, heights))[0])], [0.0]
    while len(flatter := np.flatnonzero(slopes < slopes[last := places[-1]])):
        crossings = (heights[flatter] - heights[last]) / (slopes[last] - slopes[flatter])
        first = np.lexsort((slopes[flatter], crossings))[0]
        places.append(int(flatter[first]))
        starts.append(float(crossings[first]))
    return places, starts
