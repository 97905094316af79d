"""adelie's lasso and group lasso paths."""

import adelie
import numpy as np

from benchmarks.criterion import best_point
from benchmarks.splines import SIZE, spline_basis

VERSION = adelie.__version__


def prepare(case, threads=1, gram=False):
    width = SIZE if case.smooth else 1
    cap = min(case.max_terms * width, case.max_df)
    path = {"min_ratio": case.depth, "lmda_path_size": case.points, "early_exit": False, "progress_bar": False}

    def past_cap(state):
        return state.active_set_size * width > cap and state.betas[-1].nnz > cap  # the first test is the cheap one

    def by_gram():
        mean, y = case.X.mean(0), case.y - case.y.mean()
        products = np.asfortranarray(case.X.T @ case.X / case.n - np.outer(mean, mean))
        state = adelie.gaussian_cov(products, y @ case.X / case.n, n_threads=threads, **path)
        return state.betas, case.n * np.log(y.var() - state.devs)

    def by_columns():
        X = spline_basis(case.X, threads) if case.smooth else case.X
        if not isinstance(X, np.ndarray):
            X = adelie.matrix.sparse(X, n_threads=threads)
        cox = case.family == "cox"
        glm = adelie.glm.cox(np.zeros(case.n), case.y, case.event) if cox else getattr(adelie.glm, case.family)(case.y)
        groups = np.arange(case.p) * width
        state = adelie.grpnet(X, glm, groups=groups, intercept=not cox, n_threads=threads, exit_cond=past_cap, **path)
        if case.family == "gaussian":
            return state.betas, case.n * np.log(1 - state.devs)
        return state.betas, 2 * case.n * (state.loss_null - state.loss_full) * (1 - state.devs)

    def call():
        betas, losses = by_gram() if gram else by_columns()
        betas.eliminate_zeros()
        df = np.diff(betas.indptr)
        best = best_point(case, losses, df // width, df)
        return {"support": np.unique(betas[best].indices // width), "at_end": best == len(df) - 1}

    return call
