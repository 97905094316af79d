"""Pairs that nobody listed: that they are found, in any family and any coding, and that nothing else passes for one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import effort
from oracles import correlated, draw_response
from outcome_cases import KINDS, draw
from scipy import sparse

import bicsel

HIDDEN = ["x3", "x40", "x70", "x40:x70"]


def hidden_pair(seed=0, n=600, p=80):
    """Neither parent shows anything alone."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return rng, X, X[:, 3] + X[:, 40] * X[:, 70]


@pytest.mark.parametrize("kind", ["gaussian", "binomial", "poisson", "cox", *KINDS])
def test_a_pair_is_found_in_every_family(kind):
    rng, X, eta = hidden_pair(n=900)
    if kind in KINDS:
        y, options = draw(rng, kind, eta)
    else:
        y, options = draw_response(rng, kind, eta * (0.5 if kind == "poisson" else 1.2)), {"family": kind}
    selection = bicsel.select(X, y, interactions="all", **options)
    assert selection.terms == HIDDEN
    assert selection.support.tolist() == [3, 40, 70]
    assert selection.shapes["x40:x70"] == "interaction"


@pytest.mark.parametrize("storage", ["sparse", "dask", "float32", "int8"])
def test_and_in_every_storage(storage):
    import dask.array

    rng = np.random.default_rng(1)
    X = rng.binomial(2, 0.3, (800, 90)).astype(float)
    y = X[:, 3] + 2 * (X[:, 40] - 0.6) * (X[:, 70] - 0.6) + rng.standard_normal(800)
    stored = {"sparse": sparse.csr_array, "dask": lambda X: dask.array.from_array(X, (300, 50))}.get(storage)
    selection = bicsel.select(stored(X) if stored else X.astype(storage), y, interactions="all")
    assert selection.terms == HIDDEN
    assert selection.predict(X) == pytest.approx(bicsel.select(X, y, interactions="all").predict(X))


@pytest.mark.parametrize("structure", ["clusters", "absorb", "time"])
def test_and_among_dependent_rows(structure):
    rng, X, eta = hidden_pair(2)
    unit = np.arange(600) // 10
    noise = 2 * rng.standard_normal(60)[unit] if structure != "time" else rng.standard_normal(600).cumsum() / 2
    options = {structure: np.arange(600) if structure == "time" else unit}
    assert bicsel.select(X, eta + noise + rng.standard_normal(600), interactions="all", **options).terms == HIDDEN


def test_a_parent_that_absorbed_effects_determine_is_in_every_model():
    rng, X, _ = hidden_pair(3)
    unit = np.arange(600) // 6
    X[:, 7] = rng.integers(2, size=100)[unit]
    y = X[:, 2] * X[:, 7] + rng.standard_normal(100)[unit] + rng.standard_normal(600)
    selection = bicsel.select(X, y, absorb=unit, interactions="all")
    design = np.c_[X[:, 2], X[:, 2] * X[:, 7], np.eye(100)[unit]]
    fit = np.linalg.lstsq(design, y)[0]
    assert dict(selection.coef) == pytest.approx({"x2": fit[0], "x2:x7": fit[1]})
    assert selection.predict(X, absorb=unit) == pytest.approx(design @ fit)


def mixed_table(seed, n=500):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(correlated(rng, n, 20, 0.4)).add_prefix("v")
    frame[[f"g{at}" for at in range(10)]] = rng.binomial(2, 0.3, (n, 10)).astype(float)
    frame["site"], frame["arm"] = rng.choice(list("abcd"), n), rng.choice(["drug", "placebo", "sham"], n)
    effects = [frame.v0 * frame.v9, frame.g1 * frame.g2, (frame.site == "b") * frame.v5, frame.v12]
    effects.append(1.5 * (frame.site == "c") * (frame.arm == "drug"))
    return frame, sum(rng.uniform(0.2, 1.2) * each for each in effects).to_numpy(), rng


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["gaussian", "binomial"]), st.sampled_from([1.0, 1e3, 1e8]))
def test_the_coding_changes_neither_the_terms_nor_the_predictions(seed, family, shift):
    frame, eta, rng = mixed_table(seed)
    y, other = draw_response(rng, family, eta * (1 if family == "gaussian" else 2)), frame.copy()
    other[["v0", "v5", "v9"]] = other[["v0", "v5", "v9"]] * [3, -1, 0.5] + shift
    other[["g1", "g4"]] = 2 - other[["g1", "g4"]]
    other["site"] = pd.Categorical(other.site, list("cadb"))
    other["arm"] = pd.Categorical(other.arm, ["sham", "placebo", "drug"])
    one, two = (bicsel.select(table, y, interactions="all") for table in (frame, other))
    assert one.terms == two.terms
    assert one.predict(frame) == pytest.approx(two.predict(other), abs=1e-5)
    assert one.contributions(frame) == pytest.approx(two.contributions(other), abs=1e-4)


def test_the_screen_finds_what_a_search_of_all_pairs_does():
    for seed in range(4):
        frame, eta, rng = mixed_table(seed)
        frame, y = frame[["v0", "v5", "v9", "v12", "v13", "g1", "g2", "g3", "site", "arm"]], eta + rng.normal(size=500)
        with effort(whole_pairs=1000):
            whole = bicsel.select(frame, y, interactions="all")
        with effort(whole_pairs=0, pairs_among=0, screened_pairs=(3, 3, 3), pair_strips=(4, 4)):
            screened = bicsel.select(frame, y, interactions="all")
        assert screened.terms == whole.terms
        assert any(":" in term for term in whole.terms)


def test_the_answer_does_not_depend_on_the_threads():
    rng, X, eta = hidden_pair(4, 300, 700)
    y = eta + rng.standard_normal(300)
    one, two = (bicsel.select(X, y, interactions="all", threads=threads) for threads in (1, 2))
    assert (one.terms, one.score) == (HIDDEN, pytest.approx(two.score, abs=1e-9))
    assert one.record.candidate_terms == 700 * 701 // 2
    assert not one.proven


def test_the_products_are_never_all_held():
    rng, X, eta = hidden_pair(5, 200, 4000)
    y = 2 * eta + rng.standard_normal(200)
    bicsel.select(X[:, :100], y, interactions="all")
    tracemalloc.start()
    terms = bicsel.select(X, y, interactions="all", threads=2).terms
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert terms == HIDDEN
    assert peak < 4000**2 * 8 / 3  # a third of X'X


@pytest.mark.parametrize("skewed", [False, True])
def test_a_curve_does_not_pass_for_a_pair(skewed):
    rng = np.random.default_rng(6)
    X = correlated(rng, 1000, 12, 0.8)
    X = np.exp(X / 2) if skewed else X
    y = X[:, 0] ** 2 + X[:, 1] + rng.standard_normal(1000)
    assert "x0:x1" in bicsel.select(X, y, interactions="all", criterion="ebic").terms
    selection = bicsel.select(X, y, interactions="all")
    assert selection.shapes == {"x0": "smooth", "x1": "linear"}
    assert any("Gave a curve to 'x0'" in note for note in selection.notes)
    # A real pair of the same two columns is not lost to that.
    assert bicsel.select(X, y + X[:, 0] * X[:, 1], interactions="all").terms == ["x0", "x1", "x0:x1"]
    straight = bicsel.select(X, y - X[:, 0] ** 2 + X[:, 0] * X[:, 1], interactions="all")
    assert straight.shapes == {"x0": "linear", "x1": "linear", "x0:x1": "interaction"}


def test_uneven_noise_does_not_pass_for_a_pair_nor_hide_one():
    false = missed = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((400, 10))
        y = X[:, :8].sum(axis=1) + rng.standard_normal(400) * np.abs(X[:, 0]) * 1.5
        with pytest.MonkeyPatch.context() as patch:  # Student's t would take most of it
            patch.setattr("bicsel.families.gaussian.Gaussian.rivals", lambda *_: ())
            false += sum(":" in term for term in bicsel.select(X, y, interactions="all").terms)
            missed += "x0:x1" not in bicsel.select(X, y + 0.8 * X[:, 0] * X[:, 1], interactions="all").terms
    assert false <= 1 and missed <= 1


def test_names_keep_and_exclude_say_which_pairs():
    rng, X, eta = hidden_pair(7)
    y = eta + X[:, 3] * X[:, 5] + rng.standard_normal(600)
    assert bicsel.select(X, y, interactions="x5").terms == ["x3", "x5", "x3:x5"]
    assert bicsel.select(X, y, interactions=["x7?", 5]).terms[-2:] == ["x3:x5", "x40:x70"]
    assert bicsel.select(X, y, interactions="all", exclude="x70:x40").terms == ["x3", "x5", "x3:x5"]
    assert bicsel.select(X, y, interactions="all", exclude="x5").terms == HIDDEN
    kept = bicsel.select(X, y, keep="x9:x8")
    assert (kept.terms, kept.glance()["kept"][0]) == (["x3", "x8", "x9", "x8:x9"], 3)


def test_gaps_cost_only_the_rows_of_the_selected_columns():
    rng, X, eta = hidden_pair(9)
    y, X[:20, 70], X[100:300, 9] = eta + rng.standard_normal(600), np.nan, np.nan
    selection, complete = bicsel.select(X, y, interactions="all"), bicsel.select(X[20:, :], y[20:], keep=[3, "x40:x70"])
    assert (selection.terms, selection.rows_used) == (HIDDEN, 580)
    assert dict(selection.coef) == pytest.approx(dict(complete.coef))


def test_terms_that_are_copies_do_not_hide_a_pair():
    """In a designed experiment, each product is a copy of other products."""
    from scipy.linalg import hadamard

    X = hadamard(64)[:, [1, 2, 4, 7, 8, 16]].astype(float)  # x0:x1 is x2:x3
    y = 2 * X[:, 2] + 2 * X[:, 3] + 2 * X[:, 2] * X[:, 3] + np.random.default_rng(0).standard_normal(64)
    assert bicsel.select(X, y, interactions="all").terms == ["x2", "x3", "x2:x3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lasso"}, "needs a subset search"),
        ({"criterion": "cv"}, "needs a subset search"),
        ({"interactions": "x99"}, "no column 'x99'"),
        ({"interactions": True}, "takes column names"),
        ({"interactions": "x1", "exclude": "x1"}, "which is excluded"),
        ({"keep": "x1:x2", "exclude": "x2"}, "A kept pair needs 'x2'"),
        ({"keep": "x1:x2", "exclude": "x2:x1"}, "is kept, and needs a term that is excluded"),
        ({"interactions": None, "exclude": "x1:x2"}, "no pair is a candidate"),
    ],
)
def test_bad_options_are_named(options, message):
    _, X, eta = hidden_pair()
    with pytest.raises(bicsel.InputError, match=message):
        bicsel.select(X, eta, **{"interactions": "all"} | options)


def test_too_many_pairs_are_refused_at_once():
    X = sparse.random_array((4000, 100_000), density=1e-3, rng=0)
    with pytest.raises(bicsel.InputError, match="Name some columns"):
        bicsel.select(X, np.random.default_rng(0).standard_normal(4000), interactions="all")


def test_a_table_of_factors_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(list("abcd"), (900, 12))).add_prefix("f")
    y = 2.0 * (frame.f2 == frame.f7) + rng.standard_normal(900)
    assert bicsel.select(frame, y, interactions="all").terms == ["f2", "f7", "f2:f7"]


def test_columns_that_mask_each_other_are_still_found():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((200, 300))
        X[:, 1], X[:, 3] = X[:, 0] + 0.2 * X[:, 1], X[:, 2] + 0.2 * X[:, 3]
        y = 4 * (X[:, 0] - X[:, 1] + X[:, 2] - X[:, 3]) + X[:, 8] * X[:, 9] + rng.standard_normal(200)
        assert {"x0", "x1", "x2", "x3", "x8:x9"} <= set(bicsel.select(X, y, interactions="all").terms)
