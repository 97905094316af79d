"""The user's data once it is checked: what the rest of bicsel sees of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bicsel.arrays import Flags, Floats, Ints


@dataclass(slots=True)
class Factor:
    position: int
    codes: Ints  # per row, an index into `levels`
    levels: tuple[str, ...]  # those that occur; the first is the reference


@dataclass(slots=True)
class Response:
    family: str  # never "auto"
    name: str
    values: Floats  # binomial: 0 or 1; Cox: the times
    event: Floats | None = None  # Cox: 1 for an event, 0 for a censored time
    labels: tuple[Any, Any] | None = None  # binomial: the user's two values, the event last
    weights: Floats | None = None  # all positive
    counts: Floats | None = None  # all positive
    offset: Floats | None = None
    offset_name: str | None = None  # where the offset was a column of the frame


@dataclass(slots=True)
class Table:
    """Only the rows that are used. A *position* counts the input's columns, less those that hold a `Response` part."""

    names: Sequence[str]  # by position, for columns that are left out too
    numbers: Any  # rows x numeric columns, uncopied where possible: a numpy array or another storage of `design`
    number_positions: Ints  # the position of each column of `numbers`, or -1 for one to ignore
    factors: Sequence[Factor]
    response: Response
    rows_read: int
    used: Flags | None = None  # which of the rows read are used; None for all
    keep: Sequence[int] = ()  # positions
    smooth: Sequence[int] = ()  # positions, all of numeric columns
    groups: Sequence[Any] | None = None  # by position: a label, or None for a column on its own
    penalty_factor: Floats | None = None  # by position
    dates: frozenset[int] = frozenset()  # positions of the numeric columns that are days since 1970
    fills: dict[int, float | str] = field(default_factory=dict)  # by position: what stands in for a missing value
    named: bool = False  # whether the names are the user's, so that new data is matched by name
    library: str = "polars"  # the frame library in which tables go back to the user
    notes: list[str] = field(default_factory=list)  # what was done to the data, in whole sentences
