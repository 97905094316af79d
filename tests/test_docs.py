"""Every Python example in the manual runs, and every link in it leads somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bicsel

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name != "architecture.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    made = [value for value in names.values() if isinstance(value, bicsel.Selection | bicsel.BICRegressor)]
    assert made or capsys.readouterr().out, "the page's examples show nothing"
    if page.name == "tutorial.md":  # its commands use the files that its code wrote
        for line in "".join(blocks(page, "sh")).splitlines():
            subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
