"""Predictions, the model file, the evidence and the fronts, where rows are dependent."""

import json

import jsonschema
import numpy as np
import pandas as pd
import pytest
from scipy import special

import bicsel
from bicsel.cli import main
from bicsel.data import Rows, Time
from bicsel.errors import PredictionWarning
from bicsel.inference.candidates import coefficient_paths
from bicsel.model.storage import schema


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_new_cluster_gets_the_mean_over_clusters(schools, family, tmp_path):
    table = schools(family=family)
    found = bicsel.select(table, "y", family=family, clusters="school")
    eta = found.intercept + table[found.terms].to_numpy() @ list(found.coef.values())
    effects = special.ndtri((np.arange(20_000) + 0.5) / 20_000) * found.noise.parameters["variance[school]"] ** 0.5
    mean = {"gaussian": np.array, "binomial": special.expit, "poisson": np.exp}[family](eta[:5, None] + effects).mean(
        axis=1
    )
    assert found.predict(table.assign(school="new"))[:5] == pytest.approx(mean, rel=1e-3)
    assert found.predict(table[found.terms])[:5] == pytest.approx(mean, rel=1e-3)
    assert np.var(table.y - found.predict(table)) < 0.9 * np.var(table.y - found.predict(table[found.terms]))
    found.save(path := tmp_path / "model.json")
    jsonschema.validate(content := json.loads(path.read_text()), schema())
    assert content["format_version"] == 2
    assert bicsel.load(path).record == found.record


def test_vectors_are_given_again_to_predict(schools):
    table = schools(columns=4)
    X, y = table.filter(regex="^x").to_numpy(), table.y
    for option in ("clusters", "absorb"):
        by_name, by_vector = (
            bicsel.select(table, "y", **{option: "school"}),
            bicsel.select(X, y, **{option: table.school}),
        )
        assert by_vector.predict(X, **{option: table.school}) == pytest.approx(by_name.predict(table))
    with pytest.raises(bicsel.InputError, match="absorbs 'school'"):
        by_vector.predict(X)
    with pytest.warns(PredictionWarning, match="new or missing in 400 rows"):
        assert by_name.predict(table.assign(school="new")).mean() == pytest.approx(y.mean())


def test_survival_curves_of_known_clusters_expect_the_events_that_were_seen(schools):
    table = schools(columns=4, family="cox").assign(died=1)
    for option in ("clusters", "absorb"):
        found = bicsel.select(table, ("y", "died"), **{option: "school"})
        assert -np.log(found.survival(table, table.y).diagonal()).sum() == pytest.approx(400, rel=1e-3)


def test_noise_is_improbable(schools):
    for options in ({}, {"criterion": "bic", "clusters": "school"}, {"method": "lasso"}):
        chances = bicsel.select(schools(), "y", **options).inclusion().set_index("term").probability
        assert chances[["x0", "x1"]].min() > 0.99
        assert chances.drop(["x0", "x1"]).max() < 0.5


def test_random_walks_predict_nothing(walks):
    found = bicsel.evaluate(walks(effect=0), "y")
    assert abs(found.explained) < 0.1
    assert "forward in time" in str(found)
    assert bicsel.evaluate(walks(effect=3), "y", time="month").explained > 0.5


def test_folds_in_time_never_train_on_the_future():
    times = np.random.default_rng(0).integers(40, size=300).astype(float)
    folds = Rows(300, time=Time("t", times)).folds(5, np.random.default_rng(0), None)
    assert len(folds) == 5
    assert all(times[training > 0].max() < times[held > 0].min() for training, held in folds)


def test_cross_validation_and_stability_hold_out_whole_clusters(schools):
    table = schools()
    clustered = bicsel.select(table, "y", criterion="cv", clusters="school")
    assert 2 * len(clustered.terms) < len(bicsel.select(table, "y", criterion="cv", exclude="school").terms)
    shares = bicsel.stability(table, "y", samples=10).set_index("term").frequency
    assert shares.drop(["x0", "x1"]).max() < 0.3 < shares[["x0", "x1"]].min()


def test_the_effect_of_a_clusters_own_column_has_a_wide_interval(schools):
    table = schools(1, columns=8)
    found, ignoring = (
        bicsel.effect(table, "y", "x0"),
        bicsel.effect(table, "y", "x0", exclude="school", dependence="none"),
    )
    assert found.interval[0] < 1.5 < found.interval[1]
    assert found.std_error > 1.5 * ignoring.std_error
    assert "clusters in 'school'" in str(found)


def test_the_command_and_the_estimators(schools, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = schools(columns=6).assign(year=np.arange(400) % 10, school=lambda d: "0" + d.school.str[1:])
    table.to_csv("panel.csv", index=False)
    words = "select panel.csv --response y --absorb year --clusters school --time year --save m.json --report r.html"
    assert main(words.split()) == 0
    assert "Rows are clustered by school (40 clusters)" in " ".join(capsys.readouterr().out.split())
    assert "restricted maximum likelihood" in (tmp_path / "r.html").read_text()
    assert main(["predict", "m.json", "panel.csv", "--output", "p.csv"]) == 0
    estimator = bicsel.BICRegressor(absorb="year", clusters="school", time="year").fit(table.drop(columns="y"), table.y)
    assert pd.read_csv("p.csv").prediction.to_numpy() == pytest.approx(
        estimator.predict(table.drop(columns="y")), abs=1e-4
    )


def test_the_path_shows_effects_of_one_standard_deviation(walks):
    table = walks()
    found = bicsel.select(table, "y", time="month")
    steps, effects, names = coefficient_paths(found._result)
    assert effects[steps["selected"], names.index("x0")] == pytest.approx(found.coef["x0"] * table.x0.std(), rel=0.02)
