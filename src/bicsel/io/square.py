"""A square matrix with any labels of its rows, from an array, a frame or a file."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.io.text import require_numbers
from bicsel.io.vectors import Labels, as_array, is_frame_or_series, label_text
from bicsel.support import read_bytes


def square_matrix(given: Any, title: str) -> tuple[list[str] | None, np.ndarray]:
    """A frame's column names are the labels, unless they only count the rows."""
    labels = None
    if isinstance(given, str | os.PathLike):
        labels, matrix = _read(Path(given).expanduser(), title)
    elif is_frame_or_series(given) and hasattr(given, "columns"):
        source = as_source(given)
        labels, matrix = [*map(label_text, source.names[-source.rows :])], _numbers(source, title)
    else:
        matrix = as_array(given.toarray() if hasattr(given, "toarray") else given, title)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "fiub":
        raise InputError(f"{title} must be a square matrix of numbers, not {matrix.dtype} of shape {matrix.shape}.")
    return None if labels == [*map(str, range(len(matrix)))] else labels, matrix


def _read(path: Path, title: str) -> tuple[list[str] | None, np.ndarray]:
    """With no header, or with the labels for one. PLINK lists them beside it, in a file that ends in .id or .vars."""
    from bicsel.io.formats.options import FileOptions
    from bicsel.io.formats.reader import File

    is_text, labels = File(path, FileOptions()).format in ("csv", "excel"), None
    for listing in (listing for end in (".id", ".vars") if (listing := path.with_name(path.name + end)).is_file()):
        lines = read_bytes(listing).decode("utf-8-sig", "replace").splitlines()
        labels = [line.split()[-1] for line in lines if line.strip() and line[0] != "#"] or None
    source = File(path, FileOptions(header_row=0 if is_text else None)).open()
    if is_text and (source.rows != len(source.names) or isinstance(source.column(source.rows - 1), Labels)):
        source = File(path, FileOptions()).open()
        labels = labels or [*map(label_text, source.names[-source.rows :])]
    return labels, _numbers(source, f"the {title} file {path}")


def _numbers(source: Source, title: str) -> np.ndarray:
    """Less a first column of labels."""
    irregular = source.irregular()
    indices = np.arange(len(source.names))[len(source.names) == source.rows + 1 and 0 in irregular :]
    if set(irregular).isdisjoint(indices.tolist()):
        matrix, held = source.block(indices)
        return matrix.columns(np.flatnonzero(np.isin(held, indices)))
    return np.array([require_numbers(source.column(at), f"Column {at + 1} of {title}") for at in indices.tolist()]).T
