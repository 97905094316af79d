"""Credible sets and discoveries, against a posterior that is enumerated by brute force."""

from itertools import product
from math import comb, log

import numpy as np
import polars as pl
import pytest
from outcome_cases import KINDS, draw

import bicsel


def blocks(seed, n=200, p=12, spread=0.15):
    """Columns 0 to 2 are near copies, as are 3 and 4. One of each matters, and so does column 5."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, 1:3], X[:, 4] = X[:, :1] + spread * X[:, 1:3], X[:, 3] + spread * X[:, 4]
    return rng, X, 0.6 * X[:, 1] + 0.5 * X[:, 3] + 0.7 * X[:, 5]


def posterior(X, y):
    (n, p), X, y = X.shape, X - X.mean(axis=0), y - y.mean()
    models, scores = np.array(list(product((False, True), repeat=p))), []
    for model in models:
        d, u = model.sum(), np.sum((y - X[:, model] @ np.linalg.lstsq(X[:, model], y)[0]) ** 2) / (y @ y)
        g = max(n, (1 - u) / d / (u / (n - 1 - d)) - 1) if d else n
        fit = (n - 1) * log(1 + g * u) - (n - 1 - d) * log(1 + g) + 2 * log(g / n)
        scores.append(fit + 2 * log(comb(p, min(d, p // 2))))
    masses = np.exp((min(scores) - np.array(scores)) / 2)
    return models, masses / masses.sum()


def members(table):
    return [[int(name[1:]) for name in own["term"]] for own in table.partition_by("set", maintain_order=True)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("steps", "error"), [(None, 1e-8), (40_000, 0.015)])
def test_each_set_has_its_probability_and_no_member_to_spare(seed, steps, error):
    rng, X, eta = blocks(seed, p=10)
    models, masses = posterior(X, y := eta + rng.standard_normal(200))
    table = bicsel.select(X, y).credible_sets(steps=steps)
    sets = members(table)
    assert len(sets) == 3
    assert len({at for own in sets for at in own}) == len(table)
    for own, rows in zip(sets, table.partition_by("set", maintain_order=True), strict=True):
        assert rows["set_probability"][0] == pytest.approx(masses @ models[:, own].any(axis=1), abs=error)
        assert rows["set_probability"][0] >= 0.95 > masses @ models[:, own[:-1]].any(axis=1) - error
        assert rows["probability"].to_numpy() == pytest.approx(masses @ models[:, own], abs=2 * error)
        assert rows["purity"][0] == pytest.approx(np.abs(np.corrcoef(X[:, own].T)).min())


def test_copies_share_a_set_and_noise_has_none():
    rng, X, eta = blocks(0, p=300)
    X[:, 200] = 3 - X[:, 5]
    selection = bicsel.select(X, eta + rng.standard_normal(200))
    own = selection.credible_sets().filter(pl.col("term").is_in(["x5", "x200"]))
    assert own["set"].n_unique() == 1
    assert own["probability"].to_list() == pytest.approx([0.5, 0.5], abs=0.01)
    assert selection.discoveries().filter(term="x5")["or_one_of"].to_list() == ["x200"]
    nothing = bicsel.select(X, rng.standard_normal(200))
    assert nothing.credible_sets().shape == (0, 5)
    assert len(nothing.discoveries()) == 0


def test_terms_that_are_not_alike_form_no_set():
    """Any nine of these ten columns give the same fit, so that of any two, one is sure to be in."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 10))
    X -= X.mean(axis=1, keepdims=True)
    selection = bicsel.select(X, X @ np.arange(10) + rng.standard_normal(1000))
    assert 0.85 < selection.inclusion()["probability"].max() < 0.95
    assert len(selection.credible_sets()) == 0


def test_sets_cover_the_causes_in_real_genotypes(shared_data):
    X, rng, hits = np.load(shared_data("loci.npz"))["n3"], np.random.default_rng(0), []
    for _ in range(40):
        causes = rng.choice(X.shape[1], 2)
        y = X[:, causes] / X[:, causes].std(axis=0) @ [0.4, -0.3] + rng.standard_normal(len(X))
        hits += [not set(own).isdisjoint(causes) for own in members(bicsel.select(X, y).credible_sets())]
    assert len(hits) > 55
    assert np.mean(hits) > 0.9


def test_rare_variants_with_filled_gaps_lose_no_carriers(shared_data):
    X, rng = np.load(shared_data("loci.npz"))["n3"], np.random.default_rng(0)
    selection = bicsel.select(X, 1.5 * X[:, 351] + rng.standard_normal(len(X)))
    assert not selection.noise.set_aside
    assert "x351" in selection.credible_sets()["term"]


def test_variants_have_their_positions(shared_data):
    bed = shared_data("mice/mice.bed")
    source = bicsel.open_plink(bed)
    y = np.nan_to_num(source.series(4000)) + np.random.default_rng(0).standard_normal(source.rows)
    table = bicsel.select(source, y, exclude="phenotype", dependence="none").credible_sets()
    chromosome, _, _, position, *_ = bed.with_suffix(".bim").read_text().splitlines()[4000].split()
    assert table.filter(term=source.names[4000]).select("chromosome", "position").row(0) == (chromosome, int(position))


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_discoveries_are_the_longest_list_within_the_rate(rate):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((200, 11))
    y = X[:, :8] @ np.linspace(0.1, 0.35, 8) + rng.standard_normal(200)
    models, masses = posterior(X, y)
    chances = np.sort(masses @ models)[::-1]
    chances = chances[((1 - chances).cumsum() / np.arange(1, 12) <= rate) & (chances > 0.5)]
    table = bicsel.select(X, y).discoveries(rate)
    assert len(chances) > 1
    assert table["probability"].to_numpy() == pytest.approx(chances)
    assert table["fdr"][-1] == pytest.approx(1 - chances.mean())


@pytest.mark.parametrize("kind", KINDS)
def test_every_family_names_a_near_copy(kind):
    rng, X, _ = blocks(0, 300, 6, 1e-3)
    y, options = draw(rng, kind, 1.5 * X[:, 3])
    selection = bicsel.select(X, y, **options)
    assert [3, 4] in map(sorted, members(selection.credible_sets()))
    assert selection.discoveries()["size"][0] == 2
    assert selection.record.stand_ins in ({"x3": ("x4",)}, {"x4": ("x3",)})


def test_the_summary_and_the_report_name_the_stand_ins(tmp_path):
    rng, X, eta = blocks(0, spread=0.03)
    selection = bicsel.select(X, eta + rng.standard_normal(200))
    selection.save(tmp_path / "model.json")
    selection.report(tmp_path / "report.html")
    for text in (bicsel.load(tmp_path / "model.json").summary(), (tmp_path / "report.html").read_text()):
        assert "one of 3" in text
        assert "one of 2" in text
        assert "x5 is o" not in text


@pytest.mark.parametrize("call", [lambda s: s.credible_sets(95), lambda s: s.discoveries(0), lambda s: s.averaged(-1)])
def test_bad_settings_are_refused(call):
    _, X, eta = blocks(0)
    with pytest.raises(bicsel.InputError, match="must be"):
        call(bicsel.select(X, eta))
