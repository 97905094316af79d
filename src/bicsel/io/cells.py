"""Numbers and dates as people write them."""

from dataclasses import dataclass

import polars as pl

_GROUPING = "[ '\u2019\u00a0\u202f]"
_CURRENCY = "[$\u20ac\u00a3\u00a5]"
_UNIT = r"\s([\p{L}\u00b0]\S{0,11})$"
_ISO_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_WORDED_FORMATS = ("%d-%b-%y", "%d %b %y", "%d-%b-%Y", "%d %B %Y", "%d%b%Y", "%B %d, %Y", "%B %d %Y")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z")
_DATE_SHAPE = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4})"


@dataclass(frozen=True)
class Reading:
    values: pl.Series  # null where the text cannot be read
    doubt: tuple[int, str] | None = None  # a cell with two readings, and the end of a sentence that says so


def read(text: pl.Series, decimal: str | None = None, day_first: bool | None = None) -> Reading:
    """Trimmed text as numbers or as dates, whichever reads more of it. None leaves the convention to the text."""
    numbers = _read_numbers(text, decimal)
    if numbers.values.null_count() == text.null_count() or not text.str.contains(_DATE_SHAPE).any():
        return numbers
    dates = _read_dates(text, day_first)
    return dates if dates.values.null_count() < numbers.values.null_count() else numbers


def plain_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Digits and a decimal mark only: far quicker than `read`."""
    if decimal == ",":
        text = text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def without_unit(text: pl.Series) -> pl.Series:
    """ "12 kg" as "12", if most cells end in a unit and all of those in the same one."""
    units = text.str.extract(_UNIT).drop_nulls()
    return text.str.replace(_UNIT, "") if 2 * len(units) > len(text) and units.n_unique() == 1 else text


def decimal_clues(text: pl.Series) -> tuple[int, int]:
    """How many cells are numbers only if the decimal mark is a point, and how many only if it is a comma."""
    point, comma = (_numbers(text, mark).is_not_null() for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def _read_numbers(text: pl.Series, decimal: str | None) -> Reading:
    if decimal or not text.str.contains(",", literal=True).any():
        return Reading(_numbers(text, decimal or "."))
    point, comma = _numbers(text, "."), _numbers(text, ",")
    if point.null_count() != comma.null_count():
        return Reading(min(point, comma, key=pl.Series.null_count))
    differ = (point != comma).arg_true()
    if differ.is_empty():
        return Reading(point)
    cell = differ[0]
    why = f"which may be {point[cell]:.12g} or {comma[cell]:.12g}. Convert the column, or use the command's --decimal."
    return Reading(point, (cell, why))


def _numbers(text: pl.Series, decimal: str) -> pl.Series:
    thousands = "," if decimal == "." else "."
    group = f"(?:[{thousands}]|{_GROUPING})"
    grouped = rf"^[+-]?[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}(?:[{decimal}]\d*)?$"
    cell = pl.col("cell")
    bare = (
        cell.str.normalize("NFKC")
        .str.replace("[\u2212\u2013]", "-")
        .str.replace(r"^([\d.,]+)-$", "-${1}")
        .str.replace(rf"\s*{_CURRENCY}\s*", "")
        .str.replace(r"^\((\d[^()]*)\)$", "-${1}")  # an accountant's minus
        .str.replace(r"\s*%$", "")
    )
    plain = (
        pl.when(cell.str.contains(grouped))
        .then(cell.str.replace_all(group, ""))
        .when(~cell.str.contains(thousands, literal=True))
        .then(cell)
    )
    number = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (
        text.to_frame("cell")
        .select(cell=bare, percent=cell.str.ends_with("%"))
        .select(pl.when("percent").then(number / 100).otherwise(number))
        .to_series()
        .alias(text.name)
    )


def _read_dates(text: pl.Series, day_first: bool | None) -> Reading:
    text = text.str.replace(r"(\d)T(\d)", "${1} ${2}")
    plain = _dates(text, _ISO_FORMATS, r"^\d{4}[-/.]").fill_null(_dates(text, _WORDED_FORMATS, "[A-Za-z]{3}"))
    text = text.str.replace(r"^(\d{1,2})[-.](\d{1,2})[-.]", "${1}/${2}/")
    by_day, by_month = (
        plain.fill_null(_dates(text, (f"{order}/%y", f"{order}/%Y"), r"^\d{1,2}/")) for order in ("%d/%m", "%m/%d")
    )
    if day_first is not None:
        return Reading(by_day if day_first else by_month)
    differ = (by_day != by_month).arg_true()
    if by_day.null_count() != by_month.null_count() or differ.is_empty():
        return Reading(min(by_day, by_month, key=pl.Series.null_count))
    why = "where the day or the month may come first. Write dates as 2024-12-31, or use the command's --date-order."
    return Reading(by_day, (differ[0], why))


def _dates(text: pl.Series, formats: tuple[str, ...], shape: str) -> pl.Series:
    """The cells that have this shape, each read by the first format that fits it."""
    text = text.set(~text.str.contains(shape).fill_null(False), None)
    found = pl.Series(text.name, dtype=pl.Datetime("ms")).extend_constant(None, len(text))
    for form in (day + clock for clock in _CLOCKS for day in formats):
        if found.null_count() == text.null_count():
            break
        found = found.fill_null(text.str.to_datetime(form, time_unit="ms", strict=False).dt.replace_time_zone(None))
    return found
