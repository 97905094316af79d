"""scikit-learn estimators: thin fronts on `select` that are also feature selectors."""

from dataclasses import field, fields, make_dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from bicsel.api.select import select
from bicsel.api.selection import Selection
from bicsel.criteria import CV, as_criterion
from bicsel.errors import InputError
from bicsel.families import FAMILIES, family_named
from bicsel.families.binomial import Binomial
from bicsel.families.multinomial import Multinomial
from bicsel.io.sources import as_source
from bicsel.io.vectors import Labels, is_frame_or_series
from bicsel.model import prediction
from bicsel.options.options import NAMES, Options
from bicsel.support import Flags, Floats, require_choice, row_name
from bicsel.terms import Number, kind_of

_ROW_OPTIONS = (
    "weights",
    "counts",
    "offset",
    "trials",
    "strata",
)  # a parameter cannot follow the rows through cross-validation


def _parameters(*without: str, **defaults: Any) -> Any:
    """A base class whose __init__ takes the options of `select`, which is where scikit-learn looks for parameters."""
    taken = [item for item in fields(Options) if item.name not in (*_ROW_OPTIONS, *without)]
    members = [(item.name, item.type, field(default=defaults.get(item.name, item.default))) for item in taken]
    members.append(("average", bool, field(default=False)))
    return make_dataclass("Parameters", members, eq=False, repr=False, kw_only=True)


def _families(form: str) -> list[str]:
    return [name for name in FAMILIES if family_named(name).form == form]


class _Selector(SelectorMixin, BaseEstimator):
    missing: str
    average: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, fitting: bool) -> Any:
        """A frame stays as it is, so that its text and dates reach `select`, which also finds what is not finite."""
        if is_frame_or_series(X) and len(X.shape) == 2:
            if hasattr(X, "set_axis"):  # scikit-learn walks the names, which is slow while pandas holds them in Arrow
                X = X.set_axis(X.columns.astype(object), axis=1)
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        finite = False if fitting else True if self.missing == "error" else "allow-nan"
        return validate_data(
            self, X, reset=fitting, accept_sparse="csc", ensure_all_finite=finite, ensure_min_samples=1 + fitting
        )

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)

    def _select(self, X: Any, y: Any, sample_weight: Any, **fixed: Any) -> Self:
        if self.average not in (True, False):
            raise InputError(f"average must be True or False, not {self.average!r}.")
        options = {name: value for name, value in vars(self).items() if name in NAMES}
        if sample_weight is not None:
            counts = np.asarray(sample_weight)
            options["counts"] = counts if counts.ndim else np.full(X.shape[0], counts)
        is_by_folds = isinstance(as_criterion(options["criterion"]), CV)
        fixed |= {"seed": None} if self.average and not is_by_folds else {}
        self.selection_ = select(X, y, **options | fixed)
        self.averaged_ = self.selection_.averaged(options["seed"] or 0) if self.average else None
        return self

    @property
    def model_(self) -> Selection:
        """The one that predicts."""
        return vars(self).get("averaged_") or self.selection_

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self)
        return prediction.linear_predictor(self.model_.record.model, self._checked(X, fitting=False))

    def _mean(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.predict(self._checked(X, fitting=False))

    def transform(self, X: Any) -> Any:
        """The selected columns. A frame that has more than numbers stays a frame, so that each keeps its type."""
        if not (is_frame_or_series(X) and len(X.shape) == 2 and as_source(X).irregular()):
            return super().transform(X)
        support = self.get_support(indices=True).tolist()
        return nw.from_native(self._checked(X, fitting=False))[:, support].to_native()

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[list(self.selection_.support)] = True
        return mask

    def _slopes(self) -> Floats:
        check_is_fitted(self)
        model = self.model_.record.model
        slopes = np.zeros((model.predictors, self.n_features_in_))
        for column in model.columns:
            if kind_of(column) is not Number:
                raise AttributeError(f"{column.name!r} is a factor, a curve or a pair, so use model_.coef, not coef_.")
            slopes[:, column.position] = column.coef
        return slopes


# scikit-learn's convention is to refuse NaN unless asked, and never to guess the task from y.
_RegressorParameters = _parameters("event_value", "order", family="gaussian", missing="error")
_ClassifierParameters = _parameters("event_value", missing="error")


class BICRegressor(_RegressorParameters, RegressorMixin, _Selector):  # type: ignore[misc,valid-type]
    """Regression on the terms that `bicsel.select` chooses, and a selector of their columns.

    The parameters are the options of `select`; `family` is any for a response of numbers. After `fit`, `selection_`
    holds the whole result. `model_` is what predicts: the same, or with `average` its `averaged()`.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in list(FAMILIES) and family_named(self.family).lowest >= 0
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` says how many times each row was observed."""
        require_choice("family", getattr(self.family, "name", self.family), _families("numbers"))
        return self._select(self._checked(X, fitting=True), self._target(y), sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._mean(X)

    @property
    def coef_(self) -> Floats:
        """One slope for each feature, zero if it was not selected. Absent if a factor or a curve was."""
        return self._slopes()[0]

    @property
    def intercept_(self) -> float:
        return self.model_.record.model.intercept


class BICClassifier(_ClassifierParameters, ClassifierMixin, _Selector):  # type: ignore[misc,valid-type]
    """Logistic regression on the terms that `bicsel.select` chooses, and a selector of their columns.

    The parameters are the options of `select`. With more than two classes the family is "multinomial", unless it is
    given as "ordinal" or `order` is. After `fit`, `selection_` and `model_` are as for `BICRegressor`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` says how many times each row was observed."""
        X, y = self._checked(X, fitting=True), self._target(y)
        check_classification_targets(y)
        require_choice("family", self.family, ["auto", *_families("labels")])
        self.classes_, codes = np.unique(y, return_inverse=True)
        family = self.family
        if family == "auto" and self.order is None:
            family = Binomial.name if len(self.classes_) <= 2 else Multinomial.name
        words = self.classes_.dtype.kind in "OU"  # `select` would tidy their spelling, and might then sort them anew
        return self._select(
            X, Labels(codes, self.classes_.tolist(), True) if words else y, sample_weight, family=family
        )

    def _by_class(self, values: Floats, absent: float) -> Floats:
        """With the last axis in the order of `classes_`. One whose rows all had no weight is `absent`."""
        out, places = np.full((*values.shape[:-1], len(self.classes_)), absent), self.classes_.tolist()
        out[..., [places.index(label) for label in self.selection_.classes or ()]] = values
        return out

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`; or with more classes, the log probability of each."""
        check_is_fitted(self)
        model = self.model_.record.model
        if not (model.intercepts or model.cutpoints):
            return self._linear_predictor(X)
        logs = np.log(self.predict_proba(X).clip(1e-300))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def predict_proba(self, X: Any) -> Floats:
        chances = self._mean(X)
        return self._by_class(np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances, 0.0)

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        for row in np.flatnonzero(np.isnan(scores.reshape(len(scores), -1)).any(axis=1)):
            raise InputError(f"A missing value leaves {row_name(row)} without a class. Fit with missing='impute'.")
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    @property
    def coef_(self) -> Floats:
        """The slopes of the log odds: one row, or if multinomial one for each class, which sum to zero.

        Absent if a factor or a curve was selected.
        """
        return self._symmetric(self._slopes().T).T

    @property
    def intercept_(self) -> Floats:
        """As `coef_`. An ordinal model has one for each cutpoint: the log odds of a class above it."""
        check_is_fitted(self)
        model = self.model_.record.model
        return -np.array(model.cutpoints) if model.cutpoints else self._symmetric(np.atleast_1d(self.model_.intercept))

    def _symmetric(self, values: Floats) -> Floats:
        if not self.model_.record.model.intercepts:
            return values
        values = np.concatenate([values[..., :1] * 0, values], axis=-1)
        return self._by_class(values - values.mean(axis=-1, keepdims=True), 0.0)
