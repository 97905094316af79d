"""abess's subset search under its own EBIC, over every size or by golden section."""

import abess
import numpy as np

VERSION = abess.__version__
MODELS = {
    "gaussian": abess.LinearRegression,
    "binomial": abess.LogisticRegression,
    "poisson": abess.PoissonRegression,
    "cox": abess.CoxPHSurvivalAnalysis,
    "multinomial": abess.MultinomialRegression,
    "ordinal": abess.OrdinalRegression,
    "gamma": abess.GammaRegression,
}


def prepare(case, golden=False, cap="own"):
    """`cap` is a size, "common" or "own". Its own is mostly the lower one: faster, but blind to dense truths."""
    own_cap = max(1, int(case.n / (np.log(np.log(case.n)) * np.log(case.p))))
    cap = min(case.max_terms, {"own": own_cap, "common": case.max_terms}.get(cap, cap))
    sizes = {"path_type": "gs", "s_min": 0, "s_max": cap} if golden else {"support_size": range(cap + 1)}
    y = np.c_[case.y, case.event] if case.family == "cox" else case.y
    varying = np.flatnonzero(np.ptp(case.X, axis=0))  # it refuses a constant column
    X = np.ascontiguousarray(case.X[:, varying])
    groups = None if case.groups is None else case.groups[varying]

    def call():
        model = MODELS[case.family](ic_type="ebic", group=groups, thread=0, **sizes)
        coef = model.fit(X, y, sample_weight=case.weights).coef_
        return {"support": varying[coef.reshape(len(varying), -1).any(axis=1)]}

    return call
