"""skglm's SCAD and MCP paths."""

import numpy as np
import skglm
from skglm.datafits import Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD

from benchmarks.tools import walk

VERSION = skglm.__version__


def prepare(case, method):
    def fits():
        X, y = case.X - case.X.mean(0), case.y - case.y.mean()
        solver, coef, fitted = AndersonCD(fit_intercept=False), np.zeros(case.p), np.zeros(case.n)
        for alpha in walk.lambdas(case, y @ X):
            penalty = SCAD(alpha, 3.7) if method == "scad" else MCPenalty(alpha, 3.0)
            coef = solver.solve(X, y, Quadratic(), penalty, coef, fitted)[0]  # updates `fitted` in place
            yield coef, np.sum((y - fitted) ** 2)

    return lambda: walk.select(case, fits())
