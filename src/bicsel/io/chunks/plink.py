"""A PLINK .bed file as a store. A strip is a run of variants, and a value is the count of a variant's first allele."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from bicsel.io.chunks import stores
from bicsel.io.chunks.schedulers import Scheduler, Task
from bicsel.support.arrays import Ints
from bicsel.support.extras import require


class BedStore(stores.Store):
    def __init__(self, path: str, samples: int, variants: int, scheduler: Scheduler) -> None:
        self.file, self.scheduler = (path, samples, variants), scheduler
        self.row_starts = np.array([0, samples])
        self.column_starts = stores.cuts(variants, max(stores.CHUNK // 4 // samples, 8))

    def read(self, band: int, columns: Ints) -> Task:
        return Task(partial(read_variants, self.file, columns))


def bed_reader() -> Any:
    return require("bed_reader", "Reading PLINK files", "bed-reader")


@lru_cache(maxsize=4)
def _opened(path: str, samples: int, variants: int) -> Any:
    """It holds no file open, only an index of the variants that is slow to make for each chunk."""
    return bed_reader().open_bed(path, samples, variants, num_threads=1, skip_format_check=True)


def read_variants(file: tuple[str, int, int], columns: Ints) -> np.ndarray:
    with stores.reading(file[0]):
        return _opened(*file).read(np.s_[:, columns], dtype="float32", order="F")
