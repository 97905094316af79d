"""Problems for the tests of storage forms, and the comparison with the answer in memory."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

FAMILIES = ("gaussian", "binomial", "poisson", "cox")


def response(rng, eta, family):
    if family == "cox":
        return rng.exponential(np.exp(-eta)).round(2), rng.random(len(eta)) < 0.8
    if family == "poisson":
        return rng.poisson(np.exp(eta / 2))
    return eta + rng.normal(size=len(eta)) if family == "gaussian" else eta + rng.logistic(size=len(eta)) > 0


@cache
def matrix_case(family, rows=400, width=60, density=1.0):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, width)) * (rng.random((rows, width)) < density)
    return X, response(rng, X[:, [1, 17, width - 2]] @ [1.5, -1.2, 1.0], family)


@cache
def frame_case(family, rows=900):
    """Numbers of several types, a far-off mean, text, a date and a curve, with a response y."""
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(rows, 14)), columns=[f"x{j}" for j in range(14)])
    frame["site"] = np.sort(rng.choice(["east", "north", "south"], rows))  # so that some chunks lack a level
    frame["count"], frame["flag"] = rng.integers(0, 5, rows), rng.random(rows) < 0.4
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D")
    frame["w"] = rng.uniform(0.5, 2, rows)
    eta = frame.x1 + 2 * np.cos(1.5 * frame.x2) + 1.5 * (frame.site == "north") + frame.x9
    frame["y"] = response(rng, (eta + (frame.day - frame.day[0]).dt.days / 300).to_numpy(), family)
    frame["x9"] += 1e9
    return frame


def write_parquet(folder, frame, files=3):
    folder.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False, row_group_size=120)
    return folder


def write_plink(folder, family, samples=500, variants=700):
    """The .bed file, a shuffled table that lacks five of its samples, and the frame that joins the two."""
    from bed_reader import to_bed

    rng = np.random.default_rng(3)
    G = rng.binomial(2, rng.uniform(0.2, 0.5, variants), (samples, variants)).astype(float)
    y = response(rng, (G[:, [4, 300, 650]] - 0.7) @ [1.6, -1.5, 1.5], family)
    G[rng.random(G.shape) < 0.02], G[:, 9], G[:, 10] = np.nan, np.nan, 2
    table = pd.DataFrame(dict(zip(("y", "event"), y if family == "cox" else [y], strict=False))).astype(float)
    table = table.assign(age=rng.normal(50, 9, samples), sex=rng.choice(["f", "m"], samples))[5:]
    properties = {
        "iid": [f"{sample:04}" for sample in range(samples)],
        "pheno": [-9] * 5 + (table.y + 1).tolist(),
        "sid": [f"rs{variant}" for variant in range(variants)],
        "allele_1": ["A"] * variants,
    }
    to_bed(folder / "g.bed", G, properties)
    frame = pd.DataFrame(G, columns=[f"{name}_A" for name in properties["sid"]]).join(table)
    return folder / "g.bed", table.assign(IID=properties["iid"][5:]).sample(frac=1, random_state=0), frame


def assert_same(found, expected, tolerance=1e-6):
    assert found.terms == expected.terms and len(found.terms)
    assert dict(found.shapes) == dict(expected.shapes)
    assert dict(found.coef) == pytest.approx(dict(expected.coef), rel=tolerance, abs=tolerance)
    assert found.intercept == pytest.approx(expected.intercept, rel=10 * tolerance, abs=tolerance)
    assert found.score == pytest.approx(expected.score, rel=tolerance)
