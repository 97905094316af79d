"""Opens what the command is given: whole if it is a small table, and otherwise so that it stays on disk."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bicsel import memory
from bicsel.errors import InputError
from bicsel.inputs import storages
from bicsel.inputs.files.options import FileOptions
from bicsel.inputs.files.reader import read_table

_SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".npy": "npy", ".bed": "plink"}
_COPIES = 3  # of a file that reading it whole makes: its bytes, the frame, and the matrix


def open_data(given: str, options: FileOptions, as_text: Sequence[str] = ()) -> tuple[Any, list[str]]:
    """Something that `select` and `predict` take, and notes on how it was read."""
    path = os.path.expanduser(given)
    many = os.path.isdir(path) or (glob.escape(path) != path and not os.path.exists(path))
    kind = options.format or ("parquet" if many else _SUFFIXES.get(os.path.splitext(path)[1].lower()))
    if kind in ("npy", "plink"):
        options.check(kind)
        return _open_matrix(path, kind, options, as_text)
    if kind == "parquet" and (many or (os.path.isfile(path) and _is_plain_parquet(path))):
        from bicsel.inputs.files.parquet import open_parquet

        options.check(kind)
        # Arrow's own allocator reserves a gigabyte, which `ulimit` would count as used.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        files = open_parquet(path, options.scheduler)
        return files.whole() if files.is_small and options.scheduler is None else files, []
    if os.path.isfile(path):
        memory.require(
            _COPIES * os.path.getsize(path),
            f"Reading {given} whole",
            "Convert it to Parquet, which is read piece by piece: polars.scan_csv(PATH).sink_parquet('data.parquet').",
        )
    return read_table(given, options, as_text)


def _is_plain_parquet(path: str) -> bool:
    """Not compressed as a whole, nor empty."""
    with suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"PAR1"
    return False


def _open_matrix(path: str, kind: str, options: FileOptions, as_text: Sequence[str]) -> tuple[Any, list[str]]:
    from bicsel.inputs.files import plink
    from bicsel.inputs.stored import MatrixAndTable

    table, notes = None, list[str]()
    for_table = replace(options, format=None, table=None, sample_id=None, scheduler=None)
    if options.table is not None:
        ids = [options.sample_id] if options.sample_id else plink.ID_NAMES
        table, notes = read_table(options.table, for_table, [*as_text, *ids, *plink.FAMILY_NAMES])
    elif for_table != FileOptions():
        raise InputError(f"The options for reading text have no effect on a file of format {kind} without --table.")
    if kind == "plink":
        return plink.open_plink(path, table, options.sample_id, options.scheduler), notes
    matrix = _map_array(path)
    if table is not None and len(table) != len(matrix):
        raise InputError(f"{options.table} has {len(table):,} rows, and {path} has {len(matrix):,}. They must pair up.")
    return MatrixAndTable(storages.as_matrix(matrix), None, pl.DataFrame() if table is None else table), notes


def _map_array(path: str) -> np.ndarray:
    try:
        matrix = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path} as a .npy file of numbers: {error}") from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.size:
        raise InputError(f"{path} must hold rows and columns of numbers, not {matrix.dtype} of shape {matrix.shape}.")
    return matrix
