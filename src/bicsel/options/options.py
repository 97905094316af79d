"""Every option of `select`, defined once for the function, the estimators and the command."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any, ClassVar

from bicsel.criteria import CRITERIA, CV, GCV, Criterion, as_criterion
from bicsel.errors import InputError
from bicsel.options.methods import METHODS, Lasso, Penalty, as_method
from bicsel.options.quantile import Quantile
from bicsel.support import require_choice, require_count, require_number, require_value

MISSING = ("auto", "drop", "impute", "error")
DEPENDENCE = ("auto", "none")
KNOT_PLACINGS = ("quantile", "uniform")
SPLINE_SIZES = ("chosen", "fixed")


def option(default: Any, kind: str, text: str, choices: tuple[str, ...] = ()) -> Any:
    """`kind` tells the command how to read the flag."""
    return field(default=default, metadata={"kind": kind, "help": text, "choices": choices})


@dataclass(frozen=True)
class Options:
    method: str | Penalty = option("auto", "method", "How to search.", METHODS)
    criterion: str | Criterion = option("auto", "criterion", "How to score a model.", ("auto", *CRITERIA))
    family: str | Quantile = option("auto", "family", "The kind of response.")
    trials: Any = option(None, "column", "For a binomial response that counts successes: out of how many.")
    strata: Any = option(None, "columns", "Matched sets of a yes/no response, or groups with their own Cox baseline.")
    event_value: Any = option(None, "text", "The value of the response or the status that is the event.")
    order: Any = option(None, "values", "The response's classes, from the lowest or the reference on.")
    names: Any = option(None, "values", "A name for each column of an array, a sparse matrix or a file without any.")
    keep: Any = option(None, "columns", "Columns that are in every model, unpenalized.")
    exclude: Any = option(None, "columns", "Columns to leave out.")
    categorical: Any = option(None, "columns", "Columns to treat as factors, though they hold numbers.")
    smooth: Any = option(None, "columns", "Columns that may act through a curve, or 'all'.")
    interactions: Any = option(None, "columns", "Columns whose pairs with any other are candidates too, or 'all'.")
    groups: Any = option(None, "per-column", "A label per column, or a .gmt file. A group enters and leaves as one.")
    prior: Any = option(None, "per-column", "Each column's relative prior odds of mattering; the usual is 1.")
    weights: Any = option(None, "column", "Relative row weights; scaling them changes nothing.")
    counts: Any = option(None, "column", "How many times each row was observed.")
    offset: Any = option(None, "column", "A known part of the linear predictor, such as log exposure.")
    clusters: Any = option(None, "columns", "A factor, or two, within whose levels rows are alike.")
    time: Any = option(None, "column", "Each row's time. With clusters, time runs within each.")
    kinship: Any = option(None, "file", "A matrix of how closely rows are related, or 'auto' to make it from X.")
    absorb: Any = option(None, "columns", "Factors with any number of levels that are in every model, unlisted.")
    dependence: str = option("auto", "choice", "Whether the default looks for dependence among rows.", DEPENDENCE)
    refit: bool | None = option(None, "switch", "Score and return the unpenalized fit of each model on a path.")
    missing: str = option("auto", "choice", "What to do with incomplete rows.", MISSING)
    max_terms: int | None = option(None, "integer", "The most terms to select, kept ones apart.")
    penalty_factor: Any = option(None, "per-column", "A multiplier of each column's penalty; 0 keeps the column.")
    screened_from: int | None = option(None, "integer", "The number of candidates before your own screening.")
    spline_order: int | None = option(None, "integer", "The splines' degree plus one (default 4, cubic).")
    knots: int | None = option(None, "integer", "The number of interior knots of each spline.")
    knot_placing: str | None = option(None, "choice", "Where the knots go.", KNOT_PLACINGS)
    spline_size: str | None = option(None, "choice", "Whether the criterion sets each curve's size.", SPLINE_SIZES)
    time_limit: float | None = option(None, "number", "Seconds after which to return the best model so far.")
    threads: int | None = option(None, "integer", "The number of cores to use (default: all).")
    progress: bool | Callable[[str, float], None] | None = option(
        None, "switch", "Show progress on long work (default: when standard error is a terminal)."
    )
    seed: int | None = option(None, "integer", "The seed of the folds under criterion 'cv', and of any resampling.")

    search_by: ClassVar[str | Penalty]  # the method and the criterion as values, which `of` sets
    score_by: ClassVar[Criterion]

    def under(self, criterion: object) -> "Options":
        """These options with another criterion, less those that would have no effect on it."""
        wanted = as_criterion(criterion)
        unused = {"seed": not isinstance(wanted, CV), "screened_from": not wanted.counts_candidates}
        unused["prior"] = not wanted.is_bayesian
        given = {name: value for name, value in vars(self).items() if name in NAMES and not unused.get(name)}
        return Options.of(given | {"criterion": criterion})

    def piloting(self) -> "Options":
        """The default search and criterion, within the same limits."""
        shared = ("max_terms", "screened_from", "dependence")
        return Options.of({name: value for name, value in vars(self).items() if name in shared})

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """Checked options from keyword arguments."""
        for name in given.keys() - NAMES:
            near = get_close_matches(name, NAMES, 1)
            raise InputError(f"Unknown option {name!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
        options = cls.__new__(cls)
        vars(options).update(given)  # the class holds the defaults; setting all of them shows in a small fit's time
        method, criterion = as_method(options.method), as_criterion(options.criterion)
        options._check_values()
        by_folds = method == "auto" and isinstance(criterion, CV)
        vars(options).update(search_by=Lasso() if by_folds else method, score_by=criterion)
        options._check_effect()
        return options

    @property
    def family_name(self) -> str:
        return self.family.name if isinstance(self.family, Quantile) else self.family

    @property
    def refits(self) -> bool:
        """Whether the models that are scored and returned are unpenalized."""
        if not isinstance(self.search_by, Penalty):
            return True
        return self.score_by.calibrates if self.refit is None else bool(self.refit)

    @property
    def seeks_dependence(self) -> bool:
        return self.dependence == "auto" and self.score_by.calibrates

    @property
    def chooses_spline_sizes(self) -> bool:
        """By default only the subset searches under the default criterion do; the paper's estimators fix one size."""
        if self.spline_size is not None:
            return self.spline_size == "chosen"
        by_subsets = not isinstance(self.search_by, Penalty)
        return by_subsets and self.score_by.calibrates and self.spline_order != 1

    def _check_values(self) -> None:
        for name, value in vars(self).items():
            if value is None and getattr(Options, name) is None:
                continue
            if name in _COUNTS:
                require_count(name, value, *_COUNTS[name])
            elif name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif name == "time_limit":
                require_number(name, value, 0)
            elif name == "family":
                require_value(name, value)
            elif name == "refit" and value not in (True, False):
                raise InputError(f"refit must be True or False, not {value!r}.")

    def _check_effect(self) -> None:
        """An option that would change nothing is a mistake that the user should hear of."""
        method, criterion = self.search_by, self.score_by
        if not isinstance(method, Penalty):
            if self.penalty_factor is not None:
                raise InputError(f"penalty_factor has no effect with method {method!r}; use keep, or a penalty.")
            if self.refit is not None and not self.refit:
                raise InputError(f"refit=False has no effect with method {method!r}, whose fits are unpenalized.")
            if isinstance(criterion, CV):
                raise InputError(f"Criterion 'cv' needs a penalized path, not method {method!r}; try 'lasso'.")
        elif self.interactions is not None:
            raise InputError(
                "interactions needs a subset search, under a criterion other than 'cv'. A path takes the pairs that a "
                "formula lists, as in 'y ~ (a + b + c)**2'."
            )
        if self.spline_size == "chosen" and (isinstance(method, Penalty) or self.spline_order == 1):
            raise InputError("spline_size='chosen' needs a subset search and a spline_order of at least 2.")
        if isinstance(criterion, GCV) and criterion.trace and self.refits:
            raise InputError("GCV(trace=True) has no effect on unpenalized fits; use a penalty without refit.")
        if self.prior is not None and not criterion.is_bayesian:
            raise InputError(f"prior has no effect on criterion {criterion.name!r}. On a path, use penalty_factor.")
        if self.seed is not None and not isinstance(criterion, CV):
            raise InputError("seed has no effect here: only criterion 'cv' draws random numbers.")
        if self.screened_from is not None and not criterion.counts_candidates:
            raise InputError(f"screened_from has no effect on criterion {criterion.name!r}, which ignores p.")


DEFAULTS = {item.name: item.default for item in fields(Options)}
NAMES = tuple(DEFAULTS)
WITHOUT_ROWS = (
    "method", "criterion", "keep", "exclude", "groups", "prior", "refit", "max_terms", "penalty_factor",
    "screened_from", "time_limit", "threads", "progress",
)  # fmt: skip
ABOUT_SPLINES = ("spline_order", "knots", "knot_placing", "spline_size")
_CHOICES = {item.name: item.metadata["choices"] for item in fields(Options) if item.metadata["kind"] == "choice"}
_COUNTS: dict[str, tuple[int, ...]] = {"max_terms": (0,), "screened_from": (1, 10**12), "threads": (1,), "seed": (0,)}
_COUNTS |= {"spline_order": (1, 6), "knots": (0, 100)}
