"""Where on the genome the first columns of a source lie."""

from typing import Any, NamedTuple

import numpy as np

from bicsel.support import Columns, Ints


class Loci(NamedTuple):
    table: Any  # a polars frame of each variant's chromosome and position

    def at(self, columns: Ints) -> Columns:
        """A column that is no variant has an empty chromosome, and the position 0, which PLINK uses for none."""
        is_variant = columns < len(self.table)
        rows = self.table[np.where(is_variant, columns, 0)]
        chromosomes = np.where(is_variant, rows["chromosome"].to_numpy(), "").tolist()
        return {"chromosome": chromosomes, "position": rows["position"].to_numpy() * is_variant}
