"""Saving and loading."""

import json
import math
import pickle
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from msgspec.structs import replace

import bicsel
from bicsel import InputError
from bicsel.model import storage

# Files that version 1 wrote. They are never written again: every later release must read them as they are.
VERSION_1 = Path(__file__).parent / "model_files" / "version_1"
KINDS = ("linear", "factor", "group", "smooth", "binomial", "poisson", "cox")


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_files_still_predict(kind):
    expected = json.loads((VERSION_1 / "expected.json").read_text())
    selection = bicsel.load(VERSION_1 / f"{kind}.json")
    assert selection.predict(expected["data"]) == pytest.approx(expected["predictions"][kind], rel=1e-10)
    assert all(term in selection.summary() for term in selection.terms)
    if kind == "cox":
        curves = selection.survival(expected["data"], expected["times"])
        assert curves == pytest.approx(np.array(expected["survival"]), rel=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_saving_loses_nothing_and_follows_the_schema(kind, tmp_path):
    record = replace(storage.read_record(VERSION_1 / f"{kind}.json"), score=-math.inf, deviance=np.float64(2))
    storage.save(record, tmp_path / "model.json")
    assert storage.read_record(tmp_path / "model.json") == record
    jsonschema.validate(json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail), storage.schema())


def test_what_version_1_pickled_still_predicts():
    stored = pickle.loads((VERSION_1 / "pickled.pkl").read_bytes())
    estimator, cox, X = stored["estimator"], stored["cox"], np.array(stored["X"])
    assert (estimator.method, estimator.criterion) == (bicsel.SCAD(a=3), bicsel.EBIC(0.5))
    assert np.array([estimator.predict(X), cox.predict(X)]) == pytest.approx(np.array(stored["predictions"]), rel=1e-10)
    assert "lambda" in estimator.selection_.summary(details=True)


def test_a_saved_or_pickled_result_has_no_rows(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 20))
    selection = bicsel.select(X, X[:, 3] ** 2 + X[:, 5] + rng.normal(size=5000), smooth=[3])
    selection.save(tmp_path / "model.json")
    assert max((tmp_path / "model.json").stat().st_size, len(pickle.dumps(selection))) < 20_000
    for copy in bicsel.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(selection)):
        assert np.array_equal(copy.predict(X), selection.predict(X))
        assert dict(copy.coef) == dict(selection.coef)


@pytest.mark.parametrize(
    ("kind", "path", "value", "message"),
    [
        ("linear", "format_version", 3, "newer bicsel"),
        ("linear", "format", "other", "not a bicsel model file"),
        ("linear", "record/model/family", "weibull", "damaged.*family"),
        ("linear", "record/model/intercept", "nan", "intercept"),
        ("linear", "record/model/width", 0, "position"),
        ("linear", "record/model/terms/0/columns/0/coef", [1, 2], "number of coefficients"),
        ("linear", "record/refit/coef", [1], "refit"),
        ("factor", "record/model/terms/0/columns/0/fill", "nowhere", "fill"),
        ("smooth", "record/model/terms/0/columns/0/spline/order", 0, "knots"),
        ("binomial", "record/model/labels", None, "two labels"),
        ("cox", "record/model/baseline/times", [1], "baseline"),
    ],
)
def test_an_altered_file_is_refused(kind, path, value, message, tmp_path):
    content = node = json.loads((VERSION_1 / f"{kind}.json").read_text())
    *parents, key = path.split("/")
    for parent in parents:
        node = node[int(parent) if parent.isdecimal() else parent]
    node[key] = value
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        bicsel.load(tmp_path / "model.json")


@pytest.mark.parametrize(("length", "message"), [(0, "not a bicsel model file"), (60, "cut short"), (-3, "cut short")])
def test_a_truncated_file_is_refused(length, message, tmp_path):
    (tmp_path / "model.json").write_bytes((VERSION_1 / "linear.json").read_bytes()[:length])
    with pytest.raises(InputError, match=message):
        bicsel.load(tmp_path / "model.json")


def test_a_version_2_file_predicts_as_the_manual_says():
    path = VERSION_1.with_name("version_2") / "effects.json"
    model = json.loads(path.read_text())["record"]["model"]
    (ward, shift), (slope,) = model["effects"], model["terms"][0]["columns"][0]["coef"]
    eta = model["intercept"] + slope + shift["values"][shift["levels"].index("night")]
    expected = np.exp([eta + ward["values"][ward["levels"].index("w2")], eta + ward["variance"] / 2])
    found = bicsel.load(path).predict({"x": [1.0, 1.0], "ward": ["w2", "new"], "shift": ["night", "night"]})
    assert found == pytest.approx(expected)
