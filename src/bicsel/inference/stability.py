"""How often each term is selected when the rows change."""

from collections import Counter

import numpy as np

from bicsel.inference.candidates import ranked
from bicsel.inference.study import Study
from bicsel.support import Columns


def selection_frequencies(study: Study, samples: int, fraction: float, seed: int) -> Columns:
    """Terms go by their names, since each subsample finds its own pairs."""

    def draw(random: np.random.Generator) -> list[str]:
        share = study.split([fraction, 1 - fraction], random)[0]
        result = study.select(study.resample(share, "Raise fraction."))
        return list(map(result.problem.terms.name, np.flatnonzero(result.selected).tolist()))

    found = study.each("Selecting on subsamples", draw, np.random.default_rng(seed).spawn(samples))
    times = Counter(name for names in found for name in names)
    table = ranked(study.whole, {"frequency": np.zeros(study.whole.problem.terms.count)})
    names = [*table["term"], *(more := sorted(times.keys() - set(table["term"])))]
    order = np.argsort(-(shares := np.array([times[name] for name in names]) / samples), kind="stable")
    flags = {name: np.append(table[name], np.zeros(len(more), bool))[order] for name in ("selected", "kept")}
    return {"term": [names[at] for at in order.tolist()], "frequency": shares[order], **flags}
