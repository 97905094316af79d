"""scikit-learn's lasso path, on the Gram matrix where rows outnumber columns."""

import numpy as np
import sklearn
from sklearn.linear_model import lasso_path

from benchmarks.tools import walk

VERSION = sklearn.__version__


def prepare(case):
    tall = case.n > case.p

    def fits():
        mean, y = case.X.mean(0), case.y - case.y.mean()
        products, total, coef = y @ case.X, y @ y, None
        X = case.X if tall else case.X - mean
        gram = X.T @ X - case.n * np.outer(mean, mean) if tall else False
        given = {"precompute": gram, "Xy": products if tall else None, "check_input": False, "copy_X": False}
        for alphas in np.array_split(walk.lambdas(case, products), 1 if case.max_terms == case.p else 10):
            coefs = lasso_path(X, y, alphas=alphas, coef_init=coef, **given)[1]
            used = np.flatnonzero(coefs.any(1))
            b = coefs[used]
            if tall:
                rss = total - 2 * products[used] @ b + np.sum(b * (gram[np.ix_(used, used)] @ b), 0)
            else:
                rss = np.sum((y[:, None] - X[:, used] @ b) ** 2, 0)
            yield from zip(coefs.T, rss, strict=True)
            coef = coefs[:, -1].copy()

    return lambda: walk.select(case, fits())
