"""Pairs of columns that are nearly copies, found without their Gram matrix: by hashing the signs of a few rows."""

import math

import numpy as np

from bicsel.kernels.jit import kernel, step
from bicsel.support import Floats, Ints

ROWS = 64
MOST_UNLIKE = 12  # signs. Independent columns are so alike once in two million; at a correlation of 0.9, most are
BANDS = 8


@kernel
def write_signs(block: Floats, signs: Ints) -> None:
    """Bit i of a column's signs says whether its value i is above the mean of its `ROWS`."""
    for c in range(len(signs)):
        total, bits = 0.0, np.int64(0)
        for i in range(ROWS):
            total += block[c, i]
        for i in range(ROWS):
            bits |= np.int64(block[c, i] > total / ROWS) << i
        signs[c] = bits


@step
def _ones(bits: int) -> int:
    bits -= (bits >> 1) & 0x5555555555555555
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56) & 0xFF


@kernel
def match_columns(signs: Ints, z: Floats, buckets: Ints, partners: Ints, merits: Floats) -> None:
    """Give each column the earlier near copy from which its `z` differs most, and about the z of that difference.

    Each band of bits is a hash, and a column is compared with the last two that shared it.
    """
    mask = len(buckets) // 2 - 1
    for band in range(BANDS):
        buckets[:] = -1
        turn = 1 + band * (ROWS // BANDS)
        for c in range(len(signs)):
            bits = ((signs[c] >> turn) & ((1 << (ROWS - turn)) - 1)) | (signs[c] << (ROWS - turn))
            slot = 2 * ((bits >> 1 ^ -(bits & 1)) & mask)  # a column and its negative hash alike
            for other in (buckets[slot], buckets[slot + 1]):
                unlike = _ones(signs[c] ^ signs[other])
                if abs(2 * unlike - ROWS) >= ROWS - 2 * MOST_UNLIKE and other >= 0:
                    difference = z[c] - z[other] if unlike <= MOST_UNLIKE else z[c] + z[other]
                    merit = abs(difference) * ROWS / (math.pi * (min(unlike, ROWS - unlike) + 0.5))
                    if merit > merits[c]:
                        partners[c], merits[c] = other, merit
            buckets[slot], buckets[slot + 1] = c, buckets[slot]
