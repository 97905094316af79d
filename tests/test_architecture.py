"""What the manual says of extending bicsel."""

import ast
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

import bicsel
from bicsel import families
from bicsel.cli import main

SOURCE = Path(bicsel.__file__).parent


@pytest.fixture
def exponential(tmp_path, monkeypatch):
    """The manual's family, as one new file and one line of registration."""
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text()
    (tmp_path / "exponential.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    monkeypatch.setitem(families.FAMILIES, "exponential", "Exponential")
    X = np.random.default_rng(0).standard_normal((300, 30))
    yield X, np.random.default_rng(2).exponential(np.exp(X[:, 3] - X[:, 8]))
    sys.modules.pop("bicsel.families.exponential", None)


@pytest.mark.filterwarnings("ignore:The .* link function")
@pytest.mark.parametrize("method", ["auto", "subset", "stepwise", "lasso", "mcp"])
def test_a_new_family_goes_through_every_search(exponential, method):
    X, y = exponential
    selection = bicsel.select(X[:, :12], y, family="exponential", method=method)
    peer = sm.GLM(y, sm.add_constant(X[:, [3, 8]]), sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-13)
    assert dict(selection.coef) == pytest.approx({"x3": peer.params[1], "x8": peer.params[2]}, abs=1e-6)
    assert selection.deviance == pytest.approx(peer.deviance)
    assert selection.predict(X[:, :12]) == pytest.approx(peer.fittedvalues, rel=1e-5)


def test_a_new_family_reaches_the_evidence_the_file_and_the_fronts(exponential, tmp_path, capsys):
    X, y = exponential
    assert bicsel.evaluate(X, y, family="exponential", folds=3).explained > 0.4
    assert bicsel.effect(X, y, 3, family="exponential").table["mean_ratio"][0] == pytest.approx(np.e, rel=0.2)
    assert {3, 8} <= set(bicsel.select(X, y, family="exponential", criterion="cv").support)
    estimator = bicsel.BICRegressor(family="exponential").fit(X, y)
    data, model, report = (tmp_path / name for name in ("data.npy", "model.json", "report.html"))
    np.save(data, np.c_[X, y])
    assert main(f"select {data} --response x30 --family exponential --save {model} --report {report}".split()) == 0
    assert "mean ratio" in capsys.readouterr().out
    assert "exponential regression" in report.read_text()
    assert bicsel.load(model).predict(X) == pytest.approx(estimator.predict(X))


def test_no_code_outside_the_families_asks_which_one_it_has():
    def names_a_family(node):
        is_name = isinstance(node, ast.Constant) and node.value in families.FAMILIES
        return is_name or (isinstance(node, ast.Name) and node.id in families.FAMILIES.values())

    def is_a_question(node):
        return isinstance(node, ast.Compare | ast.Dict | ast.Match) or ast.unparse(node).startswith("isinstance(")

    asked = [
        f"{file.name}: {ast.unparse(node)}"
        for file in SOURCE.rglob("*.py")
        if file.parent.name not in ("families", "criteria")  # the criteria come before them, and have a gamma too
        and file.name != "methods.py"  # and so has MCP
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.expr) and any(map(names_a_family, ast.walk(node))) and is_a_question(node)
    ]
    assert asked == []
