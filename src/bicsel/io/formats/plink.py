"""PLINK's .bed, .bim and .fam files, with a table of phenotypes and covariates joined by sample ID."""

import os
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.chunks import stores
from bicsel.io.chunks.matrix import Chunks
from bicsel.io.chunks.schedulers import Scheduler, Task, scheduler_for
from bicsel.io.formats.reader import File
from bicsel.io.loci import Loci
from bicsel.io.matrices import Matrix
from bicsel.io.names import Finder
from bicsel.io.sources import MatrixAndTable, as_source
from bicsel.io.vectors import label_text
from bicsel.support import Ints, StrPath, listed, require

ID_NAMES = ("IID", "#IID", "iid", "sample_id", "sample", "ID", "id")
FAMILY_NAMES = ("FID", "#FID", "fid")


def read(file: File) -> MatrixAndTable:
    sample_id = file.options.sample_id
    table = file.table([*([sample_id] if sample_id else ID_NAMES), *FAMILY_NAMES])
    return open_plink(file.path, table, sample_id, file.options.scheduler)


def open_plink(path: StrPath, table: Any = None, sample_id: str | None = None, scheduler: Any = None) -> MatrixAndTable:
    """A PLINK .bed file, to give to `select` or `predict` in place of a frame. It is read piece by piece.

    Each variant is a column that counts its first allele, named like rs123_A. Then come the sample IDs as the column
    "IID", and the columns of the frame `table`, matched to the samples by its column `sample_id` (by default IID).
    Without a table, the .fam file's own is the column "phenotype". `scheduler` is as for `open_parquet`.
    """
    if table is None and sample_id is not None:
        raise InputError("The sample ID has no effect without a table of phenotypes.")
    bed = Path(os.path.abspath(os.path.expanduser(path)))
    for file in (bed, bed.with_suffix(".bim"), bed.with_suffix(".fam")):
        if not file.is_file():
            raise InputError(f"Cannot read {file}: there is no such file. PLINK data is a .bed, a .bim and a .fam.")
    library = bed_reader()
    try:
        (names, loci), samples = _variants(bed.with_suffix(".bim")), library.open_bed(bed)
        ids = pl.DataFrame({"FID": samples.fid, "IID": samples.iid})
    except (ValueError, IndexError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path} as PLINK data: {str(error).splitlines()[0]}") from error
    if bed.stat().st_size != 3 + -(-len(ids) // 4) * len(names):
        raise InputError(
            f"The size of {path} does not fit the {len(ids):,} samples and {len(names):,} variants of its .fam and "
            ".bim files. Check that the three belong together and are whole."
        )
    columns = _own_phenotype(samples.pheno) if table is None else _joined(ids, table, sample_id)
    genotypes = Chunks.of(BedStore(str(bed), len(ids), len(names), scheduler_for(scheduler)))
    source = MatrixAndTable(Matrix(genotypes), names, as_source(ids.select("IID").hstack(columns)))
    source.imputes, source.markers, source.loci, source.ids = True, source.matrix, loci, [len(names)]
    return source


def _variants(bim: Path) -> tuple[list[str], Loci]:
    """The allele is part of the name, so that a model is never applied to a file that counts the other one.

    bed-reader pads every ID to the longest, which takes gigabytes where some variants are long insertions.
    """
    with bim.open("rb") as file:
        separator = "\t" if b"\t" in file.readline() else " "
    fields = ["chromosome", "id", "distance", "position", "first", "second"]
    variants = pl.read_csv(
        bim, has_header=False, separator=separator, schema=dict.fromkeys(fields, pl.String), quote_char=None, glob=False
    )
    place = pl.format("{}:{}:{}", "chromosome", "position", "second")
    name = pl.format("{}_{}", pl.when(pl.col("id") == ".").then(place).otherwise("id"), "first").alias("name")
    names = variants.select(name).with_row_index("row", 1)
    if names["name"].null_count():
        raise ValueError(f"a line of {bim.name} has fewer than six fields.")
    unique = pl.when(pl.col("name").is_first_distinct()).then("name").otherwise(pl.format("{}#{}", "name", "row"))
    loci = variants.select("chromosome", pl.col("position").cast(pl.Int64, strict=False).fill_null(0))
    return names.select(unique).to_series().to_list(), Loci(loci)


def _own_phenotype(text: np.ndarray) -> pl.DataFrame:
    """PLINK writes -9 for a missing value, and also 0 where 1 is a control and 2 is a case."""
    values = pl.Series("phenotype", text).cast(pl.Float64, strict=False).replace(-9, None)
    return (values.replace(0, None) if set(values.drop_nulls()) - {0} == {1, 2} else values).to_frame()


def _joined(ids: pl.DataFrame, given: Any, sample_id: str | None) -> pl.DataFrame:
    """The table's row for each sample, empty where it has none, without its ID columns."""
    table = nw.from_native(given, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        raise InputError(f"The table must be a data frame, not {type(given).__name__}.")
    frame = table.to_polars()
    name = sample_id or next((name for name in ID_NAMES if name in frame.columns), None)
    if name is None:
        raise InputError(f"The table has no column IID. Name its sample ID, one of {listed(frame.columns)}.")
    Finder(frame.columns).one("The sample ID", name)
    families = [family for family in FAMILY_NAMES if family in frame.columns and family != name]
    keys = dict(zip(("IID", "FID"), (name, *families), strict=False))
    on = ["IID"] if ids["IID"].is_unique().all() else list(keys)
    own = pl.DataFrame(
        {key: [*map(label_text, frame[keys[key]].to_list())] for key in on}, dict.fromkeys(on, pl.String)
    )
    for subject, rows in (("The .fam file", ids.select(on)), ("The table", own.filter(frame[name].is_not_null()))):
        for repeated in rows.filter(rows.is_duplicated())["IID"]:
            raise InputError(f"{subject} has sample {repeated!r} twice. Make the IDs distinct, or add a column FID.")
    places = ids.join(own.with_row_index("row"), on, how="left", maintain_order="left")["row"]
    if places.null_count() == len(places):
        raise InputError(
            f"No sample ID in column {name!r} ({listed(own['IID'].to_list())}) is in the .fam file "
            f"({listed(ids['IID'].to_list())})."
        )
    return frame.select(pl.all().gather(places)).drop(*keys.values(), "IID", strict=False)


class BedStore(stores.Store):
    """A strip is a run of variants, and a value is the count of a variant's first allele."""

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
