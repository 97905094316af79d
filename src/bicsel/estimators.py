"""scikit-learn estimators: thin fronts on `select` that are also feature selectors."""

from dataclasses import field, fields, make_dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from bicsel.api.select import select
from bicsel.errors import InputError
from bicsel.families import FAMILIES, family_named
from bicsel.families.binomial import Binomial
from bicsel.io.vectors import Labels, is_frame_or_series
from bicsel.model import prediction
from bicsel.options.options import NAMES, Options
from bicsel.support import Flags, Floats, require_choice, row_name
from bicsel.terms import Number, kind_of

_ROW_OPTIONS = ("weights", "counts", "offset")  # a parameter cannot follow the rows through cross-validation


def _parameters(*without: str, **defaults: Any) -> Any:
    """A base class whose __init__ takes the options of `select`, which is where scikit-learn looks for parameters."""
    taken = [item for item in fields(Options) if item.name not in (*_ROW_OPTIONS, *without)]
    members = [(item.name, item.type, field(default=defaults.get(item.name, item.default))) for item in taken]
    return make_dataclass("Parameters", members, eq=False, repr=False, kw_only=True)


class _Selector(SelectorMixin, BaseEstimator):
    missing: str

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
        options = {name: value for name, value in vars(self).items() if name in NAMES}
        if sample_weight is not None:
            counts = np.asarray(sample_weight)
            options["counts"] = counts if counts.ndim else np.full(X.shape[0], counts)
        self.selection_ = select(X, y, **options | fixed)
        return self

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self)
        return prediction.linear_predictor(self.selection_.record.model, self._checked(X, fitting=False))

    def _mean(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.selection_.predict(self._checked(X, fitting=False))

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[list(self.selection_.support)] = True
        return mask

    def _slopes(self) -> Floats:
        check_is_fitted(self)
        slopes = np.zeros(self.n_features_in_)
        for column in self.selection_.record.model.columns:
            if kind_of(column) is not Number:
                raise AttributeError(f"{column.name!r} is a factor or a curve, so use selection_.coef, not coef_.")
            slopes[column.position] = column.coef[0]
        return slopes


# scikit-learn's convention is to refuse NaN unless asked, and never to guess the task from y.
_RegressorParameters = _parameters(family="gaussian", missing="error")
_ClassifierParameters = _parameters("family", missing="error")


class BICRegressor(_RegressorParameters, RegressorMixin, _Selector):  # type: ignore[misc,valid-type]
    """Regression on the terms that `bicsel.select` chooses, and a selector of their columns.

    The parameters are the options of `select`; `family` is "gaussian" or "poisson". After `fit`, `selection_` holds
    the whole result.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in FAMILIES and family_named(self.family).lowest == 0
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` says how many times each row was observed."""
        require_choice("family", self.family, [name for name in FAMILIES if family_named(name).form == "numbers"])
        return self._select(self._checked(X, fitting=True), self._target(y), sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._mean(X)

    @property
    def coef_(self) -> Floats:
        """One slope for each feature, zero if it was not selected. Absent if a factor or a curve was."""
        return self._slopes()

    @property
    def intercept_(self) -> float:
        return self.selection_.intercept


class BICClassifier(_ClassifierParameters, ClassifierMixin, _Selector):  # type: ignore[misc,valid-type]
    """Logistic regression for two classes on the terms that `bicsel.select` chooses, and a selector of their columns.

    The parameters are the options of `select`. After `fit`, `selection_` holds the whole result.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` says how many times each row was observed."""
        X, y = self._checked(X, fitting=True), self._target(y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise InputError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        words = self.classes_.dtype.kind in "OU"  # `select` would tidy their spelling, and might then sort them anew
        return self._select(
            X, Labels(codes, self.classes_.tolist()) if words else y, sample_weight, family=Binomial.name
        )

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`."""
        return self._linear_predictor(X)

    def predict_proba(self, X: Any) -> Floats:
        probability = self._mean(X)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> np.ndarray:
        log_odds = self.decision_function(X)
        for row in np.flatnonzero(np.isnan(log_odds)):
            raise InputError(f"A missing value leaves {row_name(row)} without a class. Fit with missing='impute'.")
        return self.classes_[(log_odds > 0).astype(int)]

    @property
    def coef_(self) -> Floats:
        """Shape (1, features): the slopes of the log odds. Absent if a factor or a curve was selected."""
        return self._slopes()[None]

    @property
    def intercept_(self) -> Floats:
        return np.array([self.selection_.intercept])
