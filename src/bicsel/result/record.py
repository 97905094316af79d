"""All that a `Selection` knows without its data. These structs are also the schema of the model file."""

from typing import Literal

from msgspec import Struct


class Spline(Struct, frozen=True):
    """A curve: B-spline coefficients on `knots` (the ends repeated), continued as a straight line outside them."""

    knots: tuple[float, ...]
    order: int
    basis: tuple[tuple[float, ...], ...]  # per fitted coefficient, its function's B-spline coefficients


class Column(Struct, frozen=True):
    """One input column of the model. It adds `coef` times its expansion to the linear predictor.

    A number expands to itself, a factor to an indicator of each level but the first, a curve to `spline.basis`.
    """

    name: str
    position: int
    coef: tuple[float, ...]
    means: tuple[float, ...]  # of the expansion, over the training rows
    levels: tuple[str, ...] | None = None
    spline: Spline | None = None
    date: bool = False  # measured in days since 1970
    fill: float | str | None = None  # stands in for a missing value


class Term(Struct, frozen=True):
    name: str
    shape: Literal["linear", "smooth", "factor", "group"]
    df: int
    kept: bool
    columns: tuple[Column, ...]


class Baseline(Struct, frozen=True):
    """A Cox model's cumulative hazard at a linear predictor of zero."""

    times: tuple[float, ...]
    cumulative_hazard: tuple[float, ...]


class Model(Struct, frozen=True):
    """What prediction needs."""

    family: Literal["gaussian", "binomial", "poisson", "cox"]
    response: str
    intercept: float  # for Cox, what centres the linear predictor on the training rows
    terms: tuple[Term, ...]
    width: int  # the number of positions in the training data
    named: bool
    labels: tuple[str | float | int | bool, ...] | None = None  # binomial: the event is last
    has_offset: bool = False
    offset_name: str | None = None
    baseline: Baseline | None = None


class Uncertainty(Struct, frozen=True):
    """The unpenalized fit of the selected terms: the intercept first, then each column's coefficients in order."""

    coef: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]  # it ignores the selection
    residual_df: float | None  # None where intervals are normal rather than t


class Record(Struct, frozen=True):
    model: Model
    method: str
    criterion: str
    formula: str
    parts: dict[str, float]  # the value of each symbol in the formula
    score: float
    deviance: float
    null_deviance: float  # of the base model
    df: float
    penalized: bool  # whether the model's coefficients are shrunk
    level: float | None  # lambda, on a path
    proven: bool
    gap: float | None  # how much lower the best score might still be, where a proof was cut short
    converged: bool
    stop_reason: str
    rows_read: int
    rows_used: int
    candidate_terms: int
    dispersion: float | None
    aliases: dict[str, tuple[str, ...]]  # per selected term, the columns that are copies of it
    notes: tuple[str, ...]
    refit: Uncertainty | None
    version: str
    close_calls: tuple[str, ...] = ()  # the moves away from the winner that score nearly as well

    @property
    def explained(self) -> float:
        """The share of the base model's deviance that the selected terms remove."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance > 0 else 0.0
