"""All that a `Selection` knows without its data. These structs are also the schema of the model file."""

from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta, Struct

from bicsel.families import FAMILIES, family_named
from bicsel.formulas import Expression
from bicsel.support import Floats
from bicsel.terms import kind_of
from bicsel.terms.base import Shape
from bicsel.terms.recipe import Column

if TYPE_CHECKING:
    from bicsel.families.base import Family


class Term(Struct, frozen=True):
    name: str
    shape: Shape
    df: int
    kept: bool
    columns: tuple[Column, ...]
    shared: tuple[
        str, ...
    ] = ()  # of a group: its other columns, which an earlier term has with their whole coefficients

    @property
    def names(self) -> list[str]:
        """Of its expansion's columns."""
        return [name for column in self.columns for name in kind_of(column).coefficient_names(column)]


class Baseline(Struct, frozen=True):
    """A Cox model's cumulative hazard at a linear predictor of zero."""

    times: tuple[float, ...]
    cumulative_hazard: tuple[float, ...]
    stratum: tuple[int, ...] = ()  # the place of its level in each of the model's `strata`


class Stratifier(Struct, frozen=True):
    """A factor within whose levels the rows were compared."""

    name: str
    position: int | None  # None if it was given as a vector
    levels: tuple[str, ...] = ()  # for a Cox model


class LevelSlopes(Struct, frozen=True):
    """What each level of a cluster adds to the coefficient of one of the model's columns, less its `centre`."""

    column: str
    centre: float
    values: tuple[float, ...]


class LevelEffects(Struct, frozen=True):
    """What each level of a cluster or an absorbed factor adds to the linear predictor. They average about zero."""

    name: str
    position: int | None  # None if it was given as a vector
    absorbed: bool
    levels: tuple[str, ...] = ()
    values: tuple[float, ...] = ()  # in a multinomial model, those of all classes but the first for each level in turn
    variance: float = 0.0  # of a new cluster's
    slopes: tuple[LevelSlopes, ...] = ()


class FittedModel(Struct, frozen=True):
    """What prediction needs."""

    family: Annotated[str, Meta(extra_json_schema={"enum": sorted(FAMILIES)})]
    response: str
    intercept: float  # for Cox, what centres the linear predictor on the training rows
    terms: tuple[Term, ...]
    width: int  # the number of positions in the training data
    named: bool
    labels: tuple[str | float | int | bool, ...] | None = None  # the classes in order; of two, the event is last
    has_offset: bool = False
    offset_name: str | None = None
    baseline: Baseline | None = None
    effects: tuple[LevelEffects, ...] = ()
    hidden_variance: float = 0.0  # of the effects that no new row is known to share, such as those of kinship
    intercepts: tuple[float, ...] = ()  # multinomial: in place of `intercept`, for each class but the first
    cutpoints: tuple[float, ...] = ()  # ordinal: the log odds of the k-th class or a lower one are the k-th less eta
    trials: str | None = None  # the name of their column; empty for a vector
    strata: tuple[Stratifier, ...] = ()
    baselines: tuple[Baseline, ...] = ()  # by stratum, in place of `baseline`
    law: dict[str, float] = {}  # of a new response about its prediction
    residual_quantiles: tuple[float, ...] = ()  # where the noise had another law than the family's
    derived: dict[str, Expression] = {}  # by name: the columns that a formula works out from others
    origins: dict[str, int] = {}  # the positions of those others

    @property
    def kind(self) -> "type[Family]":
        return family_named(self.family).variant(self.trials is not None, bool(self.strata))

    @property
    def predictors(self) -> int:
        return len(self.intercepts) or 1

    @property
    def sloped(self) -> set[str]:
        """The columns in which clusters have slopes of their own."""
        return {slopes.column for effects in self.effects for slopes in effects.slopes}

    @property
    def named_cutpoints(self) -> list[tuple[str, float]]:
        names = (f"(cutpoint {low} | {high})" for low, high in pairwise(self.labels or ()))
        return list(zip(names, self.cutpoints, strict=False))

    def by_class(self, names: list[str]) -> list[str]:
        """In a multinomial model, each name once for each class but the first."""
        if not self.intercepts or self.labels is None:
            return names
        return [f"{name} ({label})" for name in names for label in self.labels[1:]]

    def coef_of(self, term: Term) -> list[tuple[str, float]]:
        """With their names."""
        values = (value for column in term.columns for value in column.coef)
        names = [f"`{term.name}`"] if term.shape == "linear" and self._is_name_of_level(term) else term.names
        return list(zip(self.by_class(names), values, strict=True))

    def _is_name_of_level(self, term: Term) -> bool:
        """As that of a column g[b] is, beside a factor g."""
        return term.name.endswith("]") and any(
            term.name in other.names for other in self.terms if other.shape != "linear"
        )

    def times(self, expansion: Floats, column: Column) -> Floats:
        """A column's part of the linear predictor; in a multinomial model, classes by rows."""
        if not self.intercepts:
            return expansion @ column.coef
        return (expansion @ np.reshape(column.coef, (-1, self.predictors))).T

    @property
    def columns(self) -> list[Column]:
        return [column for term in self.terms for column in term.columns]

    @property
    def inputs(self) -> list[Column]:
        """The columns whose values it needs, once each: a product's parts in place of the product."""
        return list({each.name: each for column in self.columns for each in column.inputs}.values())

    @property
    def support(self) -> list[int]:
        """The positions of the input's own columns behind the terms."""
        own = {each.position for each in self.inputs if each.name not in self.derived}
        names = (name for each in self.inputs if each.name in self.derived for name in self.derived[each.name].columns)
        return sorted(own | {self.origins[name] for name in names if name in self.origins})


class Uncertainty(Struct, frozen=True):
    """The unpenalized fit of the selected terms: the intercepts first, then each column's coefficients in order."""

    coef: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]  # it ignores the selection
    residual_df: float | None  # None where intervals are normal rather than t
    cutpoints: tuple[float, ...] = ()
    cutpoint_errors: tuple[float, ...] = ()  # of those that go with products that are not centred


class WildCell(Struct, frozen=True):
    row: int  # among the rows that were read, from 0
    column: str


class Dependence(Struct, frozen=True):
    """How the rows were taken to depend on each other."""

    clusters: dict[str, int]  # by name, the number of levels
    absorbed: dict[str, int]
    time: str | None  # its name; empty for the order of the rows
    time_step: float | None  # between the times that an autocorrelation refers to
    kinship: bool
    found: tuple[str, ...]  # those of "clusters", "time" and "kinship" that nobody named
    intervals: str  # "cluster-robust", "HAC", "heteroskedasticity-robust" or "model-based"


class Noise(Struct, frozen=True):
    """The noise model under which the terms were chosen."""

    model: str  # "normal", "student-t", "skew-t", "log-normal", "negative-binomial", "beta-binomial", or the family
    parameters: dict[str, float] = {}  # df, scale and skew; shift; shape; design_effect; variances, autocorrelations
    set_aside: tuple[WildCell, ...] = ()
    dependence: Dependence | None = None


class Record(Struct, frozen=True, rename={"lambda_": "level"}):
    model: FittedModel
    method: str
    criterion: str
    formula: str
    parts: dict[str, float]  # the value of each symbol in the formula
    score: float
    deviance: float
    null_deviance: float  # of the base model
    df: float
    penalized: bool  # whether the model's coefficients are shrunk
    lambda_: float | None  # on a path
    proven: bool
    gap: float | None  # how much lower the best score might still be, where a proof was cut short
    converged: bool
    stop_reason: str
    rows_read: int
    rows_used: int
    candidate_terms: int
    dispersion: float | None  # of counts under the default: their mean ratio of variance to mean
    aliases: dict[str, tuple[str, ...]]  # per selected term, the columns that are copies of it
    notes: tuple[str, ...]
    refit: Uncertainty | None
    version: str
    close_calls: tuple[str, ...] = ()  # the moves away from the winner that score nearly as well
    stand_ins: dict[
        str, tuple[str, ...]
    ] = {}  # per selected term, the correlated ones that fit about as well in its place
    margins: dict[str, float] = {}  # per selected term, the least rise in the score from dropping or replacing it
    events: float | None = None
    blend: dict[str, float] = {}  # of an averaged model: the weight of each kind of fit
    noise: Noise | None = None  # None in a file that does not say

    @property
    def dependence(self) -> Dependence | None:
        return None if self.noise is None else self.noise.dependence

    @property
    def explained(self) -> float:
        """The share of the base model's deviance that the selected terms remove."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance > 0 else 0.0
