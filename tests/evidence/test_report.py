"""The report in a real browser."""

import re
import shutil

import numpy as np
import polars as pl
import pytest

import bicsel

AWKWARD = ["<script>alert(1)</script>", "=1+1", "$x_1$", "[red]", "a&b_%", '"><img src=x>', "very_long_name_" * 8]
FAULTS = """() => {
    const faults = [], page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
    if (document.querySelector("script, img")) faults.push("a name became markup");
    for (const svg of document.querySelectorAll("svg")) {
        const frame = svg.getBoundingClientRect();
        const labels = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
        labels.forEach(([name, a], index) => {
            if (a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2
                || a.bottom > frame.bottom + 2) faults.push(`${name} is cut off`);
            for (const [other, b] of labels.slice(0, index))
                if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2) faults.push(`${name} hits ${other}`);
        });
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        yield browser
        browser.close()


def selection_of(case, clinic, shared_data):
    rng, (X, responses) = np.random.default_rng(0), clinic
    if case in ("ames.csv", "riboflavin.csv.gz"):
        data = pl.read_csv(shared_data(case), infer_schema_length=None)
        return bicsel.select(data, "Sale_Price" if "Sale_Price" in data else "y")
    if case == "empty":
        return bicsel.select(rng.standard_normal((100, 300)), rng.standard_normal(100))
    if case == "names":
        data = pl.DataFrame(rng.standard_normal((200, len(AWKWARD))), AWKWARD)
        return bicsel.select(data, data.sum_horizontal() + rng.standard_normal(200), method="lasso", criterion="bic")
    return bicsel.select(X, responses[case], family=case, smooth="all")


@pytest.mark.parametrize("case", ["ames.csv", "riboflavin.csv.gz", "gaussian", "cox", "empty", "names"])
def test_the_page_is_readable_and_offline(browser, case, clinic, shared_data, tmp_path):
    selection, path = selection_of(case, clinic, shared_data), tmp_path / "report.html"
    selection.report(path)
    page, requests = browser.new_page(bypass_csp=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []
    assert requests == [path.as_uri()]
    assert page.locator("tr:visible").count() < 70
    assert page.locator("svg").count() >= 3
    assert "selected for" in page.inner_text("h1")
    assert all(term in page.text_content("main") for term in selection.terms)
    assert selection.record.formula in page.text_content("main")
    assert not re.search(r"[=^_]| [a-z] [-+]", page.inner_text(".methods").replace(selection.record.model.response, ""))
    assert bicsel.__version__ in page.inner_text(".methods")
    page.close()


def test_the_methods_say_that_lians_formula_is_unchecked(clinic, tmp_path):
    selection = bicsel.select(clinic[0], clinic[1]["binomial"], max_terms=0, criterion="semiparametric-bic")
    selection.report(tmp_path / "report.html")
    assert "not checked against the full text" in (tmp_path / "report.html").read_text()
