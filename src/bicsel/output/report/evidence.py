"""All that a report shows beyond the record, as plain values."""

from typing import NamedTuple

from bicsel.support import Columns


class Evidence(NamedTuple):
    runners_up: Columns
    worth: Columns  # of each selected term
    cost_criterion: str
    inclusion: Columns
    sets: Columns
    sensitivity: Columns
    hazards: Columns | None
    on_terms: list[str]  # sentences for the methods paragraph
    on_rows: list[str]
    has_parents: bool
    has_rows: bool  # or else only summary statistics
