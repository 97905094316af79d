"""Keeps the garbage collector out of the command's start-up, of which it would take a sixth."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For imports, whose many objects live to the end and so need never be examined."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
