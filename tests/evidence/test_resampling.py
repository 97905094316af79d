import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import bicsel
from bicsel.families.concordance import concordant_pairs


@pytest.mark.parametrize(
    ("family", "measure", "peer", "loss"),
    [
        ("gaussian", "mse", LinearRegression(), mean_squared_error),
        ("binomial", "log_loss", LogisticRegression(C=np.inf, tol=1e-9), log_loss),
        ("poisson", "deviance", PoissonRegressor(alpha=0, tol=1e-9), mean_poisson_deviance),
    ],
)
def test_a_fixed_model_has_the_held_out_error_of_scikit_learn(clinic, family, measure, peer, loss):
    X, y = clinic[0][["dose", "age"]], clinic[1][family]
    found = bicsel.evaluate(X, y, family=family, keep="*", folds=5)
    folds = found.fold_of - 1
    method = "predict_proba" if family == "binomial" else "predict"
    predicted = cross_val_predict(peer, X, y, cv=PredefinedSplit(folds), method=method)
    assert found.metrics[measure] == pytest.approx(loss(y, predicted), rel=1e-5)
    assert found.baseline[measure] == pytest.approx(loss(y, np.array([y[folds != f].mean() for f in folds])))


def test_concordance_matches_lifelines_and_the_area_under_the_roc_curve():
    rng = np.random.default_rng(0)
    time, risk, event, weights = *rng.integers(12, size=(2, 200)), rng.integers(2, size=200), rng.random(200)
    assert np.divide(*concordant_pairs(time, event, risk, np.ones(200))) == pytest.approx(
        concordance_index(time, -risk, event)
    )
    assert np.divide(*concordant_pairs(1 - event, event, risk, weights)) == pytest.approx(
        roc_auc_score(event, risk, sample_weight=weights)
    )


def test_wide_noise_has_no_predictive_power_even_under_a_criterion_that_overfits():
    noise = np.random.default_rng(0).standard_normal((60, 1001))
    assert bicsel.evaluate(noise[:, 1:], noise[:, 0], folds=5).explained <= 0.01
    assert bicsel.evaluate(noise[:, 1:], noise[:, 0], folds=5, criterion="bic", max_terms=5).explained < 0


def test_every_family_finds_the_signal_whatever_the_threads(clinic, family):
    X, responses = clinic
    weights = np.random.default_rng(0).uniform(0.5, 1, 300)
    job = {"X": X, "y": responses[family], "family": family, "smooth": "age", "weights": weights, "seed": 2}
    one, two = (bicsel.evaluate(**job, folds=3, threads=threads) for threads in (1, 2))
    assert one.metrics == two.metrics
    assert one.explained > 0
    table = bicsel.stability(**job, samples=8, fraction=0.8)
    assert table.equals(bicsel.stability(**job, samples=8, fraction=0.8, threads=1))
    assert set(table.term[:3]) == {"dose", "age", "site"}


def test_clusters_stop_copies_of_a_row_from_predicting_each_other():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.standard_normal((30, 21))).add_prefix("c").assign(person=range(30))
    data = pd.concat([people] * 5) + np.append(np.full(21, 0.01), 0) * rng.standard_normal((150, 22))
    assert bicsel.evaluate(data, "c0", criterion="aic", exclude="person").explained > 0.3
    assert bicsel.evaluate(data, "c0", criterion="aic", clusters="person").explained < 0
    assert "person" not in set(bicsel.stability(data, "c0", clusters="person", samples=2).term)


def test_counts_are_split_like_the_rows_that_they_stand_for():
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    found = bicsel.evaluate(X, y, counts=[400, 100, 100, 400])
    assert found.metrics["error_rate"] == pytest.approx(0.2)
    assert found.metrics["auc"] == pytest.approx(0.8, abs=0.02)


def test_a_level_unseen_in_training_is_counted_and_missing_rows_are_left_out(clinic):
    X = clinic[0].copy()
    X.loc[7, "site"], X.loc[9, "dose"] = "island", np.nan
    assert bicsel.evaluate(X, clinic[1]["gaussian"], missing="drop", clusters=np.arange(300) // 2).unseen == {"site": 1}


def test_sparse_data_gives_what_dense_data_does():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 20)) * (rng.random((150, 20)) < 0.3)
    y = 3 * X[:, 0] + rng.standard_normal(150)
    assert bicsel.evaluate(sparse.csr_matrix(X), y).metrics == pytest.approx(bicsel.evaluate(X, y).metrics)
    assert bicsel.effect(sparse.csr_matrix(X), y, 1).interval == pytest.approx(bicsel.effect(X, y, 1).interval)


def test_progress_reaches_the_end(clinic):
    shares = []
    bicsel.stability(clinic[0], clinic[1]["gaussian"], samples=4, progress=lambda _, share: shares.append(share))
    assert shares[-4:] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("evaluate", {"folds": 1}, "folds must be"),
        ("evaluate", {"clusters": "site"}, "only 3 clusters"),
        ("evaluate", {"clusters": "sites"}, "Did you mean 'site'"),
        ("evaluate", {"clusters": np.ones(300)}, "one cluster"),
        ("evaluate", {"clusters": np.append(np.nan, np.arange(299))}, "missing in row 1"),
        ("stability", {"fraction": 1}, "fraction must be"),
        ("stability", {"fraction": 0.001}, "Raise fraction"),
        ("stability", {"sample": 3}, "Unknown option"),
    ],
)
def test_bad_input(clinic, function, options, message):
    with pytest.raises(bicsel.InputError, match=message):
        getattr(bicsel, function)(clinic[0], clinic[1]["gaussian"], **options)
