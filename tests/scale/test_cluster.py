"""A real cluster of two worker processes, on the loopback interface."""

import json
import os
import socket

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scale_cases import FAMILIES, assert_same, frame_case, matrix_case, write_parquet, write_plink

import bicsel
from bicsel.cli import main
from bicsel.io.chunks.schedulers import Dask

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize(
    ("family", "chunks"), list(zip(FAMILIES, [(250, 170), (150, -1), (250, 170), (-1, 130)], strict=True))
)
def test_arrays(client, family, chunks):
    X, y = matrix_case(family, 400, 500)
    found = bicsel.select(da.from_array(X, chunks).persist(), y, family=family)
    assert_same(found, bicsel.select(X, y, family=family))


def test_only_sums_come_back_from_a_frame(client, monkeypatch):
    frame, sizes, totals = frame_case("gaussian", 20_000), [], Dask.totals

    def measured(*given):
        for result in totals(*given):
            sizes.extend(np.size(part) for part in result if isinstance(part, np.ndarray))
            yield result

    monkeypatch.setattr(Dask, "totals", measured)
    found = bicsel.select(dd.from_pandas(frame, 4).persist(), "y", smooth=["x2"])
    assert_same(found, bicsel.select(frame, "y", smooth=["x2"]))
    assert sum(sizes) < len(frame) / 4


def test_newton_steps_on_the_workers(client, nothing_held):
    frame = frame_case("binomial")[["x1", "x2", "x3", "site", "y"]]
    found = bicsel.select(dd.from_pandas(frame, 2).persist(), "y", smooth=["x2"], method="stepwise")
    assert_same(found, bicsel.select(frame, "y", smooth=["x2"], method="stepwise"))


def test_the_command_on_parquet(client, tmp_path, capsys):
    frame = frame_case("poisson")
    options = f"--response y --family poisson --smooth x2 --json --scheduler {client.scheduler.address}"
    assert main(["select", str(write_parquet(tmp_path, frame)), *options.split()]) == 0
    expected = bicsel.select(frame, "y", family="poisson", smooth=["x2"])
    assert json.loads(capsys.readouterr().out)["coef"] == pytest.approx(dict(expected.coef), rel=1e-5)


def test_plink(client, tmp_path, monkeypatch):
    monkeypatch.setattr("bicsel.io.chunks.stores.CHUNK", 400_000)
    path, table, frame = write_plink(tmp_path, "gaussian")
    assert_same(
        bicsel.select(bicsel.open_plink(path, table, scheduler=client), "y"),
        bicsel.select(frame, "y", missing="impute"),
    )


def test_an_address_without_a_scheduler_is_named(tmp_path):
    folder = write_parquet(tmp_path, frame_case("gaussian"))
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(bicsel.InputError, match="No Dask scheduler answers"):
            bicsel.open_parquet(folder, f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_worker_that_dies_changes_nothing(client, tmp_path):
    X, y = matrix_case("gaussian", 400, 500)

    def fatal(chunk, block_id=None):
        """Ends its worker at the second read of one chunk, which is in the middle of the search."""
        if block_id == (1, 0) and tmp_path.is_dir():
            (tmp_path / str(reads := len(os.listdir(tmp_path)))).touch()
            if reads == 1:
                os._exit(1)
        return chunk

    array, workers = da.from_array(X, (150, 170)), set(client.nthreads())
    undisturbed = bicsel.select(array, y)
    found = bicsel.select(array.map_blocks(fatal, meta=X[:0]), y)
    assert len(workers - set(client.nthreads())) == 1
    assert_same(found, undisturbed, 1e-12)
    assert_same(found, bicsel.select(X, y))
