"""The clock and the progress bar of one piece of long work."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

QUIET = 1.0  # seconds before a bar appears; quick work shows nothing


def say(text: str) -> None:
    """On standard error, if there is one that works."""
    with suppress(AttributeError, OSError, ValueError):
        sys.stderr.write(text + "\n")
        sys.stderr.flush()


class Watch:
    """`progress` is True, False, None (if standard error is a terminal) or a function of a label and a share done."""

    def __init__(self, progress: bool | Callable[[str, float], None] | None, time_limit: float | None = None) -> None:
        self.progress, self.time_limit = progress, time_limit
        self.started, self.cut_short = time.monotonic(), False
        self._bar: Any = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def expired(self) -> bool:
        """Whether the time limit has passed. Ask only when there is work left, for the answer is remembered."""
        self.cut_short = self.time_limit is not None and self.elapsed > self.time_limit
        return self.cut_short

    def report(self, label: str, share: float) -> None:
        if callable(self.progress):
            self.progress(label, share)
        elif (
            self.progress is not False
            and self.elapsed > QUIET
            and sys.stderr
            and (self.progress or sys.stderr.isatty())
        ):
            self._draw(label, share)

    def _draw(self, label: str, share: float) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=sys.stderr.isatty(), redirect_stdout=False)
            self._bar.add_task(label, total=1.0)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=label, completed=share)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
