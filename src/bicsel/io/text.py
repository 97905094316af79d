"""What a column of text holds: numbers, dates or labels."""

import re
from collections.abc import Sequence

import numpy as np

from bicsel.errors import InputError
from bicsel.io import cells
from bicsel.io.vectors import Labels, Vector, as_labels, as_text
from bicsel.support import row_name

# Missing among numbers and dates, in any case. Among words they are labels like any other.
MISSING_MARKS = frozenset(
    ("", ".", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "none", "nil",
     "missing", "\\n", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
)  # fmt: skip
_EMPTY_IT = "Correct the cell, or leave it empty."
_FEW_CODES = 10  # so many whole numbers, as text or beside words ("1", "2", "3+"), are labels
_FRACTION_OR_DATE = re.compile(r"\d[.,]\d+$|\d[-/ ]\w+[-/ ]\d|\d, \d{4}$").search
_MIGHT_PARSE = re.compile(r"[^\w]{0,3}\d|[A-Za-z]{3,9}\.? \d{1,2}\w*,? \d\d|[+-]?inf", re.IGNORECASE).match
_NUMBER = re.compile(r"-?\d+(\.\d+)?").fullmatch


def without_marks(labels: Labels) -> Labels:
    return labels.relabel([None if str(level).lower() in MISSING_MARKS else level for level in labels.levels])


def interpret(labels: Labels, name: str, remedy: str = _EMPTY_IT) -> Vector:
    """Numbers or dates if that is what the text spells, or else the labels unchanged."""
    if labels.declared:
        return labels
    filled = without_marks(labels)
    if labels.levels and not filled.levels:  # one mark is an empty column, and several are its labels
        return np.full(len(labels.codes), np.nan) if len({level.lower() for level in labels.levels}) == 1 else labels
    if are_codes(filled.levels):
        return labels
    if len(filled.levels) > _FEW_CODES and (times := cells.read_times(filled.levels)) is not None:
        return np.append(times, np.nan)[filled.codes]
    likely = [level for level in filled.levels if _MIGHT_PARSE(level)]
    if 2 * len(likely) <= len(filled.levels):
        return labels
    few_codes = len(likely) <= _FEW_CODES and not any(map(_FRACTION_OR_DATE, likely))
    if few_codes and 2 * len(likely) <= len(labels.codes) and not _has_stray_cell(filled):
        return labels
    parsed = _parse(filled, name, remedy, insist=False)
    return labels if parsed is None else parsed


def are_codes(distinct: Sequence[str]) -> bool:
    """Whether some differ only by leading zeros, as 0117 and 117 do, and so are no amounts."""
    digits = [text.lstrip("0") for text in distinct if text.isdecimal()]
    return len(set(digits)) < len(digits)


def _has_stray_cell(labels: Labels) -> bool:
    """Whether all but a rare cell are whole numbers, so that it is more likely a slip than a level."""
    is_word = np.array([*(not level.lstrip("-").isdecimal() for level in labels.levels), False])
    return 0 < int(is_word[labels.codes].sum()) <= max(1, len(labels.codes) // 100)


def as_factor(vector: Vector) -> Labels:
    """With text for levels. Those that all spell numbers are in the numbers' order."""
    labels = as_text(as_labels(vector))
    filled = without_marks(labels)
    if not labels.declared and filled.levels and all(map(_NUMBER, filled.levels)):
        order = sorted(range(len(filled.levels)), key=lambda level: float(filled.levels[level]))
        return Labels(np.append(np.argsort(order), -1)[filled.codes], [filled.levels[at] for at in order], True)
    return labels


def as_times(values: Vector, title: str) -> np.ndarray:
    """Numbers or dates; or for labels that have an order, their places in it."""
    if not isinstance(values, Labels):
        return values
    read = interpret(Labels(values.codes, as_text(values).levels), title)
    if isinstance(read, Labels) and not values.declared and not _sort_as_time(values.levels):
        raise InputError(
            f"{title} holds text such as {values.levels[0]!r}, whose order in time is not known. "
            "Give numbers, dates or an ordered categorical."
        )
    return np.where(values.codes < 0, np.nan, values.codes) if isinstance(read, Labels) else read


def _sort_as_time(levels: list[str]) -> bool:
    """Whether all start with a year and differ only in their digits, as "2019Q3" does."""
    patterns = {"".join("0" if sign.isdecimal() else sign for sign in level) for level in levels}
    return len(patterns) == 1 and patterns.pop().startswith("0000")


def require_numbers(vector: Vector, name: str) -> np.ndarray:
    """Numbers or dates, from text if need be."""
    if not isinstance(vector, Labels):
        return vector
    filled = without_marks(vector.relabel([str(level) for level in vector.levels]))
    parsed = _parse(filled, name, _EMPTY_IT, insist=True)
    assert parsed is not None
    return parsed


def _parse(labels: Labels, name: str, remedy: str, insist: bool) -> np.ndarray | None:
    """None if most levels are neither numbers nor dates; an error if only some are not."""
    reading = cells.read(cells.without_unit(labels.levels))
    if reading.doubt:
        level, why = reading.doubt
        raise InputError(f"{name} has {labels.levels[level]!r} in {row_name(labels.first_row(level))}, {why}")
    unread = np.isnan(reading.values)
    if unread.any():
        if not insist and 2 * unread.sum() >= len(unread):
            return None
        row = int(np.argmax(np.append(unread, False)[labels.codes]))
        kind = "number" if reading.values.dtype.kind == "f" else "date"
        cell = labels.levels[labels.codes[row]]
        raise InputError(f"{name} should hold {kind}s, but {row_name(row)} has {cell!r}. {remedy}")
    return np.append(reading.values, np.array([None], reading.values.dtype))[labels.codes]
