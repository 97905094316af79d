"""pandas and polars frames as a `Source`. A frame of another library that narwhals knows becomes a polars one.

narwhals says what each type means. Whole blocks go through the library's own calls, since narwhals does Python work
for each column and a frame may have 200,000.
"""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from bicsel.errors import InputError
from bicsel.io.matrices import ArrayMatrix, Matrix
from bicsel.io.names import require_distinct
from bicsel.io.source import Source
from bicsel.io.vectors import NUMERIC_KINDS, Labels, Vector, as_text, as_vector
from bicsel.support import Ints, collector

_MOST_IGNORED = 0.25  # the share of unwanted columns that a block carries along to save a copy


class FrameSource(Source):
    def __init__(self, frame: Any, unordered: Collection[str] = ()) -> None:
        self.unordered = set(unordered)
        frame = nw.to_native(frame, pass_through=True)
        if nw.dependencies.is_polars_lazyframe(frame):
            frame = frame.collect()
        if nw.dependencies.is_pandas_series(frame) or nw.dependencies.is_polars_series(frame):
            frame = frame.to_frame()
        self.is_pandas = nw.dependencies.is_pandas_dataframe(frame)
        self.library = "pandas" if self.is_pandas else "polars"
        if not (self.is_pandas or nw.dependencies.is_polars_dataframe(frame)):
            other = nw.from_native(frame, eager_only=True, pass_through=True)
            if not isinstance(other, nw.DataFrame):
                raise InputError(f"X must be a data frame or an array, not {type(frame).__name__}.")
            native, self.library, frame = frame, str(other.implementation), other.to_polars()
            if other.implementation.is_pyarrow():
                frame = frame.with_columns(declared_levels(native, self.unordered))
        self.frame = frame
        self.rows = frame.shape[0]
        self.names: list[str] = frame.columns.tolist() if self.is_pandas else frame.columns
        if self.is_pandas and not (frame.columns.inferred_type == "string" and frame.columns.is_unique):
            self.names = list(map(str, self.names))
            require_distinct(self.names)

    @cached_property
    def _classes(self) -> list[type]:
        """Of each column's type. The types themselves are slow to hash: a categorical one reads all its levels."""
        with collector.paused():  # polars makes an object for each column
            return list(map(type, self.frame.dtypes.tolist() if self.is_pandas else self.frame.dtypes))

    @cached_property
    def _distinct_classes(self) -> set[type]:
        return set(self._classes)

    def irregular(self) -> list[int]:
        others = {kind for kind in self._distinct_classes if not self._holds_numbers(self._classes.index(kind))}
        return [index for index, kind in enumerate(self._classes) if kind in others] if others else []

    def _holds_numbers(self, index: int) -> bool:
        if self._classes[index].__name__ in ("ArrowDtype", "SparseDtype"):
            return False  # one class for many types
        kind = nw.from_native(self.series(index), series_only=True).dtype
        return (kind.is_integer() and kind not in (nw.Int128, nw.UInt128)) or kind.is_float() or kind == nw.Boolean

    def series(self, index: int) -> Any:
        return self.frame.iloc[:, index] if self.is_pandas else self.frame.to_series(index)

    def _block(self, indices: Ints) -> tuple[Matrix, Ints]:
        uniform = len(self._distinct_classes) == 1
        if uniform and len(indices) >= (1 - _MOST_IGNORED) * len(self.names):
            part, indices = self.frame, np.arange(len(self.names))
        elif self.is_pandas:
            part = self.frame.iloc[:, indices]
        else:
            part = self.frame[:, indices.tolist()]
        numbers = _pandas_numbers(part, uniform) if self.is_pandas else _polars_numbers(part)
        return ArrayMatrix(numbers), indices


def declared_levels(table: Any, unordered: set[str]) -> list[Any]:
    """polars expressions that keep the order of an Arrow table's categories, where somebody declared one.

    polars takes any such order to rise, so `unordered` gains the names of those that do not.
    """
    import polars as pl

    casts, by_pandas = [], b"pandas" in (table.schema.metadata or {})
    for field, column in zip(table.schema, table.columns, strict=True):
        if hasattr(field.type, "ordered") and (field.type.ordered or by_pandas):
            levels = dict.fromkeys(str(level) for chunk in column.chunks for level in chunk.dictionary.to_pylist())
            casts.append(pl.col(field.name).cast(pl.String).cast(pl.Enum(list(levels))))
            unordered |= set() if field.type.ordered else {field.name}
    return casts


def _pandas_numbers(frame: Any, uniform: bool) -> np.ndarray:
    kinds = {frame.iloc[:, 0].dtype} if uniform else set(frame.dtypes.tolist())
    if all(isinstance(kind, np.dtype) for kind in kinds):
        return frame.to_numpy(dtype=np.result_type(*kinds))
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _polars_numbers(frame: Any) -> np.ndarray:
    import polars as pl

    numbers = frame.to_numpy()
    return numbers if numbers.dtype.kind in NUMERIC_KINDS else frame.cast(pl.Float64).to_numpy()


def series_vector(native: Any, name: str) -> Vector:
    """A series, or a frame with one column."""
    series = nw.from_native(native, allow_series=True, pass_through=True)
    if isinstance(series, nw.DataFrame):
        if series.shape[1] != 1:
            raise InputError(f"{name} must be one column, not a frame with {series.shape[1]}.")
        series = series[:, 0]
    if not isinstance(series, nw.Series):
        if nw.dependencies.is_pandas_index(native) or hasattr(native, "codes"):
            return series_vector(nw.dependencies.get_pandas().Series(native), name)
        return as_vector(np.asarray(native), name)
    kind = series.dtype
    if kind.is_nested():
        raise InputError(f"{name} holds lists or records. Give numbers, text or dates, or exclude it.")
    if kind in (nw.String, nw.Categorical, nw.Enum):
        return _labels(series)
    if isinstance(kind, nw.Datetime) and kind.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    elif kind in (nw.Decimal, nw.Int128, nw.UInt128) or (kind.is_numeric() and series.null_count()):
        series = series.cast(nw.Float64)
    return as_vector(series.to_numpy(), name)


def _labels(series: nw.Series[Any]) -> Labels:
    ordered = series.dtype != nw.String and nw.is_ordered_categorical(series)
    if series.implementation.is_pandas():
        declared = series.dtype != nw.String
        native = series.to_native()
        codes, levels = (native.cat.codes, native.cat.categories) if hasattr(native, "cat") else native.factorize()
        labels = Labels(np.asarray(codes, dtype=np.int64), levels.tolist(), declared, ordered).only(slice(None))
        return labels if declared else as_text(labels)
    import polars as pl

    column = series.to_polars()
    if ordered and series.implementation.is_pyarrow():
        frame = series.alias("y").to_frame()
        column = frame.to_polars().select(declared_levels(frame.to_native(), set())).to_series()
    declared = column.dtype != pl.String
    if column.dtype != pl.Enum:
        column = column.cast(pl.String)
        column = column.cast(pl.Enum(column.drop_nulls().unique().sort()))
    codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return as_text(Labels(codes, column.dtype.categories.to_list(), declared, ordered).only(slice(None)))  # type: ignore[attr-defined]
