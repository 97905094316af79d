"""adelie's lasso and group lasso paths."""

import adelie
import numpy as np

from benchmarks.criterion import best_point
from benchmarks.splines import SIZE, spline_basis

VERSION = adelie.__version__


def prepare(case, threads=1, gram=False):
    width = SIZE if case.smooth else 1
    classes = case.predictors + 1 if case.family == "multinomial" else 1  # it has a coefficient for each
    cap = min(case.max_terms * width, case.max_df) * classes
    path = {"min_ratio": case.depth, "lmda_path_size": case.points, "early_exit": False, "progress_bar": False}

    def past_cap(state):
        return (
            state.active_set_size * width * classes > cap and state.betas[-1].nnz > cap
        )  # the first test is the cheap one

    def by_gram():
        mean, y = case.X.mean(0), case.y - case.y.mean()
        products = np.asfortranarray(case.X.T @ case.X / case.n - np.outer(mean, mean))
        state = adelie.gaussian_cov(products, y @ case.X / case.n, n_threads=threads, **path)
        return state.betas, case.n * np.log(y.var() - state.devs)

    def by_columns():
        X = spline_basis(case.X, threads) if case.smooth else case.X
        if not isinstance(X, np.ndarray):
            X = adelie.matrix.sparse(X, n_threads=threads)
        cox, (glm, total) = case.family == "cox" or case.strata is not None, _response(case)
        groups = np.arange(case.p) * width
        state = adelie.grpnet(X, glm, groups=groups, intercept=not cox, n_threads=threads, exit_cond=past_cap, **path)
        if case.family == "gaussian":
            return state.betas, case.n * np.log(1 - state.devs)
        return state.betas, 2 * total * (state.loss_null - state.loss_full) * (1 - state.devs)

    def call():
        betas, losses = by_gram() if gram else by_columns()
        betas.eliminate_zeros()
        df = np.diff(betas.indptr) // classes
        best = best_point(case, losses, df // width, df * case.predictors)
        return {"support": np.unique(betas[best].indices // (width * classes)), "at_end": best == len(df) - 1}

    return call


def _response(case):
    """Its family, and the weight by which it divides the log likelihood."""
    zeros, strata = np.zeros(case.n), None if case.strata is None else case.strata.astype(np.int64)
    if case.family == "cox":
        return adelie.glm.cox(zeros if case.start is None else case.start, case.y, case.event, strata=strata), case.n
    if strata is not None:
        return adelie.glm.cox(zeros, zeros + 1, case.y, strata=strata), case.n
    if case.family == "multinomial":
        classes = case.predictors + 1
        return adelie.glm.multinomial(1.0 * (case.y[:, None] == np.arange(classes))), case.n * classes
    if case.trials is not None:
        return adelie.glm.binomial(case.y / case.trials, weights=case.trials / case.trials.sum()), case.trials.sum()
    return getattr(adelie.glm, case.family)(case.y), case.n
