from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from bicsel.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status, capsys.readouterr()
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def trial(tmp_path):
    """A table with a response of each family, also saved as trial.csv. Dose, age and site matter."""
    rng = np.random.default_rng(0)
    dose, age, noise = rng.uniform(-1, 1, (3, 400))
    site = rng.choice(["north", "south", "west"], 400)
    eta = 1.5 * dose + 2 * age**2 + 1.5 * (site == "south") - 1
    exposure = rng.uniform(0, 1, 400)
    table = pl.DataFrame(
        {
            "dose": dose,
            "age": age,
            "site": site,
            "noise": noise,
            "y": eta + rng.normal(0, 0.3, 400),
            "y_cured": np.where(eta + rng.logistic(size=400) > 0, "yes", "no"),
            "y_visits": rng.poisson(np.exp(eta + exposure)),
            "y_exposure": exposure,
            "y_days": rng.exponential(np.exp(-eta)),
            "y_died": rng.random(400) < 0.8,
        }
    )
    table.write_csv(tmp_path / "trial.csv")
    return table
