"""Pairs and formulas in the evidence, the model file, the plots, the estimators and the command."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bicsel
from bicsel.cli import main


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((500, 25))).add_prefix("v")
    frame = frame.assign(age=rng.uniform(30, 80, 500), arm=rng.choice(["drug", "placebo", "sham"], 500))
    eta = (frame.arm == "drug") * (frame.age - 55) / 8 + frame.v1 * frame.v2 + frame.v3
    return frame.assign(y=eta + rng.standard_normal(500))


@pytest.fixture(scope="module")
def selection(trial):
    return bicsel.select(trial, "y", interactions="all")


def test_the_summary_and_the_tables_have_the_pairs(trial, selection):
    assert set(selection.terms) == {"v1", "v2", "v3", "age", "arm", "v1:v2", "age:arm"}
    peer = smf.ols("y ~ v1*v2 + v3 + age*arm", trial).fit()
    assert selection.coef["age:arm[sham]"] == pytest.approx(peer.params["age:arm[T.sham]"])
    assert f"{peer.params['arm[T.sham]']:.4g}" in selection.summary()
    assert selection.residuals() == pytest.approx(peer.resid)
    chances = selection.inclusion().set_index("term").probability
    assert chances[selection.terms].min() > 0.99 and chances.drop(selection.terms).max() < 0.5
    for pair in (term for term in chances.index if ":" in term):
        assert chances[pair] <= chances[pair.split(":")].min() + 1e-9
    costs = selection.alternatives().terms.set_index("term").drop_cost
    assert min(costs["v1"], costs["v2"], costs["v1:v2"]) > 100
    assert selection.reselect("ebic").terms == bicsel.select(trial, "y", interactions="all", criterion="ebic").terms


def test_a_pairs_curves_are_differences_of_predictions(trial):
    selection = bicsel.select(trial, "y ~ age*arm + I(age**2) + v3", keep="*")
    table = selection.curve("age:arm", 5)
    rows = pd.DataFrame({"age": table.x, "arm": table["at"].str.removeprefix("arm = "), "v3": 0.0})
    assert len(table) == 15
    assert np.ptp(selection.predict(rows) - table.estimate) < 1e-9
    assert (table.low_ignoring_selection < table.estimate).all()


def test_a_saved_model_is_whole(trial, selection, tmp_path):
    import jsonschema

    from bicsel.model.storage import schema

    for own in (selection, bicsel.select(trial, "y ~ log(age)*C(arm, ref='sham') + v1*v2", missing="impute")):
        own.save(path := tmp_path / "model.json")
        jsonschema.validate(json.loads(path.read_text()), schema())
        for other in (bicsel.load(path), pickle.loads(pickle.dumps(own))):
            assert other.record == own.record
            assert other.predict(trial[["arm", "age", "v3", "v2", "v1"]]) == pytest.approx(own.predict(trial))
            assert other.curve("v1:v2", 3)["estimate"].to_list() == own.curve("v1:v2", 3)["estimate"].to_list()
            assert other.support.tolist() == own.support.tolist()


def test_resamples_find_their_own_pairs(trial):
    shares = bicsel.stability(trial, "y", interactions="all", samples=6).set_index("term").frequency
    assert shares[["v1:v2", "age:arm"]].tolist() == [1, 1]
    plain, paired = (bicsel.evaluate(trial, "y ~ .", folds=3, **more) for more in ({}, {"interactions": "all"}))
    assert plain.explained < 0.5 and paired.explained > 0.65


def test_no_fold_is_told_of_the_pairs_that_all_the_rows_show(trial, monkeypatch):
    from bicsel.inference.study import Study

    tables, select = [], Study.select
    monkeypatch.setattr(Study, "select", lambda self, table: tables.append(table) or select(self, table))
    bicsel.evaluate(trial, "y", interactions="all", folds=2)
    assert [(len(table.names), len(table.products), len(table.smooth)) for table in tables] == [(27, 0, 0)] * 2


@pytest.mark.parametrize(("y", "options"), [("y", {}), ("y", {"interactions": "all"}), ("y ~ . + v2:v1", {})])
def test_the_effect_of_a_pair(trial, y, options):
    effect = bicsel.effect(trial, y, "v2:v1", **options)
    peer = smf.ols(f"y ~ v1:v2 + {' + '.join(effect.controls)}", trial).fit(cov_type="HC3")
    assert (effect.term, effect.estimate) == ("v1:v2", pytest.approx(peer.params["v1:v2"]))
    assert effect.std_error == pytest.approx(peer.bse["v1:v2"], rel=0.05)
    assert {"v1", "v2"} <= set(effect.controls)


def test_a_pair_that_confounds_is_a_control_and_a_parents_effect_is_its_average():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((400, 40))
    X[:, 0] = 2 * X[:, 5] * X[:, 6] + rng.standard_normal(400) / 2
    y = X[:, 0] * (1 + 0.5 * X[:, 9]) + 0.5 * X[:, 5] * X[:, 6] + 2 * rng.standard_normal(400)
    X[:, 9] += 100
    effect = bicsel.effect(X, y, "x0", interactions="all")
    assert {"x5:x6", "x0:x9"} <= set(effect.controls)
    assert effect.interval[0] < 1 < effect.interval[1]
    assert any("depends on 'x9'" in note for note in effect.notes)


def test_the_estimators(trial):
    X, y = trial.drop(columns="y"), trial.y
    fitted = bicsel.BICRegressor(interactions="all").fit(X, y)
    assert fitted.get_feature_names_out().tolist() == ["v1", "v2", "v3", "age", "arm"]
    assert fitted.score(X, y) > 0.7
    assert bicsel.BICClassifier(interactions=["v1"]).fit(X, y > 0).selection_.terms[-1] == "v1:v2"


def test_the_command(trial, selection, tmp_path, capsys):
    data, model, report, plot = (str(tmp_path / name) for name in ("data.csv", "model.json", "report.html", "pair.png"))
    trial.rename(columns={"arm": "<b>arm"}).to_csv(data, index=False)
    flags = ["--interactions", "all", "--json", "--report", report, "--plot", "curve:v1:v2", plot]
    assert main(["select", data, "--response", "y", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["coef"]["v1:v2"] == pytest.approx(selection.coef["v1:v2"])
    page = (tmp_path / "report.html").read_text()
    assert (
        "The pair age:&lt;b&gt;arm" in page
        and "The pair v1:v2" in page
        and "<b>arm" not in page
        and "the effect of v1 depends on v2" in page
    )
    formula = "y ~ v1*v2 + log(age)*C(`<b>arm`)"
    assert main(["select", data, "--formula", formula, "--save", model]) == 0
    capsys.readouterr()
    assert main(["predict", model, data]) == 0
    found = list(map(float, capsys.readouterr().out.split()[1:]))
    assert found == pytest.approx(smf.ols("y ~ v1*v2 + np.log(age)*arm", trial).fit().fittedvalues.tolist())
    assert main(["effect", data, "--formula", formula, "--term", "v1:v2"]) == 0
    assert main(["select", data, "--formula", "y ~ v1 + lg(age)"]) == 2
    assert capsys.readouterr().err.endswith("\n  y ~ v1 + lg(age)\n           ^^\n")
    assert main(["select", data, "--formula", "y"]) == main(["select", data]) == 2
