"""Prints the seconds that bicsel or pyfixest takes, warm, on a large table with two absorbed factors."""

import sys
import time

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
worker, firm = rng.integers(100_000, size=1_000_000), rng.integers(1000, size=1_000_000)
shared = rng.standard_normal(100_000)[worker] + rng.standard_normal(1000)[firm]
table = pd.DataFrame((rng.standard_normal((100, len(worker))) + shared / 2).T).add_prefix("x")
formula = f"y ~ {' + '.join(table.columns)} | worker + firm"
table = table.assign(y=table.iloc[:, :10].sum(axis=1) / 10 + shared + rng.standard_normal(len(worker)))
table = table.assign(worker=worker, firm=firm)


def fit(rows):
    if sys.argv[1] == "bicsel":
        import bicsel

        return bicsel.select(rows, "y", absorb=["worker", "firm"]).coef
    import pyfixest

    return pyfixest.feols(formula, rows, vcov="iid", copy_data=False, store_data=False, lean=True).coef()


fit(table[table.worker < 3000])
began = time.perf_counter()
fit(table)
print(time.perf_counter() - began)
