"""Numbers, dates and times as people write them. It is plain Python, since polars hangs in a forked process."""

import datetime
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}(?:[{mark}]\d*)?").fullmatch
    for mark, group in ((".", "[, '\u2019]"), (",", "[. '\u2019]"))
}
_CURRENCY = re.compile("\\s*[$\u20ac\u00a3\u00a5]\\s*").sub
_NEGATIVE = re.compile(r"^([\d.,]+)-$|^\((\d[^()]*)\)$").sub  # as accountants have it
_UNIT = re.compile("\\s((?:[^\\W\\d_]|\u00b0)\\S{0,11})$").search
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:length]: at for at, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?\s*(?P<half>[ap]m)?"
_ZONE = r"\s*(?:z|utc|(?P<sign>[+-])(?P<ahead>\d\d):?(?P<more>\d\d)?)?"
_YEAR, _DAY = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(rf"{form}(?:[t\s]+{_CLOCK}{_ZONE})?").fullmatch
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}[-. ]*(?P<month>[a-z]{{3,9}})[-., ]*{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
    )
]
_TIME = re.compile(_CLOCK).fullmatch
_EPOCH = datetime.date(1970, 1, 1).toordinal()


class Reading(NamedTuple):
    values: np.ndarray  # NaN or NaT where the text cannot be read
    doubt: tuple[int, str] | None = None  # a cell with two readings, and the end of a sentence that says so

    @property
    def unread(self) -> int:
        return int(np.count_nonzero(np.isnan(self.values)))


def read(text: Sequence[str], decimal: str | None = None, day_first: bool | None = None) -> Reading:
    """Trimmed text as numbers or as dates, whichever reads more of it. None leaves the convention to the text."""
    numbers = _read_numbers(text, decimal)
    return min(numbers, _read_dates(text, day_first), key=lambda each: each.unread) if numbers.unread else numbers


def read_times(text: Sequence[str]) -> np.ndarray | None:
    """In days, if all are times of day or durations such as 13:45, and are written alike."""
    found = [_TIME(cell.lower()) for cell in text]
    if None in found or len({cell.count(":") for cell in text}) > 1:
        return None
    return np.array([_seconds(match.groupdict()) for match in found if match]) / 86_400


def without_unit(text: Sequence[str]) -> Sequence[str]:
    """ "12 kg" as "12", if most cells end in a unit and all of those in the same one."""
    units = [match[1] for match in map(_UNIT, text) if match]
    if 2 * len(units) <= len(text) or len(set(units)) > 1:
        return text
    return [cell.removesuffix(units[0]).rstrip() for cell in text]


def decimal_clues(text: Sequence[str]) -> tuple[int, int]:
    """How many cells are numbers only if the decimal mark is a point, and how many only if it is a comma."""
    point, comma = (~np.isnan(_numbers(text, mark)) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def _either(one: Reading, other: Reading, why: str) -> Reading:
    """The one that reads more; or if they read as much and differ, a doubt."""
    differ = np.flatnonzero((one.values != other.values) & ~np.isnan(one.values))
    if one.unread != other.unread or not len(differ):
        return min(one, other, key=lambda each: each.unread)
    return Reading(one.values, (cell := int(differ[0]), why.format(one.values[cell], other.values[cell])))


def _read_numbers(text: Sequence[str], decimal: str | None) -> Reading:
    if decimal or not any("," in cell for cell in text):
        return Reading(_numbers(text, decimal or "."))
    why = "which may be {:.12g} or {:.12g}. Convert the column, or use the command's --decimal."
    return _either(Reading(_numbers(text, ".")), Reading(_numbers(text, ",")), why)


def _numbers(text: Sequence[str], decimal: str) -> np.ndarray:
    return np.array([_number(cell, decimal) for cell in text], np.float64)


def _number(cell: str, decimal: str) -> float:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2013", "-")
    bare = _NEGATIVE(r"-\1\2", _CURRENCY("", cell, 1)).removesuffix("%").rstrip()
    if _GROUPED[decimal](bare):
        bare = "".join(sign for sign in bare if sign.isdecimal() or sign in f"+-{decimal}")
    elif ("," if decimal == "." else ".") in bare or "_" in bare:
        return math.nan
    try:
        return float(bare.replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return math.nan


def _read_dates(text: Sequence[str], day_first: bool | None) -> Reading:
    found = (next(filter(None, (form(cell) for form in _DATES)), None) for cell in map(str.lower, text))
    parts = [match.groupdict() if match else {} for match in found]
    if day_first is None and any("first" in own for own in parts):
        why = "where the day or the month may come first. Write dates as 2024-12-31, or use the command's --date-order."
        reading = _either(_dates(parts, True), _dates(parts, False), why)
    else:
        reading = _dates(parts, bool(day_first))
    return reading._replace(doubt=reading.doubt or _doubtful_century(parts))


def _dates(parts: list[dict[str, str]], day_first: bool) -> Reading:
    year = datetime.date.today().year
    milliseconds = np.array([_milliseconds(own, day_first, year) if own else math.nan for own in parts])
    return Reading(np.round(milliseconds).astype("datetime64[ms]"))


def _milliseconds(parts: dict[str, str], day_first: bool, this_year: int) -> float:
    """A year of two digits is the latest that is not still to come."""
    year = int(parts["year"]) if len(parts["year"]) > 2 else this_year - (this_year - int(parts["year"])) % 100
    day, month = (
        (parts["day"], parts["month"]) if "day" in parts else (parts["first"], parts["next"])[:: 1 if day_first else -1]
    )
    try:
        days = datetime.date(year, _MONTH.get(month) or int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return math.nan
    ahead = int(f"{parts['sign']}1") * (60 * int(parts["ahead"]) + int(parts["more"] or 0)) if parts["sign"] else 0
    return 1000 * (86_400 * days + (_seconds(parts) if parts["hour"] else 0) - 60 * ahead)


def _seconds(parts: dict[str, str]) -> float:
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"] == "pm") if parts["half"] else int(parts["hour"])
    return 3600 * hour + 60 * int(parts["minute"]) + float(parts["second"] or 0)


def _doubtful_century(parts: list[dict[str, str]]) -> tuple[int, str] | None:
    """Where years of two digits would lie far closer together if some were still to come."""
    year = datetime.date.today().year
    ago = {(year - int(own["year"])) % 100: at for at, own in enumerate(parts) if len(own.get("year", "")) == 2}
    ordered = sorted(ago)
    if len(ago) < 2 or np.diff(ordered).max() <= max(100 - np.ptp(ordered), 50):
        return None
    then = year - ordered[-1]
    return ago[ordered[-1]], f"which may be in {then} or in {then + 100}. Write the years with four digits."
