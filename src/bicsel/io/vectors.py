"""One column of any library, as numbers, dates or labels."""

import datetime
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.support import Ints

NUMERIC_KINDS = "fiub"
_UNSEEN = dict.fromkeys(
    (0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF)
)  # marks of no width, which copying leaves in text


@dataclass(slots=True)
class Labels:
    codes: Ints  # per row, an index into `levels`, or -1 where the value is missing
    levels: list[Any]  # those that occur, in their declared order or else sorted
    declared: bool = False  # whether the column's type says that it is a factor
    ordered: bool = False  # and that its levels rise

    def only(self, rows: Any) -> "Labels":
        """These rows, without the levels that none of them has."""
        codes = self.codes[rows]
        occurs = np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if occurs.all():
            return replace(self, codes=codes)
        renumber = np.append(np.cumsum(occurs) - 1, -1)
        return replace(self, codes=renumber[codes], levels=[self.levels[index] for index in np.flatnonzero(occurs)])

    def relabel(self, labels: Sequence[Any]) -> "Labels":
        """With each level replaced by its label. Equal labels merge, and None is missing."""
        levels = [label for label in dict.fromkeys(labels) if label is not None]
        if not self.declared:
            levels.sort()
        place = {label: index for index, label in enumerate(levels)}
        renumber = np.array([*(place.get(label, -1) for label in labels), -1], dtype=np.int64)
        return replace(self, codes=renumber[self.codes], levels=levels)

    def first_row(self, level: int) -> int:
        return int(np.argmax(self.codes == level))


# An array holds numbers, with NaN for a missing one, or datetime64 values.
Vector = np.ndarray | Labels


def as_vector(values: Any, name: str) -> Vector:
    """From a list, an array, a series, or a frame or array with one column."""
    if isinstance(values, Labels):
        return values
    if hasattr(values, "__dask_graph__"):
        require_fixed_order(values, name)
        values = values.compute()
    if is_frame_or_series(values):
        from bicsel.io.frames import series_vector

        return series_vector(values, name)
    array = as_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = repr(values) if array.ndim == 0 else f"an array of shape {array.shape}"
        raise InputError(f"{name} must be one column, with a value for each row, not {found}.")
    if array.dtype.kind in NUMERIC_KINDS + "M":
        return array
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "D")
    return _from_objects(array.tolist(), name)


def is_frame_or_series(value: Any) -> bool:
    """Decided without importing a frame library."""
    libraries = filter(None, map(sys.modules.get, ("pandas", "polars")))
    is_subclass = any(isinstance(value, library.DataFrame | library.Series) for library in libraries)
    return is_subclass or type(value).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow", "narwhals")


def as_array(values: Any, name: str) -> np.ndarray:
    """A plain array, in which a masked value is a missing one."""
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        masked: Any = values
        if masked.mask.any():
            wide = np.float64 if masked.dtype.kind in NUMERIC_KINDS else object
            values = masked.astype(wide).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give each row the same number of values.") from None
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported in {name}. Give the real and imaginary parts as columns.")
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)  # numpy would have turned a NaN among words into "nan"
    return array


def _from_objects(items: list[Any], name: str) -> Vector:
    items = [None if _is_missing(item) else item for item in items]
    kinds = set(map(type, items)) - {type(None)}
    if all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
        array = np.array(items)
        return array if array.dtype.kind in NUMERIC_KINDS else array.astype(np.float64)
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        return np.array(items, dtype="datetime64[ms]")
    if kinds == {datetime.time}:
        items = [
            item and datetime.datetime.combine(datetime.date.min, item, None) - datetime.datetime.min for item in items
        ]
        kinds = {datetime.timedelta}
    if all(issubclass(kind, datetime.timedelta) for kind in kinds):
        return np.array(items, dtype="timedelta64[ms]") / np.timedelta64(1, "D")
    for kind in kinds:
        if issubclass(kind, list | dict | set | tuple | np.ndarray | complex):
            raise InputError(f"{name} holds {kind.__name__} values. Give numbers, text or dates, or exclude it.")
    place: dict[Any, int] = {}
    codes = np.array([-1 if item is None else place.setdefault(item, len(place)) for item in items], dtype=np.int64)
    return as_text(Labels(codes, list(place)))


def _is_missing(item: Any) -> bool:
    if isinstance(item, float | np.floating):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def label_text(value: Any) -> str:
    """One spelling for a level, whichever type holds it: 2 and 2.0 are both "2"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text).translate(_UNSEEN)).split())


def as_text(labels: Labels) -> Labels:
    """With every level a string. A blank one is missing."""
    return labels.relabel([label_text(level) or None for level in labels.levels])


def as_labels(vector: Vector) -> Labels:
    """Each distinct value as a level."""
    if isinstance(vector, Labels):
        return vector
    present = ~is_missing(vector)
    levels, found = np.unique(vector[present], return_inverse=True)
    codes = np.full(len(vector), -1, dtype=np.int64)
    codes[present] = found
    if levels.dtype.kind == "M":
        return Labels(codes, np.datetime_as_string(levels, unit="auto").tolist(), declared=True)
    if levels.dtype == np.float32:  # widening would spell 0.1 as 0.10000000149
        levels = levels.astype(str).astype(np.float64)
    return Labels(codes, levels.tolist(), declared=True)


def as_floats(array: np.ndarray) -> np.ndarray:
    """Numbers as float64, and dates as days since 1970."""
    if array.dtype.kind == "M":
        return (array - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return np.ascontiguousarray(array, dtype=np.float64)


def is_missing(vector: Vector) -> np.ndarray:
    return vector.codes < 0 if isinstance(vector, Labels) else np.isnan(vector)


def take(vector: Vector, rows: Any) -> Vector:
    return vector.only(rows) if isinstance(vector, Labels) else vector[rows]


def length(vector: Vector) -> int:
    return len(vector.codes if isinstance(vector, Labels) else vector)


def require_same_order(X: Any, y: Any) -> None:
    """Rows pair up by order, which a pandas user who has sorted only one of the two does not expect."""
    rows, others = getattr(X, "index", None), getattr(y, "index", None)
    if not (hasattr(rows, "equals") and hasattr(others, "equals")) or rows.equals(others):  # type: ignore[union-attr]
        return
    if len(X) == len(y) and X.index.is_unique and X.index.isin(y.index).all():
        raise InputError("X and y have the same index in different orders. Pass y.loc[X.index], or y.to_numpy().")


def require_fixed_order(collection: Any, name: str) -> None:
    """Dask's shuffles wait at a barrier, and then deliver the rows in whatever order they arrived."""
    if any("barrier" in str(key) for key in collection.__dask_graph__()):
        raise InputError(
            f"{name} comes from a Dask merge or shuffle, after which each computation has the rows in another order. "
            "Call persist() on the merged frame first, or write it to Parquet and read that."
        )
