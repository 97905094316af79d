"""What the record holds of strata and baseline hazards."""

from typing import Any

import numpy as np

from bicsel.data import Rows
from bicsel.io.vectors import label_text
from bicsel.model.record import Baseline, Stratifier
from bicsel.support import Floats


def strata_of(rows: Rows, hazards: list[tuple[Floats, Floats]]) -> dict[str, Any]:
    """Those fields of a `FittedModel`. Matched sets have no `hazards`, and their labels are not kept."""
    curves = [(tuple(times.tolist()), tuple(values.tolist())) for times, values in hazards]
    if not rows.strata:
        return {"baseline": Baseline(*curves[0])}
    strata = tuple(
        Stratifier(each.name, each.position, tuple(map(label_text, each.labels.levels if curves else ())))
        for each in rows.strata
    )
    firsts = np.unique(rows.stratum, return_index=True)[1][: len(curves)]
    places = zip(*(each.labels.codes[firsts].tolist() for each in rows.strata), strict=True)
    return {"strata": strata, "baselines": tuple(Baseline(*c, at) for c, at in zip(curves, places, strict=True))}
