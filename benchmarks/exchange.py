"""Hands one data set to the workers: raw column-major arrays, and a JSON file that describes them."""

import json
from types import SimpleNamespace

import numpy as np

from benchmarks.criterion import rules


def write(data, folder):
    arrays = {"weights": data.weights, "groups": None if data.groups is None else data.groups.astype(np.int32)}
    arrays |= dict(zip(("event", "y", "start"), data.y[::-1], strict=False)) if data.family == "cox" else {"y": data.y}
    arrays |= {"trials": data.trials, "strata": None if data.strata is None else data.strata.astype(np.int32)}
    if isinstance(data.X, np.ndarray):
        arrays["X"] = data.X.T
    else:
        arrays |= {"values": data.X.data, "indices": data.X.indices, "indptr": data.X.indptr}
    types = {}
    for name, array in arrays.items():
        if array is not None:
            array.tofile(folder / name)
            types[name] = array.dtype.name
    n, p = data.X.shape
    about = {"n": n, "p": p, "family": data.family, "smooth": data.smooth, "arrays": types, **rules(data)}
    about |= {"predictors": data.predictors, "shape": data.shape}
    (folder / "case.json").write_text(json.dumps(about))


def read(folder):
    about = json.loads((folder / "case.json").read_text())
    arrays = {name: np.fromfile(folder / name, dtype) for name, dtype in about["arrays"].items()}
    case = SimpleNamespace(**dict.fromkeys(("weights", "groups", "trials", "strata", "start")) | about | arrays)
    if "X" in arrays:
        case.X = case.X.reshape(case.p, case.n).T
    else:
        from scipy.sparse import csc_matrix

        case.X = csc_matrix((case.values, case.indices, case.indptr), (case.n, case.p))
    return case
