"""How often each term is selected when the rows change."""

import numpy as np

from bicsel.inference.candidates import ranked
from bicsel.inference.study import Study
from bicsel.support import Columns, Ints


def selection_frequencies(study: Study, samples: int, fraction: float, seed: int) -> Columns:
    def draw(random: np.random.Generator) -> Ints:
        share = study.split([fraction, 1 - fraction], random)[0]
        return np.flatnonzero(study.select(study.resample(share, "Raise fraction.")).selected)

    found = study.each("Selecting on subsamples", draw, np.random.default_rng(seed).spawn(samples))
    times = np.bincount(np.concatenate(found), minlength=study.whole.problem.terms.count)
    return ranked(study.whole, {"frequency": times / samples})
