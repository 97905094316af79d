"""`bicsel predict`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bicsel


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ("y", {"smooth": "all"}),
        ("y_cured", {}),
        ("y_visits", {"family": "poisson", "offset": "y_exposure"}),
        (("y_days", "y_died"), {}),
    ],
)
def test_it_equals_prediction_in_memory(command, trial, y, options):
    selection = bicsel.select(trial, y, exclude="y*", **options)
    selection.save("model.json")
    trial[::-1, ::-1].drop("noise").write_csv("new.csv")
    assert command("predict", "model.json", "new.csv", "--output", "out.csv").out == ""
    assert pl.read_csv("out.csv")["prediction"].to_numpy()[::-1] == pytest.approx(selection.predict(trial), rel=1e-12)


def test_every_row_gets_a_line_and_odd_rows_a_note(command, trial):
    bicsel.select(trial, "y", exclude="y_*", smooth="age").save("model.json")
    Path("new.csv").write_text("who,dose,age,site\n=1+1,0,0,west\n007,,0,west\n-3,0,9,north\n")
    result = command("predict", "model.json", "new.csv", "--id", "who")
    table = pl.read_csv(result.out.encode())
    assert table["who"].to_list() == ["'=1+1", "007", "-3"]
    assert table["prediction"].is_nan().to_list() == [False, True, False]
    assert [line[:14] for line in result.err.splitlines()] == ["Note: In 1 row", "Note: No predi"]


def test_a_failure_leaves_the_old_output(command, trial):
    bicsel.select(trial, "y", exclude="y_*").save("model.json")
    Path("new.csv").write_text("dose,age,site\n0,0,east\n")
    Path("out.csv").write_text("old")
    assert (
        "'site' has the level 'east'"
        in command("predict", "model.json", "new.csv", "--output", "out.csv", status=2).err
    )
    assert Path("out.csv").read_text() == "old"


def test_survival_curves(command, trial):
    command("select", "trial.csv", "--response", "y_days", "--event", "y_died", "--exclude", "y*", "--save", "m.json")
    table = pl.read_csv(command("predict", "m.json", "trial.csv", "--times", "0,1,2").out.encode())
    assert table.columns == ["prediction", "survival_0", "survival_1", "survival_2"]
    risk, *curves = table.to_numpy().T
    assert (curves[0] == 1).all()
    assert (np.diff(curves, axis=0) < 0).all()
    assert np.log(curves[1]) / risk == pytest.approx(np.log(curves[1][0]) / risk[0])
