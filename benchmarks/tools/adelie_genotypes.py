"""adelie's lasso on a .bed file, through its own compressed format for genotypes. Prints its cost as JSON.

The path stops once it has twice as many terms as the truth, which favours adelie, and EBIC picks a point of it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import adelie
import numpy as np

from benchmarks.large_data import CAUSES, COUNTS
from benchmarks.tools.usage import measured

THREADS = os.cpu_count()


def convert(folder, samples, variants):
    with measured() as cost:
        packed = np.fromfile(folder / "genotypes.bed", np.uint8, offset=3).reshape(variants, -1)
        calls = np.empty(packed.shape, np.int32)
        for first in range(0, variants, 1000):
            calls[first : first + 1000] = COUNTS.view(np.int32).ravel().take(packed[first : first + 1000])
        adelie.io.snp_unphased(str(folder / "genotypes.snpdat")).write(calls.view(np.int8).T, n_threads=THREADS)
    return cost


def fit(folder, samples, variants):
    with measured() as cost:
        X = adelie.matrix.snp_unphased(adelie.io.snp_unphased(str(folder / "genotypes.snpdat")), n_threads=THREADS)
        y = np.loadtxt(folder / "genotypes.fam", usecols=5)
        state = adelie.grpnet(
            adelie.matrix.standardize(X, n_threads=THREADS), adelie.glm.gaussian(y), n_threads=THREADS,
            progress_bar=False, early_exit=False, exit_cond=lambda state: state.betas[-1].nnz > 2 * CAUSES,
        )  # fmt: skip
        betas = state.betas
        betas.eliminate_zeros()
        scores = samples * np.log(1 - state.devs) + np.diff(betas.indptr) * (np.log(samples) + 2 * np.log(variants))
    return cost | {"terms": [f"rs{variant}_A" for variant in betas[scores.argmin()].indices]}


if __name__ == "__main__":
    given = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    if sys.argv[4:] == ["convert"]:
        print(json.dumps(convert(*given)))
    else:  # the conversion gets a process of its own, so that its memory is counted apart
        conversion = subprocess.check_output([sys.executable, "-m", __spec__.name, *sys.argv[1:], "convert"])
        print(json.dumps(fit(*given) | {"conversion": json.loads(conversion)}))
