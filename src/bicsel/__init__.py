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
    from bicsel.evidence.effect import effect
    from bicsel.evidence.evaluate import evaluate
    from bicsel.evidence.stability import stability
    from bicsel.inputs.files.parquet import open_parquet
    from bicsel.inputs.files.plink import open_plink
    from bicsel.result.selection import Selection
    from bicsel.result.storage import load
    from bicsel.tables.export import export, format_table

# Imported on first use, so that `bicsel --help` loads no numerical library.
_HOMES = {
    "select": "api",
    "Selection": "result.selection",
    "load": "result.storage",
    "stability": "evidence.stability",
    "evaluate": "evidence.evaluate",
    "effect": "evidence.effect",
    "export": "tables.export",
    "format_table": "tables.export",
    "open_parquet": "inputs.files.parquet",
    "open_plink": "inputs.files.plink",
    "BICRegressor": "estimators",
    "BICClassifier": "estimators",
}

__all__ = [
    "AIC", "BIC", "CV", "EBIC", "GCV", "HBIC", "MCP", "SCAD", "AICc", "AdaptiveLasso", "BICClassifier", "BICRegressor",
    "Bridge", "ElasticNet", "InputError", "Lasso", "MarginalBIC", "ModifiedBIC", "OneStepSCAD", "Selection",
    "SemiparametricBIC", "__version__", "effect", "evaluate", "export", "format_table", "load", "open_parquet",
    "open_plink", "select", "stability",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bicsel' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bicsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
