"""Plain columns to and from data frames."""

from typing import Any

import narwhals as nw
import numpy as np

from bicsel.errors import InputError
from bicsel.support import Columns


def to_frame(columns: Columns, library: str) -> Any:
    typed = {name: values if len(values) or isinstance(values, np.ndarray) else np.array([], str)
             for name, values in columns.items()}  # fmt: skip
    return nw.from_dict(typed, backend=library).to_native()  # type: ignore[arg-type]


def to_columns(table: Any) -> Columns:
    """From a frame of any library, or from a result whose main table is its `table`."""
    if isinstance(table, dict):
        return {str(name): np.asarray(values, object).tolist() for name, values in table.items()}
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {str(name): values for name, values in frame.to_dict(as_series=False).items()}
    if hasattr(table, "table"):
        return to_columns(table.table)
    raise InputError(f"Give a table, such as selection.tidy(), not a {type(table).__name__}.")


def rows_of(columns: Columns, rows: Any) -> Columns:
    """`rows` is a slice or some positions."""
    if isinstance(rows, slice):
        return {name: values[rows] for name, values in columns.items()}
    return {
        name: values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]
        for name, values in columns.items()
    }
