"""A selection without the rows."""

from typing import Any

from bicsel.api.selection import Selection
from bicsel.data.summaries import summarized
from bicsel.errors import InputError
from bicsel.families.gaussian import Gaussian
from bicsel.io.summaries import read_summaries
from bicsel.options.options import DEFAULTS, WITHOUT_ROWS, Options
from bicsel.search.run import pose, run
from bicsel.support import Watch, parallel


def select_summary(z: Any, correlation: Any, n: float | None = None, **options: Any) -> Selection:
    """What `select` gives under normal noise, from each column's own regression and the columns' correlations.

    Args:
        z: The z-scores or t statistics: a vector, a series or a mapping by name. Or a frame or a file with a column
            z, or with beta and se; it may have the names, n, the chromosome and the position too.
        correlation: Signed correlations, as a square array, a frame or a file. If both have names, they are matched
            by those. A matrix from another sample is shrunk as far as it needs, and the notes say so.
        n: The number of rows behind the statistics; by default, the median of their column n.
        options: Those of `select` that need no rows.
    """
    settings = Options.of(options)
    for name in (name for name, value in options.items() if name not in WITHOUT_ROWS and value is not DEFAULTS[name]):
        raise InputError(f"{name} needs the rows, and has no effect on summary statistics.")
    with parallel.using(settings.threads), Watch(settings.progress, settings.time_limit) as watch:
        table, settings = summarized(read_summaries(z, correlation, n), settings)
        return Selection(run(pose(table, Gaussian.name, settings), settings, watch), settings)
