import json

import numpy as np
import polars as pl
import pytest

import bicsel


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 6))
    X[:, 1] = X[:, 0] + 0.02 * X[:, 1]
    table = pl.DataFrame(X, [f"rs{at}" for at in range(6)])
    table = table.with_columns(y_a=X[:, 0] + X[:, 3] + rng.standard_normal(300), y_b=rng.standard_normal(300))
    table.write_csv(tmp_path / "data.csv")
    return table


def test_sets_discoveries_and_many_responses(command, table):
    shown = json.loads(command("select", "data.csv", "--response", "y_*", "--show", "credible-sets", "--json").out)
    assert [each["response"] for each in shown["selections"]] == ["y_a", "y_b"]
    assert sorted(row["term"] for row in shown["table"]) == ["rs0", "rs1", "rs3"]
    assert "1 of 2 responses" in command("select", "data.csv", "--response", "y_*").out
    assert "or_one_of" in command("select", "data.csv", "--response", "y_a", "--show", "discoveries", "--fdr", 0.05).out
    assert "one response" in command("select", "data.csv", "--response", "y_*", "--save", "m.json", status=2).err
    assert "no effect" in command("select", "data.csv", "--response", "y_a", "--fdr", 0.05, status=2).err


def test_the_averaged_model_is_the_one_saved(command, table):
    assert "blends" in command("select", "data.csv", "--response", "y_a", "--average", "--save", "model.json").out
    predicted = pl.read_csv(command("predict", "model.json", "data.csv").out.encode())["prediction"]
    assert predicted.to_numpy() == pytest.approx(bicsel.select(table, "y_a").averaged().predict(table))


def test_files_of_odds_and_sets(command, table, tmp_path):
    (tmp_path / "odds.csv").write_text("variant,odds\nrs1,30\nrs0,0.5\n")
    (tmp_path / "sets.gmt").write_text("early\t\trs0\trs3\nlate\t\trs3\trs5\n")
    given = "select", "data.csv", "--response", "y_a", "--json"
    assert json.loads(command(*given, "--prior", "odds.csv").out)["terms"] == ["rs1", "rs3"]
    assert json.loads(command(*given, "--groups", "sets.gmt", "--exclude", "rs1").out)["terms"] == ["early"]


@pytest.mark.parametrize("form", ["plain", "labelled", "npy"])
def test_summary_statistics_from_files(command, table, tmp_path, form):
    names, R = table.columns[:6], np.corrcoef(table.to_numpy().T)
    z = R[6, :6] * np.sqrt(298 / (1 - R[6, :6] ** 2))
    statistics = pl.DataFrame({"#CHROM": 7, "POS": np.arange(6) * 10 + 5, "ID": names, "T_STAT": z, "OBS_CT": 300})
    statistics.write_csv(tmp_path / "locus.tsv", separator="\t")
    if form == "labelled":
        pl.DataFrame({"": names[::-1]}).hstack(pl.DataFrame(R[5::-1, 5::-1], names[::-1])).write_csv(tmp_path / "r")
    elif form == "npy":
        np.save(tmp_path / "r.npy", R[:6, :6])
    else:
        np.savetxt(tmp_path / "r", R[:6, :6])
    given = "select-summary", "locus.tsv", "r.npy" if form == "npy" else "r", "--show", "credible-sets", "--json"
    shown = json.loads(command(*given).out)
    assert shown["terms"] == bicsel.select(table.drop("y_b"), "y_a").terms
    assert {(row["term"], row["position"]) for row in shown["table"]} == {("rs0", 5), ("rs1", 15), ("rs3", 35)}
