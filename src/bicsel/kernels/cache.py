"""numba's disk cache, made so that one that is missing, read-only, damaged or full costs only time.

This rests on numba's private classes. If those change, kernels are cached in numba's own way, or not at all.
"""

import os
from contextlib import suppress
from functools import cache
from typing import Any


class _Forgiving:
    """It reads from any of some caches, and writes to the first that will take it."""

    def __init__(self, caches: list[Any]) -> None:
        self.caches = caches

    def __getattr__(self, name: str) -> Any:
        return getattr(self.caches[0], name)

    def load_overload(self, *arguments: Any) -> Any:
        for each in self.caches:
            try:
                if (found := each.load_overload(*arguments)) is not None:
                    return found
            except Exception:  # a damaged pickle can raise anything
                with suppress(OSError):
                    each.flush()
        return None

    def save_overload(self, *arguments: Any) -> None:
        for each in self.caches:
            with suppress(Exception):
                return each.save_overload(*arguments)


@cache
def _read_only_kind() -> Any:
    """numba passes over a folder that it cannot write to, however warm."""
    from numba.core import caching

    usual = caching.UserProvidedCacheLocator if os.environ.get("NUMBA_CACHE_DIR") else caching.InTreeCacheLocator
    lenient = type("Locator", (usual,), {"ensure_cache_path": lambda self: None})
    own = type("Impl", (caching.CompileResultCacheImpl,), {"_locator_classes": [lenient]})
    return type("Cache", (caching.FunctionCache,), {"_impl_class": own})


def cached(compiled: Any) -> Any:
    caches = []
    with suppress(Exception):  # no folder is writable, or the source is not at hand
        compiled.enable_caching()
        caches.append(compiled._cache)
    with suppress(Exception):
        other = _read_only_kind()(compiled.py_func)
        caches += [other] * (not caches or other.cache_path != caches[0].cache_path)
    if caches:
        compiled._cache = _Forgiving(caches)
    return compiled
