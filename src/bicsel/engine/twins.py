"""Terms that are copies of each other, found by sorting fingerprints, and rows that are."""

from collections.abc import Callable

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.design.base import Design, Sums, add
from bicsel.kernels.scaling import find_twins

NEAR = 2e-5  # fingerprints have unit spread; copies that went through float32 still agree this well
SAME = 1e-11  # fingerprints this close need no second look
_NOISE = np.random.default_rng(0).standard_normal((2, 512))


def probes(length: int) -> Floats:
    """Two fixed random vectors."""
    return _NOISE[:, :length] if length <= _NOISE.shape[1] else np.random.default_rng(0).standard_normal((2, length))


def twin_terms(prints: Floats, positions: Ints, confirm: Callable[[Ints, Ints], np.ndarray]) -> dict[int, list[int]]:
    """The later copies of each term that has any. A term's `prints` are the lengths of its products with probes."""
    twins = find_twins(prints, prints[0].argsort(), NEAR)
    copies = (twins >= 0).nonzero()[0]
    if not len(copies):
        return {}
    sure = np.abs(prints[:, copies] - prints[:, twins[copies]]).max(axis=0) < SAME
    doubtful = np.flatnonzero(~sure)
    for at in range(0, len(doubtful), 64):
        batch = doubtful[at : at + 64]
        sure[batch] = confirm(copies[batch], twins[copies[batch]])
    families: dict[int, list[int]] = {}
    for copy, twin in zip(copies[sure].tolist(), twins[copies[sure]].tolist(), strict=True):
        families.setdefault(twin, [twin]).append(copy)
    ordered = (sorted(family, key=positions.__getitem__) for family in families.values())
    return {first: later for first, *later in ordered}


def distinct_rows(design: Design, columns: Ints, responses: Floats, enough: int) -> int:
    """How many rows differ in the response or in `columns`; any number above `enough` once that many are certain."""
    head = np.sort(responses[: 2 * enough + 2])
    count = np.count_nonzero(head[1:] != head[:-1]) + 1
    if count > enough or count == len(responses):
        return int(count)
    rows = slice(0, 16 * enough + 1024)  # a corner of the data nearly always settles it
    for block in (design.block(rows, columns[:48]), None):
        prints = _row_prints(block) if block is not None else _all_row_prints(design, columns)
        count = len(np.unique(prints + 1j * responses[: len(prints)]))
        if count > enough or count == len(responses):
            break
    return int(count)


def _row_prints(block: Floats, salt: int = 0) -> Floats:
    """Element-wise arithmetic gives equal rows equal sums, which BLAS does not promise."""
    spread = np.abs(block).max(axis=1, keepdims=True)
    shares = np.random.default_rng(salt).uniform(1, 2, spread.shape) / np.where(spread > 0, spread, 1)
    return np.ascontiguousarray(block * shares).sum(axis=0)


def _all_row_prints(design: Design, columns: Ints) -> Floats:
    width, total = max(1, (1 << 22) // design.rows), None
    for at in range(0, len(columns), width):
        part: Sums = (_row_prints(design.block(slice(None), columns[at : at + width]), at),)
        total = add(total, part)
    assert total is not None
    return total[0]
