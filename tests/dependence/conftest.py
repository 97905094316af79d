import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def schools():
    """A function that draws 40 schools of 10. Even columns describe the school; x0 and x1 matter."""

    def draw(seed=0, columns=30, family="gaussian"):
        rng, school = np.random.default_rng(seed), np.repeat(np.arange(40), 10)
        X = rng.standard_normal((40, columns))[school]
        X[:, 1::2] = X[:, 1::2] / 2 + rng.standard_normal((400, columns // 2))
        eta = 1.5 * X[:, 0] - X[:, 1] + rng.standard_normal(40)[school]
        y = {
            "gaussian": eta + rng.standard_normal(400),
            "binomial": (eta + rng.logistic(size=400) > 0) * 1,
            "poisson": rng.poisson(np.exp(eta / 2)),
            "cox": rng.exponential(np.exp(-eta)),
        }[family]
        return pd.DataFrame(X).add_prefix("x").assign(school=[f"s{at}" for at in school], y=y)

    return draw


@pytest.fixture
def walks():
    """A function that draws 200 months of random walks, of which x0 may matter."""

    def draw(seed=0, effect=1.0):
        steps = np.random.default_rng(seed).standard_normal((200, 31)).cumsum(axis=0)
        table = pd.DataFrame(steps[:, 1:]).add_prefix("x").assign(y=steps[:, 0] + effect * steps[:, 1])
        return table.assign(month=pd.date_range("2000-01-01", periods=200, freq="MS"))

    return draw
