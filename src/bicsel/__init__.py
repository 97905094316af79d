"""Which of these variables matter? Start at :func:`select`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bicsel import pickles
from bicsel.criteria.bayesian import BIC, EBIC, HBIC, MarginalBIC, ModifiedBIC, SemiparametricBIC
from bicsel.criteria.predictive import AIC, CV, GCV, AICc
from bicsel.errors import InputError
from bicsel.options.methods import MCP, SCAD, AdaptiveLasso, Bridge, ElasticNet, Lasso, OneStepSCAD
from bicsel.options.quantile import Quantile
from bicsel.version import __version__

if TYPE_CHECKING:
    from bicsel.api.many import Selections, select_many
    from bicsel.api.select import select
    from bicsel.api.selection import Selection, load
    from bicsel.api.studies import effect, evaluate, stability
    from bicsel.api.summaries import select_summary
    from bicsel.estimators import BICClassifier, BICRegressor
    from bicsel.io.formats.parquet import open_parquet
    from bicsel.io.formats.plink import open_plink
    from bicsel.output.export import export, format_table

# Imported on first use, so that `bicsel --help` loads no numerical library.
_HOMES = {
    "select": "api.select", "Selection": "api.selection", "load": "api.selection", "stability": "api.studies",
    "evaluate": "api.studies", "effect": "api.studies", "export": "output.export", "format_table": "output.export",
    "open_parquet": "io.formats.parquet", "open_plink": "io.formats.plink", "BICRegressor": "estimators",
    "BICClassifier": "estimators", "select_many": "api.many", "Selections": "api.many",
    "select_summary": "api.summaries",
}  # fmt: skip

__all__ = [
    "AIC",
    "BIC",
    "CV",
    "EBIC",
    "GCV",
    "HBIC",
    "MCP",
    "SCAD",
    "AICc",
    "AdaptiveLasso",
    "BICClassifier",
    "BICRegressor",
    "Bridge",
    "ElasticNet",
    "InputError",
    "Lasso",
    "MarginalBIC",
    "ModifiedBIC",
    "OneStepSCAD",
    "Quantile",
    "Selection",
    "Selections",
    "SemiparametricBIC",
    "__version__",
    "effect",
    "evaluate",
    "export",
    "format_table",
    "load",
    "open_parquet",
    "open_plink",
    "select",
    "select_many",
    "select_summary",
    "stability",
]  # fmt: skip


pickles.register()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bicsel' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bicsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
