"""Each kind of response, in one file: its checks, its deviance and derivatives, its mean, its metrics and its words."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from bicsel.support import require_choice

if TYPE_CHECKING:
    from bicsel.data import Table
    from bicsel.families.base import Family

# Each family's class, in the module of the family's name. They load on first use, so that `bicsel --help` needs none.
FAMILIES = {"gaussian": "Gaussian", "binomial": "Binomial", "poisson": "Poisson", "cox": "Cox"}


def family_named(name: str) -> "type[Family]":
    require_choice("family", name, FAMILIES)
    return _load(name)


def family_for(table: "Table", name: str) -> "Family":
    """With "auto", the last of `FAMILIES` that suits the response."""
    kinds = map(_load, reversed(FAMILIES))
    kind = next(kind for kind in kinds if kind.suits(table.response)) if name == "auto" else family_named(name)
    return kind(table.response, table.rows)


@cache
def _load(name: str) -> "type[Family]":
    return getattr(import_module(f"bicsel.families.{name.replace('-', '_')}"), FAMILIES[name])
