"""Held-out error and model size on real data: the default, criterion "cv", and scikit-learn's cross-validated lasso.

    python examples/held_out.py FOLDER [NAME ...]

FOLDER holds the files named below, which are not ours to ship. All three fits use the same ten folds.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bicsel

FOLDS = 10
DATA = {  # the response, and the family
    "hitters.csv": ("Salary", "gaussian"),
    "prostate.csv": ("lpsa", "gaussian"),
    "diabetes10.csv": ("y", "gaussian"),
    "diabetes64.csv": ("y", "gaussian"),
    "bank_design.csv": ("Salary", "gaussian"),
    "ames.csv": ("Sale_Price", "gaussian"),
    "eyedata.csv": ("y", "gaussian"),
    "trim32.csv": ("y", "gaussian"),
    "riboflavin.csv.gz": ("y", "gaussian"),
    "saheart.csv": ("chd", "binomial"),
    "biochemists.csv": ("art", "poisson"),
    "veteran.csv": (("time", "status"), "cox"),
}


def peer(data: pl.DataFrame, response: str, family: str, fold_of: np.ndarray) -> tuple[float, float]:
    """The mean loss, and the mean number of input columns with any nonzero coefficient."""
    y, predictors = data[response].to_numpy(), data.drop(response)
    blocks = [(column.to_dummies() if column.dtype == pl.String else column.to_frame()) for column in predictors]
    X = np.hstack([block.to_numpy() for block in blocks]).astype(float)
    owners = np.repeat(range(len(blocks)), [block.width for block in blocks])
    predicted, sizes, inner = np.empty(len(y)), [], KFold(FOLDS, shuffle=True, random_state=0)
    for fold in range(FOLDS):
        held = fold_of == fold
        if family == "gaussian":
            lasso = LassoCV(cv=inner, eps=1e-2 if X.shape[1] > len(X) else 1e-3)  # where glmnet ends its path
        else:
            lasso = LogisticRegressionCV(Cs=30, l1_ratios=(1,), solver="saga", scoring="neg_log_loss", cv=inner)
        with warnings.catch_warnings(action="ignore"):
            model = make_pipeline(StandardScaler(), lasso).fit(X[~held], y[~held])
        predicted[held] = model.predict(X[held]) if family == "gaussian" else model.predict_proba(X[held])[:, 1]
        sizes.append(len(set(owners[lasso.coef_.ravel() != 0])))
    return (mean_squared_error if family == "gaussian" else log_loss)(y, predicted), float(np.mean(sizes))


def compare(path: Path) -> dict[str, str]:
    response, family = DATA[path.name]
    data = pl.read_csv(path, infer_schema_length=None).drop("train", strict=False)
    ours = [bicsel.evaluate(data, response, family=family, criterion=name, folds=FOLDS) for name in ("auto", "cv")]
    fold_of = ours[0].fold_of - 1
    measure = {"gaussian": "mse", "binomial": "log_loss", "poisson": "deviance", "cox": "concordance"}[family]

    def cell(loss: float, size: float | None = None) -> str:
        loss = loss**0.5 if measure == "mse" else loss
        return (f"{loss:,.0f}" if loss >= 100 else f"{loss:#.3g}") + ("" if size is None else f" ({size:.1f})")

    has_peer = family in ("gaussian", "binomial")
    return {
        "data": path.name.partition(".")[0],
        "rows x columns": f"{len(data):,} x {data.width - np.size(response):,}",
        "measure": {"mse": "RMSE", "log_loss": "log loss"}.get(measure, measure),
        "no terms": cell(ours[0].baseline[measure]),
        "default": cell(ours[0].metrics[measure], ours[0].size),
        'criterion="cv"': cell(ours[1].metrics[measure], ours[1].size),
        "scikit-learn lasso": cell(*peer(data, response, family, fold_of)) if has_peer else "none",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=DATA, help="The files to use (default: all).")
    arguments = parser.parse_args()
    print(bicsel.format_table(pl.DataFrame([compare(arguments.folder / name) for name in arguments.names])))


if __name__ == "__main__":
    main()
