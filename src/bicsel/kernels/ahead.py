"""On a first run, the exact search is compiled on a second core while the local search is compiled here.

numba compiles one function at a time in a process, so this takes a second one. It leaves its work in the disk cache.
"""

import atexit
import os
import subprocess
import sys
import threading

import numba
import numpy as np

from bicsel.kernels import jit
from bicsel.kernels.bounds import branch_and_bound, tree_arrays

_wanted = threading.local()
_helper: list[subprocess.Popen[bytes]] = []


def expect_proof(expected: bool) -> None:
    """Say whether this thread's search will try for a proof. Nothing starts unless something has to be compiled."""
    _wanted.proof = expected


def wait() -> None:
    for process in _helper:
        process.wait()


def _start() -> None:
    cacheable = branch_and_bound.stats.cache_path is not None
    if not (getattr(_wanted, "proof", False) and cacheable) or _helper or branch_and_bound.signatures:
        return
    if sys.executable and not getattr(sys, "frozen", False):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", __name__]
        _helper.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment))
        atexit.register(_helper[0].kill)


def _compile() -> None:
    vector, matrix = np.zeros(1), np.zeros((1, 1))
    frames, scratch, stack = tree_arrays(1, 1, 1)
    models = np.zeros((1, 1), np.int64)
    problem = matrix, vector, vector, 0.0, models[0], vector, matrix
    arguments = *problem, *frames, *scratch, *stack, vector, models, models, 0, 0, 0, 0.0
    branch_and_bound.compile(tuple(map(numba.typeof, arguments)))


if __name__ == "__main__":
    _compile()
else:
    jit.on_first_compile.append(_start)
