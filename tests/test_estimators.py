"""The estimators as scikit-learn and its users expect them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import bicsel
from bicsel import BICClassifier, BICRegressor, InputError

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 6))
Y = 3 * X[:, 1] - 2 * X[:, 4] + rng.normal(size=150)


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([BICRegressor(), BICClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_select():
    options = {"method": bicsel.SCAD(a=3), "criterion": "bic", "keep": [0]}
    model, selection = BICRegressor(**options).fit(X, Y), bicsel.select(X, Y, **options)
    assert model.get_support(indices=True).tolist() == list(selection.support)
    assert np.array_equal(model.predict(X), selection.predict(X))
    assert X @ model.coef_ + model.intercept_ == pytest.approx(model.predict(X))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_two_values_are_still_a_regression():
    assert BICRegressor().fit(X, Y > 0).selection_.family == "gaussian"


def test_pipeline_in_a_parallel_search():
    pipeline = make_pipeline(BICRegressor(), LinearRegression())
    search = GridSearchCV(pipeline, {"bicregressor__max_terms": [1, 2]}, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_estimator_[0].get_feature_names_out().tolist() == ["x1", "x4"]


@pytest.mark.parametrize(("library", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_frames_with_text(library, frame):
    table = frame({"a": X[:, 0], "side": np.where(X[:, 1] > 0, "up", "down"), "b": X[:, 4]})
    model = BICRegressor().set_output(transform=library).fit(table, Y)
    assert list(model.transform(table).columns) == ["side", "b"]
    assert model.score(table, Y) > 0.6
    assert not hasattr(model, "coef_")


def test_sample_weight_repeats_rows():
    counts = np.arange(150) % 3
    repeated = BICRegressor().fit(X.repeat(counts, axis=0), Y.repeat(counts))
    assert BICRegressor().fit(X, Y, sample_weight=counts).coef_ == pytest.approx(repeated.coef_)
    with pytest.raises(InputError, match="sample_weight"):
        BICRegressor().fit(X, Y, sample_weight=np.full(150, 1 / 150))


def test_missing_values_on_request():
    gappy = X.copy()
    gappy[::10, 1] = np.nan
    assert np.isfinite(BICRegressor(missing="impute").fit(gappy, Y).predict(gappy)).all()


@pytest.mark.parametrize("classes", [("ill", "well"), (" b", "a"), (-1, 1), (False, True)])
def test_the_classifier_gives_back_its_labels(classes):
    labels = np.where(Y > 0, *classes)
    model = BICClassifier().fit(X, labels)
    assert np.array_equal(model.get_support(indices=True), bicsel.select(X, Y > 0).support)
    assert model.score(X, labels) > 0.85
    assert np.array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert (X @ model.coef_.T + model.intercept_).ravel() == pytest.approx(model.decision_function(X))
