"""Table 1 of Wang, Li and Leng (2009), from the bank salary data of Albright, Winston and Zappe (1999).

    python examples/table1.py bank_raw.csv [--published table1.csv]

The data is not ours to ship. It has the columns EducLev, JobGrade, YrHired, YrBorn, Gender, YrsPrior, PCJob and Salary.
"""

import argparse
import math

import polars as pl

import bicsel

KNOTS = {"YrsExp": (6, 8, 10, 12, 15), "Age": (32, 35, 37, 42, 46)}
SHOWN = 11  # the paper leaves out the splines' coefficients


def design(raw: pl.DataFrame) -> pl.DataFrame:
    """Fan and Peng's (2004): indicators, and a quadratic spline each of experience and age in 1995."""
    raw = raw.with_columns(Age=95 - pl.col("YrBorn"), YrsExp=95 - pl.col("YrHired") + pl.col("YrsPrior"))
    columns = {"Female": pl.col("Gender") == "Female", "PcJob": pl.col("PCJob") == "Yes"}
    columns |= {f"Ed{level}": pl.col("EducLev") == level for level in range(1, 5)}
    columns |= {f"Job{grade}": pl.col("JobGrade") == grade for grade in range(1, 6)}
    for name, knots in KNOTS.items():
        columns |= {name: pl.col(name), f"{name}_sq": pl.col(name) ** 2}
        columns |= {f"{name}_k{knot}": (pl.col(name) - knot).clip(0) ** 2 for knot in knots}
    return raw.filter(pl.col("Age") <= 60, pl.col("YrsExp") <= 30).select(**columns, Salary="Salary").cast(pl.Float64)


def table1(data: pl.DataFrame) -> pl.DataFrame:
    names = data.columns[:-1]
    criteria = {"gcv": "gcv", "bic": bicsel.ModifiedBIC(cn=math.log(math.log(data.width)))}  # d counts the intercept
    fits = {"ols": bicsel.select(data, "Salary", keep=names)}
    for label, method in (("alasso", "adaptive-lasso"), ("scad", "one-step-scad")):
        for name, criterion in criteria.items():
            fits[f"{label}_{name}"] = bicsel.select(data, "Salary", method=method, criterion=criterion)
    columns = {label: [fit.coef.get(name, 0.0) for name in names[:SHOWN]] for label, fit in fits.items()}
    return pl.DataFrame({"term": names[:SHOWN], **columns})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="The raw bank data, as CSV.")
    parser.add_argument("--published", help="The paper's table as CSV, with this script's columns, to compare with.")
    arguments = parser.parse_args()
    data = design(pl.read_csv(arguments.data, infer_schema_length=None))
    table = table1(data)
    with pl.Config(float_precision=3, tbl_rows=SHOWN, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True,
                   tbl_hide_dataframe_shape=True):  # fmt: skip
        print(table, end="\n\n")
    if arguments.published:
        published = pl.read_csv(arguments.published)
        gaps = {name: [(table[name] - published[name]).abs().max()] for name in table.columns[1:]}
        print(f"Largest difference from the paper\n\n{bicsel.format_table(gaps)}")
    print(bicsel.effect(data, "Salary", "Female"))


if __name__ == "__main__":
    main()
