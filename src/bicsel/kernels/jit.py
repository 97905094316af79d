"""How every kernel is compiled and cached."""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# numba notices changes only in a kernel's own file. This stamp, put in each cache name, covers its callees too.
_STAMP = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# Full fastmath would assume away the NaN that the first pass looks for.
_SETTINGS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A loop that Python calls. It releases the GIL, so plain threads can run it side by side.

    It makes no arrays and so counts no references, which would slow every slice and the compiler too.
    """
    function.__qualname__ += f"_{_STAMP:08x}"
    settings = {"nogil": True, "_nrt": allocates, **_SETTINGS}
    try:
        return _by_type(numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # no folder is writable
        return _by_type(numba.njit(**settings)(function))


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes its own arrays and leaves the hot loops to steps."""
    return kernel(function, allocates=True)


def step(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A part of a kernel, which only kernels call."""
    return _by_type(numba.njit(no_cpython_wrapper=True, _nrt=allocates, **_SETTINGS)(function))


def allocating_step(function: Callable[..., Any]) -> Any:
    return step(function, allocates=True)


def _by_type(compiled: Any) -> Any:
    """Compile once per argument type. Left alone, numba compiles again for each constant that a caller passes."""
    if resolve := getattr(compiled, "get_call_template", None):  # absent under NUMBA_DISABLE_JIT
        compiled.get_call_template = lambda args, named: resolve(tuple(map(numba.types.unliteral, args)), named)
    return compiled


class _FirstCompile(event.Listener):
    """Explains the wait, once."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            print("bicsel: compiling for this machine; later runs skip this wait.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())
