"""Formulas: from their text to the columns that they call for. Start at `plan`. Nothing in one is ever run as code."""

from bicsel.formulas.derived import DerivedSource
from bicsel.formulas.expressions import Expression
