"""Terms that are copies of each other, found by sorting sketches, and rows that are."""

from collections.abc import Callable

import numpy as np

from bicsel.design.base import Design
from bicsel.design.hashes import block_hashes, column_keys, scrambled
from bicsel.kernels.scaling import find_twins
from bicsel.support import Floats, Ints

NEAR = 2e-5  # sketches have unit spread; copies that went through float32 still agree this well
SAME = 1e-11  # sketches this close need no second look
_NOISE = np.random.default_rng(0).standard_normal((2, 512))


def probes(length: int) -> Floats:
    """Two fixed random vectors."""
    return _NOISE[:, :length] if length <= _NOISE.shape[1] else np.random.default_rng(0).standard_normal((2, length))


def twin_terms(sketches: Floats, positions: Ints, confirm: Callable[[Ints, Ints], np.ndarray]) -> dict[int, list[int]]:
    """The later copies of each term that has any. A term's `sketches` are the lengths of its products with probes."""
    families: dict[int, list[int]] = {}
    order = sketches[0].argsort()
    while len(copies := ((twins := find_twins(sketches, order, NEAR)) >= 0).nonzero()[0]):
        sure = np.abs(sketches[:, copies] - sketches[:, twins[copies]]).max(axis=0) < SAME
        doubtful = np.flatnonzero(~sure)
        for at in range(0, len(doubtful), 64):
            batch = doubtful[at : at + 64]
            sure[batch] = confirm(copies[batch], twins[copies[batch]])
        for copy, twin in zip(copies[sure].tolist(), twins[copies[sure]].tolist(), strict=True):
            families.setdefault(twin, [twin]).append(copy)
        order = order[np.isin(order, copies[~sure])]  # those that only looked alike may be copies of each other
    ordered = (sorted(family, key=positions.__getitem__) for family in families.values())
    return {first: later for first, *later in ordered}


def distinct_rows(design: Design, columns: Ints, responses: Floats, enough: int) -> int:
    """How many rows differ in the response or in `columns`; any number above `enough` once that many are certain."""
    head = np.sort(responses[: 2 * enough + 2])
    count = int(np.count_nonzero(head[1:] != head[:-1])) + 1
    if count > enough or count == len(responses):
        return count
    keys, hashes = column_keys(len(columns)), scrambled(responses[: 16 * enough + 1024])
    corner = design.block(slice(0, len(hashes)), columns[:48])  # nearly always settles it
    count = len(np.unique(hashes + block_hashes(corner, keys[:48])))
    if count > enough or count == len(responses):
        return count
    return len(np.unique(scrambled(responses) + design.row_hashes(columns, keys)))
