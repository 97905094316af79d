"""Changed copies of frozen values."""

from typing import Any, TypeVar

Value = TypeVar("Value")


def changed(value: Value, /, **changes: Any) -> Value:
    """As `dataclasses.replace`, without running `__init__`: a search makes hundreds of these in a millisecond."""
    other = object.__new__(type(value))
    object.__setattr__(other, "__dict__", value.__dict__ | changes)
    return other
