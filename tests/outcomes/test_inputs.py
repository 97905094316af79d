"""How a response is read, and what is said of one that cannot be."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bicsel
from bicsel import InputError

GRADES = ["none", "mild", "severe"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, z = rng.standard_normal((2, 240))
    grade, stop = np.searchsorted([-1, 1], 2 * x + rng.logistic(size=240)), 1 + rng.exponential(np.exp(-x))
    return pd.DataFrame({
        "x": x, "z": z, "grade": np.array(GRADES)[grade], "status": rng.choice(3, 240, p=[0.2, 0.1, 0.7]),
        "start": rng.random(240), "stop": stop, "centre": np.array(list("abcd"))[np.arange(240) // 60],
        "cost": np.exp(x) * rng.gamma(2, 1, 240), "hits": rng.binomial(9, 1 / (1 + np.exp(-x))), "tries": 9,
    })  # fmt: skip


def select(table, y, *more, **options):
    named = [*np.atleast_1d(y).tolist(), *(options[role] for role in ("trials", "strata") if role in options)]
    return bicsel.select(table[["x", "z", *more, *named]], y, **options)


def test_the_family_follows_the_responses_type(table):
    X, ordered = table[["x", "z"]], pd.Categorical(table.grade, GRADES, ordered=True)
    assert select(table, "grade").classes == ("mild", "none", "severe")  # "none" is no gap here
    assert select(table, "grade").family == bicsel.select(X, ordered.as_unordered()).family == "multinomial"
    fits = [
        bicsel.select(X, ordered),
        bicsel.select(X, pl.Series(table.grade.tolist(), dtype=pl.Enum(GRADES))),
        bicsel.select(X, ordered.as_unordered(), family="ordinal"),
        select(table, "grade", order=["None", "Mild", "Severe", "fatal"]),
    ]
    assert {(each.family, each.classes, each.score) for each in fits} == {("ordinal", tuple(GRADES), fits[0].score)}
    assert bicsel.select(X, ordered.codes, family="ordinal").cutpoints == fits[0].cutpoints


def test_a_gap_among_classes_is_no_class(table):
    table.loc[:4, "grade"] = ["NA", "", None, "n/a", "?"]
    selection = select(table, "grade")
    assert (selection.rows_used, len(selection.classes)) == (235, 3)
    assert np.isnan(selection.residuals()[:5]).all()


def test_value_labels_of_a_stata_file_are_not_taken_for_an_order(table, tmp_path, capsys):
    from bicsel.cli import main

    table[["x", "z"]].assign(grade=pd.Categorical(table.grade, GRADES)).to_stata(tmp_path / "a.dta", write_index=False)
    assert main(["select", str(tmp_path / "a.dta"), "--response", "grade"]) == 0
    assert "(3 classes, each against 'none')" in capsys.readouterr().out
    assert main(["select", str(tmp_path / "a.dta"), "--response", "grade", "--family", "ordinal"]) == 0
    assert "'none' < 'mild' < 'severe'" in capsys.readouterr().out


def test_event_value_names_the_event(table):
    died = table.assign(status=table.status == 2)
    for value in (2, 2.0, "2"):
        assert select(table, ("stop", "status"), event_value=value).coef == select(died, ("stop", "status")).coef
    severe = select(table, "grade", event_value="Severe")
    assert severe.classes == ("not severe", "severe")
    assert severe.coef == select(table.assign(grade=table.grade == "severe"), "grade").coef
    flipped = select(table.assign(grade=table.grade == "severe"), "grade", event_value="false")
    assert flipped.coef["x"] == pytest.approx(-severe.coef["x"])


@pytest.mark.parametrize("options", [{}, {"order": [*GRADES, "fatal"]}])
def test_a_class_with_one_row(table, options):
    table.loc[table.x.idxmax(), "grade"] = "fatal"
    for more in ({}, {"method": "lasso"}, {"criterion": "cv"}):
        selection = select(table, "grade", **options, **more)
        assert "x" in selection.terms
        assert "class 'fatal'" in " ".join(selection.notes)
        assert np.abs(list(selection.coef.values())).max() < 30
    errors = bicsel.evaluate(table[["x", "z"]], table.grade, folds=4, **options)
    assert errors.metrics["log_loss"] < errors.baseline["log_loss"] < 1.2
    assert errors.fold_of[table.x.idxmax()] == 0
    assert bicsel.stability(table[["x", "z"]], table.grade, samples=6, **options).frequency[0] == 1


def test_grades_that_a_column_separates(table):
    table["grade"] = np.searchsorted([-0.5, 0.5], table.x)
    selection = select(table, "grade", family="ordinal")
    assert selection.terms == ["x"]
    assert "Firth" in selection.notes[0]
    assert np.mean(selection.predict(table).argmax(axis=1) == table.grade) > 0.98


@pytest.mark.parametrize("y", [("stop", "status"), ("start", "stop", "status"), "status"])
def test_a_stratum_with_no_event_says_nothing(table, y):
    table["status"] = (table.grade == "severe") * (table.centre != "d")
    whole, rest = (select(part, y, strata="centre", keep="x") for part in (table, table[table.centre != "d"]))
    assert dict(whole.coef) == pytest.approx(dict(rest.coef))
    assert "1 of 4" in whole.notes[0]
    if y != "status":
        assert whole.survival(table.tail(1), [5.0]).tolist() == [[1.0]]


def test_what_a_stratum_shares_is_left_out(table):
    table["size"] = table.centre.map({"a": 10.1, "b": 20.7, "c": 15.2, "d": 1e6})
    table["shifted"] = table.x + table["size"]
    found = select(table, ("stop", "status"), "size", "shifted", strata="centre", event_value=2)
    assert "within each stratum: 'size'" in found.notes[0]
    kept = select(table, ("stop", "status"), "size", strata="centre", event_value=2, keep="size")
    assert dict(kept.coef) == pytest.approx({"x": found.coef["x"], "size": 0})


def test_two_columns_of_strata_are_crossed(table):
    table["sex"] = np.arange(240) % 2
    options = {"y": ("stop", "status"), "event_value": 2}
    two = bicsel.select(table[["x", "z", "stop", "status", "centre", "sex"]], strata=["centre", "sex"], **options)
    joined = table.centre + table.sex.astype(str)
    one = bicsel.select(table[["x", "z", "stop", "status"]], strata=joined, **options)
    assert two.survival(table, [1.5, 3]) == pytest.approx(one.survival(table, [1.5, 3], strata=joined))
    with pytest.raises(InputError, match=r"stratum of row 1 .* is missing or new"):
        two.survival(table.assign(sex=7), [1.5])
    with pytest.raises(InputError, match="differs by 'sex'"):
        two.survival(table[["x", "centre"]], [1.5])


def test_rows_with_no_trials_are_dropped(table):
    table.loc[:2, ["hits", "tries"]] = 0
    selection = select(table, "hits", trials="tries")
    assert (selection.family, selection.terms, selection.rows_used) == ("binomial", ["x"], 237)


@pytest.mark.parametrize(
    ("cell", "y", "options", "message"),
    [
        (("cost", 0), "cost", {"family": "gamma"}, "'cost' has 0 in row 4. Family 'gamma' needs amounts above zero"),
        (("start", 99), ("start", "stop", "status"), {"event_value": 2}, "row 4. That is before its start in 'start'"),
        (None, ("stop", "status"), {}, "has 2 in row .*event_value"),
        (None, ("stop", "status"), {"event_value": "dead"}, "no row of 'status' has it: 0, 1, 2"),
        (("hits", 10), "hits", {"trials": "tries"}, "has 10 in row 4. That is more than its trials"),
        (("tries", 0), "hits", {"trials": "tries"}, "row 4. That is more than its trials"),
        (("hits", 0.35), "hits", {"trials": "tries"}, "number of successes, not a share"),
        (("tries", -1), "hits", {"trials": "tries"}, "cannot be negative"),
        (None, "hits", {"family": "binomial"}, "give trials"),
        (None, "hits", {"family": "poisson", "trials": "tries"}, "trials is for family 'binomial'"),
        (None, "cost", {"strata": "centre"}, "strata is for family 'binomial' or 'cox'.*absorb"),
        (None, "centre", {"strata": "tries", "event_value": "a", "weights": np.arange(1, 241)}, "need one weight"),
        (None, "grade", {"family": "ordinal"}, "order of the classes in 'grade' is not known"),
        (None, "grade", {"order": ["none", "mild"]}, "has 'severe', which order lacks"),
        (None, "grade", {"order": "none,mild,severe"}, "takes a list"),
        (None, "grade", {"order": [*GRADES, "mild"]}, "twice"),
        (("grade", "Mild"), "grade", {}, "both 'Mild' and 'mild'"),
        (("grade", "Severe"), "grade", {"event_value": "severe"}, "both 'severe' and 'Severe'"),
        (None, "cost", {"family": "multinomial"}, "240 values"),
        (None, "grade", {"offset": np.ones(240)}, "offset has no meaning"),
        (None, "cost", {"family": bicsel.Quantile(0.999)}, "at least 1,000 rows"),
        (None, "cost", {"family": bicsel.Quantile}, "with brackets"),
    ],
)
def test_bad_input_is_named(table, cell, y, options, message):
    if cell is not None:
        table[cell[0]] = [cell[1] if row == 3 else value for row, value in enumerate(table[cell[0]])]
    with pytest.raises(InputError, match=message):
        select(table, y, **options)


@pytest.mark.parametrize("family", ["gaussian", "negative-binomial"])
def test_a_wild_cell_in_a_rare_indicator_costs_one_row_and_no_term(family):
    random = np.random.default_rng(3)
    X = (random.random((2000, 12)) < 0.015) * 1.0
    X[:100, 0] = 0  # so that its first rows show nothing
    eta = X[:, :2] @ [2.5, 3.0]
    y = eta + random.normal(size=2000) if family == "gaussian" else random.poisson(400 * np.exp(eta))
    X[500, 0] = 999
    found = bicsel.select(X, y, family=family)
    assert found.terms == ["x0", "x1"]
    assert [(cell.row, cell.column) for cell in found.noise.set_aside] == [(500, "x0")]


def test_a_quantile_of_costs_with_many_zeros_takes_few_false_terms():
    false = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.choice([-1.0, 1.0], (128, 100))
        y = (random.random(128) < 0.6) * np.exp(1.4 * X[:, 0] + 1.2 * X[:, 1] + random.normal(size=128))
        false += len(set(bicsel.select(X, y, family="quantile").terms) - {"x0", "x1"})
    assert false <= 2


def test_a_wild_cell_is_not_set_aside_with_the_only_row_of_a_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = np.array(["a", "b", "c"])[(np.outer(X[:, 0], [-2, 0, 2]) + random.gumbel(size=(200, 3))).argmax(axis=1)]
    X[0, 0], y[0] = 999, "d"
    assert bicsel.select(X, y, keep=0).predict(X).shape == (200, 4)
