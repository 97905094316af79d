"""Pieces of sentences."""

from collections.abc import Sequence
from typing import Any

_MOST_LISTED, MOST_NAMED = 5, 8


def listed(items: Sequence[Any]) -> str:
    """The first few items, quoted, and a count of the rest."""
    rest = len(items) - _MOST_LISTED
    return ", ".join(map(repr, items[:_MOST_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def in_words(names: Sequence[str]) -> str:
    """As prose has them."""
    if len(names) > MOST_NAMED + 1:
        names = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def row_name(index: Any) -> str:
    """Messages count the rows of data from 1."""
    return f"row {int(index) + 1:,}"


def printable(text: str) -> str:
    """With control characters spelled out, so that a column's name can neither break a row nor steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
