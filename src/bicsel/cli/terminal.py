"""Results go to standard output, and all else to standard error."""

import io
import re
import sys

from bicsel.support.watch import say

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_KEYWORD = re.compile(r"\b(missing|family|method|criterion|spline_size)='([\w-]+)'")


def tolerate_any_character() -> None:
    """A name that the terminal's encoding lacks is escaped, and does not end the run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def show(text: str) -> None:
    print(_inert(text))


def write_exactly(text: str) -> None:
    """Data is in UTF-8 whatever the terminal's encoding, since an escaped ID would match nothing."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)


def note(text: str) -> None:
    say(f"Note: {_inert(_in_flags(text))}")


def complain(text: str) -> None:
    say(f"bicsel: {_inert(_in_flags(text))}")


def _inert(text: str) -> str:
    """With control characters spelled out, so that a column's name cannot steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def _in_flags(text: str) -> str:
    """The library's advice as the command spells it: missing='drop' is --missing drop."""
    return _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2]}", text)
