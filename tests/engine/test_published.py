"""Answers that others have printed or certified."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import linalg

import bicsel
from bicsel.cli import main

NIST = ["filip", "longley", "norris", "pontius", *(f"wampler{i}" for i in range(1, 6))]


@pytest.mark.parametrize(
    ("column", "criterion"), [("ols", None), ("alasso_gcv", "gcv"), ("alasso_bic", "modified-bic")]
)
def test_the_salary_table_of_wang_li_and_leng(shared_data, column, criterion):
    data, table = pl.read_csv(shared_data("bank_design.csv")), pl.read_csv(shared_data("bank_table1_published.csv"))
    options = {"method": "adaptive-lasso", "criterion": criterion} if criterion else {"keep": data.columns[:-1]}
    selection = bicsel.select(data, "Salary", **options)
    assert [selection.coef.get(term, 0) for term in table["term"]] == pytest.approx(table[column].to_list(), abs=1e-3)
    if column == "alasso_bic":
        assert (selection.df, selection.deviance) == (12, pytest.approx(2410.368, abs=1e-3))


@pytest.mark.parametrize("name", NIST)
def test_kept_columns_are_solved_within_a_digit_of_qr(shared_data, name):
    certified = json.loads(shared_data("nist/certified.json").read_text())[name]
    data = np.loadtxt(shared_data(f"nist/{name}.csv"), delimiter=",", skiprows=1)
    X, y = data[:, 1:] if name == "longley" else data[:, 1:] ** np.array(certified["terms"][1:]), data[:, 0]
    q, r = np.linalg.qr(np.column_stack([np.ones(len(y)), X]))
    selection = bicsel.select(X, y, keep=list(range(X.shape[1])))

    def error(coef):
        return np.abs(np.divide(coef, certified["coef"]) - 1).max()

    assert error([selection.intercept, *selection.coef.values()]) < 10 * error(linalg.solve_triangular(r, q.T @ y))


@pytest.mark.parametrize("method", ["subset", "auto"])
def test_hitters(shared_data, method):
    selection = bicsel.select(pl.read_csv(shared_data("hitters.csv")), "Salary", method=method, criterion="bic")
    published = {
        "AtBat": -1.8685892,
        "Hits": 7.6043976,
        "Walks": 3.6976468,
        "CRBI": 0.6430169,
        "Division[W]": -122.9515338,
        "PutOuts": 0.2643076,
    }
    assert dict(selection.coef) == pytest.approx(published, abs=1e-7)
    assert selection.intercept == pytest.approx(91.5117981, abs=1e-7)
    assert selection.proven or method == "auto"


def test_the_best_seven_hitters_columns_that_steps_miss(shared_data):
    data = pl.read_csv(shared_data("hitters.csv"))
    selection = bicsel.select(data, "Salary", method="subset", criterion=bicsel.ModifiedBIC(cn=1e-6), max_terms=7)
    assert selection.terms == ["Hits", "Walks", "CAtBat", "CHits", "CHmRun", "Division", "PutOuts"]


@pytest.mark.parametrize("method", ["subset", "auto"])
@pytest.mark.parametrize(
    ("file", "response", "options", "terms"),
    [
        ("diabetes10.csv", "y", {}, "sex bmi map hdl ltg"),
        ("prostate.csv", "lpsa", {"exclude": ["train"]}, "lcavol lweight svi"),
        ("saheart.csv", "chd", {}, "tobacco ldl famhist typea age"),
    ],
)
def test_best_subsets_by_bic(shared_data, method, file, response, options, terms):
    selection = bicsel.select(pl.read_csv(shared_data(file)), response, method=method, criterion="bic", **options)
    assert selection.terms == terms.split()
    assert selection.proven or method == "auto"


def test_collinear_diabetes_reaches_the_best_known_model(shared_data):
    selection = bicsel.select(pl.read_csv(shared_data("diabetes64.csv")), "y", criterion="bic")
    assert (selection.df, selection.deviance) == (7, pytest.approx(1221328.328, abs=1e-3))


def test_riboflavin_from_python_and_the_command(shared_data, capsys):
    file = shared_data("riboflavin.csv.gz")
    selection = bicsel.select(pl.read_csv(file), "y")
    assert 1 <= len(selection.terms) <= 12
    assert selection.deviance < 0.65 * selection.record.null_deviance
    assert main(["select", str(file), "--response", "y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["terms"] == selection.terms


def test_overdispersed_article_counts(shared_data):
    selection = bicsel.select(pl.read_csv(shared_data("biochemists.csv")), "art", family="poisson")
    assert "ment" in selection.terms
    assert "phd" not in selection.terms
    assert 1.7 < selection.record.dispersion < 2


def test_veterans_survival(shared_data):
    selection = bicsel.select(pl.read_csv(shared_data("veteran.csv")), ("time", "status"))
    assert {"karno"} <= set(selection.terms) <= {"karno", "celltype"}
    assert selection.coef["karno"] == pytest.approx(-0.032, abs=0.003)
    assert selection.record.parts["n"] == 128


def test_curves_on_the_rat_eye_data(shared_data):
    selection = bicsel.select(pl.read_csv(shared_data("trim32.csv")), "y", smooth="all")
    assert 1 <= len(selection.terms) <= 10
    assert selection.deviance < 0.7 * selection.record.null_deviance


@pytest.mark.parametrize("method", ["auto", "stepwise", "lasso"])
def test_house_prices_with_overlapping_factors(shared_data, method):
    data = pl.read_csv(shared_data("ames.csv"), infer_schema_length=None)
    selection = bicsel.select(data, "Sale_Price", method=method)
    residuals = data["Sale_Price"].to_numpy() - selection.predict(data)
    assert "Neighborhood" in selection.terms
    assert selection.deviance == pytest.approx(residuals @ residuals, rel=1e-8)
    assert selection.deviance < 0.2 * selection.record.null_deviance
