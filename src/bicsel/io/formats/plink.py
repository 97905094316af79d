"""PLINK's .bed, .bim and .fam files, with a table of phenotypes and covariates joined by sample ID."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bicsel.errors import InputError
from bicsel.io.chunks import stores
from bicsel.io.chunks.matrix import Chunks
from bicsel.io.chunks.schedulers import Scheduler, Task, scheduler_for
from bicsel.io.formats.joining import as_frame, ids_in, rows_for
from bicsel.io.formats.reader import File, in_natural_order, reading
from bicsel.io.frames import FrameSource
from bicsel.io.loci import Loci
from bicsel.io.matrices import Matrix
from bicsel.io.names import Finder
from bicsel.io.sources import MatrixAndTable
from bicsel.support import Ints, StrPath, listed, require

ID_NAMES = ("IID", "#IID", "iid", "sample_id", "sample", "ID", "id")
FAMILY_NAMES = ("FID", "#FID", "fid")
_FAM = ("FID", "IID", "father", "mother", "sex", "phenotype")
_BIM = ("chromosome", "id", "distance", "position", "first", "second")
_MAGIC = b"\x6c\x1b\x01"


def read(file: File) -> MatrixAndTable:
    sample_id, paths = file.options.sample_id, [file.path, *file.others]
    table = file.table([*([sample_id] if sample_id else ID_NAMES), *FAMILY_NAMES])
    return open_plink(paths if file.others else file.path, table, sample_id, file.options.scheduler)


def open_plink(
    path: StrPath | Sequence[StrPath], table: Any = None, sample_id: str | None = None, scheduler: Any = None
) -> MatrixAndTable:
    """PLINK .bed files, to give to `select` or `predict` in place of a frame. They are read piece by piece.

    `path` is one file, a list of files with the same samples, or a pattern such as "chr*.bed".
    Each variant is a column that counts its first allele, named like rs123_A. Then come the sample IDs as the column
    "IID", and the columns of the frame `table`, matched to the samples by its column `sample_id` (by default IID).
    Without a table, the .fam file's own is the column "phenotype". `scheduler` is as for `open_parquet`.
    """
    if table is None and sample_id is not None:
        raise InputError("The sample ID has no effect without a table of phenotypes.")
    beds, notes = _beds(path), list[str]()
    bed_reader()
    samples, variants = (
        _fields(beds[0].with_suffix(".fam"), _FAM),
        [_fields(bed.with_suffix(".bim"), _BIM) for bed in beds],
    )
    for bed, own in zip(beds, variants, strict=True):
        if bed is not beds[0] and not _fields(bed.with_suffix(".fam"), _FAM)[:, :2].equals(samples[:, :2]):
            raise InputError(
                f"{bed} and {beds[0]} do not have the same samples in the same order. Merge them with PLINK."
            )
        if bed.stat().st_size != 3 + -(-len(samples) // 4) * len(own):
            raise InputError(
                f"The size of {bed} does not fit the {len(samples):,} samples and {len(own):,} variants of its .fam "
                "and .bim files. Check that the three belong together and are whole."
            )
        with bed.open("rb") as file:
            if file.read(3) != _MAGIC:
                raise InputError(f"Cannot read {bed} as PLINK data. Write it again with plink --make-bed.")
    names, loci = _variants(pl.concat(variants))
    columns = (
        FrameSource(_own_phenotype(samples["phenotype"]))
        if table is None
        else _joined(samples, as_frame(table), sample_id, notes)
    )
    store = BedStore(
        [(str(bed), len(samples), len(own)) for bed, own in zip(beds, variants, strict=True)], scheduler_for(scheduler)
    )
    rest = FrameSource(samples.select("IID").hstack(columns.frame), columns.unordered)
    source = MatrixAndTable(Matrix(Chunks.of(store)), names, rest)
    source.imputes, source.markers, source.loci, source.ids = True, source.matrix, loci, [len(names)]
    source.notes = tuple(notes)
    return source


def _beds(given: StrPath | Sequence[StrPath]) -> list[Path]:
    paths = [os.path.expanduser(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    found = [match for path in paths for match in ([] if os.path.exists(path) else glob.glob(path)) or [path]]
    beds = [Path(os.path.abspath(path)) for path in in_natural_order(found)]
    for file in (bed.with_suffix(suffix) for bed in beds for suffix in (bed.suffix, ".bim", ".fam")):
        if not file.is_file():
            raise InputError(f"Cannot read {file}: there is no such file. PLINK data is a .bed, a .bim and a .fam.")
    if not beds:
        raise InputError("Give at least one .bed file.")
    return beds


def _fields(path: Path, names: Sequence[str]) -> pl.DataFrame:
    """As PLINK reads them: between any spaces or tabs, with no quotes and no comments."""
    with reading(str(path)):
        lines = pl.read_csv(
            path,
            has_header=False,
            separator="\0",
            schema={"line": pl.String},
            quote_char=None,
            glob=False,
            encoding="utf8-lossy",
        )
    fields = lines["line"].str.extract_all(r"\S+")
    fields = fields.filter(fields.list.len() > 0)
    if (short := fields.list.len() < len(names)).any():
        raise InputError(
            f"Cannot read {path} as PLINK data: line {short.arg_true()[0] + 1:,} has fewer than six fields."
        )
    return pl.DataFrame({name: fields.list.get(at) for at, name in enumerate(names)})


def _variants(variants: pl.DataFrame) -> tuple[list[str], Loci]:
    """The allele is part of the name, so that a model is never applied to a file that counts the other one."""
    place = pl.format("{}:{}:{}", "chromosome", "position", "second")
    name = pl.format("{}_{}", pl.when(pl.col("id") == ".").then(place).otherwise("id"), "first").alias("name")
    names = variants.select(name).with_row_index("row", 1)
    unique = pl.when(pl.col("name").is_first_distinct()).then("name").otherwise(pl.format("{}#{}", "name", "row"))
    loci = variants.select("chromosome", pl.col("position").cast(pl.Int64, strict=False).fill_null(0))
    return names.select(unique).to_series().to_list(), Loci(loci)


def _own_phenotype(text: pl.Series) -> pl.DataFrame:
    """PLINK writes -9 for a missing value, and also 0 where 1 is a control and 2 is a case."""
    values = text.cast(pl.Float64, strict=False).replace(-9, None)
    return (values.replace(0, None) if set(values.drop_nulls()) - {0} == {1, 2} else values).to_frame()


def _joined(samples: pl.DataFrame, table: FrameSource, sample_id: str | None, notes: list[str]) -> FrameSource:
    """The table's row for each sample, empty where it has none, without its ID columns."""
    name = sample_id or next((name for name in ID_NAMES if name in table.names), None)
    if name is None:
        raise InputError(f"The table has no column IID. Name its sample ID, one of {listed(table.names)}.")
    name = table.names[Finder(table.names).one("The sample ID", name)]
    keys = [*[family for family in FAMILY_NAMES if family in table.names and family != name][:1], name]
    own = list(map(" ".join, samples[["FID", "IID"][-len(keys) :]].rows()))
    for key in (key for key, count in Counter(own).items() if count > 1):
        raise InputError(f"The .fam file has sample {key!r} twice. Make the IDs distinct, or add a column FID.")
    columns = zip(*(ids_in(table.column(table.names.index(key))) for key in keys), strict=True)
    theirs = [None if None in parts else " ".join(parts) for parts in columns]
    rows = rows_for(own, theirs, ("the .fam file", f"the table's {' and '.join(keys)}"), notes)
    frame = table.frame.select(pl.all().gather(rows)).drop(*keys, "IID", strict=False)
    # It is a value like any other where the whole numbers beside it occur too.
    numbers = (column.cast(pl.Float64) for column in frame.get_columns() if column.dtype.is_numeric())
    coded = [
        column.replace(-9, None) for column in numbers if (column == -9).any() and not column.is_in([-8.0, -10.0]).any()
    ]
    if coded:
        notes.append(f"As PLINK does, read -9 as a missing value in {listed([column.name for column in coded])}.")
    return FrameSource(frame.with_columns(coded), table.unordered)


class BedStore(stores.Store):
    """A strip is a run of one file's variants, and a value is the count of a variant's first allele."""

    def __init__(self, files: Sequence[tuple[str, int, int]], scheduler: Scheduler) -> None:
        """Each has its path, and its numbers of samples and of variants."""
        self.files, self.scheduler, samples = files, scheduler, files[0][1]
        self.row_starts, self.firsts = np.array([0, samples]), np.cumsum([0, *(count for *_, count in files)])
        step = max(stores.CHUNK // 4 // samples, 8)
        self.column_starts = np.unique(
            np.concatenate([first + stores.cuts(last - first, step) for first, last in pairwise(self.firsts)])
        )

    def read(self, band: int, columns: Ints) -> Task:
        at = int(np.searchsorted(self.firsts, columns[0], side="right")) - 1
        return Task(partial(read_variants, self.files[at], columns - self.firsts[at]))


def bed_reader() -> Any:
    return require("bed_reader", "Reading PLINK files", "bed-reader")


@lru_cache(maxsize=4)
def _opened(path: str, samples: int, variants: int) -> Any:
    """It holds no file open, only an index of the variants that is slow to make for each chunk."""
    return bed_reader().open_bed(path, samples, variants, num_threads=1, skip_format_check=True)


def read_variants(file: tuple[str, int, int], columns: Ints) -> np.ndarray:
    with stores.reading(file[0]):
        return _opened(*file).read(np.s_[:, columns], dtype="float32", order="F")
