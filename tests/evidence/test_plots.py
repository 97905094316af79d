import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bicsel


def drawn(selection, kind, term=None):
    ax = Figure().subplots()
    assert selection.plot(kind, term, ax) is ax
    return ax


@pytest.mark.parametrize("options", [{}, {"method": "lasso", "criterion": "cv"}, {"max_terms": 0, "keep": "[as]*"}])
def test_every_plot_draws(clinic, family, options):
    selection = bicsel.select(clinic[0], clinic[1][family], family=family, smooth="age", **options)
    for kind in ("criterion", "path", "coefficients", "inclusion", "residuals"):
        drawn(selection, kind)
    for term in ("age", "site"):
        drawn(selection, "curve", term)


def test_the_marks_are_where_the_numbers_are(clinic):
    X, y = clinic[0][["dose", "height"]] * 7, clinic[1]["gaussian"]
    selection = bicsel.select(X, y)
    per_sd = selection.coef["dose"] * X.dose.std(ddof=0)
    assert drawn(selection, "criterion").lines[-1].get_xydata()[0] == pytest.approx([1, selection.score])
    assert drawn(selection, "path").lines[0].get_xydata()[1] == pytest.approx([1, per_sd])
    assert drawn(selection, "coefficients").lines[1].get_xdata() == pytest.approx([per_sd])
    residuals = y - selection.predict(X)
    assert drawn(selection, "residuals").lines[0].get_ydata() == pytest.approx(residuals)
    partial = np.sort(residuals + selection.contributions(X)[:, 0])
    assert np.sort(drawn(selection, "curve", "dose").lines[0].get_ydata()) == pytest.approx(partial)


def test_a_name_is_not_read_as_mathematics():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((80, 2)), columns=[r"$\nosuch$", "_hidden"])
    selection = bicsel.select(X, X.sum(axis=1) + rng.normal(0, 0.3, 80))
    for kind, term in (("path", None), ("coefficients", None), ("inclusion", None), ("curve", X.columns[0])):
        drawn(selection, kind, term).figure.draw_without_rendering()


def test_bad_input_and_a_missing_library(clinic, monkeypatch):
    selection = bicsel.select(clinic[0], clinic[1]["binomial"])
    cases = [("pth", None, "'path'"), ("curve", None, "name of"), ("path", "dose", "no effect"),
             ("quantiles", None, "Gaussian")]  # fmt: skip
    for kind, term, message in cases:
        with pytest.raises(bicsel.InputError, match=message):
            drawn(selection, kind, term)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(bicsel.InputError, match="pip install matplotlib"):
        selection.plot()
