"""The results that are more than one table. Each shows as text at a prompt and in a notebook."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.output.export import format_table
from bicsel.output.summary import Summary
from bicsel.support import counted, printable


class Readable:
    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return Summary(self)._repr_html_()


@dataclass(frozen=True, repr=False)
class Alternatives(Readable):
    """Unpenalized fits scored by `criterion`. A cost is how much worse than the selected model's a score is."""

    models: Any  # the selected model and its runners-up
    terms: Any  # for each selected term, the cost of dropping it and of its best stand-in
    criterion: str

    @property
    def table(self) -> Any:
        return self.terms

    def __str__(self) -> str:
        models = {name: self.models[name] for name in ("size", "df", "cost", "adds", "drops")}
        return (
            f"Costs are rises in {self.criterion}; one under 2 is a near tie.\n\n"
            f"Each selected term\n{format_table(self.terms, 'text')}\n"
            f"The selected model and its runners-up\n{format_table(models, 'text')}"
        ).rstrip()


@dataclass(frozen=True, repr=False)
class Evaluation(Readable):
    """The baseline is the model with no terms, fitted to the same training rows."""

    table: Any  # a row per measure: its value, the baseline's, and the standard error of their difference
    folds: Any  # a row per fold: its measures and the terms selected without it
    metrics: dict[str, float]
    baseline: dict[str, float]
    explained: float  # the share of the baseline's held-out deviance that is gone; for Gaussian data, R squared
    size: float  # the mean number of terms
    unseen: dict[str, int]  # by factor: the held-out rows whose level the training rows lacked
    explains: bool = True  # whether `explained` means much in this family
    notes: tuple[str, ...] = ()  # on dependent rows
    fold_of: Any = None  # by row of the input: the fold, from 1, that first held it out; 0 if none did

    def __str__(self) -> str:
        lines = [f"Held-out error over {len(self.folds)} folds, each with its own selection", ""]
        lines += [format_table(self.table, "text"), f"Terms in a model, on average: {self.size:.1f}"]
        if self.explains:
            lines.append(f"Share of the baseline's held-out deviance explained: {self.explained:.1%}")
        for name, count in self.unseen.items():
            lines.append(
                printable(f"{name!r} had a level unseen in training in {counted(count, 'row')}, given its mean.")
            )
        return "\n".join([*lines, *map(printable, self.notes)])


@dataclass(frozen=True, repr=False)
class Effect(Readable):
    """On the scale of the linear predictor. A factor or group has a row of `table` for each coefficient."""

    term: str
    table: Any
    controls: tuple[str, ...]
    level: float
    notes: tuple[str, ...]

    @property
    def estimate(self) -> float:
        return self._only("estimate")

    @property
    def std_error(self) -> float:
        return self._only("std_error")

    @property
    def interval(self) -> tuple[float, float]:
        return self._only("low"), self._only("high")

    @property
    def p_value(self) -> float:
        return self._only("p_value")

    def _only(self, column: str) -> float:
        if len(self.table) > 1:
            raise InputError(f"{self.term!r} has {len(self.table)} coefficients. Read them from the result's table.")
        return float(np.asarray(self.table[column])[0])

    def __str__(self) -> str:
        title = f"Effect of {self.term} by double selection, with a robust {100 * self.level:g}% interval"
        ending = [f"Controls: {', '.join(self.controls) or 'none'}", *self.notes]
        return "\n".join([printable(title), "", format_table(self.table, "text"), *map(printable, ending)])
