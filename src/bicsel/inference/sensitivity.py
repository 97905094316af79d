"""How the winner depends on the strength of the penalty."""

import math

import numpy as np

from bicsel.inference.candidates import names_in, scored_models
from bicsel.search.result import SearchResult
from bicsel.support import Columns, Floats


def sensitivity(result: SearchResult) -> Columns:
    """Each scored model's L + d log(n) Cn is a line in Cn. The rows are the pieces of their lower envelope."""
    (found, values, _), scoring, n = scored_models(result), result.scoring, result.problem.family.n
    fits = scoring.fit_measure(values.deviance, n)
    places, starts = lower_envelope(fits, np.asarray(values.df, float) * math.log(max(n, 2)))
    models = list(map(found.models.at, places))
    return {
        "cn_from": np.array(starts),
        "cn_to": np.array([*starts[1:], np.inf]),
        "size": np.array(list(map(len, models))),
        "df": values.df[places],
        "selected": np.array([model == result.fit.model for model in models]),
        "terms": [names_in(result.problem, model) for model in models],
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
