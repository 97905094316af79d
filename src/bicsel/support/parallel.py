"""Threads over serial kernels. numba's own parallel loops can abort under other libraries' threads or after a fork."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORTH_A_THREAD = 400_000  # values read; less takes no longer than waking a thread

_threads: ContextVar[int] = ContextVar("threads", default=1)  # a pool thread sees the default, so jobs never nest


class _Shared:
    """What all calls in this process share. A forked child starts afresh, since threads do not survive a fork."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(CORES, thread_name_prefix="bicsel")
        self.lock = threading.Lock()
        self.callers = 0
        self.blas_limit: Any = None


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, and numba would load it in any case)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def using(threads: int | None) -> Iterator[None]:
    """Let `spread` use this many cores. BLAS keeps to one meanwhile: its idle threads spin and would starve ours."""
    with _shared.lock:
        if not _shared.callers:
            _shared.blas_limit = _blas().limit(limits=1)
        _shared.callers += 1
    token = _threads.set(min(threads or CORES, CORES))
    try:
        yield
    finally:
        _threads.reset(token)
        with _shared.lock:
            _shared.callers -= 1
            if not _shared.callers:
                _shared.blas_limit.restore_original_limits()


def blas_on_all_threads() -> AbstractContextManager[object]:
    """For one large call, inside `using`."""
    return _blas().limit(limits=allowed()) if allowed() > 1 else nullcontext()


def allowed() -> int:
    """How many threads the current call may use."""
    return _threads.get()


def spread(job: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`job` on each item, in order of result. The caller works too, so a busy pool delays nothing."""
    helpers = min(_threads.get(), len(items)) - 1
    if helpers < 1:
        return [job(item) for item in items]
    outcomes: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                outcomes[index] = job(items[index])
        finally:
            for _ in waiting:  # after an error or Ctrl-C, leave the other threads nothing to start
                pass

    futures = [_shared.pool.submit(drain) for _ in range(helpers)]
    token = _threads.set(1)
    try:
        drain()
    finally:
        _threads.reset(token)
    for future in futures:
        if not future.cancel():
            future.result()
    return outcomes


def shares(first: int, last: int, work: float, most: int = CORES) -> list[tuple[int, int]]:
    """A range cut up for `spread`. The cuts ignore the thread count, so that sums round alike under any."""
    count = max(1, min(most, last - first, int(work // WORTH_A_THREAD)))
    if count == 1:
        return [(first, last)]
    return list(pairwise(first + (last - first) * share // count for share in range(count + 1)))
