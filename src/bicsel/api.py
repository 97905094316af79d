"""The one entry point."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from bicsel import parallel
from bicsel.design.terms import Terms
from bicsel.engine.errors import NotFinite
from bicsel.errors import InputError
from bicsel.inputs.prepare import prepare
from bicsel.inputs.table import Table
from bicsel.result.recording import reads_data
from bicsel.result.selection import Origin, Selection
from bicsel.search.run import run
from bicsel.spec.options import Options
from bicsel.watch import Watch

TINY = 20_000  # values; a fit this small is over before threads could be set up


def select(X: Any, y: Any, **options: Any) -> Selection:
    """Find the columns of `X` that matter for `y`.

    `X` is an array, a sparse matrix or a data frame. `y` is a vector or a column's name; for a Cox model, a pair
    (time, event) of either. With no options, this searches subsets for the lowest marginal BIC.

    The search: method, criterion, refit, max_terms, penalty_factor, screened_from, time_limit, seed.
    The columns: keep, exclude, categorical, groups, smooth, spline_order, knots, knot_placing, spline_size.
    The rows: family, weights, counts, offset, missing.
    The machine: threads, progress.

    `bicsel.spec.options.Options` describes each. Bad input raises `bicsel.InputError`.
    """
    checked = Options.of(options)
    try:
        return _select(prepare(X, y, checked), checked, (X, y, options))
    except NotFinite:  # the first pass doubles as the check for missing values, so that clean data is read once less
        table = prepare(X, y, checked, inspect=True)
    try:
        return _select(table, checked, (X, y, options))
    except NotFinite as error:
        raise InputError(
            f"Column {error.name!r} has values whose squares overflow (beyond about 1e150). Rescale it."
        ) from None


def _select(table: Table, options: Options, call: tuple[Any, Any, dict[str, Any]]) -> Selection:
    rows, width = table.numbers.shape
    tiny = options.threads is None and rows * (width + len(table.factors)) <= TINY and not len(table.smooth)
    with (
        nullcontext() if tiny else parallel.using(options.threads),
        Watch(options.progress, options.time_limit) as watch,
    ):
        terms = Terms(table, options)
        try:
            outcome = run(terms, options, watch)
            return Selection(Origin(*call, options, outcome, reads_data(outcome)))
        except NotFinite as error:
            error.name = terms.name(int(np.searchsorted(terms.design.starts, error.column, side="right")) - 1)
            raise
