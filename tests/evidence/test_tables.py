import csv
import io
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from markdown_it import MarkdownIt
from scipy.interpolate import BSpline

import bicsel

BAND = ["low_ignoring_selection", "high_ignoring_selection"]
AWKWARD = ["<script>", "=1+1", "$x_1$", "[red]", "a&b_%", "a|b\\", "*_x_*"]


@pytest.mark.parametrize("options", [{}, {"method": "lasso", "criterion": "bic"}])
def test_tidy_and_glance_match_statsmodels(clinic, options):
    X, y = clinic[0], clinic[1]["gaussian"]
    selection = bicsel.select(X, y, **options)
    fit = sm.OLS(y, sm.add_constant(pd.get_dummies(X[selection.terms], drop_first=True).astype(float))).fit()
    table = selection.tidy(0.9)
    refit = table[["refitted" if options else "estimate", "std_error_ignoring_selection", *BAND]]
    assert refit.to_numpy() == pytest.approx(np.column_stack([fit.params, fit.bse, fit.conf_int(0.1)]))
    assert dict(zip(table.name[1:], table.estimate[1:], strict=True)) == selection.coef
    assert selection.glance().explained[0] == pytest.approx(1 - np.var(y - selection.predict(X)) / np.var(y))


def test_tables_come_in_the_users_library_and_outlive_the_data(clinic, family):
    X, y = clinic[0], clinic[1][family]
    for frame, kind in ((X, pd.DataFrame), (pl.from_pandas(X), pl.DataFrame), (pa.table(X), pa.Table)):
        selection = bicsel.select(frame, y, family=family, smooth="age")
        assert {type(table) for table in (selection.tidy(), selection.candidates, selection.inclusion())} == {kind}
        assert "dose" in str(selection.alternatives())
    loaded = pickle.loads(pickle.dumps(selection))
    for table in (bicsel.Selection.tidy, bicsel.Selection.glance, lambda model: model.curve("age")):
        assert bicsel.format_table(table(loaded), "csv") == bicsel.format_table(table(selection), "csv")


def test_a_curve_and_its_band_match_least_squares_on_scipys_basis(clinic):
    x, y = clinic[0].age.to_numpy(), clinic[1]["gaussian"]
    curve = bicsel.select(x[:, None], y, smooth="all", knots=2, criterion="bic").curve("x0", 20)
    knots = np.pad(np.linspace(x.min(), x.max(), 4), 3, mode="edge")
    basis, grid = (BSpline.design_matrix(points, knots, 3, True).toarray() for points in (x, curve["x"].to_numpy()))
    test = sm.OLS(y, basis).fit().t_test(grid - basis.mean(axis=0))
    assert curve.select("estimate", *BAND).to_numpy() == pytest.approx(np.column_stack([test.effect, test.conf_int()]))


def test_curves_of_other_terms(clinic):
    selection = bicsel.select(clinic[0], clinic[1]["gaussian"], keep="left", groups={"left": "g", "right": "g"})
    assert np.diff(selection.curve("dose", [0, 1]).estimate) == pytest.approx(selection.coef["dose"])
    assert np.diff(selection.curve("site").estimate)[0] == pytest.approx(selection.coef["site[south]"])
    for term, message in (("g", "group"), ("height", "not a term")):
        with pytest.raises(bicsel.InputError, match=message):
            selection.curve(term)
    with pytest.raises(bicsel.InputError, match="Give points"):
        pickle.loads(pickle.dumps(selection)).curve("dose")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_tables_compile(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(90, 9)), [*AWKWARD, "\N{GREEK SMALL LETTER BETA}2 ≥ 5 µg ± 1°", "Größe"])
    selection = bicsel.select(frame, rng.random(90) < 0.5, keep=list(range(9)))
    bicsel.export(selection.tidy(), tmp_path / "t.tex")
    assert "Odds ratio" in (tmp_path / "t.tex").read_text(encoding="utf-8")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "page"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_names_stay_text_in_every_format(tmp_path):
    table = pl.DataFrame({"term": AWKWARD, "value": [-1.23456789, *[float("nan")] * 6]})
    for suffix in ("csv", "md", "tex"):
        bicsel.export(table, tmp_path / f"t.{suffix}")
    rows = list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text())))
    assert rows[1:3] == [["<script>", "-1.23456789"], ["'=1+1", ""]]
    tokens = MarkdownIt().enable("table").parse((tmp_path / "t.md").read_text())
    cells = [token.children for token in tokens if token.type == "inline"][2::2]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", name)] for name in AWKWARD]
    latex = (tmp_path / "t.tex").read_text()
    for escaped in (r"\textless{}script", r"\$x\_1\$", "{[}red{]}", r"a\&b\_\%", r"a\textbar{}b\textbackslash{}"):
        assert escaped in latex
    with pytest.raises(bicsel.InputError, match=r"\.csv, \.md"):
        bicsel.export(table, tmp_path / "t.docx")
