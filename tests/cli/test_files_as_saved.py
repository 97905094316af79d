"""Ordinary files that are easy to misread give the clean file's result, or a message that names the cause."""

import csv
import datetime
import io
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import bicsel

ROWS = 120


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(10, 20, (2, ROWS)).round(2)
    return pd.DataFrame({"a": a, "b": b, "y": (2 * a + rng.normal(size=ROWS)).round(2)})


@pytest.fixture
def selected(command, tmp_path):
    def selected(content, *flags, name="t.csv", status=0):
        if content is not None:
            (tmp_path / name).write_text(content if isinstance(content, str) else content.to_csv(index=False))
        done = command("select", name, "--response", "y", "--json", *flags, status=status)
        return done.err if status else json.loads(done.out)

    return selected


def drawn(*labels):
    return np.random.default_rng(1).choice(labels, ROWS)


def test_predict_gives_a_line_to_a_row_of_gaps(table, command, tmp_path):
    bicsel.select(table, "y").save(tmp_path / "m.json")
    (tmp_path / "new.csv").write_text("a,rating\n10,Good\nNA,NA\n20,Poor\n,\n30,Average\n")
    found = pd.read_csv(io.StringIO(command("predict", "m.json", "new.csv").out), skip_blank_lines=False).prediction
    assert found.to_list() == pytest.approx([20, np.nan, 40, np.nan, 60], abs=1, nan_ok=True)


@pytest.mark.parametrize("label", ["All stores", "Summe", ""])
def test_a_row_of_sums_is_known_by_its_values(table, selected, label):
    table["store"] = [f"S{row}" for row in range(ROWS)]
    clean = selected(table)
    table.loc[ROWS] = [*table[["a", "b", "y"]].sum().round(2), label]
    assert selected(table)["coef"] == clean["coef"]


def test_a_firm_called_total_stays(table, selected):
    assert selected(table.assign(firm=[*(f"F{row}" for row in range(ROWS - 1)), "Total"]))["rows_used"] == ROWS


def test_ditto_marks_swallow_no_rows(table, selected):
    table["remark"] = np.where(np.isin(np.arange(ROWS), [20, 80]), "DITTO", "fine")
    text = table.to_csv(sep="\t", index=False).replace("DITTO", '"')
    assert "quot" in selected(text, name="t.tsv", status=2)


@pytest.mark.parametrize(
    ("labels", "levels"),
    [
        (["1", "2", "1,3", "2,3"], 4),  # tick all that apply
        (["Lyon", "Nice", "NICE"], 2),
        (["Lyon", "Nice", "<b>Nice</b>&nbsp;", "\x1b[32mLyon\x1b[0m", "Nice."], 2),
        (["<5", ">5", "A", "A*", "<none>", "<all>"], 6),
        (["NA", "None", "null"], 3),
        (["0117", "117", "0200"], 3),
    ],
)
def test_labels_make_a_factor(table, selected, labels, levels):
    found = selected(table.assign(g=drawn(*labels)), "--keep", "g")
    assert (found["shapes"]["g"], len(found["coef"]), found["rows_used"]) == ("factor", levels, ROWS)


def test_a_label_with_a_second_line_is_pointed_out(table, selected):
    table["g"] = ["Nice\n(moved)", *drawn("Lyon", "Nice")[1:]]
    assert "'Nice (moved)' only in row 1" in " ".join(selected(table)["notes"])


def test_a_bare_na_among_quoted_labels_is_a_gap(table, selected):
    table["sex"] = drawn('"F"', '"M"', '"F"', '"M"', "NA")
    text = '"a","b","y","sex"\n' + "".join(",".join(map(str, row)) + "\n" for row in table.to_numpy())
    assert selected(text, "--keep", "sex", "--missing", "drop")["rows_used"] == (table.sex != "NA").sum()


def test_names_in_another_case(table, selected):
    assert selected(table.rename(columns=str.upper))["terms"] == ["A"]


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d %B %y"])
def test_two_digit_years_lie_in_the_past(table, selected, spelling):
    born = pd.Timestamp("1945-01-13") + pd.to_timedelta(np.arange(ROWS) * 7919 % 20_000, unit="D")
    table["y"] += (born - born.min()).days / 1000
    assert selected(table.assign(born=born.strftime(spelling)))["coef"] == selected(table.assign(born=born))["coef"]


def test_codes_for_missing_values(table, selected):
    gaps = table.assign(a=table.a.mask(table.index < 4), y=table.y.mask(table.index > 116))
    coded = gaps.assign(a=gaps.a.fillna(-9), y=gaps.y.astype(object).fillna("unknown"))
    assert selected(coded, "--missing-values=-9,unknown")["coef"] == selected(gaps)["coef"]


def test_a_workbook_with_errors_a_dash_among_durations_and_a_bad_sheet(table, selected, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_row(0, 0, [*table, "wait"])
        for row, values in enumerate(table.to_numpy(), 1):
            sheet.write_row(row, 0, values)
            sheet.write_datetime(row, 3, datetime.timedelta(hours=row % 50), hours)
        sheet.write_formula(5, 0, "=nothing()", None, "#NAME?")
        sheet.write(9, 3, "-")
        book.add_worksheet().write_formula(0, 0, "=nothing()", None, "#SPILL!")
    found = selected(None, "--keep", "wait", "--missing", "drop", name="t.xlsx")
    assert (found["rows_used"], found["shapes"]) == (ROWS - 2, {"a": "linear", "wait": "linear"})


def test_spss_durations_past_a_day(table, selected, tmp_path):
    hours = np.random.default_rng(1).choice([1.0, 25.0, 49.0], ROWS)  # all one time of day
    table = table.assign(stay=3600 * hours, y=table.y + hours)
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_format={"stay": "TIME8"})
    in_days = table.assign(stay=hours / 24)
    assert selected(None, name="t.sav")["coef"] == pytest.approx(selected(in_days)["coef"])


def test_awkward_names_keep_their_coefficients(table, tmp_path):
    table = table.assign(g=drawn("a", "b"), **{"g[b]": table.b**2, "one\r=two": np.log(table.b)})
    selection = bicsel.select(table, "y", keep=["g", "g[b]", "one\r=two"], exclude="b")
    assert len(selection.coef) == 4
    bicsel.export(selection.tidy(), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert [row["name"] for row in csv.DictReader(file)][1:] == list(selection.coef)


def test_a_delta_table_is_refused(table, selected, tmp_path):
    (tmp_path / "lake" / "_delta_log").mkdir(parents=True)
    table.to_parquet(tmp_path / "lake" / "part.parquet")
    assert "Delta" in selected(None, name="lake", status=2)


def test_variables_in_rows_are_joined_to_their_samples(table, selected, tmp_path):
    table = table.assign(c=np.sqrt(table.b), sample=[f"s{row}" for row in range(ROWS)]).set_index("sample")
    table[["y"]][::-1].to_csv(tmp_path / "samples.csv")
    genes = table.drop(columns="y").T.rename_axis("gene").to_csv()
    assert selected(genes, "--transpose", "--table", "samples.csv")["coef"] == pytest.approx(selected(table)["coef"])
    assert "--transpose" in selected(genes, "--table", "samples.csv", status=2)


def test_a_table_is_joined_by_id_and_not_by_place(table, selected, tmp_path):
    table["id"] = [f"p{row}" for row in range(ROWS)]
    table[["id", "y"]].sample(frac=1, random_state=0).to_csv(tmp_path / "outcomes.csv", index=False)
    joined = selected(table.drop(columns="y"), "--table", "outcomes.csv")
    assert joined["coef"] == pytest.approx(selected(table)["coef"])


def test_a_vcf_gets_the_command_that_converts_it(selected):
    assert "plink" in selected("##fileformat=VCFv4.2\n", name="g.vcf", status=2).lower()
