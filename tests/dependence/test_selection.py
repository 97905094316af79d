"""What is selected where the structure is named."""

from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import bicsel
from bicsel.data import kinship
from bicsel.options.methods import METHODS


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_clusters_keep_noise_out_in_every_family(schools, family):
    table = schools(columns=100, family=family)
    y = ("y", np.ones(400)) if family == "cox" else "y"
    assert bicsel.select(table, y, family=family, clusters="school").terms == ["x0", "x1"]
    assert len(bicsel.select(table, y, family=family, exclude="school", dependence="none").terms) > 2


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_clusters_and_time(schools, walks, method):
    found = bicsel.select(
        schools(), "y", clusters="school", method=method, time_limit=5 if method == "subset" else None
    )
    assert (found.terms, found.proven) == (["x0", "x1"], False)
    assert bicsel.select(walks(), "y", time="month", method=method).terms == ["x0"]


@pytest.mark.parametrize("criterion", ["bic", "ebic", "modified-bic", "hbic", "aic", "aicc", "gcv", "cv"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_every_criterion_takes_clusters(schools, criterion, family):
    found = bicsel.select(schools(columns=8, family=family), "y", clusters="school", criterion=criterion)
    assert {"x0", "x1"} <= set(found.terms)
    assert found.noise.parameters["variance[school]"] > 0.3


@pytest.mark.parametrize("seed", range(8))
def test_bic_finds_the_best_model_when_each_has_its_own_variance(seed):
    rng, codes = np.random.default_rng(seed), np.arange(72) // 6
    X = np.c_[rng.standard_normal((12, 3))[codes], rng.standard_normal((72, 2))]
    y, same = (
        X @ rng.normal(0, 0.4, 5) + rng.normal(0, 0.7, 12)[codes] + rng.standard_normal(72),
        codes[:, None] == codes,
    )

    def bic(subset):
        def parts(log_ratio):
            root = np.linalg.cholesky(np.eye(72) + np.exp(log_ratio) * same)
            A, z = np.linalg.solve(root, np.c_[np.ones(72), X[:, subset]]), np.linalg.solve(root, y)
            return np.log(np.linalg.lstsq(A, z)[1][0]), 2 * np.log(root.diagonal()).sum(), np.linalg.slogdet(A.T @ A)[1]

        best = optimize.minimize_scalar(lambda t: np.dot(parts(t), [71 - len(subset), 1, 1]), bounds=(-12, 4)).x
        return np.dot(parts(best), [72, 1, 0]) + (len(subset) - 72) * np.log(72)

    scores = {subset: bic(list(subset)) for size in range(6) for subset in combinations(range(5), size)}
    found = bicsel.select(X, y, clusters=codes, criterion="bic")
    assert scores[tuple(found.support)] == pytest.approx(min(scores.values()), abs=0.05)
    assert found.score == pytest.approx(min(scores.values()), abs=0.3)


@pytest.mark.parametrize("criterion", ["auto", "bic"])
def test_absorbing_a_factor_is_keeping_it(schools, criterion):
    table = schools(columns=12)
    absorbed = bicsel.select(table, "y", absorb="school", criterion=criterion, dependence="none")
    kept = bicsel.select(table, "y", keep="school", criterion=criterion, dependence="none")
    assert ([*absorbed.terms, "school"], absorbed.proven) == (kept.terms, True)
    assert absorbed.predict(table) == pytest.approx(kept.predict(table))
    assert absorbed.alternatives().terms.drop_cost[0] == pytest.approx(kept.alternatives().terms.drop_cost[0], rel=1e-6)
    assert "absorbed factors or kept terms determine them: 'x0', 'x2'" in " ".join(absorbed.notes)


def test_a_kept_column_that_is_absorbed_gets_no_coefficient(schools):
    table = schools(columns=4)
    found = bicsel.select(table, "y", absorb="school", keep=["x0", "x1"])
    assert dict(found.coef) == pytest.approx({"x0": 0, **bicsel.select(table, "y", absorb="school").coef})


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("option", ["clusters", "absorb"])
@pytest.mark.parametrize("columns", [20, 700])
def test_sparse_and_chunked_data_give_the_dense_answer(family, option, columns):
    rng = np.random.default_rng(0)
    factors = [rng.integers(150, size=3000), rng.integers(20, size=3000)]
    X = (rng.random((150, columns)) < 0.1)[factors[0]] * (rng.random((3000, columns)) < 0.5) * 1.0
    eta = X[:, 3] - X[:, 7] + rng.normal(0, 0.5, 150)[factors[0]] + rng.normal(0, 0.5, 20)[factors[1]]
    y = eta + rng.standard_normal(3000) if family == "gaussian" else rng.poisson(np.exp(eta))
    dense, *others = (
        bicsel.select(each, y, family=family, **{option: factors})
        for each in (X, sparse.csr_array(X), da.from_array(X, (1100, 400)))
    )
    assert dense.terms == ["x3", "x7"]
    for other in others:
        assert dict(other.coef) == pytest.approx(dict(dense.coef), rel=1e-4)


def test_the_order_of_the_rows_and_the_spelling_of_time_change_nothing(walks):
    table = walks().drop(index=[20, 21, 90])
    expected = bicsel.select(table, "y", time="month")
    for spelt in (table.index, table.month.dt.strftime("%Y-%m-%d"), table.index / 12 + 2000):
        other = bicsel.select(table.assign(month=spelt).sample(frac=1, random_state=0), "y", time="month")
        assert dict(other.coef) == pytest.approx(dict(expected.coef), rel=1e-4)


def test_counts_stand_for_repeated_rows_of_a_cluster(schools):
    table, counts = schools(columns=6), np.arange(400) % 3 + 1
    counted = bicsel.select(table, "y", clusters="school", counts=counts, criterion="bic")
    repeated = bicsel.select(table.loc[table.index.repeat(counts)], "y", clusters="school", criterion="bic")
    assert dict(counted.coef) == pytest.approx(dict(repeated.coef), rel=1e-4)


def test_a_response_that_is_constant_in_each_cluster_counts_once(schools):
    table = schools()
    found = bicsel.select(table.assign(y=table.groupby("school").y.transform("mean")), "y", clusters="school")
    assert (found.terms, found.record.parts["n"]) == (["x0"], pytest.approx(40))


def test_a_mistyped_response_and_heavy_tails_are_handled_among_clusters(schools):
    table = schools()
    heavy = bicsel.select(table.assign(y=table.y + np.random.default_rng(0).standard_t(2, 400)), "y", clusters="school")
    assert (heavy.terms, heavy.noise.model) == (["x0", "x1"], "student-t")
    table.loc[7, "y"] = 9999
    found = bicsel.select(table, "y", clusters="school")
    assert (found.terms, [cell.row for cell in found.noise.set_aside]) == (["x0", "x1"], [7])


def test_separation_among_clusters_gets_finite_estimates(schools):
    table = schools(columns=4, family="binomial")
    found = bicsel.select(table.assign(tell=table.y * (np.arange(400) % 2)), "y", clusters="school")
    assert 2 < found.coef["tell"] < 12
    assert "separation), because of 'tell'" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("pattern", "parameter"),
    [
        (
            lambda rng, t: np.convolve(rng.standard_normal(349), 0.8 ** t[:50] * np.cos(t[:50]), "valid"),
            "autocorrelation[2]",
        ),
        (lambda rng, t: 2 * rng.standard_normal(12)[t % 12] + rng.standard_normal(300), "variance[season of 12]"),
        (lambda rng, t: rng.choice([-1, 1]) * t / 40 + rng.standard_normal(300), "variance[trend]"),
    ],
)
def test_longer_memory_seasons_and_trends_join_the_covariance(pattern, parameter):
    rng, steps = np.random.default_rng(1), np.arange(300)
    X = np.array([pattern(rng, steps) for _ in range(40)]).T
    found = bicsel.select(X, X[:, 0] + pattern(rng, steps), time=steps)
    assert found.terms == ["x0"]
    assert parameter in found.noise.parameters


def test_a_slope_that_only_differs_between_clusters_is_not_an_effect(schools):
    table, chosen = schools(), 0
    for seed in range(5):
        slopes = np.repeat(np.random.default_rng(seed).normal(0, 2, 40), 10)
        chosen += "x3" in bicsel.select(table.assign(y=table.y + slopes * table.x3), "y", clusters="school").terms
    assert not chosen


def test_related_mice(shared_data):
    from bed_reader import open_bed

    rng, bed = np.random.default_rng(0), open_bed(shared_data("mice/mice.bed"))
    genotypes, is_late = bed.read()[:900], np.isin(bed.chromosome, [*map(str, range(11, 20))])
    inherited = genotypes[:, :5000:10] @ rng.standard_normal(500)
    cause = np.flatnonzero(is_late & (genotypes.std(axis=0) > 0.7))[100]
    y = inherited / inherited.std() + rng.standard_normal(900) + 0.7 * genotypes[:, cause]
    source = bicsel.open_plink(shared_data("mice/mice.bed"), pd.DataFrame({"IID": bed.iid[:900], "y": y}))
    found = bicsel.select(source, "y", exclude=np.flatnonzero(~is_late).tolist())
    (chosen,) = found.support
    assert np.corrcoef(genotypes[:, [chosen, cause]].T)[0, 1] ** 2 > 0.7
    assert found.noise.dependence.found == ("kinship",)


def test_a_kinship_matrix_is_read_from_files_and_matched_by_label(schools, tmp_path):
    table, rng = schools(columns=4).iloc[::4], np.random.default_rng(0)
    names, small = sorted(set(table.school)), np.corrcoef(rng.standard_normal((40, 80)))
    whole = pd.DataFrame(small, names, names).loc[table.school, table.school].to_numpy()
    np.save(tmp_path / "k.npy", whole)
    np.savetxt(tmp_path / "k.csv", whole, delimiter=",")
    np.savetxt(tmp_path / "k.rel", small, delimiter="\t")
    pd.DataFrame(small, names, names).to_csv(tmp_path / "named.csv", sep=";")
    (tmp_path / "k.rel.id").write_text("#FID\tIID\n" + "".join(f"0\t{name}\n" for name in names))
    given = (
        whole,
        pd.DataFrame(small, names, names),
        *(tmp_path / name for name in ("k.npy", "k.csv", "k.rel", "named.csv")),
    )
    first, *others = (bicsel.select(table, "y", exclude="school", kinship=each).score for each in given)
    assert others == pytest.approx([first] * 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": ["school", "x0", "x2"]}, "one factor or two"),
        ({"clusters": "y"}, "which is the response"),
        ({"absorb": "schol"}, "Did you mean 'school'"),
        ({"absorb": np.arange(5)}, "5 values, but X has 400 rows"),
        ({"time": "school"}, "order in time is not known"),
        ({"time": np.ones(400)}, "same time"),
        ({"time": np.append(np.arange(399), np.nan)}, "missing in row 400"),
        ({"time": np.arange(400), "kinship": "auto"}, "cannot be used together"),
        ({"kinship": np.eye(5)}, "kinship has 5 rows and the data 400"),
        ({"kinship": np.tri(400)}, "not symmetric"),
        ({"kinship": 1 - np.eye(400)}, "distances"),
        ({"kinship": 2 * np.eye(400) - 1}, "positive semidefinite"),
        ({"kinship": "nowhere.txt"}, "no such file"),
        ({"dependence": "yes"}, "dependence"),
    ],
)
def test_bad_options_name_their_cause(schools, options, message):
    with pytest.raises(bicsel.InputError, match=message):
        bicsel.select(schools(), "y", **options)


def test_kinship_refuses_too_many_rows_at_once():
    rows = kinship.MOST_ROWS + 1
    with pytest.raises(bicsel.InputError, match="at most 15,000 rows"):
        bicsel.select(np.ones((rows, 2)), np.arange(rows), kinship="auto")
