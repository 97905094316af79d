import pickle
from math import log

import numpy as np
import pytest

import bicsel


def bic(X, y, columns, cn=1.0):
    design = np.column_stack([np.ones(len(y)), X[:, sorted(columns)]])
    rss = np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)
    return len(y) * log(rss / len(y)) + len(columns) * log(len(y)) * cn


def columns_in(names):
    return {int(name[1:]) for name in names.split(", ") if name}


def problem(p, n=120):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    X[:, -1] = X[:, 0] + 0.03 * rng.standard_normal(n)
    return X, X[:, :3] @ [1.0, -2.0, 0.8] + rng.standard_normal(n)


@pytest.mark.parametrize("p", [10, 500])
def test_costs_and_stand_ins_match_refits(p):
    X, y = problem(p)
    selection = bicsel.select(X, y, criterion=bicsel.ModifiedBIC(cn=3))
    chosen, found = set(selection.support.tolist()), selection.alternatives(4)
    for term, drop_cost, stand_in, stand_in_cost in found.terms.rows():
        rest = chosen - columns_in(term)
        swaps = {other: bic(X, y, rest | {other}, 3) - selection.score for other in set(range(p)) - chosen}
        assert drop_cost == pytest.approx(bic(X, y, rest, 3) - selection.score)
        assert (stand_in, stand_in_cost) == (f"x{min(swaps, key=swaps.get)}", pytest.approx(min(swaps.values())))
    assert len(found.models) == 5
    assert found.models["cost"].is_sorted()
    assert found.models["score"].to_list() == pytest.approx(
        [bic(X, y, columns_in(t), 3) for t in found.models["terms"]]
    )


def test_the_summary_names_a_close_stand_in_and_keeps_quiet_without_one():
    X, y = problem(10)
    assert "x9 is one of 2 that the data can hardly tell apart, with x0" in bicsel.select(X, y).summary()
    assert "Near tie" not in bicsel.select(X[:, :3], y).summary()


def test_a_terms_margin_is_the_least_cost_of_dropping_or_replacing_it():
    X, y = problem(10)
    selection = bicsel.select(X[:, :9], y, criterion="bic")
    costs = selection.alternatives().terms
    expected = dict(zip(costs["term"], np.fmin(costs["drop_cost"], costs["stand_in_cost"]), strict=True))
    assert selection.record.margins == pytest.approx(expected)
    assert selection.summary().count("very strong") == sum(cost >= 10 for cost in expected.values()) > 0


def test_the_summary_of_a_large_model_fits_on_a_screen():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 80))
    summary = bicsel.select(X, X.sum(axis=1) + rng.standard_normal(1000)).summary()
    assert len(summary.splitlines()) < 48
    assert "50 more terms" in summary


@pytest.mark.parametrize("method", ["auto", "stepwise", "lasso"])
def test_candidates_follow_from_what_enters_and_leaves(method):
    X, y = problem(10)
    selection = bicsel.select(X, y, method=method, criterion="bic", refit=True)
    model = set()
    for row in selection.candidates.rows(named=True):
        model = (model | columns_in(row["enters"])) - columns_in(row["leaves"])
        assert model == columns_in(row["terms"])
        assert row["score"] == pytest.approx(bic(X, y, model))
    (winner,) = selection.candidates.filter("selected")["terms"]
    assert columns_in(winner) == set(selection.support)


def test_each_range_of_cn_has_the_winner_under_that_criterion():
    X, y = problem(8)
    table = bicsel.select(X, y, method="lasso", criterion="aic").sensitivity()
    assert (table["cn_from"][0], table["cn_to"][-1], table["size"][-1]) == (0, np.inf, 0)
    for low, high, terms in table.filter(table["cn_to"] > 0.5).select("cn_from", "cn_to", "terms").rows():
        criterion = bicsel.ModifiedBIC(cn=(max(low, 0.5) + min(high, low + 1)) / 2)
        assert set(bicsel.select(X, y, method="lasso", criterion=criterion).support) == columns_in(terms)


@pytest.mark.parametrize("options", [{}, {"method": "mcp", "criterion": "cv", "seed": 3}, {"smooth": "age"}])
def test_reselect_is_select_under_the_other_criterion(clinic, family, options):
    X, responses = clinic
    selection = bicsel.select(X, responses[family], family=family, **options)
    shared = {name: options[name] for name in ("method", "smooth") if name in options}
    for criterion in ("aic", "auto"):
        direct = bicsel.select(X, responses[family], family=family, criterion=criterion, **shared)
        assert selection.reselect(criterion).summary() == direct.summary()
    assert len(selection.alternatives().terms) == len(selection.terms)
    assert len(selection.sensitivity())


@pytest.mark.parametrize("method", ["alternatives", "sensitivity", "inclusion"])
def test_a_model_without_data_asks_for_it(method):
    with pytest.raises(bicsel.InputError, match="needs the data"):
        getattr(pickle.loads(pickle.dumps(bicsel.select(*problem(5)))), method)()
