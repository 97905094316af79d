"""The result that users hold."""

import warnings
from collections.abc import Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from msgspec.structs import replace

from bicsel.errors import InputError, SearchWarning
from bicsel.model import prediction, storage, survival
from bicsel.model.record import Noise, Record
from bicsel.model.uncentred import uncentred
from bicsel.output import PLOTS
from bicsel.output.summary import Summary, summarize
from bicsel.support import (
    Columns,
    Floats,
    Ints,
    StrPath,
    Watch,
    parallel,
    require,
    require_choice,
    require_count,
    require_writable,
)

if TYPE_CHECKING:  # the methods import the rooms below when called, so that a saved model predicts without them
    from bicsel.inference.posterior import Posterior
    from bicsel.options.options import Options
    from bicsel.output.plots import Axes, Drawing
    from bicsel.output.results import Alternatives
    from bicsel.search.result import SearchResult


def load(path: StrPath) -> "Selection":
    """Read the model that `Selection.save` wrote to `path`. It predicts and summarizes, but holds no data."""
    return Selection(storage.read_record(path))


class Selection:
    """The chosen model and how it was chosen, as `select` and `load` return it. It is immutable.

    One that was loaded or unpickled holds no data: it predicts and summarizes, and its other methods ask for the data.
    """

    _result: "SearchResult | None"
    _options: "Options"

    def __init__(self, source: "Record | SearchResult", options: "Options | None" = None) -> None:
        if isinstance(source, Record):
            vars(self).update(record=source, _result=None)
        else:
            vars(self).update(_result=source, _options=options)
            if source.needs_rows:  # which their owner may change
                _ = self.record

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Selection is immutable.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A Selection is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, (self.record,)

    def __repr__(self) -> str:
        shown = ", ".join(self.terms[:8]) + (", ..." if len(self.terms) > 8 else "")
        if self.record.blend:
            return f"<Averaged model of {len(self.terms):,} terms for {self.record.model.response}>"
        return f"<Selection of {len(self.terms)} terms by {self.record.criterion}: {shown or 'none'}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @cached_property
    def record(self) -> Record:
        """All that a model file holds. Packing it up would show in a small fit's time, so it waits for a need."""
        from bicsel.inference.recording import record_of

        return record_of(self._searched("This"), self._options)

    def _searched(self, purpose: str) -> "SearchResult":
        if self._result is None:
            raise InputError(
                f"{purpose} needs the data, which a loaded model does not hold. Run bicsel.select on it again."
            )
        return self._result

    @property
    def terms(self) -> list[str]:
        """The selected terms' names, kept ones included."""
        return [term.name for term in self.record.model.terms]

    @property
    def support(self) -> Ints:
        """The sorted positions of the input columns behind the terms."""
        if self._result is not None and (terms := self._result.problem.terms).members is None and not terms.table.added:
            return np.sort(terms.positions[self._result.selected])
        return np.array(self.record.model.support, np.int64)

    @cached_property
    def coef(self) -> Mapping[str, float]:
        """The coefficients by name, in the data's units. A factor's level is named like `Division[W]`.

        A multinomial model has one for each class but the first, named like `age (mild)`. Those of a pair and
        its parents are for the plain product of the columns.
        """
        model = uncentred(self.record).model
        return MappingProxyType(dict(pair for term in model.terms for pair in model.coef_of(term)))

    @property
    def intercept(self) -> float | tuple[float, ...]:
        """A multinomial model has one for each class but the first, and an ordinal one has `cutpoints` instead.

        For a Cox model or matched sets it is the constant that centres the linear predictor on the training rows.
        """
        model = uncentred(self.record).model
        return model.intercepts or model.intercept

    @property
    def cutpoints(self) -> tuple[float, ...]:
        """An ordinal model's: the log odds of the k-th class or a lower one are the k-th less the linear predictor."""
        return uncentred(self.record).model.cutpoints

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The response's, in the order of the columns of `predict`. Of yes and no, the last is the event."""
        return self.record.model.labels

    @property
    def score(self) -> float:
        """The criterion's value."""
        return self.record.score if self._result is None else self._result.score

    @property
    def deviance(self) -> float:
        """For Gaussian data the residual sum of squares, and for a quantile the check loss."""
        return self.record.deviance

    @property
    def df(self) -> float:
        """The degrees of freedom that were charged: those that the terms add to the base model."""
        df = float(self.record.df)
        return int(df) if df.is_integer() else df

    @property
    def proven(self) -> bool:
        """Whether it is certain that no subset of the candidates, within the size limits, scores better."""
        return self.record.proven if self._result is None else self._result.proven

    @property
    def gap(self) -> float | None:
        """Where method "subset" ran out of time: how much lower the best score could still be."""
        return self.record.gap

    @property
    def shapes(self) -> dict[str, str]:
        """For each term: "linear", "smooth", "factor", "group" or "interaction"."""
        return {term.name: term.shape for term in self.record.model.terms}

    @property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        """For each selected term that has any, the later columns that are copies of it."""
        return dict(self.record.aliases)

    @property
    def family(self) -> str:
        """The kind of response, as given or as found."""
        return self.record.model.family

    @property
    def noise(self) -> Noise | None:
        """The noise `model` that chose the terms, its `parameters`, the rows `set_aside`, and their `dependence`.

        None for a model from a file that does not say.
        """
        return self.record.noise

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, and anything else to know about the fit."""
        return self.record.notes

    @property
    def rows_read(self) -> int:
        """The rows of the input."""
        return self.record.rows_read

    @property
    def rows_used(self) -> int:
        """Those of them that the model was fitted to."""
        return self.record.rows_used

    @property
    def has_data(self) -> bool:
        """False for a selection that was loaded or unpickled."""
        return self._result is not None

    def summary(self, notes: bool = True, details: bool = False) -> Summary:
        """The answer as text, with or without its `notes`. `details` adds the criterion's formula and its parts."""
        return summarize(self.record, notes, details)

    def predict(
        self, X: Any, offset: Any = None, *, clusters: Any = None, absorb: Any = None, interval: float | None = None,
        trials: Any = None,
    ) -> Any:  # fmt: skip
        """The mean response, or the quantile: a value, a probability or a count. For classes, rows by `classes`.

        A Cox model gives the risk, and matched sets the odds, relative to the average training row.

        Args:
            X: A frame with the selected columns by name, or an array with all the columns in the order of training.
            offset: A number, a vector or a column's name, if the model has one. By default, the training column's.
            clusters: As for `select`; by default, the training columns. A new cluster gets the mean over clusters.
            absorb: The same for absorbed factors.
            interval: A share such as 0.95. The result is then a table of the `prediction`, and the `low` and `high`
                ends between which that share of new responses should lie.
            trials: For the interval of a share of successes: as `offset`.
        """
        if interval is not None:
            from bicsel.model.new_responses import prediction_intervals

            return self._frame(prediction_intervals(self.record, X, interval, offset, clusters, absorb, trials))
        if trials is not None:
            raise InputError("trials has no effect without interval: the prediction is the chance in one trial.")
        return prediction.predict(self.record.model, X, offset, clusters, absorb)

    def residuals(self, kind: str = "response") -> Floats:
        """One for each row of the input, and NaN for a row that was not used. For classes, rows by `classes`.

        Args:
            kind: "response" is what was observed less its prediction, and for a Cox model the martingale residual.
                "pearson" divides that by the root of the family's variance function.
        """
        from bicsel.inference.residuals import residuals_by_row

        return residuals_by_row(self._searched("residuals"), self.record.model, kind)

    def contributions(self, X: Any) -> Floats:
        """Rows of `X` by terms: each term's part of the linear predictor, centred on the training rows.

        A multinomial model has a third axis, for each class but the first.
        """
        return prediction.contributions(self.record.model, X)

    def survival(
        self, X: Any, times: Any, offset: Any = None, *, clusters: Any = None, absorb: Any = None, strata: Any = None
    ) -> Floats:
        """Rows of `X` by `times`: a Cox model's probability of no event by each time, if its values stay as they are.

        `strata` are by default the training columns. The rest is as for `predict`.
        """
        return survival.survival(self.record.model, X, times, offset, clusters, absorb, strata)

    def save(self, path: StrPath) -> None:
        """Write the model to `path` as JSON, for `bicsel.load`. The file holds no training rows."""
        storage.save(self.record, path)

    def tidy(self, level: float = 0.95) -> Any:
        """A row per coefficient, with the unpenalized fit's intervals at `level`, which ignore the selection."""
        from bicsel.output.estimates import tidy

        return self._frame(tidy(self.record, level))

    def glance(self) -> Any:
        """One row about the fit."""
        from bicsel.output.estimates import glance

        return self._frame(glance(self.record))

    def curve(self, term: str, points: Any = 100, level: float = 0.95) -> Any:
        """A selected `term`'s part of the linear predictor, centred, with a pointwise band at `level`.

        `points` is a number of evenly spaced values over the training range, or the values. A factor has its levels.
        A pair has the joint effect of its columns along one of them, `at` a few values of the other.
        """
        from bicsel.output.curves import curve

        return self._frame(curve(self.record, term, self._numbers_of(term), points, level))

    @property
    def candidates(self) -> Any:
        """The models that were scored, with the terms that enter and leave from one row to the next."""
        from bicsel.inference.candidates import candidates

        return self._frame(candidates(self._searched("The table of candidates")))

    def alternatives(self, count: int = 10) -> "Alternatives":
        """Up to `count` runners-up, and for each selected term the cost of dropping it and its best stand-in."""
        from bicsel.inference.alternatives import alternatives
        from bicsel.output.results import Alternatives

        result = self._searched("alternatives")
        require_count("count", count, 1)
        with parallel.using(self._options.threads):
            models, terms, criterion = alternatives(result, self._options, count)
        return Alternatives(self._frame(models), self._frame(terms), criterion)

    def proportional_hazards(self) -> Any:
        """For each term of a Cox model, a test of whether its effect changes with time."""
        from bicsel.inference.hazards import proportional_hazards

        return self._frame(proportional_hazards(self._searched("proportional_hazards")))

    def sensitivity(self) -> Any:
        """The range of the modified BIC's Cn over which each of the scored models would win. Plain BIC is Cn = 1."""
        from bicsel.inference.sensitivity import sensitivity

        return self._frame(sensitivity(self._searched("sensitivity")))

    def inclusion(self, seed: int = 0, steps: int | None = None) -> Any:
        """Each term's posterior probability under the default criterion.

        Args:
            seed: Of the sampler.
            steps: More lower its error. Unless they are given, the models are enumerated where they are few.
        """
        posterior = self._posterior(seed, steps)
        if posterior.better:
            warnings.warn(posterior.better, SearchWarning, stacklevel=2)
        return self._frame(posterior.inclusion(self._searched("inclusion")))

    def credible_sets(self, level: float = 0.95, seed: int = 0, steps: int | None = None) -> Any:
        """For each signal, the fewest correlated terms of which at least one matters, with the probability `level`.

        There is a row for each member. A set's purity is the least correlation of two members, and is at least 0.5.
        `seed` and `steps` are as for `inclusion`.
        """
        from bicsel.inference.posterior.signals import credible_sets

        with parallel.using(1):
            return self._frame(credible_sets(self._posterior(seed, steps), level))

    def discoveries(self, fdr: float = 0.1, seed: int = 0, steps: int | None = None) -> Any:
        """The claims of which at most the share `fdr` is expected to be false. `seed` and `steps` as for `inclusion`.

        Each row claims that its `term` matters, or else one of the correlated terms in `or_one_of`.
        """
        from bicsel.inference.posterior.signals import discoveries

        with parallel.using(1):
            return self._frame(discoveries(self._posterior(seed, steps), fdr))

    def averaged(self, seed: int = 0) -> "Selection":
        """A model for prediction, which blends subsets, the lasso and ridge regression by their held-out error.

        Every candidate has a coefficient in it, so it says nothing of which ones matter. It holds no data, as a loaded
        model does not. `seed` is that of the folds.
        """
        from bicsel.inference.averaging import averaged_record

        result, options = self._searched("averaged"), self._options
        require_count("seed", seed, 0)
        with parallel.using(options.threads), Watch(options.progress) as watch:
            return Selection(averaged_record(result, self.record, options, seed, watch))

    def reselect(self, criterion: Any) -> "Selection":
        """What `select` would return under another `criterion`, without preparing the data again."""
        from bicsel.search.run import rerun

        result, options = self._searched("reselect"), self._options.under(criterion)
        if options.score_by == self._options.score_by:
            return self
        with parallel.using(options.threads):
            return Selection(rerun(result, options), options)

    def plot(self, kind: str = "criterion", term: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw on the matplotlib axes `ax`, or on new ones, and return them.

        Args:
            kind: "criterion", "path", "coefficients", "inclusion", "curve", "residuals" or "quantiles".
            term: For "curve", the name of a selected term.
        """
        require("matplotlib", "A plot")
        from bicsel.output.plots import on_axes

        return on_axes(self._drawing(kind, term), ax)

    def report(self, path: StrPath) -> None:
        """Write one HTML page to `path`, which needs no network: the answer, the evidence, and a methods paragraph."""
        for module in ("matplotlib", "jinja2"):
            require(module, "A report", "matplotlib jinja2")
        result, options = self._searched("A report"), self._options
        require_writable(path)
        from bicsel.api.reporting import evidence_for
        from bicsel.output.report.page import write_report

        with parallel.using(options.threads):
            evidence = evidence_for(result, options, posterior := self._posterior())
        record = replace(self.record, notes=(*filter(None, [posterior.better]), *self.notes))
        write_report(path, record, options, evidence, self._drawing)

    def _drawing(self, kind: str, term: str | None = None) -> "Drawing":
        """A plot's function, with the plain values that it shows."""
        from bicsel.inference.candidates import candidates, coefficient_paths
        from bicsel.inference.residuals import residuals, spreads
        from bicsel.output.plots import fit, search, terms

        require_choice("plot", kind, PLOTS)
        if kind == "curve" and term is None:
            raise InputError("A plot of a curve needs the name of a selected term.")
        if kind != "curve" and term is not None:
            raise InputError(f"term has no effect on the plot {kind!r}; it is for 'curve'.")
        record, held = self.record, self._result
        if term is not None:
            points = residuals(held, record.model) if held and not held.problem.family.rows.summarized else None
            return partial(fit.curve, record, term, self._numbers_of(term), points)
        if kind == "coefficients":
            return partial(terms.coefficients, record, held and spreads(held, record.model))
        result = self._searched("This plot")
        if kind == "inclusion":
            return partial(terms.inclusion, self._posterior().inclusion(result))
        if kind == "criterion":
            return partial(search.criterion, record, candidates(result))
        if kind == "path":
            return partial(search.path, *coefficient_paths(result))
        result.problem.family.rows.require_real("This plot")
        return partial(fit.residuals if kind == "residuals" else fit.quantiles, record, residuals(result, record.model))

    def _posterior(self, seed: int = 0, steps: int | None = None) -> "Posterior":
        """The last one is kept, since several tables are read from it."""
        from bicsel.inference.posterior import posterior_of

        result, (asked, posterior) = self._searched("The posterior"), vars(self).get("_last", (None, None))
        if asked != (key := repr((seed, steps))):
            with parallel.using(self._options.threads):
                posterior = posterior_of(result, self._options, seed, steps)
            vars(self)["_last"] = key, posterior
        return posterior

    def _numbers_of(self, term: str) -> Floats | None:
        """A selected term's values in the training rows, if they are numbers and at hand."""
        from bicsel.output.curves import column_of

        column, result = column_of(self.record, term)[0], self._result
        is_number = not (column.levels or column.parts)
        return result.problem.terms.table.numbers_at(column.position) if result is not None and is_number else None

    def _frame(self, columns: Columns) -> Any:
        from bicsel.output.frames import to_frame

        return to_frame(columns, "polars" if self._result is None else self._result.problem.terms.table.library)
