"""Keeps the garbage collector out of steps that make a great many objects and no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def loading() -> Iterator[None]:
    """For the command's imports, whose objects live to the end and so need never be examined."""
    with paused():
        yield
        gc.freeze()
