"""Problems drawn at random over family, size, columns, terms, truth, noise, weights and gaps."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from benchmarks.broad.case import NOISES, Case, pick, respond, signal

COLUMNS = ("normal", "correlated", "lognormal", "indicators", "genotypes", "mixed", "designed")
EXTRAS = ("none",) * 5 + ("factors", "groups", "curves", "gaps", "survey weights", "precisions", "wild cell", "giant")


def drawn_case(seed):
    random = np.random.default_rng(seed)
    family = pick(random, ("gaussian", "gaussian", *NOISES))
    noise, columns, extra = pick(random, NOISES[family]), pick(random, COLUMNS), pick(random, EXTRAS)
    if extra in ("precisions", "giant") and (family != "gaussian" or noise in ("costs", "rounded", "mistyped")):
        extra = "none"
    if extra == "survey weights" and family == "matched":
        extra = "none"
    n, p = (int(np.exp(random.uniform(np.log(low), np.log(high)))) for low, high in ((12, 2500), (3, 1200)))
    values = _columns(columns, n, p, random)
    n, p = values.shape
    X = pd.DataFrame(values, columns=[f"x{j}" for j in range(p)])
    case = Case(f"drawn {seed[-1]}", X, None, family, [], {})
    terms = _terms(case, extra, random)
    truth = pick(random, ("none", "sparse", "sparse", "dense"))
    room = n / {"gaussian": 3, "multinomial": 24, "matched": 24}.get(family, 12) / case.block(terms[0]).shape[1]
    most = int(min(len(terms), max(room / (np.log(p) if p > room else 1), 1)))
    count = {"none": 0, "sparse": random.integers(1, min(most, 6) + 1), "dense": min(most, 120)}[truth]
    case.truth = [terms[at] for at in random.choice(len(terms), count, replace=False)]
    eta = signal(case, random)
    if family != "gaussian" or noise == "costs":  # more would be near separation
        eta /= max(eta.std() / 2, 1)
    spread = (values[:, 0] - values[:, 0].mean()) / (values[:, 0].std() + 1e-300)
    respond(case, noise, eta, spread, random)
    _spoil(case, extra, eta, random)
    size = "n under 40" if n < 40 else "more columns than rows" if p > n else "more rows than columns"
    case.kinds = {"Family": family, "Noise": f"{family}, {noise}", "Columns": columns, "Extra": extra}
    case.kinds |= {"Size": size, "Truth": truth}
    return case


def _columns(kind, n, p, random):
    if kind == "designed":
        n = 2 ** int(np.clip(np.log2(n), 4, 8))
        return hadamard(n)[random.permutation(n), 1 : min(p, n - 4) + 1].astype(float)
    if kind == "mixed":
        return np.hstack([_columns(part, n, p // 5 + 1, random) for part in COLUMNS[:5]])
    values = random.normal(size=(n, p))
    if kind in ("correlated", "genotypes"):
        rho = random.uniform(0.4, 0.9)
        for j in range(1, p):
            values[:, j] = rho * values[:, j - 1] + np.sqrt(1 - rho**2) * values[:, j]
    if kind == "genotypes":
        return (values > random.uniform(0, 1.3, p)) + (random.random((n, p)) < 0.2) * 1.0
    if kind == "indicators":
        return (random.random((n, p)) < np.exp(random.uniform(np.log(0.01), np.log(0.3), p))) * 1.0
    return np.exp(values) if kind == "lognormal" else values


def _terms(case, extra, random):
    X = case.X
    names = [name for name in X if X[name].nunique() > 1] or list(X)
    if extra == "factors":
        for name in names[:30:2]:
            X[name] = [f"l{level}" for level in random.integers(0, random.integers(3, 4 + len(X) // 25), len(X))]
    if extra == "curves":
        case.options["smooth"] = [name for name in names[:40] if X[name].nunique() > 20]
    if extra == "groups":
        width = random.integers(2, 3 + min(len(X) // 10, 20))
        case.options["groups"] = {name: f"g{min(at, max(len(X.T) - 2, 0)) // width}" for at, name in enumerate(X)}
        return sorted(set(case.options["groups"].values()))
    return names


def _spoil(case, extra, eta, random):
    n, X = len(eta), case.X
    if extra in ("survey weights", "precisions"):
        case.options["weights"] = weights = random.lognormal(0, random.uniform(0.3, 1.5), n)
        if extra == "precisions":
            case.y = eta + (case.y - eta - np.mean(case.y - eta)) * np.sqrt(weights.mean() / weights)
    elif extra == "gaps":
        case.X = X.mask(random.random(X.shape) < random.uniform(0.005, 0.06))
    elif extra == "wild cell":
        case.clean, name = X.copy(), (case.truth or list(X))[0]
        X.loc[random.integers(n), name] = 999 * (X[name].abs().max() + 1)
    elif extra == "giant" and case.truth:
        case.y = case.y + X[case.truth[0]].to_numpy() * 10 ** random.uniform(2, 6)
