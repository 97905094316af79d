"""The result that users hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.errors import InputError
from bicsel.extras import require
from bicsel.files import StrPath
from bicsel.result import prediction, storage
from bicsel.result.coefficients import coefficient_names
from bicsel.result.record import Record
from bicsel.result.summary import Summary, summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bicsel.evidence.alternatives import Alternatives
    from bicsel.search.outcome import Outcome
    from bicsel.spec.options import Options


@dataclass(slots=True)
class Origin:
    """The call that made a selection and the state in which its search ended. It refers to the data, uncopied."""

    X: Any
    y: Any
    given: dict[str, Any]
    options: "Options"
    outcome: "Outcome"
    eager: bool = True  # whether the record must be made at once


class Selection:
    """The chosen model and how it was chosen. It is immutable.

    One that was loaded or unpickled holds no data: it predicts and summarizes, and its other methods ask for the data.
    """

    _origin: Origin | None

    def __init__(self, source: Record | Origin) -> None:
        if isinstance(source, Record):
            vars(self).update(record=source, _origin=None)
            return
        vars(self)["_origin"] = source
        if source.eager:
            _ = self.record

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Selection is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Selection is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self.record,)

    def __repr__(self) -> str:
        shown = ", ".join(self.terms[:8]) + (", ..." if len(self.terms) > 8 else "")
        return f"<Selection of {len(self.terms)} terms by {self.record.criterion}: {shown or 'none'}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @cached_property
    def record(self) -> Record:
        """All that a model file holds. Packing it up would show in a small fit's time, so it waits for a need."""
        from bicsel.result.recording import record_of

        origin = self.origin("This")
        return record_of(origin.outcome, origin.options)

    def origin(self, purpose: str) -> Origin:
        """The data and the search behind this result."""
        if self._origin is None:
            raise InputError(
                f"{purpose} needs the data, which a loaded model does not hold. Run bicsel.select on it again."
            )
        return self._origin

    @property
    def terms(self) -> list[str]:
        """The selected terms' names, kept ones included."""
        return [term.name for term in self.record.model.terms]

    @property
    def support(self) -> Ints:
        """The sorted positions of the input columns behind the terms."""
        if self._origin is not None and (problem := self._origin.outcome.working.problem).terms.members is None:
            chosen = problem.kept.copy()
            chosen[self._origin.outcome.fit.quadratic.terms] = True
            return np.sort(problem.terms.positions[chosen])
        return np.array(
            sorted(column.position for term in self.record.model.terms for column in term.columns), np.int64
        )

    @cached_property
    def coef(self) -> Mapping[str, float]:
        """The coefficients by name, in the data's units. A factor's level is named like `Division[W]`."""
        columns = [column for term in self.record.model.terms for column in term.columns]
        pairs = (pair for column in columns for pair in zip(coefficient_names(column), column.coef, strict=True))
        return MappingProxyType(dict(pairs))

    @property
    def intercept(self) -> float:
        """For a Cox model, the constant that centres the linear predictor on the training rows."""
        return self.record.model.intercept

    @property
    def score(self) -> float:
        """The criterion's value."""
        return self.record.score if self._origin is None else self._origin.outcome.score

    @property
    def deviance(self) -> float:
        """For Gaussian data, the residual sum of squares."""
        return self.record.deviance

    @property
    def df(self) -> float:
        """The degrees of freedom that were charged: those that the terms add to the base model."""
        df = self.record.df
        return int(df) if df == int(df) else df

    @property
    def proven(self) -> bool:
        """Whether it is certain that no subset of the candidates, within the size limits, scores better."""
        return self.record.proven if self._origin is None else self._origin.outcome.proven

    @property
    def gap(self) -> float | None:
        """Where method "subset" ran out of time: how much lower the best score could still be."""
        return self.record.gap

    @property
    def shapes(self) -> dict[str, str]:
        """For each term: "linear", "smooth", "factor" or "group"."""
        return {term.name: term.shape for term in self.record.model.terms}

    @property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        """For each selected term that has any, the later columns that are copies of it."""
        return dict(self.record.aliases)

    @property
    def family(self) -> str:
        return self.record.model.family

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, and anything else to know about the fit."""
        return self.record.notes

    @property
    def rows_read(self) -> int:
        return self.record.rows_read

    @property
    def rows_used(self) -> int:
        return self.record.rows_used

    def summary(self, notes: bool = True) -> Summary:
        """The result as readable text; in a notebook, as HTML."""
        return summarize(self.record, notes)

    def tidy(self, level: float = 0.95) -> Any:
        """A row per coefficient. Errors and intervals are those of the unpenalized fit, and ignore the selection."""
        from bicsel.tables.estimates import tidy

        return self._frame(tidy(self.record, level))

    def glance(self) -> Any:
        """One row about the fit."""
        from bicsel.tables.estimates import glance

        return self._frame(glance(self.record))

    def curve(self, term: str, points: Any = 100, level: float = 0.95) -> Any:
        """A term's part of the linear predictor, centred, with a pointwise band that ignores the selection.

        `points` is a number of evenly spaced values over the training range, or the values. A factor has its levels.
        """
        from bicsel.tables.curves import curve

        return self._frame(curve(self, term, points, level))

    @property
    def candidates(self) -> Any:
        """The models that were scored, with the terms that enter and leave from one row to the next."""
        from bicsel.evidence.scored import candidates

        return self._frame(candidates(self.origin("The table of candidates").outcome))

    def alternatives(self, count: int = 10) -> "Alternatives":
        """Up to `count` runners-up, and for each selected term the cost of dropping it and its best stand-in."""
        from bicsel.evidence.alternatives import alternatives

        return alternatives(self.origin("alternatives"), count)

    def sensitivity(self) -> Any:
        """The range of the modified BIC's Cn over which each of the scored models would win. Plain BIC is Cn = 1."""
        from bicsel.evidence.sensitivity import sensitivity

        return self._frame(sensitivity(self.origin("sensitivity").outcome))

    def inclusion(self, seed: int = 0, steps: int | None = None) -> Any:
        """Each term's posterior probability under the default criterion.

        The models are enumerated if they are few, unless `steps` is given. More steps lower the sampling error.
        """
        from bicsel.evidence.inclusion import inclusion

        return self._frame(inclusion(self.origin("inclusion"), seed, steps))

    def reselect(self, criterion: Any) -> "Selection":
        """What `select` would return under another criterion, without preparing the data again."""
        from bicsel.evidence.reselect import reselect

        return reselect(self, criterion)

    def plot(self, kind: str = "criterion", term: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw "criterion", "path", "coefficients", "inclusion", "curve" (of `term`), "residuals" or "quantiles"."""
        require("matplotlib", "A plot")
        from bicsel.plots import plot

        return plot(self, kind, term, ax)

    def report(self, path: StrPath) -> None:
        """Write one HTML page, which needs no network: the answer, the evidence, and a methods paragraph."""
        for module in ("matplotlib", "jinja2"):
            require(module, "A report", "matplotlib jinja2")
        from bicsel.report.page import write_report

        write_report(self, path)

    @property
    def has_data(self) -> bool:
        """False for a selection that was loaded or unpickled."""
        return self._origin is not None

    def _frame(self, columns: dict[str, Any]) -> Any:
        from bicsel.tables.frames import to_frame

        origin = self._origin
        return to_frame(columns, "polars" if origin is None else origin.outcome.working.problem.terms.table.library)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The mean response: a probability, a count, or for a Cox model the risk relative to the average row."""
        return prediction.predict(self.record.model, X, offset)

    def contributions(self, X: Any) -> Floats:
        """Rows by terms: each term's part of the linear predictor, centred on the training rows."""
        return prediction.contributions(self.record.model, X)

    def survival(self, X: Any, times: Any, offset: Any = None) -> Floats:
        """Rows by times: a Cox model's probability of no event by each time."""
        return prediction.survival(self.record.model, X, times, offset)

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, for `bicsel.load`. The file holds no training rows."""
        storage.save(self.record, path)
