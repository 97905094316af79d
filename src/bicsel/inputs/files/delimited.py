"""CSV, TSV and their kin."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.inputs.files import layout
from bicsel.inputs.files.conversion import decimal_mark
from bicsel.inputs.files.options import FileOptions
from bicsel.inputs.names import counted
from bicsel.inputs.text import MISSING_MARKS

Schema = dict[str, type[pl.DataType]]

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the first wins a tie, as a comma may also be a decimal mark
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_CELLS = 100_000
_FEWEST_SAMPLE_ROWS = 5


def read_delimited(
    content: bytes, options: FileOptions, as_text: Sequence[str], notes: list[str]
) -> tuple[pl.DataFrame, str | None]:
    """A frame of plain numbers and of text that may yet spell something, and the decimal mark if it is known."""
    content = _utf8(content, options.encoding)
    if b"\r" in content[:1_000_000].replace(b"\r\n", b"")[:-1]:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    separator = _separator(content, options.separator)
    if separator == " ":  # columns may be lined up with several spaces
        content = re.sub(rb'("[^"]*")|(?m:^ +| +(?=\r?$))|( ) +', rb"\1\2", content)
    sample = _sample(content, separator, (options.header_row or 0) + _FEWEST_SAMPLE_ROWS)
    header = layout.find_header([row for row, _ in sample], options.header_row, notes)
    skipped_lines = sample[header.first_data_row - 1][1] if header.first_data_row else 0
    rows = [row for row, _ in sample[header.first_data_row :] if len(row) > 1 or "".join(row).strip()]
    names = layout.name_columns(_widened(header.names, rows))

    cells = pl.Series([cell for row in rows if len(row) == len(names) for cell in row], dtype=pl.String)
    decimal = options.decimal or _decimal_mark(cells, separator)
    numbers, marks = _plain_number_columns(cells, names) if decimal != "comma" else (set(), [])
    numbers -= layout.matching(names, as_text)
    schema: Schema = {name: pl.Float64 if name in numbers else pl.String for name in names}
    return layout.trim(_parse(content, separator, skipped_lines, schema, marks), notes), decimal


def _utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is not None:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read the file with --encoding {encoding}: {error}.") from None
    elif not content.isascii():
        from charset_normalizer import from_bytes

        # By order and not by the library's score, which takes a short "°C" in UTF-8 for Windows-1252.
        readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
        if text is None:
            raise InputError("The file is not text in UTF-8, UTF-16 or Windows-1252. Give its --encoding or --format.")
        content = content if text.encoding == "utf_8" else str(text).encode()
    if b"\0" in content[:4]:
        raise InputError("The file is not plain text. Give its --format, or an --encoding such as utf-16-le.")
    return content.removeprefix(codecs.BOM_UTF8)


def _rows(content: bytes, separator: str, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Each row with the number of its last line. Slower than polars, but it takes rows of any length."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield row, line
    except csv.Error as error:
        raise InputError(f"Cannot read line {line + 1:,}: {error}. Look there for a stray quote.") from None


def _sample(content: bytes, separator: str, fewest: int = _FEWEST_SAMPLE_ROWS) -> list[tuple[list[str], int]]:
    sample, cells = [], 0
    for row, line in islice(_rows(content, separator), fewest + layout.SAMPLE_ROWS):
        sample.append((row, line))
        cells += len(row)
        if cells > _SAMPLE_CELLS * fewest / _FEWEST_SAMPLE_ROWS and sum(len(kept) > 1 for kept, _ in sample) >= fewest:
            break
    return sample


def _separator(content: bytes, given: str | None) -> str:
    """The one that cuts the most rows into the same number of fields. csv.Sniffer fails on a title or on 1,5;2,5."""
    if given is not None:
        separator = _NAMED_SEPARATORS.get(given, given)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
        return separator
    start = content[:_SAMPLE_CELLS]
    present = [separator for separator in _SEPARATORS if separator.encode() in start]
    if len(present) == 1 and present[0].encode() in start.partition(b"\n")[0]:
        return present[0]
    shares = {separator: _even_share(content, separator) for separator in present}
    best = max(shares, key=shares.__getitem__, default=",")
    if shares.get(best, 0) < 0.5 and re.search(rb" \d", start) and _even_share(content, " ") > 0.6:
        return " "
    return best


def _even_share(content: bytes, separator: str) -> float:
    """The share of the first rows that have the commonest number of fields, if that is more than one."""
    try:
        widths = [len(row) - (separator == " " and not row[-1]) for row, _ in _sample(content, separator) if row]
    except InputError:
        return 0
    return max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)


def _widened(names: list[str], rows: list[list[str]]) -> list[str]:
    """Adds the name that a header lacks for R's row names, or for a separator at the end of each row."""
    if not rows or any(len(row) != len(names) + 1 for row in rows):
        return names
    if not any(row[-1] for row in rows):
        return [*names, ""]
    return ["", *names] if len(names) > 1 and len({row[0] for row in rows}) == len(rows) else names


def _decimal_mark(cells: pl.Series, separator: str) -> str | None:
    if separator != ";" and not cells.str.contains(",", literal=True).any():
        return None
    mark = decimal_mark(cells)
    # Semicolons come from the countries where 1.234 is more than a thousand.
    grouped = cells.filter(cells.str.contains(r"^\s*-?[1-9]\d{0,2}\.\d{3}\s*$"))
    if mark is None and separator == ";" and len(grouped):
        raise InputError(f"In a file with semicolons, {grouped[0]!r} has two readings. Give --decimal point or comma.")
    return mark


def _plain_number_columns(cells: pl.Series, names: list[str]) -> tuple[set[str], list[str]]:
    """From whole rows end to end: the columns of numbers, and the marks of a missing value that they have."""
    is_number = cells.cast(pl.Float64, strict=False).is_not_null().to_numpy().reshape(-1, len(names))
    is_mark = cells.str.to_lowercase().is_in(MISSING_MARKS).to_numpy().reshape(is_number.shape)
    plain = (is_number | is_mark).all(axis=0)
    marks = cells.filter((is_mark & ~is_number & plain).ravel()).unique().to_list()
    return {names[index] for index in np.flatnonzero(plain).tolist()}, [mark for mark in marks if mark]


def _parse(content: bytes, separator: str, skipped_lines: int, schema: Schema, marks: list[str]) -> pl.DataFrame:
    """Tries the types that the first rows suggest, then text throughout, then the forgiving parser."""
    read = partial(pl.read_csv, content, has_header=False, separator=separator, skip_lines=skipped_lines)
    text: Schema = dict.fromkeys(schema, pl.String)

    def typed() -> pl.DataFrame:
        frame = read(schema=schema, null_values=marks or None)
        words = [name for name, kind in schema.items() if marks and kind is pl.String and frame[name].has_nulls()]
        if not words:
            return frame
        # Among words a mark is a label, so those columns are read again without.
        places = [frame.get_column_index(name) for name in words]
        return frame.with_columns(read(schema=text, columns=places))

    spaced_quotes = separator != " " and f'{separator} "'.encode() in content[:_SAMPLE_CELLS]
    for attempt in () if spaced_quotes else (typed, partial(read, schema=text)):
        try:
            frame = attempt()
        except pl.exceptions.PolarsError:
            continue
        if frame.to_series(-1).has_nulls() and _may_have_short_rows(content, separator, skipped_lines, frame):
            for _ in _even_rows(content, separator, skipped_lines, frame.width):
                pass
        return frame
    rows = [[cell or None for cell in row] for row in _even_rows(content, separator, skipped_lines, len(text))]
    return pl.DataFrame(rows, schema=text, orient="row")


def _may_have_short_rows(content: bytes, separator: str, skipped_lines: int, frame: pl.DataFrame) -> bool:
    """polars pads a short row without a word. Counting separators is much quicker than parsing again."""
    start = sum(map(len, islice(io.BytesIO(content), skipped_lines)))
    return content.count(separator.encode(), start) != frame.height * (frame.width - 1)


def _even_rows(content: bytes, separator: str, skipped_lines: int, width: int) -> Iterator[list[str]]:
    for row, line in _rows(content, separator, strict=True):
        if line <= skipped_lines or not any(map(str.strip, row)):
            continue
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"Line {line:,} has {counted(len(row), 'field')}, but the header has {width:,}. "
                f"It starts {separator.join(row)[:40]!r}. Correct the line, or give --separator or --header-row."
            )
        yield row[:width]
