"""Prints what knockpy discovers at a rate of 0.1 in each sample of a file, by MVR knockoffs and the lasso."""

import json
import sys

import numpy as np
from knockpy import KnockoffFilter, knockoffs, smatrix

data, found = np.load(sys.argv[1]), []
np.random.seed(0)
places = np.arange(data["X"].shape[2])
Sigma = data["rho"] ** np.abs(places - places[:, None])
S = smatrix.compute_smatrix(Sigma, method="mvr")
for X, y in zip(data["X"], data["y"], strict=True):
    sampler = knockoffs.GaussianSampler(X, mu=np.zeros(len(places)), Sigma=Sigma, S=S)
    found.append(np.flatnonzero(KnockoffFilter(fstat="lasso", ksampler=sampler).forward(X, y, fdr=0.1)).tolist())
print(json.dumps(found))
