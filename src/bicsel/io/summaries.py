"""Marginal statistics and the correlations of their columns, from the forms in which people have them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bicsel.errors import InputError
from bicsel.io.loci import Loci
from bicsel.io.names import ArrayNames, require_distinct
from bicsel.io.source import Source
from bicsel.io.sources import as_source
from bicsel.io.square import square_matrix
from bicsel.io.text import require_numbers
from bicsel.io.vectors import as_floats, as_labels, as_text, as_vector, is_frame_or_series, label_text
from bicsel.support import Flags, Floats, counted, listed, memory, require_number

MOST_COLUMNS = 20_000  # whose correlations' eigenvectors take some ten minutes
# The headers of GWAS-SSF, PLINK, GCTA, METAL, REGENIE, SAIGE and broom, in lower case.
HEADERS = {
    "name": ("rsid", "snp", "variant_id", "id", "markername", "markerid", "marker", "variant", "term", "name"),
    "z": ("z", "zscore", "z_score", "z_stat", "t_stat", "stat", "statistic", "t"),
    "effect": ("beta", "b", "effect", "estimate"),
    "odds ratio": ("or", "odds_ratio"),
    "error": ("se", "standard_error", "stderr", "std_error", "std.error", "sebeta", "log(or)_se"),
    "n": ("n", "obs_ct", "nmiss"),
    "chromosome": ("chromosome", "chr", "chrom", "#chrom"),
    "position": ("base_pair_location", "bp", "pos", "position", "genpos"),
}


class Summaries(NamedTuple):
    names: Sequence[str]
    z: Floats
    errors: Floats | None
    correlation: Floats
    n: float
    loci: Loci | None
    named: bool
    library: str
    notes: tuple[str, ...]
    usable: Flags  # the columns that have a statistic and correlations


def read_summaries(statistics: Any, correlation: Any, n: float | None) -> Summaries:
    source, notes = _as_table(statistics), list[str]()
    found, lower = dict[str, int](), [name.lower() for name in source.names]
    for role, headers in HEADERS.items():
        if present := [header for header in headers if header in lower]:
            found[role] = lower.index(present[0])
    if len(source.names) == 1 and "name" not in found:
        found = {"z": 0}
    z, errors = _statistics(source, found)
    if n is None and "n" in found:
        n = float(np.nanmedian(_numbers(source, found["n"])))
    if n is None:
        raise InputError("Give n, the number of rows behind the statistics. Their table has no column of that name.")
    require_number("n", n, 3)
    if len(z) > MOST_COLUMNS:
        raise InputError(f"There are {len(z):,} statistics, and the most is {MOST_COLUMNS:,}. Take a region at a time.")
    memory.require(48 * len(z) ** 2, f"The correlations of {len(z):,} columns", "Take a smaller region at a time.")
    own = _names(statistics, source, found)
    labels, matrix = square_matrix(correlation, "correlation")
    names = own or labels or ArrayNames(len(z))
    matrix = _aligned(matrix, labels, own, len(z))
    usable = np.isfinite(z) & np.isfinite(matrix.diagonal()) & (matrix.diagonal() > 0)
    usable &= np.isfinite(matrix[:, usable]).sum(axis=1) > min(1, np.count_nonzero(usable) - 1)
    if not usable.any():
        raise InputError("No column has both a statistic and its correlations.")
    if lost := [names[at] for at in np.flatnonzero(~usable).tolist()]:
        notes.append(f"Left out {counted(len(lost), 'column')} with no statistic or no correlations: {listed(lost)}.")
    matrix = _checked(matrix[np.ix_(usable, usable)], [names[at] for at in np.flatnonzero(usable).tolist()])
    is_named, loci = bool(own or labels), _loci(source, found)
    return Summaries(names, z, errors, matrix, float(n), loci, is_named, source.library, tuple(notes), usable)


def _as_table(given: Any) -> Source:
    if isinstance(given, str | os.PathLike):
        from bicsel.io.formats.options import FileOptions
        from bicsel.io.formats.reader import File

        return File(given, FileOptions()).open()
    if isinstance(given, Mapping) and all(np.ndim(value) == 0 for value in given.values()):
        return as_source({"name": list(given), "z": list(given.values())})
    if (is_frame_or_series(given) and len(given.shape) == 2) or isinstance(given, Mapping | Source):
        return as_source(given)
    source = as_source({"z": as_floats(require_numbers(as_vector(given, "z"), "z"))})
    source.library = "pandas" if hasattr(given, "iloc") else source.library
    return source


def _numbers(source: Source, index: int) -> Floats:
    return as_floats(require_numbers(source.column(index), f"Column {source.names[index]!r}"))


def _statistics(source: Source, found: dict[str, int]) -> tuple[Floats, Floats | None]:
    """The z-scores, and any standard errors. A z of its own has more digits than a ratio of two rounded numbers."""
    errors = _numbers(source, found["error"]) if "error" in found else None
    with np.errstate(all="ignore"):
        if "z" in found:
            z = _numbers(source, found["z"])
        elif errors is not None and found.keys() & {"effect", "odds ratio"}:
            has_effect = "effect" in found
            z = (
                _numbers(source, found["effect"]) if has_effect else np.log(_numbers(source, found["odds ratio"]))
            ) / errors
        else:
            raise InputError(
                "The table of statistics needs a column z, or the columns beta and se. "
                f"It has {listed(source.names)}. A file needs a row of names."
            )
    for row in np.flatnonzero(np.isinf(z) | (False if errors is None else errors < 0)):
        raise InputError(f"Row {row + 1:,} of the statistics has an infinite z, or an error that is not above 0.")
    return z, errors if errors is not None and (errors[np.isfinite(z)] > 0).all() else None


def _names(given: Any, source: Source, found: dict[str, int]) -> list[str] | None:
    if "name" in found:
        labels = as_text(as_labels(source.column(found["name"])))
        names = [
            labels.levels[code] if code >= 0 else f"row {row}" for row, code in enumerate(labels.codes.tolist(), 1)
        ]
    elif hasattr(given, "iloc") and given.index.inferred_type == "string":
        names = [*map(label_text, given.index)]
    else:
        return None
    require_distinct(names)
    return names


def _aligned(matrix: np.ndarray, labels: list[str] | None, names: list[str] | None, count: int) -> Floats:
    """By name where both have names, with NaN for a column that the matrix lacks; or else in order."""
    if labels is None or names is None:
        if len(matrix) != count:
            raise InputError(
                f"There are {count:,} statistics, and correlations of {len(matrix):,} columns. "
                "Give the same columns in the same order, or names for both."
            )
        return matrix.astype(np.float64)
    require_distinct(labels)
    place = {label: at for at, label in enumerate(labels)}
    places = np.array([place.get(name, -1) for name in names])
    if places.max() < 0:
        raise InputError(f"No name of a statistic ({listed(names)}) is among the correlations' ({listed(labels)}).")
    aligned = matrix[np.ix_(places, places)].astype(np.float64)
    aligned[places < 0] = np.nan
    return aligned


def _checked(matrix: Floats, names: list[str]) -> Floats:
    """Covariances serve too."""
    for row, column in np.argwhere(~np.isfinite(matrix))[:1].tolist():
        raise InputError(f"The correlation of {names[row]!r} and {names[column]!r} is missing. Exclude one of them.")
    scales = matrix.diagonal() ** -0.5
    matrix *= scales * scales[:, None]
    if np.abs(matrix - matrix.T).max() > 0.011:
        raise InputError("correlation is not symmetric. Give the whole square matrix, and not one triangle of it.")
    if np.abs(matrix).max() > 1.011:
        raise InputError("correlation has values beyond 1 and -1, so it holds neither correlations nor covariances.")
    return (matrix + matrix.T) / 2


def _loci(source: Source, found: dict[str, int]) -> Loci | None:
    if not found.keys() >= {"chromosome", "position"}:
        return None
    import polars as pl

    labels = as_text(as_labels(source.column(found["chromosome"])))
    positions = np.nan_to_num(_numbers(source, found["position"])).astype(np.int64)
    return Loci(pl.DataFrame({"chromosome": np.array([*labels.levels, ""])[labels.codes], "position": positions}))
