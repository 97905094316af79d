"""The memory that data in chunks still needs in this process, and the refusal of a job that has too little."""

from bicsel import memory
from bicsel.chunks.matrix import Chunks
from bicsel.chunks.schedulers import Threads
from bicsel.inputs.table import Table

# Bytes, a little under what was measured, so that no job that could finish is refused.
ROW, ROW_WITH_NEWTON = 28, 140  # for Gaussian data, and for the other families
ROW_AND_VECTOR, ROW_AND_KEPT = 10, 12  # more for each factor, weight or offset, and for each kept column
COLUMN = 150

_REMEDY = (
    "The columns may lie on disk or on a cluster, but the response and a few vectors of its length must fit here. "
    "Run it on a larger machine, select on a sample of the rows, or merge equal rows and give counts."
)


def require_rows(rows: int, columns: int) -> None:
    """Before anything is read."""
    memory.require(rows * ROW + columns * COLUMN, _job(rows, columns), _REMEDY)


def require_room(table: Table) -> None:
    """Once the response is known, and before the search."""
    if not isinstance(chunks := table.numbers, Chunks):
        return
    (rows, columns), response = chunks.shape, table.response
    per_row = ROW if response.family == "gaussian" else ROW_WITH_NEWTON
    vectors = len(table.factors) + sum(
        part is not None for part in (response.weights, response.counts, response.offset)
    )
    needed = rows * (per_row + ROW_AND_VECTOR * vectors + ROW_AND_KEPT * len(table.keep)) + columns * COLUMN
    memory.require(needed, _job(rows, columns), _REMEDY)
    if isinstance(chunks.store.scheduler, Threads):
        widest = max(map(len, chunks.strips()), default=0)
        memory.require(
            needed + 4 * chunks.height * widest,
            f"A chunk of {chunks.height:,} rows and {widest:,} columns",
            "Write the files again with smaller row groups, of about 100,000 rows.",
        )


def _job(rows: int, columns: int) -> str:
    return f"A selection on {rows:,} rows and {columns:,} columns"
