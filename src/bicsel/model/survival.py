"""A Cox model's survival curves."""

from typing import Any

import numpy as np

from bicsel.data import find_variable
from bicsel.data.dependence import factors_in
from bicsel.errors import InputError
from bicsel.io.source import Source
from bicsel.io.text import require_numbers
from bicsel.io.vectors import as_floats, as_labels, as_text, as_vector
from bicsel.model.effects import training_column
from bicsel.model.prediction import as_rows, predict
from bicsel.model.record import FittedModel
from bicsel.support import Floats, Ints, counted, listed, row_name
from bicsel.terms.factor import places_among


def survival(
    model: FittedModel, X: Any, times: Any, offset: Any = None, clusters: Any = None, absorb: Any = None,
    strata: Any = None,
) -> Floats:  # fmt: skip
    """Rows by times: the probability of no event up to and including each time. The rest is as for `predict`."""
    if not (baselines := [model.baseline] if model.baseline else model.baselines):
        raise InputError(f"Survival curves need a Cox model, and this one is {model.family}. Use predict.")
    times = as_floats(require_numbers(as_vector(np.atleast_1d(times), "times"), "times"))
    if not (times >= min(0, *(each.times[0] for each in baselines if each.times), 0)).all():
        raise InputError("times must be numbers of at least 0.")
    source = as_rows(model, X)
    used, places = np.unique(_strata(model, source, strata), return_inverse=True)
    hazards = [
        np.array([0.0, *baselines[at].cumulative_hazard])[np.searchsorted(baselines[at].times, times, side="right")]
        for at in used.tolist()
    ]
    return np.exp(
        -predict(model, source, offset, clusters, absorb)[:, None] * np.reshape(hazards, (-1, len(times)))[places]
    )


def _strata(model: FittedModel, source: Source, given: Any) -> Ints:
    """Each row's place among the baselines: as it is given, or else from the columns that held it in training."""
    items, names = factors_in(given, source.rows), listed([each.name for each in model.strata])
    if items and len(items) != len(model.strata):
        raise InputError(f"strata has {counted(len(items), 'factor')}, and the model has {len(model.strata)}.")
    if not model.strata:
        return np.zeros(source.rows, np.int64)
    codes = []
    for at, factor in enumerate(model.strata):
        values = find_variable(source, "strata", items[at]).values if items else training_column(model, source, factor)
        if values is None:
            raise InputError(f"Survival differs by {factor.name!r}, so new data needs it: as a column, or as strata.")
        codes.append(places_among(factor.levels, as_text(as_labels(values))).tolist())
    known = {each.stratum: at for at, each in enumerate(model.baselines)}
    places = np.array([known.get(key, -1) for key in zip(*codes, strict=True)], np.int64)
    for row in np.flatnonzero(places < 0):
        raise InputError(f"The stratum of {row_name(row)} in {names} is missing or new, and so has no baseline hazard.")
    return places
