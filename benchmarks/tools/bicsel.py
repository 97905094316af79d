"""bicsel, through its public interface."""

import numpy as np

import bicsel
from benchmarks.designs import Data

VERSION = bicsel.__version__


def prepare(case, order=None, dtype=None, given_initial=False, **options):
    X = np.asarray(case.X, dtype, order) if order or dtype else case.X
    y = (case.start, case.y, case.event)[case.start is None :] if case.family == "cox" else case.y
    data = Data(X, y, None, case.family, case.weights, case.groups, case.smooth, trials=case.trials, strata=case.strata)
    options = data.options | options
    if given_initial:
        options["method"] = bicsel.AdaptiveLasso(initial=_initial(case))

    def call():
        fit = bicsel.select(X, y, **options)
        reply = {"support": fit.support, "proven": bool(fit.proven)}
        if case.smooth:
            reply["linear"] = [int(term[1:]) for term, shape in fit.shapes.items() if shape == "linear"]
        return reply

    return call


def _initial(case):
    """The adaptive lasso's first estimate, made outside the clock."""
    if case.p <= case.n / 2:
        centred = case.X - case.X.mean(0)
        return np.linalg.solve(centred.T @ centred, centred.T @ case.y)
    coef = bicsel.select(case.X, case.y, method="lasso", criterion="ebic").coef
    return np.array([coef.get(f"x{j}", 0.0) for j in range(case.p)])
