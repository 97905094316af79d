"""Fan and Li's degrees of freedom, which GCV can charge in place of the count of nonzeros."""

import numpy as np

from bicsel.search.path import Path
from bicsel.support.arrays import Floats


def trace_df(path: Path) -> Floats:
    """At each point, the trace of the ridge fit whose slope matches the penalty's."""
    points, quadratic = path.points, path.working.quadratic
    df = np.zeros(len(points.lambdas))
    for index, coef in enumerate(points.coef):
        if not quadratic.is_exact:
            quadratic = quadratic.at(coef, points.base_coef[index])
        live = np.flatnonzero(coef)
        gram = quadratic.gram[np.ix_(live, live)]
        slopes = quadratic.gradient[live] - quadratic.gram[live] @ (coef - quadratic.anchor)
        df[index] = np.trace(np.linalg.lstsq(gram + np.diag(np.abs(slopes / coef[live])), gram)[0])
    return df
