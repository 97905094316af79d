import json

import polars as pl
import pytest

import bicsel

JOB = ("trial.csv", "--response", "y", "--exclude", "y_*")


def test_select_writes_a_report_a_table_and_plots(command, trial, tmp_path):
    files = "--report r.html --show tidy --output t.tex --plot path p.png --plot curve:age a.svg"
    out = command("select", *JOB, "--smooth", "age", "--reselect", "aic,ebic", *files.split()).out
    assert "std_error_ignoring_selection" in out
    assert "ebic" in out
    for name, start in (("r.html", b"<!doctype"), ("t.tex", b"\\begin"), ("p.png", b"\x89PNG"), ("a.svg", b"<?xml")):
        assert (tmp_path / name).read_bytes().lstrip().startswith(start)


@pytest.mark.parametrize(
    "table", ["glance", "candidates", "alternatives", "runners-up", "sensitivity", "inclusion", "curve:site"]
)
def test_each_table_comes_as_json(command, trial, table):
    assert json.loads(command("select", *JOB, "--show", table, "--json").out)["table"]


def test_the_studies_give_what_the_library_does(command, trial, tmp_path):
    found = json.loads(command("evaluate", *JOB, "--folds", 3, "--seed", 4, "--json").out)
    assert found["metrics"] == pytest.approx(bicsel.evaluate(trial, "y", exclude="y_*", folds=3, seed=4).metrics)
    found = json.loads(command("effect", *JOB, "--term", "dose", "--clusters", "site", "--json").out)["table"][0]
    expected = bicsel.effect(trial, "y", "dose", exclude="y_*", clusters="site").interval
    assert (found["low"], found["high"]) == pytest.approx(expected)
    assert "frequency" in command("stability", *JOB, "--samples", 5, "--output", "s.csv").out
    assert pl.read_csv(tmp_path / "s.csv").equals(bicsel.stability(trial, "y", exclude="y_*", samples=5))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--show tidyy", "Did you mean 'tidy'"),
        ("--output t.csv", "--show"),
        ("--show tidy --output t.doc", ".csv"),
        ("--show tidy --output trial.csv", "overwritten"),
        ("--plot curve c.png", "curve:age"),
        ("--plot path p.doc", ".png"),
        ("--report nowhere/r.html", "does not exist"),
        ("--reselect bick", "Did you mean 'bic'"),
    ],
)
def test_bad_flags(command, trial, flags, message):
    assert message in command("select", *JOB, *flags.split(), status=2).err
