"""How much memory this process may use, and the refusal of work that needs more."""

import math
import os
from contextlib import suppress
from pathlib import Path

from bicsel.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SURELY_FITS = 1 << 27


def limit() -> float:
    """In bytes: the least of the machine's memory, a container's and `ulimit`'s. Infinite where none can be read."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    with suppress(ImportError):
        import resource

        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(value for value in limits if value > 0)


def require(needed: float, purpose: str, remedy: str) -> None:
    """`purpose` starts the sentence: "Reading big.csv"."""
    if needed > _SURELY_FITS and needed > (allowed := limit()):
        raise InputError(
            f"{purpose} needs at least {needed / 1e9:,.1f} GB of memory, and this process may use "
            f"{allowed / 1e9:,.1f} GB. {remedy}"
        )


def share(size: int) -> int:
    """The size by which a search sets its own use of memory, for data of `size` bytes that need not be in memory."""
    return size if size <= _SURELY_FITS else int(min(size, limit() / 2))


def require_vectors(rows: int, columns: int, per_row: int = 28) -> None:
    """What any search holds in this process. The bytes are under what was measured, to refuse no job that fits."""
    if (needed := rows * per_row + 150 * columns) <= _SURELY_FITS:
        return
    require(
        needed,
        f"A selection on {rows:,} rows and {columns:,} columns",
        "The columns may lie on disk or on a cluster, but the response and a few vectors of its length must fit here. "
        "Run it on a larger machine, select on a sample of the rows, or merge equal rows and give counts.",
    )
