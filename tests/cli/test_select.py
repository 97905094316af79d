"""`bicsel select` and `bicsel demo`."""

import json
from dataclasses import fields

import pytest

import bicsel
from bicsel.options.options import Options

PLAIN = ("select", "trial.csv", "--response", "y", "--exclude", "y_*")


def test_demo(command):
    assert "log_triglycerides" in command("demo").out
    assert {"bmi", "blood_pressure"} <= set(json.loads(command("demo", "--json").out)["terms"])


def test_every_option_has_a_flag(command, capsys):
    with pytest.raises(SystemExit):
        command("select", "--help")
    text = capsys.readouterr().out
    assert all(f"--{option.name.replace('_', '-')}" in text for option in fields(Options))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--method scad(a=3) --criterion ebic(0.5)", {"method": bicsel.SCAD(3), "criterion": bicsel.EBIC(0.5)}),
        ("--method lasso --no-refit --max-terms 1", {"method": "lasso", "refit": False, "max_terms": 1}),
        ("--keep 3 --keep dose,site --smooth all", {"keep": ["noise", "dose", "site"], "smooth": "all"}),
        ("--groups dose=both,n*=both", {"groups": {"dose": "both", "noise": "both"}}),
        ("--method lasso --penalty-factor noise=0", {"method": "lasso", "penalty_factor": {"noise": 0}}),
        ("--weights y_exposure", {"weights": "y_exposure"}),
    ],
)
def test_flags_mean_what_the_options_mean(command, trial, flags, options):
    result = json.loads(command(*PLAIN, "--json", *flags.split()).out)
    expected = bicsel.select(trial, "y", exclude="y_*", **options)
    assert result["terms"] == list(expected.terms)
    assert result["coef"] == pytest.approx(dict(expected.coef))
    assert (result["intercept"], result["score"]) == pytest.approx((expected.intercept, expected.score))
    assert (result["family"], result["proven"], result["rows_read"]) == ("gaussian", expected.proven, 400)


def test_notes_go_to_standard_error(command, trial):
    trial.with_columns(trial["dose"].shift(1)).write_csv("trial.csv")
    result = command(*PLAIN, "--missing", "drop")
    assert "Dropped 1 row" in result.err
    assert "Dropped" not in result.out


def test_names_stay_text(command, trial):
    trial.rename({"dose": "[red]=1+1,\x1b[2J"}).write_csv("trial.csv")
    assert r"[red]=1+1,\x1b[2J" in command(*PLAIN, "--keep", "[red]=1+1,\x1b[2J").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("select", "absent.csv", "--response", "y"), "Cannot read absent.csv"),
        (("select", "trial.csv"), "--response --formula is required"),
        (("select", "trial.csv", "--response", "doze"), "Did you mean 'dose'"),
        (("select", "trial.csv", "--response", "site", "--family", "binomial"), "has 3 values"),
        ((*PLAIN, "--kep", "age"), "Did you mean --keep"),
        ((*PLAIN, "--method", "laso"), "Did you mean 'lasso'"),
        ((*PLAIN, "--method", "scad(b=3)"), "like 'scad(a=3.7)'"),
        ((*PLAIN, "--method", "scad(a=1)"), "above 2"),
        ((*PLAIN, "--criterion", "bic(2)"), "takes no parameters"),
        ((*PLAIN, "--max-terms", "many"), "--max-terms"),
        ((*PLAIN, "--knots", "3"), "no effect"),
        ((*PLAIN, "--family", "cox"), "--event"),
        ((*PLAIN, "--save", "absent/model.json"), "does not exist"),
        ((*PLAIN, "--save", "trial.csv"), "would be overwritten"),
        (("predict", "trial.csv", "trial.csv"), "not a bicsel model file"),
    ],
)
def test_bad_input_gets_one_plain_line(command, trial, arguments, message):
    result = command(*arguments, status=2)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert message in result.err


def test_advice_is_given_in_flags(command, trial):
    trial.with_columns(trial["dose"].shift(200)).write_csv("trial.csv")
    assert "--missing impute" in command(*PLAIN, "--missing", "error", status=2).err


def test_hitters_gives_the_published_model(command, shared_data):
    out = command("select", shared_data("hitters.csv"), "--response", "Salary", "--criterion", "bic", "--json").out
    published = {"AtBat": -1.8685892, "Hits": 7.6043976, "Walks": 3.6976468, "CRBI": 0.6430169, "PutOuts": 0.2643076}
    assert json.loads(out)["coef"] == pytest.approx(published | {"Division[W]": -122.9515338}, rel=1e-6)


@pytest.mark.parametrize(
    ("file", "flags", "found", "absent"),
    [
        ("ames.csv", "--response Sale_Price", "Neighborhood", "Utilities"),
        ("bank_raw.csv", "--response Salary", "JobGrade", "Employee"),
        ("biochemists.csv", "--response art --family poisson", "ment", "phd"),
        ("veteran.csv", "--response time --event status", "karno", "age"),
    ],
)
def test_real_files_need_no_cleaning(command, shared_data, file, flags, found, absent):
    result = json.loads(command("select", shared_data(file), *flags.split(), "--json").out)
    assert found in result["terms"]
    assert absent not in result["terms"]
    assert result["rows_used"] == result["rows_read"]
