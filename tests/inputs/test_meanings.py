"""Columns and options that are easy to take for something else."""

import datetime
import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bicsel
from bicsel import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
NOISE = RNG.normal(size=120)
Y = 2 * X[:, 1] + NOISE
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


@pytest.mark.parametrize(
    ("name", "numbers", "values"),
    [
        ("hour", np.arange(120), None),
        ("price_index", 100 + RNG.integers(1, 9, 120).cumsum(), None),
        ("at", minutes := RNG.integers(0, 1440, 120), [datetime.time(each // 60, each % 60) for each in minutes]),
    ],
)
def test_a_variable_that_looks_like_an_id_is_found(name, numbers, values):
    frame = pd.DataFrame({name: numbers if values is None else values, "a": X[:, 0]})
    assert bicsel.select(frame, 2 * numbers / numbers.std() + NOISE).terms == [name]


def test_a_rank_is_not_taken_for_a_cause():
    with pytest.raises(InputError, match="'no' counts the rows, and they are in the order of the response"):
        bicsel.select(pd.DataFrame({"no": np.arange(120), "a": X[:, 0]}), np.sort(Y))


def test_arrow_and_parquet_keep_the_declared_order(tmp_path):
    frame = FRAME.assign(y=pd.Categorical(np.where(Y > 0, "case", "control"), ["control", "case"], ordered=True))
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, pa.table(frame), bicsel.open_parquet(tmp_path / "t.parquet")):
        assert bicsel.select(data, "y").coef["b"] > 1


def test_the_index_that_dask_wrote_is_no_candidate(tmp_path):
    dd.from_pandas(FRAME.assign(y=Y).sort_values("y", ignore_index=True), 2).to_parquet(tmp_path / "parts")
    assert bicsel.select(bicsel.open_parquet(tmp_path / "parts"), "y").terms == ["b"]


def test_arrays_from_a_merge_are_not_paired_by_place():
    left, right = FRAME.assign(key=np.arange(120)), pd.DataFrame({"key": np.arange(120), "y": Y})
    both = dd.from_pandas(left, 4).merge(dd.from_pandas(right, 4), on="key")
    with pytest.raises(InputError, match="persist"):
        bicsel.select(both[["a", "b"]].to_dask_array(lengths=True), both.y.to_dask_array(lengths=True))


def test_names_for_an_array():
    assert bicsel.select(X, Y, names=["a", "b", "c"], keep="c").coef == bicsel.select(FRAME, Y, keep="c").coef
    with pytest.raises(InputError, match="names has 2 names, but X has 3"):
        bicsel.select(X, Y, names=["a", "b"])


def test_invented_names_are_not_matched_to_a_frames_own():
    with pytest.raises(InputError, match="x0"):
        bicsel.select(X, Y).predict(pd.DataFrame(X, columns=["x1", "x2", "x3"]))


def test_an_offset_that_was_not_logged():
    exposure = np.exp(RNG.uniform(5, 9, 120))
    with pytest.raises(InputError, match="log"):
        bicsel.select(X, RNG.poisson(exposure / 500), family="poisson", offset=exposure)


def test_groups_that_cannot_be_meant():
    with pytest.raises(InputError, match="'b' in both 'one' and 'other'"):
        bicsel.select(FRAME, Y, groups={"b*": "one", "*b": "other"})
    with pytest.raises(InputError, match="20,000 columns"):
        bicsel.select(RNG.normal(size=(120, 20_000)), Y, groups=np.zeros(20_000, int))


def test_a_response_coded_one_two_three():
    notes = " ".join(bicsel.select(X, np.digitize(Y, [-1, 1]) + 1).notes)
    assert "ordinal" in notes and "multinomial" in notes


def test_effect_never_imputes_its_term():
    frame = FRAME.assign(b=FRAME.b.mask(NOISE > 0.5), y=Y)
    found, complete = bicsel.effect(frame, "y", "b", missing="impute"), bicsel.effect(frame.dropna(), "y", "b")
    pd.testing.assert_frame_equal(found.table, complete.table)


def test_transform_keeps_each_columns_type():
    days, towns = pd.to_datetime(RNG.integers(0, 900, 120), unit="D"), RNG.choice(["Lyon", "Nice"], 120)
    frame = FRAME.assign(day=days, town=towns, count=RNG.integers(0, 9, 120))
    selector = bicsel.BICRegressor(keep=["day", "town", "count"]).fit(frame, Y)
    pd.testing.assert_frame_equal(selector.transform(frame), frame[["b", "day", "town", "count"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"criterion": "cv(folds=1000000000)", "method": "lasso"}, "folds"), ({"screened_from": 10**30}, "screened_from")],
)
def test_counts_past_any_use(options, message):
    with pytest.raises(InputError, match=message):
        bicsel.select(X, Y, **options)


def test_a_model_file_with_no_levels(tmp_path):
    bicsel.select(FRAME.assign(g=np.where(X[:, 0] > 0, "u", "v")), Y, keep="g").save(path := tmp_path / "m.json")
    emptied = json.loads(path.read_text(), object_hook=lambda own: own | {"levels": []} if own.get("levels") else own)
    path.write_text(json.dumps(emptied))
    with pytest.raises(InputError, match="'g'"):
        bicsel.load(path)
