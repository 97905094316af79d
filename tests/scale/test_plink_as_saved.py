"""PLINK files as PLINK itself reads them."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import bicsel

RNG = np.random.default_rng(0)
GENOTYPES = RNG.binomial(2, 0.4, (200, 12)).astype(float)
TRAIT = GENOTYPES[:, 2] - GENOTYPES[:, 9] + RNG.normal(0, 0.5, 200)
IDS = [f"m#{row}" for row in range(200)]


def write(path, variants=slice(None), **samples):
    names = np.array([f"rs{index}" for index in range(12)])[variants]
    to_bed(
        path,
        GENOTYPES[:, variants].copy(),
        {"fid": ["F"] * 200, "iid": IDS, "sid": names, "allele_1": ["A"] * len(names)} | samples,
    )
    return path


def coef(paths, table=None, y="y"):
    return dict(bicsel.select(bicsel.open_plink(paths, table), y, dependence="none").coef)


def expected(y):
    return pytest.approx(
        dict(bicsel.select(pd.DataFrame(GENOTYPES).add_prefix("rs").add_suffix("_A"), y, dependence="none").coef)
    )


def test_samples_are_joined_on_family_and_id(tmp_path):
    table = pd.DataFrame({"FID": "F", "IID": IDS, "y": TRAIT})
    others = table.assign(FID="G", y=-TRAIT)
    assert coef(write(tmp_path / "g.bed"), pd.concat([others, table[::-1]])) == expected(TRAIT)


def test_minus_nine_is_a_gap_in_a_table(tmp_path):
    gaps = np.where(np.arange(200) % 20, TRAIT, np.nan)
    table = pd.DataFrame({"IID": IDS, "y": np.nan_to_num(gaps, nan=-9)})
    assert coef(write(tmp_path / "g.bed"), table) == expected(gaps)


def test_fam_and_bim_files_written_by_hand(tmp_path):
    path, codes = write(tmp_path / "g.bed"), np.where(np.arange(200) % 20, 1 + (TRAIT > 0), -9)
    sexes = RNG.choice(["NA", "F", "1", "2"], 200)
    path.with_suffix(".fam").write_text("".join(map("F {} 0 0 {} {}\n".format, IDS, sexes, codes)))
    path.with_suffix(".bim").write_text("".join(f"  1  {f'rs{at}':>6}   0 {at + 1:8} A  G\n" for at in range(12)))
    assert coef(path, y="phenotype") == expected(np.where(codes < 0, np.nan, codes - 1))


def test_a_file_for_each_chromosome(tmp_path):
    paths = [write(tmp_path / "chr1.bed", slice(6)), write(tmp_path / "chr2.bed", slice(6, None))]
    table = pd.DataFrame({"IID": IDS, "y": TRAIT})
    assert coef(paths, table) == expected(TRAIT)
    write(paths[1], slice(6, None), iid=IDS[::-1])
    with pytest.raises(bicsel.InputError, match="samples"):
        coef(paths, table)
