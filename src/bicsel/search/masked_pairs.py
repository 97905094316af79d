"""Two near copies that act only through their difference. Neither shows alone, so no pass would take them in."""

import math

import numpy as np

from bicsel.design.base import TILE
from bicsel.effort import EFFORT
from bicsel.kernels.near_copies import ROWS, match_columns, write_signs
from bicsel.search.subsets import SubsetSearch
from bicsel.support.parallel import shares, spread


def search_masked_pairs(search: SubsetSearch) -> None:
    working, design, terms = search.working, search.working.problem.design.single, search.working.problem.candidates
    if working.complete or design.rows < ROWS or design.is_sparse or not design.cheap_tiles or not len(working.slopes):
        return
    signs, stride = np.zeros(len(terms), np.int64), 4 * TILE // ROWS

    def read(share: tuple[int, int]) -> None:
        for top in range(*share, stride):
            run = slice(top, min(top + stride, share[1]))
            write_signs(design.top(ROWS, design.starts[terms[run]]), signs[run])

    spread(read, shares(0, len(terms), 4 * ROWS * len(terms)))
    fit, merits, partners = working.refit(search.leader), np.zeros(len(terms)), np.zeros(len(terms), np.int64)
    z = working.slopes[terms] / math.sqrt(search.scoring.deviance_per_point(fit.deviance, fit.df) + 1e-300)
    match_columns(signs, z, np.empty(2 << min(max(len(terms).bit_length() - 2, 6), 14), np.int64), partners, merits)
    (promising,) = (merits > 0.6 * math.sqrt(search.scoring.price)).nonzero()
    best = promising[np.argsort(-merits[promising])[: 8 * EFFORT.masked_pairs]]
    if not len(best):
        return
    # Among many columns that are a little alike, some have like signs by chance. The values tell.
    one, other = (
        design.block(slice(0, min(2 * ROWS, design.rows)), design.starts[terms[at]]) for at in (best, partners[best])
    )
    one, other = ((part - part[:, :1]) / (np.ptp(part, axis=1, keepdims=True) + 1e-300) for part in (one, other))
    one, other = (part - part.mean(axis=1, keepdims=True) for part in (one, other))
    are_alike = np.square((one * other).sum(axis=1)) > 0.6 * np.square(one).sum(axis=1) * np.square(other).sum(axis=1)
    best = best[are_alike][: EFFORT.masked_pairs]
    both = terms[np.union1d(best, partners[best])]
    if working.outside[both].any():
        working.add(both)
        search.improve()
