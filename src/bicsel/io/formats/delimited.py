"""CSV, TSV and their kin. What is not a plain number is read as text, to which `conversion` gives a type."""

import codecs
import io
import math
import re
from collections import Counter
from itertools import islice, pairwise

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.formats import layout
from bicsel.io.formats.conversion import decimal_mark, typed
from bicsel.io.formats.quoting import boundaries, standard_quoting, without_bare_gaps
from bicsel.io.formats.reader import File
from bicsel.io.text import MISSING_MARKS
from bicsel.support import counted

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the first wins a tie, as a comma may also be a decimal mark
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_BYTES = 500_000
_FEWEST_SAMPLE_LINES = 5


def read(file: File) -> pl.DataFrame:
    options, text = file.options, _utf8(file.content, file.options.encoding)
    if b"\r" in text[:1_000_000].replace(b"\r\n", b"")[:-1]:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    separator = _separator(_top(text, 0), options.separator)
    if separator == " ":  # columns may be lined up with several spaces
        text = re.sub(rb'("[^"]*")|(?m:^ +| +(?=\r?$))|( ) +', rb"\1\2", text)
    text = without_bare_gaps(standard_quoting(text, separator), separator)
    rows, starts = _sample(_top(text, options.header_row or 0), separator)
    header = layout.find_header(rows, options.header_row, file.notes)
    rows, start = rows[header.first_data_row :], starts[header.first_data_row]
    names = layout.name_columns(_widened(header.names, [row for row in rows if len(row) > 1 or row[0]]))
    sample = pl.Series([cell for row in rows if len(row) == len(names) for cell in row], dtype=pl.String)
    decimal = options.decimal or decimal_mark(sample, semicolons=separator == ";")
    spared = layout.matching(names, file.as_text) | {names[at] for at in _padded(text, start, separator, len(names))}
    numbers = {} if decimal == "comma" else _plain_columns(sample, names, spared)
    room = max([len(names), *map(len, rows)]) + 1  # for separators left at the ends of lines
    try:
        cells = _cells(text, separator, names, numbers, text.count(b"\n", 0, start))
    except pl.exceptions.PolarsError:  # some later line is not like the first ones, so nothing is assumed
        _require_even_rows(text, start, separator, len(names), room)
        cells = _text_cells(text[start:], separator, room)[:, : len(names)]
        cells.columns = names
    else:
        if cells.to_series(-1).has_nulls():  # polars pads a short row without a word
            _require_even_rows(text, start, separator, len(names), room)
    if file.keeps_rows and len(names) > 1:  # a line with nothing on it is still no row
        ends = np.append(boundaries(text[start:], separator)[1], len(text) - start)
        cells = cells.filter((np.diff(ends, prepend=-1) > 1 + (b"\r\n" in text[:1_000_000]))[: cells.height])
    return typed(cells, file, decimal)


def _cells(text: bytes, separator: str, names: list[str], numbers: dict[str, str], skipped: int) -> pl.DataFrame:
    """The one parser. `numbers` are the columns to read as such, each with its mark of a missing value."""
    schema = {name: pl.Float64 if name in numbers else pl.String for name in names}
    marks = numbers if any(numbers.values()) else None
    return pl.read_csv(
        text, has_header=False, separator=separator, skip_lines=skipped, schema=schema, null_values=marks
    )


def _text_cells(text: bytes, separator: str, width: int) -> pl.DataFrame:
    """Of lines with up to `width` cells. polars takes the width from the first line, so it is given one."""
    names = list(map(str, range(width)))
    return _cells(separator.join(names).encode() + b"\n" + text, separator, names, {}, 0)[1:]


def _padded(text: bytes, start: int, separator: str, width: int) -> list[int]:
    """The columns in which some cell has a leading zero, and so may be a code."""
    codes = np.frombuffer(text, np.uint8)
    zeros = np.flatnonzero((codes[start:-1] == ord("0")) & (codes[start + 1 :] - ord("0") < 10)) + start
    if not len(zeros := zeros[np.isin(codes[zeros - 1], list(f'{separator}\n"'.encode()))]):
        return []
    separators, ends = boundaries(text, separator)
    lines = np.append(0, ends)[np.searchsorted(ends, zeros)]
    return (
        np.unique(np.searchsorted(separators, zeros) - np.searchsorted(separators, lines)).clip(max=width - 1).tolist()
    )


def _plain_columns(sample: pl.Series, names: list[str], as_text: set[str]) -> dict[str, str]:
    """From whole rows end to end: the columns that hold plain numbers, but for the commonest mark of a gap."""
    is_word = sample.cast(pl.Float64, strict=False).is_null() & (sample != "")
    mark = sample.filter(is_word & sample.str.to_lowercase().is_in(MISSING_MARKS)).mode().sort().first() or ""
    odd = np.flatnonzero((is_word & (sample != mark)).to_numpy()) % len(names)
    return dict.fromkeys(set(names) - as_text - {names[at] for at in np.unique(odd)}, str(mark))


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


def _top(text: bytes, skipped: int) -> bytes:
    """Enough whole lines to show the layout."""
    lines, size = [], 0
    for line in islice(io.BytesIO(text), skipped + _FEWEST_SAMPLE_LINES + layout.SAMPLE_ROWS):
        lines.append(line)
        size += min(len(line), _SAMPLE_BYTES // _FEWEST_SAMPLE_LINES) * (len(lines) > skipped)
        if size >= _SAMPLE_BYTES:
            break
    return b"".join(lines).removesuffix(b"\n") + b"\n"


def _sample(top: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows of any length, and where each starts. They are read as one column, with a line for each cell."""
    separators, ends = boundaries(top, separator)
    lines = np.frombuffer(top, np.uint8)[: ends.max(initial=-1) + 1].copy()
    lines[separators[separators < len(lines)]] = ord("\n")
    cells = _text_cells(lines.tobytes(), separator, 1).to_series().str.strip_chars().fill_null("").to_list()
    counts = np.searchsorted(separators, ends) + np.arange(1, len(ends) + 1)
    return [cells[first:last] for first, last in pairwise([0, *counts])], [0, *(ends + 1).tolist()]


def _separator(top: bytes, given: str | None) -> str:
    """The one that cuts the most rows into the same number of fields. csv.Sniffer fails on a title or on 1,5;2,5."""
    if given is not None:
        separator = _NAMED_SEPARATORS.get(given, given)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
        return separator
    present = [separator for separator in _SEPARATORS if separator.encode() in top]
    if len(present) == 1 and present[0].encode() in top.partition(b"\n")[0]:
        return present[0]
    lines = [line for line in re.sub(rb'(?<![^\s;|,])"[^"]*"', b"_", top).splitlines() if line]

    def even_share(separator: str) -> float:
        widths = Counter(len(line.split(separator.strip(" ").encode() or None)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0) / max(len(lines), 1)

    best = max(present, key=even_share, default=",")
    return " " if even_share(best) < 0.5 and re.search(rb" \d", top) and even_share(" ") > 0.6 else best


def _widened(names: list[str], rows: list[list[str]]) -> list[str]:
    """Adds the name that a header lacks for R's row names, or for a separator at the end of each row."""
    if not rows or any(len(row) != len(names) + 1 for row in rows):
        return names
    if not any(row[-1] for row in rows):
        return [*names, ""]
    return ["", *names] if len(names) > 1 and len({row[0] for row in rows}) == len(rows) else names


def _require_even_rows(text: bytes, start: int, separator: str, width: int, room: int) -> None:
    separators, ends = boundaries(text, separator)
    starts = np.append(0, ends + 1)
    ends = np.append(ends, len(text))
    fields = np.searchsorted(separators, ends) - np.searchsorted(separators, starts) + 1
    for row in np.flatnonzero((fields != width) & (starts >= start)).tolist():
        line = text[starts[row] : ends[row]].decode().rstrip("\r")
        filled = line.rstrip(separator + " ")
        empty = line.count(separator, len(filled))
        if fields[row] > room or (filled.strip() and not fields[row] - empty <= width < fields[row]):
            number = text.count(b"\n", 0, starts[row]) + 1
            raise InputError(
                f"Line {number:,} has {counted(fields[row], 'field')}, but the header has {width:,}. "
                f"It starts {line[:40]!r}. Correct the line, or give --separator or --header-row."
            )
