"""From what the user gave to a `Table`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bicsel.data.dependence import NamedDependence
from bicsel.data.gaps import refuse_gaps, settle_gaps
from bicsel.data.kinship import from_markers, kinship_of
from bicsel.data.listing import Listing
from bicsel.data.predictors import on_a_count_of_rows, sort_columns
from bicsel.data.response import Form, Response, Variable, find_variables
from bicsel.data.roles import Roles
from bicsel.data.rows import Rows
from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.matrices import NATIVE_TYPES, ArrayMatrix
from bicsel.io.names import ArrayNames, Finder
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.io.vectors import as_floats, is_missing, require_same_order
from bicsel.options.options import ABOUT_SPLINES, Options
from bicsel.support import Flags, Ints, changed, counted, memory

_ROW_VECTORS = ("weights", "counts", "offset")
_ABOUT_DATA = {
    "keep",
    "exclude",
    "categorical",
    "smooth",
    "groups",
    "missing",
    "penalty_factor",
    "prior",
    *_ROW_VECTORS,
}
_ABOUT_DATA |= {"names", "clusters", "absorb", "time", "kinship", "trials", "strata", "interactions", *ABOUT_SPLINES}


def prepare(X: Any, y: Any, options: Options, form: Form | None = None, others: Sequence[int] = ()) -> Table:
    """Check the data, and settle which rows and columns are used. `form` is what the family takes, if one is named.
    The columns at the indices `others` are responses too, and so no predictors.

    The numbers in X are not read unless something else is missing, since a pass would show in the time of a clean
    fit. The search's first pass meets any gap among them, and `settle_gaps` then takes the table one step further.
    """
    if form != "time and event" and _is_plain(X, y, options):
        (count, width), response = X.shape, Response.of({"response": Variable("y", "y", y)}, options)
        return Table(ArrayNames(width), ArrayMatrix(X), np.arange(width), {}, response, Rows(count))

    source = as_source(X, _named_columns(y, options))
    source = source if options.names is None else source.renamed(options.names)
    memory.require_vectors(source.rows, len(source.names))
    if source.rows < 2:
        raise InputError(f"The data has {counted(source.rows, 'row')}, and a selection needs at least 2.")
    require_same_order(X, y)
    plan = None
    if isinstance(y, str) and "~" in y and y not in source.names:
        from bicsel.formulas.plan import Plan  # its parser takes most of a second to import

        plan = Plan(y, source, options)
        source, y, options = plan.source, plan.y, changed(options, **plan.given)
    variables = find_variables(source, y, options, form)
    indices, finder = _positions(source, variables, others)
    roles = Roles(finder, options, Listing(finder, options, plan))
    dependence = NamedDependence(source, indices, finder, options)
    dependence.settle(roles)
    rows = changed(_rows(source, variables), **dependence.fields)

    table = Table(
        finder.names, response=Response.of(variables, options), rows=rows,
        missing="impute" if options.missing == "auto" and source.imputes else options.missing, named=source.named,
        library=source.library, markers=source.markers, loci=source.loci,
        **sort_columns(source, indices, finder.names, roles),
    )  # fmt: skip
    table = roles.assigned(changed(table, notes=(*source.notes, *table.notes, *dependence.notes)))
    if 0 not in roles.asked_for:
        table = table.noting(*on_a_count_of_rows(table, source, indices))
    table, eligible = _with_response(table)
    if plan is not None:
        table, eligible = _with_a_past(table, eligible, plan.rows_with_a_past())
        table = _as_dynamic(table) if plan.lags_response else table
    gaps = {variables[role].name: is_missing(variables[role].values) for role in _ROW_VECTORS if role in variables}
    dependence.check(eligible, options.missing == "drop")
    gaps |= {name: cells for name, cells in dependence.gaps.items() if (cells & eligible).any()}
    has_gaps = any(map(np.any, gaps.values())) or any(labels.codes.min() < 0 for labels in table.factors.values())
    table = settle_gaps(table, eligible, gaps) if has_gaps or table.missing == "impute" else table.take(eligible)
    if options.kinship is None:
        return table
    is_made = isinstance(options.kinship, str) and options.kinship == "auto"
    kinship = from_markers(table) if is_made else kinship_of(options.kinship, source, table)
    return changed(table, rows=changed(table.rows, kinship=kinship, kinship_is_made=is_made))


def _is_plain(X: Any, y: Any, options: Options) -> bool:
    """Two clean arrays and no option about them: the case in which the checks would show in a small fit's time."""
    if not (type(X) is type(y) is np.ndarray and X.ndim == 2 and X.size and y.shape == X.shape[:1] and len(y) >= 2):
        return False
    is_native = X.dtype in NATIVE_TYPES and y.dtype in NATIVE_TYPES
    return is_native and _ABOUT_DATA.isdisjoint(vars(options)) and np.count_nonzero(np.isfinite(y)) == len(y)


def _named_columns(y: Any, options: Options) -> Iterator[str]:
    """Those that are read one by one."""
    dependence = options.clusters, options.absorb, options.time, options.strata
    for given in (y, options.trials, options.weights, options.counts, options.offset, options.categorical, *dependence):
        items = given[:1000] if isinstance(given, tuple | list) else [given]
        yield from (item for item in items if isinstance(item, str))


def _positions(source: Source, variables: dict[str, Variable], others: Sequence[int]) -> tuple[Ints, Finder]:
    """The source's index for each position, and the names by position."""
    taken = {part.index_in_source: role for role, part in variables.items() if part.index_in_source is not None}
    taken |= dict.fromkeys(others, "response")
    names: Sequence[str] = source.names
    if taken:
        names = [name for index, name in enumerate(names) if index not in taken]
    if not len(names):
        raise InputError("The data has no column to select from. Give at least one beside the response.")
    indices = np.delete(np.arange(len(source.names)), list(taken))
    return indices, Finder(names, {source.names[index]: role for index, role in taken.items()})


def _rows(source: Source, variables: dict[str, Variable]) -> Rows:
    """The vectors are copied, since a result reads them again later, by when their owner may have changed them."""
    given: dict[str, Any] = {role: variables[role].values for role in _ROW_VECTORS if role in variables}
    given = {role: as_floats(values).copy() for role, values in given.items()}
    if (offset := variables.get("offset")) and offset.index_in_source is not None:
        given["offset_name"] = offset.name
    return Rows(source.rows, **given)


def _with_response(table: Table) -> tuple[Table, Flags]:
    """The rows that have a response and some weight."""
    absent = {part.name: is_missing(part.values) for part in table.response.variables.values()}
    if table.missing == "error":
        refuse_gaps(table, absent)
    rows = ~np.logical_or.reduce(list(absent.values()))
    if not rows.all():
        table = table.noting(f"Dropped {counted(np.count_nonzero(~rows), 'row')} with no response.")
    trials = table.response.trials
    if trials is not None and ((trials.floats() == 0) & (table.response.y.floats() > 0)).any():
        trials = None  # the family will name that row
    amounts = {"weight": table.rows.weights, "count": table.rows.counts, "number of trials": trials and trials.values}
    for role, values in amounts.items():
        if values is not None and (zero := rows & (values == 0)).any():
            table = table.noting(f"Dropped {counted(np.count_nonzero(zero), 'row')} whose {role} is zero.")
            rows &= ~zero
    if not rows.any():
        raise InputError("No row is left: in each, the response is missing or the weight is zero.")
    return table, rows


def _with_a_past(table: Table, rows: Flags, has_past: Flags) -> tuple[Table, Flags]:
    """All models are compared on the rows that have every lag."""
    if not (rows & has_past).any():
        raise InputError("No row has an earlier one for each of the formula's lags. Use shorter lags.")
    if lost := np.count_nonzero(rows & ~has_past):
        table = table.noting(f"Dropped {counted(lost, 'row')} with no earlier row for a lag.")
    return table, rows & has_past


def _as_dynamic(table: Table) -> Table:
    """Autoregressive noise is so like a lag of the response that a search could not tell which to believe."""
    notes = ["The response's own lags carry its memory, so the noise is not taken to run on over time."]
    if table.rows.groupings:
        notes.append("Beside an effect for each series, such a lag's coefficient is biased unless the series are long.")
    return changed(table, rows=changed(table.rows, time=None, clock=table.rows.time)).noting(*notes)
