"""How often each term is selected when the rows change."""

from typing import Any

import numpy as np

from bicsel.arrays import Ints
from bicsel.evidence.ranking import ranked, selected_terms
from bicsel.evidence.resampling import Study
from bicsel.evidence.training import part_of, select_on
from bicsel.spec.checks import require_count, require_number
from bicsel.tables.frames import to_frame


def stability(
    X: Any, y: Any, *, samples: int = 100, fraction: float = 0.5, clusters: Any = None, seed: int = 0, **options: Any
) -> Any:
    """A table of the share of subsamples in which each term is selected, with the options of `select`.

    Each of the `samples` has a `fraction` of the rows, drawn without replacement. `clusters` is a column's name or a
    vector; rows with one value are drawn together.
    """
    require_count("samples", samples, 1)
    require_number("fraction", fraction, 0, 1)
    study = Study(X, y, options, clusters, seed)

    def draw(random: np.random.Generator) -> Ints:
        share = study.split([fraction, 1 - fraction], random)[0]
        study.require_usable(share, "Raise fraction.")
        return np.flatnonzero(selected_terms(select_on(part_of(study.table, share), study.options)))

    found = study.each("Selecting on subsamples", draw, study.random.spawn(samples))
    times = np.bincount(np.concatenate(found), minlength=study.outcome.working.problem.terms.count)
    return to_frame(ranked(study.outcome, {"frequency": times / samples}), study.table.library)
