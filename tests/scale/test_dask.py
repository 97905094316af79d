import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from scale_cases import FAMILIES, assert_same, frame_case, matrix_case

import bicsel

CHUNKS = {"rows": (150, -1), "columns": (-1, 130), "both": (250, 170)}


@pytest.mark.parametrize("chunks", CHUNKS)
@pytest.mark.parametrize("family", FAMILIES)
def test_arrays(family, chunks, monkeypatch):
    monkeypatch.setattr("bicsel.design.chunked.GATHERED", 10_000)
    X, y = matrix_case(family, 400, 500)
    assert_same(bicsel.select(da.from_array(X, CHUNKS[chunks]), y, family=family), bicsel.select(X, y, family=family))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "lasso"},
        {"method": "adaptive-lasso", "keep": [0, 300]},
        {"method": "scad", "criterion": "cv"},
        {"method": "stepwise", "weights": np.arange(400) % 3},
        {"groups": np.arange(500) % 200, "method": "lasso"},
        {"smooth": "all"},
        {"smooth": [1, 200, 499], "exclude": [5], "knot_placing": "uniform"},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_on_a_grid_of_chunks(options, monkeypatch):
    monkeypatch.setattr("bicsel.design.chunked.GATHERED", 10_000)
    X, y = matrix_case("gaussian", 400, 500)
    assert_same(bicsel.select(da.from_array(X, CHUNKS["both"]), y, **options), bicsel.select(X, y, **options))


@pytest.mark.parametrize("family", FAMILIES[:3])
def test_frames_with_factors_curves_and_dates(family, nothing_held):
    frame, options = frame_case(family), {"family": family, "smooth": ["x2"], "weights": "w"}
    with dask.config.set(scheduler="sync"):
        found = bicsel.select(dd.from_pandas(frame, 3), "y", **options)
    assert_same(found, bicsel.select(frame, "y", **options), 1e-5)
    assert found.shapes["x2"] == "smooth" and found.shapes["site"] == "factor" and "day" in found.terms
    assert found.predict(dd.from_pandas(frame, 2)) == pytest.approx(found.predict(frame))


@pytest.mark.parametrize("missing", ["auto", "impute"])
def test_missing_values_and_empty_partitions(missing):
    frame = frame_case("gaussian").copy()
    frame.loc[[0, 5, 700], "x1"], frame.loc[100:399, "y"], frame["x4"] = np.nan, np.nan, np.nan
    parts = dd.from_pandas(frame, 9).map_partitions(lambda part: part[part.index // 100 != 5])
    found = bicsel.select(parts, "y", missing=missing)
    expected = bicsel.select(frame.drop(index=range(500, 600)), "y", missing=missing)
    assert_same(found, expected)
    assert found.record.notes == expected.record.notes


def test_a_dask_response_and_unknown_chunk_sizes():
    X, y = matrix_case("gaussian")
    stays = da.from_array(X[:, 0] > -1, 100)
    found = bicsel.select(da.from_array(X, (100, 25))[stays], da.from_array(y, 100)[stays])
    assert_same(found, bicsel.select(X[X[:, 0] > -1], y[X[:, 0] > -1]))
    assert found.predict(da.from_array(X, 64)) == pytest.approx(found.predict(X))


def test_repeated_rows_are_counted_across_chunks():
    X, y = matrix_case("gaussian", 30, 80)
    X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    found = bicsel.select(da.from_array(X, (25, 30)), y)
    assert found.score == pytest.approx(bicsel.select(X, y).score)
    assert any("Only 30 rows are distinct" in note for note in found.record.notes)


def test_a_frame_whose_rows_move_between_passes_is_refused():
    frame, rng = frame_case("gaussian"), np.random.default_rng(0)
    moving = dd.from_delayed([dask.delayed(lambda: frame.sample(frac=1, random_state=rng))()], frame.iloc[:0])
    with pytest.raises(bicsel.InputError, match="changed between two passes"):
        bicsel.select(moving, "y")


def test_whole_chunks_do_not_travel_between_tasks():
    from dask.callbacks import Callback

    X, y = matrix_case("gaussian", 400, 1500)
    for chunks in ((100, -1), (200, 500)):
        sizes = []

        def record(key, result, *_, sizes=sizes):
            if isinstance(key, str):  # the array's own keys are tuples
                sizes.extend(np.size(part) for part in (result if isinstance(result, tuple) else [result]))

        with Callback(posttask=record):
            bicsel.select(da.from_array(X, chunks), y)
        assert 0 < max(sizes) < 100 * 1000 / 2


def test_an_array_of_text_is_refused():
    with pytest.raises(bicsel.InputError, match="rows and columns of numbers"):
        bicsel.select(da.from_array(np.full((9, 2), "a")), np.arange(9))
