"""Opens the models and estimators that version 0.1.0 pickled. A pickle names each class by its module at that time."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MODULES = ("result", "result.selection", "result.record", "spec", "spec.methods", "spec.criteria")
_HOMES = {
    "Model": ("model.record", "FittedModel"),
    **{name: ("model.record", name) for name in ("Record", "Term", "Baseline", "Uncertainty")},
    **{name: ("terms.recipe", name) for name in ("Column", "Spline")},
}


def _find(name: str) -> Any:
    if not name[0].isupper():
        raise AttributeError(name)
    module, name = _HOMES.get(name, ("", name))
    return getattr(import_module(f"bicsel.{module}".rstrip(".")), name)


def register() -> None:
    for name in _MODULES:
        vars(sys.modules.setdefault(f"bicsel.{name}", ModuleType(f"bicsel.{name}")))["__getattr__"] = _find
