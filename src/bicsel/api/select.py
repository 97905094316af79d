"""The one entry point."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from bicsel.api.selection import Selection
from bicsel.criteria import Criterion
from bicsel.data import Table
from bicsel.data.prepare import prepare
from bicsel.families import family_named
from bicsel.options.methods import Penalty
from bicsel.options.options import DEFAULTS, Options
from bicsel.options.quantile import Quantile
from bicsel.search.run import pose, run
from bicsel.support import StrPath, Watch, parallel

TINY = 20_000  # values; a fit this small is over before threads could be set up
Names = str | int | Iterable[str | int] | None
PerColumn = Sequence[Any] | Mapping[str | int, Any] | None


def select(
    X: Any, y: Any, *,
    method: str | Penalty = "auto", criterion: str | Criterion = "auto", family: str | Quantile = "auto",
    trials: Any = None, strata: Any = None, event_value: Any = None, order: Sequence[Any] | None = None,
    names: Iterable[str] | None = None,
    keep: Names = None, exclude: Names = None, categorical: Names = None, smooth: Names = None,
    interactions: Names = None,
    groups: PerColumn | StrPath = None, prior: PerColumn = None,
    weights: Any = None, counts: Any = None, offset: Any = None, refit: bool | None = None,
    clusters: Any = None, time: Any = None, kinship: Any = None, absorb: Any = None, dependence: str = "auto",
    missing: str = "auto", max_terms: int | None = None, penalty_factor: PerColumn = None,
    screened_from: int | None = None, spline_order: int | None = None, knots: int | None = None,
    knot_placing: str | None = None, spline_size: str | None = None, time_limit: float | None = None,
    threads: int | None = None, progress: bool | Callable[[str, float], None] | None = None, seed: int | None = None,
    **misspelt: Any,
) -> Selection:  # fmt: skip
    """Find the columns of `X` that matter for `y`. With no options, search subsets for the lowest marginal BIC.

    Args:
        X: An array, a sparse matrix, a data frame, a dict of columns, a Dask collection, or files from
            `open_parquet` or `open_plink`.
        y: A vector or a column's name; for a Cox model, (time, event) or (start, stop, event) of either. Or a
            formula, such as "log(wage) ~ . - id + age*sex + I(age**2)", whose terms are the candidates.
        method: "auto", "subset" (with a proof) or "stepwise"; or a penalized path: "lasso", "elastic-net",
            "adaptive-lasso", "scad", "one-step-scad", "mcp", "bridge", or a value such as `SCAD(a=3)`.
        criterion: "auto" (which is "marginal-bic"), "modified-bic", "semiparametric-bic", "bic", "ebic", "hbic",
            "aic", "aicc", "gcv", "cv", or a value such as `EBIC(gamma=0.5)`.
        family: "gaussian", "binomial", "poisson", "negative-binomial", "gamma", "student-t", "quantile" or a value
            such as `Quantile(0.9)`, "multinomial", "ordinal" or "cox". "auto" takes two distinct values as binomial,
            more labels as multinomial, an ordered categorical as ordinal, a tuple as Cox, and numbers as Gaussian.
        trials: For a binomial response that counts successes: out of how many, as a vector or a column's name.
        strata: A column or a vector, or a list of them. Each level has its own baseline hazard in a Cox model; for a
            yes/no response the levels are matched sets, and the fit is conditional logistic regression.
        event_value: The value of the response, or of a Cox model's status, that is the event. No other value is.
        order: The response's classes: from the lowest to the highest, or for "multinomial" from the reference on.
        names: A name for each column of an array or a sparse matrix.
        keep: Columns that are in every model, by name, position or a pattern such as "gene_*"; or pairs.
        exclude: Columns or pairs to leave out.
        categorical: Columns to treat as factors, though they hold numbers.
        smooth: Columns that may act through a curve, or "all".
        interactions: "all" makes every pair of columns a candidate, named like "a:b"; columns' names make every pair
            with one of those. A pair enters only with both its parents.
        groups: A label per column, or a mapping from columns to labels. Those with one label enter together.
            Or a mapping from each group's name to a list of its columns, or a .gmt file; such groups may overlap.
        prior: Each column's relative prior odds of mattering, or a mapping for those whose odds are not 1.
        weights: Relative row weights, as a vector or a column's name.
        counts: How many times each row was observed.
        offset: A known part of the linear predictor, such as log exposure.
        clusters: A column or a vector, or a list of two, nested or crossed. Rows with one value share a random effect.
        time: A column or a vector. The noise is then autoregressive; with `clusters`, within each.
        kinship: A matrix of how closely rows are related, a file that holds one, or "auto" to make it from X.
        absorb: Factors that are in every model and are not listed, with any number of levels.
        dependence: "auto" has the default criterion look for more dependence than is named; "none" does not.
        refit: On a path, whether to score and return unpenalized fits. By default, only under "marginal-bic".
        missing: What to do about gaps among the predictors: "auto", "drop", "impute" or "error".
        max_terms: The most terms to select, kept ones apart.
        penalty_factor: On a path, a multiplier of each column's penalty. 0 keeps the column.
        screened_from: The number of candidates before your own screening.
        spline_order: The splines' degree plus one. The default is 4, cubic.
        knots: The number of interior knots of each spline.
        knot_placing: "quantile" or "uniform".
        spline_size: "chosen" by the criterion for each curve, or "fixed".
        time_limit: Seconds after which to return the best model so far.
        threads: The number of cores to use; by default all. The answer does not depend on it.
        progress: True, False, or a function of a label and the share done. By default, a bar on a terminal.
        seed: Of the folds under criterion "cv". Nothing else is random.

    Raises:
        InputError: For bad data, an unknown option, or one that would have no effect. It names the cause.
    """
    given = locals()
    options = Options.of({name: given[name] for name, usual in DEFAULTS.items() if given[name] is not usual} | misspelt)
    table = table_of(X, y, options)
    size = table.rows.count * (len(table.number_positions) + len(table.factors))
    tiny = threads is None and size <= TINY and not len(table.smooth) and table.pairing is None
    with nullcontext() if tiny else parallel.using(threads), Watch(progress, time_limit) as watch:
        return Selection(run(pose(table, options.family_name, options), options, watch), options)


def table_of(X: Any, y: Any, options: Options) -> Table:
    name = options.family_name
    return prepare(X, y, options, None if name == "auto" else family_named(name).form)
