import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def clinic():
    """Predictors of every kind, and a response of each family. Dose, age (as a curve) and site matter."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 5)), columns=["dose", "age", "height", "left", "right"])
    X["site"] = rng.choice(["north", "south", "west"], 300)
    eta = (1.5 * X.dose + 2.5 * X.age**2 + 1.5 * (X.site == "south") - 1).to_numpy()
    return X, {
        "gaussian": eta + rng.normal(0, 0.7, 300),
        "binomial": (eta + rng.logistic(size=300) > 0).astype(int),
        "poisson": rng.poisson(np.exp(eta / 2)),
        "cox": (rng.exponential(np.exp(-eta)), rng.random(300) < 0.8),
    }


@pytest.fixture(params=["gaussian", "binomial", "poisson", "cox"])
def family(request):
    return request.param
