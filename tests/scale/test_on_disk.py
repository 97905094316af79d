"""Parquet, .npy and PLINK files, through the library and the command."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from scale_cases import FAMILIES, assert_same, frame_case, matrix_case, write_parquet, write_plink

import bicsel
from bicsel.cli import main
from bicsel.io.chunks import row_groups
from bicsel.io.formats import plink
from bicsel.support import memory


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr()
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in line else pd.read_csv(StringIO(out))

    return run


def count_values(monkeypatch, module, reader):
    sizes, read = [], getattr(module, reader)
    monkeypatch.setattr(module, reader, lambda *given: sizes.append((values := read(*given)).size) or values)
    return sizes


@pytest.mark.parametrize("family", FAMILIES[:3])
@pytest.mark.parametrize("options", [{"smooth": ["x2"], "keep": ["x0"]}, {"method": "lasso", "categorical": "count"}])
def test_parquet(tmp_path, family, options, nothing_held):
    frame = frame_case(family)
    found = bicsel.select(bicsel.open_parquet(write_parquet(tmp_path, frame)), "y", family=family, **options)
    assert_same(found, bicsel.select(frame, "y", family=family, **options), 1e-5)


def test_gaussian_parquet_takes_under_two_passes(tmp_path, monkeypatch):
    X, y = matrix_case("gaussian", 3000)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    sizes = count_values(monkeypatch, row_groups, "read_band")
    assert_same(bicsel.select(bicsel.open_parquet(write_parquet(tmp_path, frame)), "y"), bicsel.select(frame, "y"))
    assert X.size <= sum(sizes) < 1.2 * X.size


@pytest.mark.parametrize("weighted", [False, True])
def test_kept_columns_of_tall_data_are_solved_tile_by_tile(weighted):
    X, y = matrix_case("gaussian", 200_001, 20)
    X, weights = np.c_[X, X[:, 0] - X[:, 2]], 1.0 + weighted * (np.arange(len(y)) % 3)
    found = bicsel.select(X, y, keep=[0, 2, 20], weights=weights if weighted else None)
    rows = np.c_[np.ones(len(y)), X[:, [0, 1, 2, 17, 18]]] * np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(rows, y * np.sqrt(weights))[0]
    assert [found.intercept, *found.coef.values()] == pytest.approx([*expected, 0], abs=1e-10)


def test_parquet_with_nulls_and_columns_in_folder_names(tmp_path):
    frame = frame_case("gaussian").astype({"count": "Int64", "flag": "boolean"})
    frame.loc[[0, 400], "count"], frame.loc[7, "flag"], frame.loc[9, "x1"] = pd.NA, pd.NA, np.nan
    frame.to_parquet(tmp_path, partition_cols=["site"], index=False)
    (tmp_path / "_SUCCESS").touch()
    frame["site"] = frame.pop("site")
    assert_same(bicsel.select(bicsel.open_parquet(tmp_path), "y"), bicsel.select(frame, "y"))


@pytest.mark.parametrize("small", [0, 1 << 28], ids=["piece by piece", "whole"])
@pytest.mark.parametrize("data", ["parts", "parts/part-*.parquet"])
def test_the_command_on_parquet(command, tmp_path, monkeypatch, small, data):
    monkeypatch.setattr("bicsel.io.formats.parquet.SMALL", small)
    frame = frame_case("gaussian")
    write_parquet(tmp_path / "parts", frame, files=12)
    expected = bicsel.select(frame, "y")
    assert command(f"select {data} --response y --json --save m.json")["coef"] == pytest.approx(dict(expected.coef))
    predicted = command(f"predict m.json {data} --id site")
    assert predicted.prediction.to_numpy() == pytest.approx(expected.predict(frame), abs=1e-5)
    assert predicted.site.tolist() == frame.site.tolist()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["int8", "float32", "float16", ">f8"])
@pytest.mark.parametrize("dropped", [0, 7])
def test_memory_mapped_arrays(tmp_path, order, dtype, dropped):
    X, y = matrix_case("gaussian", 300, 400)
    X, y = np.asarray(3 * X, dtype, order), np.where(np.arange(300) < dropped, np.nan, y)
    np.save(tmp_path / "x.npy", X)
    assert_same(bicsel.select(np.load(tmp_path / "x.npy", mmap_mode="r"), y), bicsel.select(X, y))


def test_the_command_on_npy(command):
    X, y = matrix_case("gaussian")
    X = np.where(np.arange(X.size).reshape(X.shape) % 701 == 1, np.nan, X)
    table = pd.DataFrame({"y": y + np.arange(400) % 7, "age": np.arange(400) % 7})
    np.save("x.npy", X), table.to_csv("t.csv", index=False)
    frame = pd.DataFrame(X).add_prefix("x").join(table)
    expected = bicsel.select(frame, "y", missing="impute")
    found = command("select x.npy --table t.csv --response y --missing impute --json --save m.json")
    assert found["coef"] == pytest.approx(dict(expected.coef)) and "age" in found["terms"]
    assert command("predict m.json x.npy --table t.csv").prediction.to_numpy() == pytest.approx(expected.predict(frame))
    np.save("xy.npy", np.c_[X, y])
    assert command("select xy.npy --response x60 --json")["terms"] == ["x1", "x17", "x58"]


@pytest.mark.parametrize("family", FAMILIES)
def test_plink(tmp_path, family, monkeypatch):
    path, table, frame = write_plink(tmp_path, family)
    y, options = ("y", "event") if family == "cox" else "y", {"family": family, "keep": ["age", "sex"]}
    sizes = count_values(monkeypatch, plink, "read_variants")
    found = bicsel.select(bicsel.open_plink(path, table), y, **options)
    assert_same(found, bicsel.select(frame, y, missing="impute", **options))
    assert sum(sizes) < 15 * frame.size
    assert found.predict(bicsel.open_plink(path, table))[5:] == pytest.approx(found.predict(frame)[5:])


def test_the_command_on_plink(command, tmp_path):
    _, table, frame = write_plink(tmp_path, "binomial")
    table.to_csv("t.tsv", sep="\t", index=False)
    expected = bicsel.select(frame, "y", missing="impute")
    found = command("select g.bed --table t.tsv --response y --json --save m.json")
    assert found["coef"] == pytest.approx(dict(expected.coef))
    assert (found["rows_read"], found["rows_used"]) == (500, 495)
    predicted = command("predict m.json g.bed --table t.tsv --id IID")
    assert predicted.prediction.to_numpy() == pytest.approx(expected.predict(frame))
    assert predicted.IID.tolist() == list(range(500))
    assert command("select g.bed --response phenotype --json")["coef"] == pytest.approx(found["coef"])


def test_bad_files_are_named(command, tmp_path):
    _, table, _ = write_plink(tmp_path, "gaussian")
    table.assign(IID="a" + table.IID).to_csv("other.csv", index=False)
    pd.concat([table, table[:1]]).to_csv("twice.csv", index=False)
    table.rename(columns={"IID": "who"}).to_csv("who.csv", index=False)
    write_parquet(tmp_path / "parts", table)
    table[["y"]].to_parquet("parts/short.parquet")
    (tmp_path / "empty").mkdir()
    np.save("x.npy", np.ones((4, 3)))
    for line, message in {
        "g.bed --table other.csv": "No sample ID in the table's IID",
        "g.bed --table twice.csv": "twice",
        "g.bed --table who.csv": "has no column IID",
        "g.bed --table who.csv --sample-id who --missing error": "has a missing value",
        "g.bed --sample-id who": "no effect",
        "h.bed": "no such file",
        "parts": "is in only one of",
        "empty": "no Parquet file",
        "x.npy --table who.csv": "must pair up",
        "x.npy --separator tab": "no effect",
        "who.csv --scheduler ADDRESS": "--scheduler has no effect",
    }.items():
        assert message in command(f"select {line} --response y", status=2)
    (tmp_path / "g.bed").write_bytes((tmp_path / "g.bed").read_bytes()[:-9])
    assert "does not fit" in command("select g.bed --response phenotype", status=2)


def test_a_job_that_cannot_fit_is_refused_before_any_read(command, tmp_path, monkeypatch):
    import dask.array as da

    monkeypatch.setattr(memory, "limit", lambda: 2e9)
    never = da.zeros((10**9, 100), chunks=(10**7, 100)).map_blocks(lambda _: 1 / 0, meta=np.empty((0, 0)))
    with pytest.raises(bicsel.InputError, match=r"needs at least [\d.]+ GB of memory.*2.0 GB.*larger machine"):
        bicsel.select(never, never[:, 0])
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(10**9)
    assert "Convert it to Parquet" in command("select big.csv --response y", status=2)
