"""From what the user gave to a `Table`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bicsel.arrays import Flags, Ints
from bicsel.errors import InputError
from bicsel.inputs import limits, missing, storages
from bicsel.inputs.names import ArrayNames, Finder, counted
from bicsel.inputs.predictors import Predictors, sort_columns
from bicsel.inputs.response import Parts, build_response, find_parts, numeric_response
from bicsel.inputs.roles import Roles
from bicsel.inputs.sources import Source, as_source
from bicsel.inputs.table import Factor, Table
from bicsel.inputs.vectors import is_missing
from bicsel.spec.options import Options

_FEWEST_ROWS = 2
_ABOUT_DATA = frozenset(
    ("keep", "exclude", "categorical", "smooth", "groups", "weights", "counts", "offset", "missing", "penalty_factor")
)


def prepare(X: Any, y: Any, options: Options, inspect: bool = False) -> Table:
    """Check the data, and settle which rows and columns are used.

    The numbers in X are not read unless something else is missing. The first pass over them notices a value that is
    not finite, and its caller then asks again with `inspect`, which applies the `missing` policy to them.
    """
    if not inspect and _is_plain(X, y, options):
        rows, width = X.shape
        return Table(ArrayNames(width), X, np.arange(width), (), numeric_response("y", y, options.family), rows)

    source = as_source(X, _named_columns(y, options))
    limits.require_rows(source.rows, len(source.names))
    _require_rows(source.rows, "The data has")
    _require_same_order(X, y)
    parts = find_parts(source, y, options)
    indices, finder = _positions(source, parts)
    names = finder.names
    roles = Roles(finder, options)
    notes: list[str] = []
    predictors = sort_columns(source, indices, names, roles.exclude, roles.categorical, roles.asked_for, notes)

    policy = "impute" if options.missing == "auto" and getattr(source, "imputes", False) else options.missing
    used, imputes = missing.eligible_rows(parts, policy, notes), policy == "impute"
    if inspect or imputes or _has_gaps(predictors, parts):
        weights = missing.row_weights(parts, used) if imputes else used.astype(np.float64)
        blanks = missing.find_blanks(predictors, weights, names, roles.keep, notes)
        used = missing.complete_rows(predictors, parts, blanks, used, names, policy, notes)
    rows_used = int(np.count_nonzero(used))
    _require_rows(rows_used, "That leaves")
    response = build_response(parts, options.family, used, notes)
    if rows_used < source.rows:
        _drop_rows(predictors, used)

    table = Table(names, None, predictors.number_positions, (), response, source.rows, notes=notes)
    if imputes:
        table.fills = missing.impute(predictors, blanks, weights[used], notes)
    table.numbers = predictors.numbers
    table.factors = [Factor(at, labels.codes, tuple(labels.levels)) for at, labels in predictors.factors.items()]
    table.used = used if rows_used < source.rows else None
    table.dates, table.named, table.library = frozenset(predictors.dates), source.named, source.library
    roles.assign(table)
    limits.require_room(table)
    return table


def _is_plain(X: Any, y: Any, options: Options) -> bool:
    """Two clean arrays and no option about them: the case in which the checks would show in a small fit's time."""
    return (
        type(X) is np.ndarray
        and type(y) is np.ndarray
        and X.ndim == 2
        and y.shape == X.shape[:1]
        and len(y) >= _FEWEST_ROWS
        and X.size > 0
        and X.dtype in storages.NATIVE_TYPES
        and y.dtype in storages.NATIVE_TYPES
        and options.family in ("auto", "gaussian", "binomial")
        and _ABOUT_DATA.isdisjoint(vars(options))
        and np.count_nonzero(np.isfinite(y)) == len(y)
    )


def _named_columns(y: Any, options: Options) -> Iterator[str]:
    """Those that are read one by one."""
    for given in (y, options.weights, options.counts, options.offset, options.categorical):
        items = given[:1000] if isinstance(given, tuple | list) else [given]
        yield from (item for item in items if isinstance(item, str))


def _require_rows(count: int, subject: str) -> None:
    if count < _FEWEST_ROWS:
        raise InputError(f"{subject} {counted(count, 'row')}, and a selection needs at least {_FEWEST_ROWS}.")


def _require_same_order(X: Any, y: Any) -> None:
    """Rows pair up by order, which a pandas user who has sorted only one of the two does not expect."""
    rows, others = getattr(X, "index", None), getattr(y, "index", None)
    if not (hasattr(rows, "equals") and hasattr(others, "equals")) or rows.equals(others):  # type: ignore[union-attr]
        return
    if len(X) == len(y) and X.index.is_unique and X.index.isin(y.index).all():
        raise InputError("X and y have the same index in different orders. Pass y.loc[X.index], or y.to_numpy().")


def _positions(source: Source, parts: Parts) -> tuple[Ints, Finder]:
    """The source's index for each position, and the names by position."""
    taken = {part.index: role for role, part in parts.by_role().items() if part.index is not None}
    names: Sequence[str] = source.names
    if taken:
        names = list(names)
        for index in sorted(taken, reverse=True):
            del names[index]
    if not len(names):
        raise InputError("The data has no column to select from. Give at least one beside the response.")
    indices = np.delete(np.arange(len(source.names)), list(taken))
    return indices, Finder(names, {source.names[index]: role for index, role in taken.items()})


def _has_gaps(predictors: Predictors, parts: Parts) -> bool:
    vectors = (*predictors.factors.values(), *(part.values for part in parts.others.values()))
    return any(is_missing(vector).any() for vector in vectors)


def _drop_rows(predictors: Predictors, used: Flags) -> None:
    predictors.numbers = storages.take_rows(predictors.numbers, used)
    predictors.factors = {position: labels.only(used) for position, labels in predictors.factors.items()}
