"""Odd installs, caches and streams, each in a new process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bicsel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and fork")

KERNEL = """
from bicsel.kernels.cache import cached
import numba

@cached
@numba.njit
def twice(x):
    return 2 * x

print(twice(21), "warm" if twice.stats.cache_hits else "cold")
"""
SELECT = "import bicsel, numpy as np; X = np.random.default_rng(0).normal(size=(50, 3))\n"
SELECT += "y = X[:, 1] + np.cos(np.arange(50) ** 2)\n"


def python(*arguments, cwd=None, stdout=subprocess.PIPE, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment, timeout=200
    )


def test_a_cache_that_is_damaged_full_or_read_only(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(first=""):
        return python("-c", f"{first}\nimport kernel", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).stdout

    full = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    assert run(full + "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == b"42 cold\n"
    assert run() == b"42 cold\n"
    # Root can write anywhere, so the probe by which numba asks is made to fail.
    assert (
        run("import tempfile, unittest.mock as m; tempfile.TemporaryFile = m.Mock(side_effect=OSError)") == b"42 warm\n"
    )
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(), run()] == [b"42 cold\n", b"42 warm\n"]


@pytest.mark.parametrize("sourceless", [False, True])
def test_an_install_in_a_zip_file(tmp_path, sourceless):
    folder = tmp_path / "site" / "bicsel"
    shutil.copytree(Path(bicsel.__file__).parent, folder, ignore=shutil.ignore_patterns("__pycache__"))
    if sourceless:
        python("-m", "compileall", "-qb", folder)
        for file in folder.rglob("*.py"):
            file.unlink()
    archive = shutil.make_archive(tmp_path / "bicsel", "zip", folder.parent)
    code = SELECT + "print('.zip' in bicsel.__file__, bicsel.select(X, y, criterion='bic', method='stepwise').terms)"
    done = python("-c", code, cwd=tmp_path, PYTHONPATH=archive, XDG_CACHE_HOME=str(tmp_path))
    assert done.stdout == b"True ['x1']\n", done.stderr


def test_no_standard_error_no_python_and_a_fork():
    code = """
import os, sys, pandas as pd
sys.stderr, sys.executable = None, "/bin/false"
frame = pd.DataFrame(X, columns=list("abc")).assign(day=[f"{1 + row % 28} March 2020" for row in range(50)])
bicsel.select(frame, y, progress=True)
if not os.fork():
    print(bicsel.select(frame, y).terms, flush=True)
    os._exit(0)
os.wait()
"""
    assert python("-c", SELECT + code).stdout == b"['b']\n"


def test_output_that_is_full_closed_or_not_utf8(trial, tmp_path):
    bicsel.select(trial, "y", exclude="y_*").save(tmp_path / "m.json")
    (tmp_path / "new.csv").write_text("who,dose,age,site\nŁukasz,0,0,north\nZoë,1,0,west\n", encoding="utf-8")
    flags = "-m", "bicsel", "predict", tmp_path / "m.json", tmp_path / "new.csv", "--id", "who"
    assert "Łukasz".encode() in python(*flags, PYTHONIOENCODING="ascii").stdout
    with open("/dev/full", "w") as full:
        done = python(*flags, stdout=full)
    closed = subprocess.run([sys.executable, *flags], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    for each in (done, closed):
        assert (each.returncode, each.stderr[:8], each.stderr.count(b"\n")) == (2, b"bicsel: ", 1), each.stderr
