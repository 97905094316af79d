import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bicsel


def marginal(X, y):
    fits = [stats.linregress(column, y) for column in np.transpose(X)]
    return np.array([fit.slope for fit in fits]), np.array([fit.stderr for fit in fits])


def z_of(X, y):
    return np.divide(*marginal(X, y))


@pytest.mark.parametrize("name", ["hitters", "prostate", "diabetes10", "diabetes64", "eyedata"])
@pytest.mark.parametrize("options", [{"criterion": "ebic"}, {"method": "lasso", "criterion": "ebic"}])
def test_real_tables_give_their_rows_answer(shared_data, name, options):
    X = pd.get_dummies(pd.read_csv(shared_data(f"{name}.csv")), drop_first=True).astype(float)
    y = X.pop({"hitters": "Salary", "prostate": "lpsa"}.get(name, "y"))
    effects, errors = marginal(X.to_numpy(), y)
    table = pd.DataFrame({"SNP": X.columns, "BETA": effects, "SE": errors, "N": len(y)})
    own, rows = bicsel.select_summary(table, X.corr().iloc[::-1, ::-1], **options), bicsel.select(X, y, **options)
    assert dict(own.coef) == pytest.approx(dict(rows.coef), rel=1e-5)
    assert own.rows_used == len(y)
    errors = (each.tidy()["std_error_ignoring_selection"][1:].to_numpy() for each in (own, rows))
    assert next(errors) == pytest.approx(next(errors), rel=1e-5)


@pytest.fixture(scope="module")
def locus(shared_data):
    X = np.load(shared_data("loci.npz"))["n3"][:, 300:700].astype(float)
    X = X[:, (X[::2].std(axis=0) > 0) & (X[1::2].std(axis=0) > 0)]
    causes = X[:, [100, 350]]
    return X, causes / causes.std(axis=0) @ [0.6, -0.5] + np.random.default_rng(0).normal(size=574)


def test_genotypes_give_the_rows_score_and_sets(locus, tmp_path):
    X, y = locus
    own, rows = bicsel.select_summary(z_of(X, y), np.corrcoef(X.T), len(y)), bicsel.select(X, y)
    assert (own.terms, own.aliases) == (rows.terms, rows.aliases)
    assert own.score == pytest.approx(rows.score, abs=1e-4)
    assert set(own.credible_sets(steps=20_000)["term"]) == set(rows.credible_sets(steps=20_000)["term"])
    assert own.reselect("bic").terms
    own.report(tmp_path / "report.html")
    for call in (own.residuals, own.averaged, lambda: own.plot("residuals"), lambda: own.reselect("cv")):
        with pytest.raises(bicsel.InputError, match="needs the rows"):
            call()


@pytest.mark.parametrize("fault", ["panel", "flip", "many flips", "small n", "large n", "rounded"])
def test_faults_give_no_burst(locus, fault):
    X, y = locus[0][::2], locus[1][::2]
    z, R, n = z_of(X, y), np.corrcoef(X.T), {"small n": 60, "large n": 50_000}.get(fault, len(y))
    z[np.argsort(-np.abs(z))[1]] *= -1 if fault == "flip" else 1
    z[::9] *= -1 if fault == "many flips" else 1
    R = {"panel": np.corrcoef(locus[0][1::2].T), "rounded": R.round(2)}.get(fault, R)
    selection = bicsel.select_summary(z, R, n)
    assert len(selection.terms) <= 3
    assert fault == "large n" or any(word in " ".join(selection.notes) for word in ("alleles", "allow", "far better"))
    assert (np.corrcoef(X.T)[np.ix_(selection.support, [100, 350])] ** 2).max(axis=0).min() > 0.5


def test_squared_correlations_are_refused(locus):
    with pytest.raises(bicsel.InputError, match="not its square"):
        bicsel.select_summary(z_of(*locus), np.corrcoef(locus[0].T) ** 2, 574)


def test_a_small_panel_for_a_large_study():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_400, 150))
    y = X[400:, :3] @ [0.5, -0.3, 0.3] + rng.standard_normal(30_000)
    assert bicsel.select_summary(z_of(X[400:], y), np.corrcoef(X[:400].T), 30_000).terms == ["x0", "x1", "x2"]


def test_columns_that_mask_each_other_are_not_taken_for_a_flip():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 60))
    X[:, 1] = 0.9 * X[:, 0] + 0.44 * X[:, 1]
    y = 2 * (X[:, 0] - X[:, 1]) + rng.standard_normal(500)
    selection = bicsel.select_summary(z_of(X, y), np.corrcoef(X.T), 500)
    assert selection.terms == ["x0", "x1"]
    assert len(selection.notes) == 1


def test_columns_without_a_statistic_are_left_out():
    R = pd.DataFrame(np.eye(3), columns=[*"abc"])
    selection = bicsel.select_summary({"a": 9.0, "b": np.nan, "c": 0.1, "d": 8.0}, R, 1000)
    assert selection.terms == ["a"]
    assert "'b', 'd'" in selection.notes[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"z": [1, 2]}, "2 statistics, and correlations of 3"),
        ({"z": [1, 2, np.inf]}, "infinite"),
        ({"z": {"p": [0.1] * 3, "q": [1] * 3}}, "needs a column z"),
        ({"correlation": np.triu(np.ones((3, 3)))}, "not symmetric"),
        ({"correlation": np.ones((3, 2))}, "square"),
        ({"correlation": 2 - np.eye(3)}, "beyond 1"),
        ({"n": None}, "Give n"),
        ({"n": 2}, "above 3"),
        ({"smooth": "all"}, "needs the rows"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(bicsel.InputError, match=message):
        bicsel.select_summary(**{"z": [1, 2, 3], "correlation": np.eye(3), "n": 100} | given)
