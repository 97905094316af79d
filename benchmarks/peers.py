"""Installs the peers on first use, in a folder of their own, and says how to start each tool's worker."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("BICSEL_PEERS", ROOT / ".peers")).resolve()

_PYTHON = {"adelie": ["adelie", "numpy<2"], "python": ["abess", "skglm", "scikit-learn"], "pyfixest": ["pyfixest"]}
_PYTHON |= {"knockpy": ["knockpy"]}
_R = ["glmnet", "grpreg", "leaps", "quantreg", "susieR", "MASS", "jsonlite"]
_ENVIRONMENT = {"adelie": "adelie", "abess": "python", "skglm": "python", "sklearn": "python"}
TOOLS = ("bicsel", *_ENVIRONMENT, "glmnet", "grpreg", "leaps", "quantreg")


class ToolError(Exception):
    """A tool gave no answer. The message goes into the table."""


def command(tool):
    if tool == "bicsel" or tool in _ENVIRONMENT:
        python = sys.executable if tool == "bicsel" else python_with(_ENVIRONMENT[tool])
        return [python, "-m", "benchmarks.tools.serve", tool]
    return [rscript(), ROOT / "benchmarks" / "tools" / "serve.R", tool]


def python_with(name):
    folder = HOME / name
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {', '.join(_PYTHON[name])} in {folder}", file=sys.stderr)
        _run(sys.executable, "-m", "venv", "--clear", folder)
        _run(python, "-m", "pip", "install", *_PYTHON[name])
        ready.touch()
    return python


def rscript():
    folder = HOME / "r"
    own, ready = folder / "bin" / "Rscript", folder / f"ready for {len(_R)}"
    if ready.exists():
        return own
    check = ";".join(f"library({package})" for package in _R)
    if shutil.which("Rscript") and not subprocess.run(["Rscript", "-e", check], capture_output=True).returncode:
        return "Rscript"
    if not shutil.which("micromamba"):
        raise ToolError(f"needs micromamba, or an Rscript with {', '.join(_R)}")
    print(f"Installing R with {', '.join(_R)} in {folder}", file=sys.stderr)
    _run(
        "micromamba",
        "create",
        "-y",
        "-p",
        folder,
        "--override-channels",
        "-c",
        "conda-forge",
        *(f"r-{p.lower()}" for p in _R),
    )
    ready.touch()
    return own


def _run(*words):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        print(done.stdout[-2000:], file=sys.stderr)
        raise ToolError("its installation failed")
