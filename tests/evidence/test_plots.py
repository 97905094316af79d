import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.special import expit

import bicsel


def drawn(selection, kind, term=None):
    ax = Figure().subplots()
    assert selection.plot(kind, term, ax) is ax
    return ax


@pytest.mark.parametrize("options", [{}, {"method": "lasso", "criterion": "cv"}, {"max_terms": 0, "keep": "[as]*"}])
def test_every_plot_shows_its_table(clinic, family, options):
    selection = bicsel.select(clinic[0], clinic[1][family], family=family, smooth="age", **options)
    scored, chances, free = selection.candidates, selection.inclusion(), len(selection.terms) * ("keep" not in options)
    (winner,) = scored[scored.selected][["size", "score"]].to_numpy()
    assert drawn(selection, "criterion").lines[-1].get_xydata()[0] == pytest.approx(winner)
    labelled = {text.get_text() for text in drawn(selection, "path").texts}
    assert labelled >= set(selection.terms) if free else labelled == {"No model with a term was scored."}
    straight = [name for name in selection.coef if not name.startswith("s(")]
    assert [tick.get_text() for tick in drawn(selection, "coefficients").get_yticklabels()] == straight
    bars = sorted(bar.get_width() for bar in drawn(selection, "inclusion").patches)
    assert bars == pytest.approx(sorted(chances.probability[~chances.kept]))
    fitted, predicted = drawn(selection, "residuals").lines[0].get_xdata(), selection.predict(clinic[0])
    assert {"gaussian": np.asarray, "binomial": expit}.get(family, np.exp)(fitted) == pytest.approx(predicted)
    assert drawn(selection, "curve", "age").lines[-1].get_ydata() == pytest.approx(selection.curve("age").estimate)
    assert drawn(selection, "curve", "site").lines[0].get_xdata() == pytest.approx(selection.curve("site").estimate)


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
        figure = drawn(selection, kind, term).figure
        figure.draw_without_rendering()  # it raises on a formula that it cannot read
        assert r"\$\nosuch\$" in {text.get_text() for text in figure.findobj(Text)}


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
