"""Threads, forks, the cache of compiled code, and Ctrl-C."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bicsel

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
SCRIPT = """
import numpy as np, bicsel
rng = np.random.default_rng(0)
X = rng.standard_normal((100, 300))
y = 3 * X[:, 0] + rng.standard_normal(100)
"""


def answer(threads=None, method="auto"):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 3000))
    selection = bicsel.select(X, X[:, :4].sum(axis=1) + rng.standard_normal(400), threads=threads, method=method)
    return selection.score, dict(selection.coef)


def python(script, **settings):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, **settings)


@pytest.mark.parametrize("method", ["auto", "lasso", "scad"])
def test_the_number_of_threads_changes_no_digit(method):
    assert answer(1, method) == answer(2, method)


def test_calls_from_several_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, [1, 2, None, 2])) == [answer()] * 4


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gives_the_same_answer():
    expected = answer(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answer, [2]).get(timeout=120) == expected


@pytest.mark.skipif(len(getattr(os, "sched_getaffinity", range)(0)) < 2, reason="needs two cores, on Linux")
def test_one_thread_means_no_others_are_at_work():
    from threadpoolctl import threadpool_info

    def work_of_the_pool(threads):
        """CPU time by each thread's own clock, which also counts the threads that an earlier call started."""
        pool = (thread for thread in threading.enumerate() if thread.name.startswith("bicsel"))
        clocks = [time.pthread_getcpuclockid(thread.ident) for thread in pool]
        before, started = sum(map(time.clock_gettime, clocks)), threading.active_count()
        bicsel.select(X, X[:, 0] + X[:, 1] ** 2, threads=threads, progress=lambda *_: seen.extend(threadpool_info()))
        return sum(map(time.clock_gettime, clocks)) - before, threading.active_count() - started

    seen, X = [], np.random.default_rng(0).standard_normal((400, 3000))
    work_of_the_pool(2)
    assert work_of_the_pool(2)[0] > 0
    time.sleep(0.2)  # for the pool to go back to waiting
    seen.clear()
    assert work_of_the_pool(1) == (0, 0)
    assert max(pool["num_threads"] for pool in seen if pool["user_api"] == "blas") == 1


def test_a_second_process_compiles_nothing():
    script = SCRIPT + (
        "for options in ({}, {'method': 'lasso'}, {'method': 'scad'}, {'smooth': [0]}):\n"
        "    bicsel.select(X, y, **options).summary()\n"
        "bicsel.select(X[:, :9], (np.exp(y), y < 2)).summary()\n"
        "bicsel.select(X[:, :9], y, method='subset').summary()\n"
    )
    watched = "from numba.core import event\nwith event.install_recorder('numba:compile') as seen:\n"
    exec(script, {})
    second = python(f"{watched}    exec({script!r})\nprint(len(seen.buffer))")
    assert (second.stdout.strip(), second.stderr) == ("0", "")


@posix
def test_it_runs_where_no_cache_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops even the superuser."""
    package = Path(bicsel.__file__).parent
    shutil.copytree(package, tmp_path / "bicsel", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "bicsel" / "kernels" / "__pycache__"
    blocked.touch()
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    env |= {"HOME": str(blocked / "home"), "PYTHONPATH": str(tmp_path), "NUMBA_OPT": "0"}
    script = SCRIPT + "print(bicsel.__file__, bicsel.select(X[:, :1], y, keep=[0], method='lasso').terms)"
    assert python(script, env=env, cwd=tmp_path).stdout.split() == [str(tmp_path / "bicsel" / "__init__.py"), "['x0']"]
    assert not list(tmp_path.rglob("*.nbi"))


@posix
def test_ctrl_c_stops_a_long_proof():
    script = SCRIPT + (
        "import signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "bicsel.select(X, y, method='subset', time_limit=3600, progress=lambda label, _: print(label, flush=True))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            assert any(line.startswith("Proving") for line in child.stdout)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
