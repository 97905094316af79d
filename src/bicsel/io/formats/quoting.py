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
        return text

    def mend(cell: re.Match[bytes]) -> bytes:
        if cell[1] is None and cell[0].lstrip().startswith(b'"'):
            line = text.count(b"\n", 0, cell.start()) + 1
            raise InputError(f"Cannot read line {line:,}: a quoted cell does not end. Look there for a stray quote.")
        return cell[1] or b'"' + cell[0].replace(b'"', b'""') + b'"'

    inside = f"[^{re.escape(separator)}\r\n]"
    pattern = f'(?<!{inside})(?: *("[^"]*(?:""[^"]*)*") *(?!{inside})|{inside}*?"{inside}*)'
    return re.sub(pattern.encode(), mend, text)


def boundaries(text: bytes, separator: str) -> tuple[Ints, Ints]:
    """The places of the separators and of the line ends that are outside quotes."""
    codes = np.frombuffer(text, np.uint8)
    quotes, separators, ends = (np.flatnonzero(codes == mark) for mark in (_QUOTE, ord(separator), _NEWLINE))
    return separators[np.searchsorted(quotes, separators) % 2 == 0], ends[np.searchsorted(quotes, ends) % 2 == 0]
