"""Plumbing that knows nothing of statistics."""

from bicsel.support.arrays import Columns, Flags, Floats, Ints
from bicsel.support.checks import require_choice, require_count, require_number, require_value
from bicsel.support.extras import require
from bicsel.support.files import StrPath, read_bytes, replacing, require_writable
from bicsel.support.frozen import changed
from bicsel.support.watch import Watch
from bicsel.support.words import counted, in_words, listed, printable, row_name
