"""The designs of every suite. A batch of error rows is a dict from a group's name to its designs."""

from benchmarks.designs import (
    Design,
    additive,
    factor,
    four_functions,
    giant,
    glm,
    linear,
    paper_example,
    real,
    sparse,
    stacked,
    survey,
)


def row(label, n, p, k, columns="ar", rho=0.5, generator=linear, **more):
    """A design named after its shape."""
    noise = f", sd {more['sd']}" if "sd" in more else ""
    name = f"{label} {n}x{p}, {columns} {rho}, k {k}{noise}".strip()
    return Design(name, generator, n=n, p=p, k=k, columns=columns, rho=rho, **more)


SPEED = [
    row("small", 400, 31, 10, "equi"),
    row("tall", 200_000, 200, 20),
    row("square", 5000, 1000, 30, rho=0.7),
    row("wide", 500, 20_000, 10),
    row("wide-correlated", 500, 20_000, 10, "equi"),
    row("medium", 2000, 300, 15, "blocks", 0.6),
    row("balanced", 1000, 1000, 40),
    row("very-wide", 200, 100_000, 5, rho=0.3),
    row("thin", 500_000, 30, 8, "equi", 0.3),
]

# Each with its criteria and the seconds in which a proof is due (None: no target).
EXACT = [
    (row("", 500, 40, 10, "equi", sd=3), ["bic"], 1),
    (row("", 500, 60, 10, "equi", sd=3), ["bic"], 1),
    (row("", 500, 80, 10, "equi", sd=3), ["bic"], 1),
    (row("", 1000, 100, 40, rho=0.7, sd=5), ["bic"], 1),
    (row("", 1000, 150, 15, sd=2), ["bic"], 1),
    (row("", 2000, 300, 20, sd=2), ["bic"], None),
    (row("", 2000, 500, 20, sd=2), ["ebic", "auto"], 1),
    (row("", 5000, 1000, 30, sd=2), ["ebic", "auto"], 10),
    (Design("diabetes64", real, file="diabetes64.csv"), ["bic"], 60),
]


def _real_data(signal):
    k, tag = (5, "signal") if signal else (0, "null")
    wide = {"n": 500, "p": 2000, "k": k, "rho": 0.0, "size": (0.3, 0.6), "samples": 10}
    return [
        row(f"{tag}: skewed noise, rare indicators", **wide, noise="skewed", margin="rare"),
        row(f"{tag}: skewed noise, skewed columns", **wide, noise="skewed", margin="lognormal"),
        row(f"{tag}: survey weights", **wide, generator=survey),
        row(f"{tag}: growing spread", **wide, noise="growing"),
        row(f"{tag}: 30-level factor", 500, 50, k, generator=factor, share=0.2 if signal else 0.0),
        Design(f"{tag}: beside a giant effect 200x50, k {k}", giant, n=200, p=50, k=k),
        row(f"{tag}: rows twice", *((30, 60, 3) if signal else (12, 60, 0)), rho=0.0, generator=stacked, sd=0.5),
    ]


ERRORS = {
    "standard": [
        *(Design(f"example {e}, n {n}", paper_example, example=e, n=n) for e in (1, 2) for n in (100, 400)),
        row("", 200, 2000, 10, sd=1),
        row("", 200, 2000, 10, sd=2),
        row("", 200, 2000, 10, rho=0.8),
        row("two apart", 200, 2000, 10, rho=0.8, place=2),
        row("", 200, 2000, 10, "equi"),
        row("", 300, 2000, 10, "equi", 0.8),
        row("", 100, 2000, 8, sd=0.5),
        row("", 200, 2000, 0),
        row("t3 noise", 200, 2000, 10, sd=1.5, noise="t3"),
        row("", 300, 100, 30, rho=0.7, sd=1.5),
        row("", 100, 90, 10),
        row("", 150, 1000, 25, rho=0.3, sd=0.5),
    ],
    "further": [
        row("", 200, 1000, 10, "blocks", 0.7),
        row("", 300, 400, 12, "blocks", 0.9),
        row("one block", 200, 500, 8, "blocks", 0.6, place=1),
        row("", 200, 1000, 10, "factors", 0.7),
        row("binary", 200, 1000, 10, margin="binary", sd=1.5),
        row("genotypes", 300, 1000, 12, rho=0.9, margin="genotype", sd=1.5),
        row("lognormal", 200, 1000, 10, margin="lognormal"),
        row("mixed columns", 150, 500, 10, "blocks", margin="mixed"),
        row("dense", 200, 60, 40),
        row("dense", 160, 100, 30, rho=0.3, sd=0.7),
        row("dense", 300, 600, 50, rho=0.3),
        row("masking pairs", 200, 1000, 10, rho=0.8, place="pairs", signs="alternating", size=(1, 1.5)),
        row("masking pairs", 150, 100, 8, rho=0.9, place="pairs", signs="alternating", size=(1, 1.5)),
        row("masking chain", 200, 500, 10, rho=0.7, place=1, signs="alternating"),
        row("one sign", 150, 500, 12, "equi", 0.6, signs="positive"),
        row("weak", 600, 200, 10, size=(0.15, 0.4)),
    ],
    "real data, signal": _real_data(signal=True),
    "real data, null": _real_data(signal=False),
    "pure noise": [
        row("noise", n, p, 0, rho=0.0, samples=10 if p > 10 else 20) for n in (60, 500) for p in (10, 20_000)
    ],
}

# Each with the speed-up over adelie that is due.
ADDITIVE_SPEED = [
    (Design("small 200x1000", four_functions, n=200), 2),
    (Design("large 1000x10000", four_functions, n=1000, p=10_000), 10),
]

_LINES = [(size, "line") for size in (1, -1, 0.8, -0.8, 0.6, 0.6)]
_MIXED = [(1, "line"), (-0.7, "line"), (0.6, "square"), (1.2, "sine"), (1.5, "abs"), (1, "tanh")]
_SKEWED = [(0.5, "line"), (1, "log"), (-0.8, "log"), (2.5, "bump")]
_DISCRETE = [(1, "line"), (-1, "line"), (1.5, "middle"), (0.7, "square")]


def _curves(name, effects, n, **more):
    return Design(f"{name}, n {n}", additive, samples=10, effects=effects, n=n, p=500, **more)


ADDITIVE_ERRORS = {
    "standard": [
        *(
            Design(f"four functions, n {n}, t {t}", four_functions, n=n, t=t)
            for n, t in [(100, 0), (200, 0), (200, 1), (400, 1)]
        ),
        Design("six lines, n 150", additive, effects=_LINES, n=150, rho=0.5),
        Design("lines and curves, n 200", additive, effects=_MIXED, n=200, rho=0.5),
    ],
    "further": [
        _curves("lognormal columns", _SKEWED, 200, rho=0.3, margin="lognormal"),
        _curves("genotype columns", _DISCRETE, 200, rho=0.5, margin="genotype"),
        _curves("blocks 0.8", _MIXED, 200, columns="blocks", rho=0.8),
        _curves("equi 0.6", _MIXED, 200, columns="equi", rho=0.6),
        _curves("weak signal", _MIXED, 300, rho=0.3, sd=2.2),
        _curves("t3 noise", _MIXED, 150, rho=0.5, noise="t3"),
    ],
    "linear truths": [
        row("linear", 200, 500, 8, smooth=True, samples=10),
        row("linear", 100, 50, 5, "equi", smooth=True, samples=10),
        row("linear, mixed columns", 200, 500, 6, margin="mixed", smooth=True, samples=10),
    ],
}

_SIZES = {"binomial": (0.5, 1.5), "poisson": (0.2, 0.5), "cox": (0.3, 0.8)}


def _glm(family, label, *shape, **more):
    return row(f"{family} {label}", *shape, generator=glm, family=family, size=_SIZES[family], samples=10, **more)


GLM_SPEED = [
    _glm(family, *shape) for family in _SIZES for shape in [("wide", 1000, 10_000, 10), ("tall", 20_000, 100, 15)]
]

_HARD = {
    "binomial": [("rare events", 1000, 200, 5, {"intercept": -4.5})],
    "poisson": [("rare events", 1000, 200, 5, {"intercept": -2}), ("overdispersed", 400, 200, 6, {"dispersion": 1})],
    "cox": [("heavy censoring", 500, 200, 5, {"censored": 0.8})],
}
GLM_ERRORS = {
    family: [
        _glm(family, "narrow", 300, 20, 5),
        _glm(family, "wide", 300, 1000, 6),
        _glm(family, "correlated", 400, 200, 6, rho=0.85),
        _glm(family, "blocks", 400, 200, 6, "blocks", 0.6),
        *(_glm(family, *shape, **more) for *shape, more in hard),
    ]
    for family, hard in _HARD.items()
}

SPARSE = [Design("sparse 100000x200000, 0.05%, k 20", sparse, n=100_000, p=200_000, k=20, density=5e-4, size=(1, 2))]
