"""Which of these variables matter? Start at :func:`select`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bicsel.errors import InputError
from bicsel.spec.criteria import AIC, BIC, CV, EBIC, GCV, HBIC, AICc, MarginalBIC, ModifiedBIC, SemiparametricBIC
from bicsel.spec.methods import MCP, SCAD, AdaptiveLasso, Bridge, ElasticNet, Lasso, OneStepSCAD
from bicsel.version import __version__

if TYPE_CHECKING:
    from bicsel.api import select
    from bicsel.estimators import BICClassifier, BICRegressor
    from bicsel.result.selection import Selection
    from bicsel.result.storage import load

# Imported on first use, so that `bicsel --help` loads no numerical library.
_HOMES = {
    "select": "api",
    "Selection": "result.selection",
    "load": "result.storage",
    "BICRegressor": "estimators",
    "BICClassifier": "estimators",
}

__all__ = [
    "AIC", "BIC", "CV", "EBIC", "GCV", "HBIC", "MCP", "SCAD", "AICc", "AdaptiveLasso", "BICClassifier", "BICRegressor",
    "Bridge", "ElasticNet", "InputError", "Lasso", "MarginalBIC", "ModifiedBIC", "OneStepSCAD", "Selection",
    "SemiparametricBIC", "__version__", "load", "select",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bicsel' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bicsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
