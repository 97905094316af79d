"""How every kernel is compiled and cached."""

import gc
import inspect
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

from bicsel.kernels.cache import cached
from bicsel.support.watch import say
from bicsel.version import __version__

# Full fastmath would assume away the NaN that the first pass looks for.
_SETTINGS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any], *, allocates: bool = False) -> Any:
    """A loop that Python calls. It releases the GIL, so plain threads can run it side by side.

    It makes no arrays and so counts no references, which would slow every slice and the compiler too.
    """
    function.__qualname__ += f"_{_stamp(function.__module__):08x}"
    settings = {"nogil": True, "_nrt": allocates, **_SETTINGS}
    return cached(_by_type(numba.njit(**settings)(function)))


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes its own arrays and leaves the hot loops to steps."""
    return kernel(function, allocates=True)


def step(function: Callable[..., Any], *, allocates: bool = False, inlined: bool = False) -> Any:
    """A part of a kernel, which only kernels call."""
    settings = {"no_cpython_wrapper": True, "_nrt": allocates, "forceinline": inlined, **_SETTINGS}
    return _by_type(numba.njit(**settings)(function))


def inlined_step(function: Callable[..., Any]) -> Any:
    return step(function, inlined=True)


def allocating_step(function: Callable[..., Any]) -> Any:
    return step(function, allocates=True)


@cache
def _stamp(module: str) -> int:
    """numba notices changes only in a kernel's own file. This stamp, put in its cache name, covers its callees too."""
    try:
        source = inspect.getsource(sys.modules[module])
    except OSError:  # installed without it
        return zlib.crc32(__version__.encode())
    callees = re.findall(r"^from (bicsel\.kernels\.\w+) import", source, re.MULTILINE)
    return zlib.crc32((source + str([_stamp(callee) for callee in callees])).encode())


def _by_type(compiled: Any) -> Any:
    """Compile once per argument type. Left alone, numba compiles again for each constant that a caller passes."""
    if resolve := getattr(compiled, "get_call_template", None):  # absent under NUMBA_DISABLE_JIT
        compiled.get_call_template = lambda args, named: resolve(tuple(map(numba.types.unliteral, args)), named)
    return compiled


class _FirstCompile(event.Listener):
    """Explains the wait, once."""

    said = False
    paused_for: Any = None

    def on_start(self, started: Any) -> None:
        if not started.data["dispatcher"].py_func.__module__.startswith(__package__):
            return
        if not self.said:
            self.said = True
            say("bicsel: compiling for this machine; later runs skip this wait.")
        if gc.isenabled():  # collecting the compiler's millions of small objects takes a fifth of its time
            gc.disable()
            self.paused_for = started.data["dispatcher"]

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _FirstCompile())
