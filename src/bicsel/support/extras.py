"""Libraries that are installed only on request."""

from importlib import import_module
from typing import Any

from bicsel.errors import InputError


def require(module: str, purpose: str, package: str | None = None) -> Any:
    """The module, or an error that says how to get it. `purpose` starts the sentence: "Reading Excel files"."""
    try:
        return import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise InputError(f"{purpose} needs {package}. Install it with: python -m pip install {package}") from error
