"""What clusters and absorbed factors add to a prediction. A level that is not known is averaged over."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bicsel.data import Rows, find_variable
from bicsel.data.dependence import factors_in
from bicsel.errors import InputError, PredictionWarning
from bicsel.io.names import Finder
from bicsel.io.source import Source
from bicsel.io.vectors import Vector, as_labels, as_text
from bicsel.model.record import FittedModel, LevelEffects, Stratifier
from bicsel.support import Floats, counted
from bicsel.terms.factor import places_among

Labelled = Iterator[tuple[LevelEffects, Vector | None]]


def with_effects(
    model: FittedModel,
    eta: Floats,
    labelled: Labelled,
    columns: Mapping[str, Floats],
    unseen: Counter[str] | None = None,
) -> tuple[Floats, Floats]:
    """With those that are known, and the variance of the rest. New absorbed levels go in `unseen`, or are warned of.

    `columns` has the expansions of those in `model.sloped`.
    """
    variances = np.full(eta.shape[-1], model.hidden_variance)
    for effects, values in labelled:
        count = len(effects.levels)
        places = (
            np.full(len(variances), count)
            if values is None
            else places_among(effects.levels, as_text(as_labels(values)))
        )
        table = np.append(effects.values, np.zeros(2 * model.predictors)).reshape(count + 2, *eta.shape[:-1])
        eta = eta + table[places].T
        for slopes in effects.slopes:
            eta = eta + np.append(slopes.values, (0, 0))[places] * (columns[slopes.column][:, 0] - slopes.centre)
        variances += effects.variance * (places >= count)
        if effects.absorbed and (new := int(np.count_nonzero(places >= count))):
            if unseen is not None:
                unseen[effects.name] += new
                continue
            text = f"{effects.name!r} is new or missing in {counted(new, 'row')}, which got its average effect."
            warnings.warn(text, PredictionWarning, stacklevel=3)
    return eta, variances


def in_rows(model: FittedModel, rows: Rows) -> Labelled:
    groupings = rows.groupings
    return ((effects, each.labels) for effects, each in zip(model.effects, groupings, strict=False) if effects.levels)


def in_source(model: FittedModel, source: Source, clusters: Any, absorb: Any) -> Labelled:
    """As they are given, or else from the columns that held them in training."""
    for option, given, absorbed in (("clusters", clusters, False), ("absorb", absorb, True)):
        own, items = [each for each in model.effects if each.absorbed == absorbed], factors_in(given, source.rows)
        if items and len(items) != len(own):
            raise InputError(
                f"{option} has {counted(len(items), 'factor')}, and the model was selected with {len(own)}."
            )
        for at, effects in enumerate(own):
            if effects.levels:
                yield (
                    effects,
                    find_variable(source, option, items[at]).values if items else _needed(model, source, effects),
                )


def _needed(model: FittedModel, source: Source, effects: LevelEffects) -> Vector | None:
    if (values := training_column(model, source, effects)) is None and effects.absorbed:
        raise InputError(f"The model absorbs {effects.name!r}, so new data needs it too: as a column, or as absorb.")
    return values


def training_column(model: FittedModel, source: Source, factor: LevelEffects | Stratifier) -> Vector | None:
    index = factor.position if len(source.names) == model.width else None
    if source.named and model.named:
        index = Finder(source.names).position(factor.name)
    return None if index is None else source.column(index)
