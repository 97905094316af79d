"""What only a new process can show."""

import gzip
import json
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import bicsel

# Runs the command, then lists on standard error the packages that it imported.
WATCHED = """
import atexit, runpy, sys
atexit.register(lambda: print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr))
runpy.run_module("bicsel", run_name="__main__")
"""


def run(*arguments, **how):
    done = subprocess.run([sys.executable, "-c", WATCHED, *map(str, arguments)], capture_output=True, check=True, **how)
    return done.stdout, set(done.stderr.decode().split())


@pytest.mark.parametrize("arguments", [("--version",), ("select", "--help")])
def test_help_imports_no_numerical_library(arguments):
    out, imported = run(*arguments)
    assert b"bicsel" in out
    assert not imported & {"numpy", "scipy", "numba", "polars", "pandas", "sklearn"}


def test_select_from_a_pipe_then_predict_without_the_compiler(trial, tmp_path):
    model, data = tmp_path / "model.json", tmp_path / "trial.csv"
    flags = "--response", "y", "--exclude", "y_*", "--smooth", "age", "--json", "--save", model
    out, imported = run("select", "-", *flags, input=gzip.compress(data.read_bytes()))
    assert json.loads(out)["shapes"] == {"dose": "linear", "age": "smooth", "site": "factor"}
    assert not imported & {"pandas", "sklearn"}

    out, imported = run("predict", model, data)
    expected = bicsel.select(trial, "y", exclude="y_*", smooth="age").predict(trial)
    assert pl.read_csv(out)["prediction"].to_numpy() == pytest.approx(expected, rel=1e-9)
    assert not imported & {"numba", "pandas", "sklearn"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_long_search(tmp_path):
    values = np.random.default_rng(0).normal(size=(400, 151))
    (tmp_path / "hard.csv").write_text("A title\n" + pl.from_numpy(values).write_csv())
    flags = "--response", "column_0", "--method", "subset", "--criterion", "aic", "--time-limit", "100"
    with subprocess.Popen(
        [sys.executable, "-m", "bicsel", "select", tmp_path / "hard.csv", *flags],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background test run ignores it
    ) as process:
        process.stderr.readline()  # the note about the title: the work has begun
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith(b"bicsel: Interrupted.\n")
    assert process.returncode == 130
