"""Every way of saving one table gives that table."""

import bz2
import datetime
import gzip
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

import bicsel
from bicsel import InputError
from bicsel.io.formats.options import FileOptions
from bicsel.io.formats.reader import File

TABLE = {
    "Año": [1200.5, -3.25, 14000.0, 7.0],
    "town": ["Crème", "None", "a, b", "NA"],
    "n": [1.0, None, 3.0, 4.0],
}
CLEAN = 'Año,town,n\n1200.5,Crème,1\n-3.25,None,\n14000,"a, b",3\n7,NA,4\n'
SEMICOLONS = "Año;town;n\n1200,5;Crème;1\n-3,25;None;\n14000;a, b;3\n7;NA;4\n"
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "comments": f"# made by hand, twice, in May\n# checked\n{CLEAN}".encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "semicolons": SEMICOLONS.encode(),
    "thousands points": SEMICOLONS.replace("1200", "1.200").replace("14000", "14.000").encode(),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("14000", '"14,000"').encode(),
    "money": CLEAN.replace("1200.5", "$1200.50").replace("-3.25", "($3.25)").encode(),
    "tabs": SEMICOLONS.replace(";", "\t").encode(),
    "spaces": 'Año    town n\n 1200.5 Crème  1\n-3.25 None NA\n14000 "a, b" 3 \n7 NA 4\n'.encode(),
    "title": f"Survey, second wave\n\nExported by,Ann\n{CLEAN}".encode(),
    "units": CLEAN.replace("n\n", "n\nkg,,count\n", 1).encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n").encode(),
    "padded": b' A\xc3\xb1o , town , n \n1200.5 , Cr\xc3\xa8me, 1\n-3.25, None, \n14000, "a, b", 3\n7, NA, 4\n',
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "total": f"{CLEAN}15204.25,Total,8\n".encode(),
    **{f"mark {mark}": CLEAN.replace("None,", f"None,{mark}").encode() for mark in ("NA", ".", "#N/A")},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", as_text=(), **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return contents(tmp_path / name, as_text, **options)

    return read


def contents(path, as_text=(), **options):
    return File(path, FileOptions(**options), as_text).open().frame.to_dict(as_series=False)


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_text(read, form):
    found = read(SAVED[form])
    assert found | {"town": [label.strip() for label in found["town"]]} == TABLE  # `select` trims labels


def test_zip_and_parquet(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("inner/data.csv", CLEAN)
    pl.DataFrame(TABLE).write_parquet(tmp_path / "data[1].parquet")
    assert contents(tmp_path / "data.zip") == contents(tmp_path / "data[1].parquet") == TABLE


@pytest.mark.parametrize(("late", "value"), [("2.5", 2.5), ("NA", None), ('"1,200.5"', 1200.5)])
def test_a_late_surprise(read, late, value):
    assert read("a,b\n" + "1,2\n" * 50_000 + f"{late},2\n")["a"][-2:] == [1, value]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["°C", "£", "µg/l", "é", "Größe", "±x"])
def test_short_files_are_not_garbled(read, encoding, label):
    for rows in 1, 2, 3, 30:
        assert read(("y,a\n" + f"1.5,{label}\n" * rows).encode(encoding))["a"] == [label] * rows


def test_a_late_accent(read):
    assert read(("a,b\n" + "1,x\n" * 50_000 + "2,Año\n").encode("cp1252"))["b"][-1] == "Año"


def test_row_names_from_r(read):
    expected = {"Unnamed: 0": ["p", "q"], "a": [1, 3], "b": [2, 4]}
    assert read('"","a","b"\n"p",1,2\n"q",3,4\n') == read('"a" "b"\n"p" 1 2\n"q" 3 4\n') == expected


def test_awkward_but_ordinary_tables(read):
    assert read("y,400,410\n1,2,3\n") == {"y": [1], "400": [2], "410": [3]}
    assert read("body mass\n1\n\n3\n") == {"body mass": [1, None, 3]}
    assert read("home town\nNew York\nSan Diego\nOslo\n") == {"home town": ["New York", "San Diego", "Oslo"]}
    assert read("dose\n1,5\n2,25\n", decimal="comma", separator=";") == {"dose": [1.5, 2.25]}
    assert read('size,n\n5" nail,2\n"two\nlines",3\n') == {"size": ['5" nail', "two\nlines"], "n": [2, 3]}
    assert read('n,size\n1,5" nail\n2,pin\n3,6" nail\n')["size"] == ['5" nail', "pin", '6" nail']
    assert read("ok,n\nTRUE,1\nfalse,2\nNA,3\n")["ok"] == [True, False, None]
    assert read("v,n\n1.10,1\n1.1,2\n", as_text=["v*"])["v"] == ["1.10", "1.1"]
    assert read("grade,n\nGood,1\nAverage,2\nGood,1\nAverage,2\n")["n"] == [1, 2, 1, 2]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024-01-31T00:00:00Z", "2024-02-01T02:00:00+02:00"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/24", "2/1/24"),
        ("31.01.2024 00:00", "01.02.2024 00:00"),
        ("31 Jan 2024", "1 February 2024"),
        ("31JAN2024", "01FEB2024"),
        ('"Jan 31, 2024"', '"Feb 1, 2024"'),
    ],
)
def test_dates(read, cells):
    days = read("day,n\n" + "".join(f"{cell},1\n" for cell in cells))["day"]
    assert days == [datetime.datetime(2024, 1, 31), datetime.datetime(2024, 2, 1)]


def test_two_readings_need_a_flag_but_only_if_the_column_is_used(read):
    text = 'y,pay,day,a\n1,"1,234",01/02/2024,5\n2,"2,500",03/02/2024,7\n3,"3,000",03/02/2024,4\n'
    for other, message in ("day", "'1,234' in row 1.*--decimal"), ("pay", "'01/02/2024' in row 1.*--date-order"):
        with pytest.raises(InputError, match=message):
            bicsel.select(read(text), "y", exclude=other)
    assert bicsel.select(read(text), "y", exclude=["pay", "day"]).rows_used == 3
    assert read(text, decimal="point")["pay"][0] == 1234
    assert read(text, decimal="comma")["pay"][0] == 1.234
    assert read(text.replace(",5\n", ",5.5\n"))["pay"][0] == 1234
    assert [read(text, date_order=order)["day"][0].month for order in ("dmy", "mdy")] == [2, 1]


def test_flags_override(read):
    assert read("1:2\n3:4\n", separator=":", header_row=0) == {"x0": [1, 3], "x1": [2, 4]}
    assert read("p,q\na,b\n1,2\n", header_row=2) == {"a": [1], "b": [2]}
    assert read("щи,n\nЖили,1\n".encode("koi8-r"), encoding="koi8-r") == {"щи": ["Жили"], "n": [1]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (" \n\n", {}, "empty"),
        (b"\xef\xbb\xbf", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b,a \n1,2,3\n", {}, "1 and 3 are both named 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "Line 3 has 3 fields"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "Line 3 has 2 fields"),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, "line 3.*stray quote"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "line 3.*stray quote"),
        ("a;b\n950;1\n1.234;2\n", {}, "'1.234' has two readings"),
        (CLEAN.encode("utf-16-le"), {}, "utf-16-le"),
        (CLEAN, {"sheet": "x"}, "--sheet has no effect"),
        (CLEAN, {"encoding": "klingon"}, "--encoding"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"header_row": 99}, "has 5 rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "Cannot unpack"),
        *((CLEAN, {"format": kind}, "Cannot read") for kind in ("excel", "parquet", "stata", "spss", "sas")),
    ],
)
def test_bad_files_are_named(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_workbook_with_a_cover_a_title_and_margins(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        book.add_worksheet("Cover").write_row(0, 0, ["About", 1])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Survey")
        for index, (name, values) in enumerate({**TABLE, "tiny": [1.5e-12, ".", 2.5e-12, 1 / 3]}.items(), 1):
            sheet.write_column(3, index, [name, *values])
    expected = TABLE | {"tiny": [1.5e-12, None, 2.5e-12, pytest.approx(1 / 3, rel=1e-15)]}
    assert contents(tmp_path / "data.xlsx") == contents(tmp_path / "data.xlsx", sheet="2", header_row=4) == expected
    with pytest.raises(InputError, match="sheets are 'Cover', 'Data'"):
        contents(tmp_path / "data.xlsx", sheet="Date")


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt"])
def test_statistical_packages(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    frame = pd.DataFrame({"a": [1.5, np.nan, 3], "dose": [2, 1, 2], "town": ["x", "y", "x"]})
    if suffix == "xpt":
        pyreadstat.write_xport(frame, path)
    else:
        getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels={"dose": {1: "low", 2: "high"}})
        assert File(path, FileOptions()).open().frame["dose"].dtype == pl.Enum(["low", "high"])
    options = {} if suffix == "xpt" else {"value_labels": False}
    assert contents(path, **options) == {"a": [1.5, None, 3], "dose": [2, 1, 2], "town": ["x", "y", "x"]}


def test_a_missing_library_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(InputError, match="pip install fastexcel"):
        read(CLEAN, "data.xlsx")
