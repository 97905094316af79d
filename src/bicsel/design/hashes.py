"""Hashes of rows. They are sums of whole numbers, so equal rows get equal ones however X is stored or cut up."""

import numpy as np
from numpy.typing import NDArray

from bicsel.support import Floats

Hashes = NDArray[np.uint64]


def column_keys(count: int) -> Hashes:
    return scrambled(np.arange(1.0, count + 1)) | np.uint64(1)


def scrambled(values: Floats) -> Hashes:
    """A number with well-mixed bits for each value. Zero stays zero, so a sparse matrix can skip it."""
    bits = (values + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    return bits


def block_hashes(block: Floats, keys: Hashes) -> Hashes:
    return (scrambled(block) * keys[:, None]).sum(axis=0)
