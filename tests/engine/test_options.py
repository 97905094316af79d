"""A wrong option, or one that would do nothing, is refused by name."""

import inspect

import numpy as np
import pytest

import bicsel
from bicsel.options.options import DEFAULTS

X = np.random.default_rng(0).standard_normal((30, 4))
Y = X[:, 0] + X[:, 1] ** 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metod": "lasso"}, "Did you mean 'method'"),
        ({"method": "laso"}, "Did you mean 'lasso'"),
        ({"method": bicsel.SCAD}, r"SCAD\(\)"),
        ({"method": None}, "method"),
        ({"criterion": "BIC"}, "Did you mean 'bic'"),
        ({"criterion": bicsel.EBIC}, r"EBIC\(\)"),
        ({"criterion": bicsel.SCAD()}, "criterion"),
        ({"family": "normal"}, "family"),
        ({"missing": None}, "missing"),
        ({"max_terms": -1}, "max_terms"),
        ({"max_terms": 1.5}, "max_terms"),
        ({"threads": 0}, "threads"),
        ({"time_limit": 0}, "time_limit"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"refit": "yes", "method": "lasso"}, "refit"),
        ({"screened_from": 3}, "screened_from"),
        ({"screened_from": 100, "criterion": "bic"}, "no effect"),
        ({"refit": False}, "no effect"),
        ({"penalty_factor": [1, 1, 1, 2]}, "no effect"),
        ({"seed": 1}, "no effect"),
        ({"knots": 3}, "no effect"),
        ({"criterion": bicsel.GCV(trace=True)}, "no effect"),
        ({"criterion": "cv", "method": "subset"}, "penalized path"),
        ({"criterion": bicsel.CV(folds=31)}, "folds"),
        ({"smooth": "all", "spline_size": "chosen", "method": "lasso"}, "subset search"),
        ({"smooth": "all", "spline_order": 1, "knots": 0}, "knot"),
        ({"method": "lasso", "penalty_factor": [1, 1, 1, -1]}, "penalty_factor"),
        ({"method": bicsel.AdaptiveLasso(initial=[1, 2])}, "initial"),
        ({"groups": [0, 1]}, "groups"),
        ({"weights": np.zeros(30)}, "weight"),
        ({"family": "binomial"}, "binomial|two"),
        ({"family": "poisson"}, "(?i)poisson|negative"),
        ({"family": "cox"}, "(?i)cox"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(bicsel.InputError, match=words):
        bicsel.select(X, Y, **options)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (bicsel.SCAD, "a", 2),
        (bicsel.MCP, "gamma", 1),
        (bicsel.Bridge, "q", 1),
        (bicsel.Bridge, "q", 0),
        (bicsel.ElasticNet, "mix", 1.5),
        (bicsel.AdaptiveLasso, "power", 0),
        (bicsel.ModifiedBIC, "cn", -1),
        (bicsel.EBIC, "gamma", "1"),
        (bicsel.CV, "folds", 1),
    ],
)
def test_bad_parameters_are_refused(kind, name, value):
    with pytest.raises(bicsel.InputError, match=f"^{name} must"):
        kind(**{name: value})


def test_values_whose_squares_overflow_are_named():
    with pytest.raises(bicsel.InputError, match="x2"):
        bicsel.select(X * [1, 1, 1e200, 1], Y)


def test_a_selection_is_immutable():
    selection = bicsel.select(X, Y)
    with pytest.raises(AttributeError):
        selection.score = 0
    with pytest.raises(TypeError):
        selection.coef["x0"] = 0


@pytest.mark.parametrize("options", [{}, {"method": "lasso", "criterion": "bic"}, {"smooth": "all"}, {"keep": [2]}])
def test_a_selection_survives_later_changes_to_its_data(options):
    data, response = X.copy(), Y.copy()
    selection = bicsel.select(data, response, **options)
    data[:], response[:] = 0, 0
    assert selection.record == bicsel.select(X, Y, **options).record


def test_select_shows_and_describes_every_option():
    parameters = inspect.signature(bicsel.select).parameters
    shown = {name: given.default for name, given in parameters.items() if given.kind is given.KEYWORD_ONLY}
    assert shown == DEFAULTS
    assert [name for name in shown if f" {name}: " not in bicsel.select.__doc__] == []


def test_every_public_name_has_a_docstring():
    members = [getattr(bicsel.Selection, name) for name in dir(bicsel.Selection) if name[0] != "_"]
    members += [getattr(bicsel, name) for name in bicsel.__all__ if name[0] != "_"]
    assert [member for member in members if not member.__doc__] == []
