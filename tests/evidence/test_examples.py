import runpy
from pathlib import Path

import polars as pl


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))


def test_table_1_reproduces_but_for_scad(shared_data):
    script, published = example("table1"), pl.read_csv(shared_data("bank_table1_published.csv"))
    table = script["table1"](script["design"](pl.read_csv(shared_data("bank_raw.csv"), infer_schema_length=None)))
    for column in ("ols", "alasso_gcv", "alasso_bic"):
        assert (table[column] - published[column]).abs().max() < 0.0005


def test_the_modified_bic_is_right_far_more_often_than_gcv():
    results = pl.DataFrame(example("figure1")["simulate"](1, 1600, 15))
    shares = dict(results.group_by("fit").agg(pl.mean("correct")).rows())
    assert min(shares["adaptive lasso, BIC"], shares["SCAD, BIC"], shares["bicsel default"]) > 0.8
    assert max(shares["adaptive lasso, GCV"], shares["SCAD, GCV"]) < 0.8


def test_the_semiparametric_bic_admits_no_false_curve():
    rows = pl.DataFrame([row for sample in range(2) for row in example("additive")["simulate"](200, "uniform", sample)])
    assert rows.filter(fit="subsets, semiparametric BIC")["false"].to_list() == [0, 0]
