"""Simulated data with a known answer, written to disk piece by piece."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

CAUSES = 10
CODES = np.arange(256)[:, None] >> np.array([0, 2, 4, 6]) & 3  # of the four samples in each byte of a .bed file
COUNTS = np.array([2, -9, 1, 0], np.int8)[CODES]  # of the first allele; -9 is missing


def write_plink(folder, samples, variants):
    """Independent variants with frequencies from 5% to 50%, 0.5% missing. Ten explain half of the response."""
    rng, width = np.random.default_rng(0), samples // 4
    causes, y = rng.choice(variants, CAUSES, replace=False), rng.normal(size=samples)
    with open(folder / "genotypes.bed", "wb") as file:
        file.write(bytes([0x6C, 0x1B, 1]))
        for first in range(0, variants, 2000):
            f = rng.uniform(0.05, 0.5)
            chances = np.array([f * f, 0.005, 2 * f * (1 - f), (1 - f) ** 2])[CODES].prod(axis=1)
            lookup = np.repeat(np.arange(256, dtype=np.uint8), rng.multinomial(1 << 16, chances / chances.sum()))
            block = lookup.take(rng.integers(1 << 16, size=(min(2000, variants - first), width), dtype=np.uint16))
            file.write(block)
            for cause in causes[(causes >= first) & (causes < first + 2000)]:
                counts = COUNTS[block[cause - first]].ravel()
                y += np.where(counts < 0, 0, counts - 2 * f) / np.sqrt(2 * f * (1 - f) * CAUSES)
    (folder / "genotypes.bim").write_text("".join(f"1\trs{j}\t0\t{j + 1}\tA\tG\n" for j in range(variants)))
    (folder / "genotypes.fam").write_text("".join(f"f{i} s{i} 0 0 0 {value}\n" for i, value in enumerate(y)))
    return [f"rs{cause}_A" for cause in causes]


def write_parquet(folder, rows, columns):
    """Twenty files of independent uniform float32 columns, in row groups of 100,000. Ten of the columns matter."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder.mkdir()
    causes = np.random.default_rng(0).choice(columns, CAUSES, replace=False)
    schema = pa.schema([(name, pa.float32()) for name in (*(f"x{j}" for j in range(columns)), "y")])
    height, files = min(100_000, rows // 2), min(20, max(rows // 100_000, 2))

    def write(part):
        rng = np.random.default_rng(part + 1)
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        with pq.ParquetWriter(folder / f"part-{part}.parquet", schema, **plain) as writer:
            for top in range(0, rows // files, height):
                X = rng.random((columns, min(height, rows // files - top)), np.float32)
                y = X[causes].sum(axis=0) + rng.standard_normal(X.shape[1], np.float32)
                writer.write_table(pa.Table.from_arrays([*X, y], schema=schema))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(files)))
    return [f"x{cause}" for cause in causes]
