"""Where delimited text has its quotes, and so which of its separators and line ends count."""

import re

import numpy as np

from bicsel.errors import InputError
from bicsel.support import Ints

_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


def standard_quoting(text: bytes, separator: str) -> bytes:
    """As RFC 4180 has it. People also write 5" nail without quotes around it, and put spaces beside a quoted cell."""
    if _QUOTE not in text:
        return text
    codes = np.frombuffer(text, np.uint8)
    quotes, edges = np.flatnonzero(codes == _QUOTE), (ord(separator), _QUOTE, _NEWLINE, _RETURN)
    beside = codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
    if len(quotes) % 2 == 0 and np.isin(beside, edges).all():
        return _with_whole_rows(text, separator)

    def mend(cell: re.Match[bytes]) -> bytes:
        if cell[1] is None and cell[0].lstrip().startswith(b'"'):
            line = text.count(b"\n", 0, cell.start()) + 1
            raise InputError(f"Cannot read line {line:,}: a quoted cell does not end. Look there for a stray quote.")
        return cell[1] or b'"' + cell[0].replace(b'"', b'""') + b'"'

    inside = f"[^{re.escape(separator)}\r\n]"
    pattern = f'(?<!{inside})(?: *("[^"]*(?:""[^"]*)*") *(?!{inside})|{inside}*?"{inside}*)'
    return _with_whole_rows(re.sub(pattern.encode(), mend, text), separator)


def _with_whole_rows(text: bytes, separator: str) -> bytes:
    """Two stray quotes, such as ditto marks, would make one cell of all the rows between them."""
    codes, mark = np.frombuffer(text, np.uint8), separator.encode()
    quotes, ends = np.flatnonzero(codes == _QUOTE), np.flatnonzero(codes == _NEWLINE)
    firsts, lasts = np.searchsorted(ends, quotes[: len(quotes) // 2 * 2].reshape(-1, 2)).T
    edges = [-1, *ends.tolist(), len(text)] if (lasts > firsts).any() else []

    def fields(line: int) -> int:
        return re.sub(rb'"[^"]*"', b"", text[edges[line] + 1 : edges[line + 1]]).count(mark)

    for first, last in zip(firsts[lasts > firsts].tolist(), lasts[lasts > firsts].tolist(), strict=True):
        if first and 0 < fields(first - 1) == fields(first) == fields(last):
            raise InputError(
                f"Lines {first + 1:,} and {last + 1:,} each have a stray quote, such as a ditto mark, and so would "
                "make one cell of the rows between them. Write out the value in its place."
            )
    return text


def without_bare_gaps(text: bytes, separator: str) -> bytes:
    """R quotes the names and every label, and so its NA without quotes is a missing value even among words."""
    names, _, rows = text[:100_000].partition(b"\n")
    if not (names.startswith(b'"') and b'"' in rows and b"NA" in text):
        return text
    codes, edges = np.frombuffer(text + b"\n", np.uint8), (ord(separator), _NEWLINE, _RETURN)
    if re.search(b'[^"]' + re.escape(separator.encode()) + b'[^"]', re.sub(rb'"[^"]*"', b'""', names)):
        return text
    places = np.flatnonzero((codes[:-2] == ord("N")) & (codes[1:-1] == ord("A")))
    places = places[np.isin(codes[places - 1], edges) & np.isin(codes[places + 2], edges)]
    places = places[np.searchsorted(np.flatnonzero(codes == _QUOTE), places) % 2 == 0]
    return np.delete(codes[:-1], np.append(places, places + 1)).tobytes()


def boundaries(text: bytes, separator: str) -> tuple[Ints, Ints]:
    """The places of the separators and of the line ends that are outside quotes."""
    codes = np.frombuffer(text, np.uint8)
    quotes, separators, ends = (np.flatnonzero(codes == mark) for mark in (_QUOTE, ord(separator), _NEWLINE))
    return separators[np.searchsorted(quotes, separators) % 2 == 0], ends[np.searchsorted(quotes, ends) % 2 == 0]
