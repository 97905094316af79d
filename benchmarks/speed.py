"""The speed suites: which jobs run on each design, and what bicsel owes against which of them."""

from benchmarks import rows
from benchmarks.race import Entry, race
from benchmarks.workers import Job

ABESS = [Entry(Job("abess", "every size"), "abess"), Entry(Job("abess", "golden section", {"golden": True}), "abess")]


def _own(label, targets, **settings):
    return Entry(Job("bicsel", label, settings), targets=targets)


def _path(label, targets, **settings):
    """A path under the peers' criterion and under the default one."""
    return [_own(f"{label}, EBIC", targets, criterion="ebic", **settings), _own(label, targets, **settings)]


def _adelie(run, field, gram=False):
    """A second thread helps adelie on some shapes and hurts on others, so both run."""
    jobs = [Job("adelie", f"{field}, threads {t}", {"threads": t}) for t in sorted({1, run.pool.threads})]
    return [Entry(job, field) for job in jobs + [Job("adelie", f"{field}, Gram", {"gram": True})] * gram]


def _lasso(run, gram=False):
    glmnet = Entry(Job("glmnet", "lasso"), "lasso")
    return [glmnet, *_adelie(run, "lasso", gram), *_path("lasso", {"lasso": 2}, method="lasso")]


def gaussian(run):
    for design in rows.SPEED:
        entries = [
            Entry(Job("sklearn", "lasso"), "lasso"),
            *_lasso(run, gram=design.settings["n"] > design.settings["p"]),
            _own("lasso, EBIC, C order", {"lasso": 2}, method="lasso", criterion="ebic", order="C"),
            _own("lasso, EBIC, float32", {"lasso": 2}, method="lasso", criterion="ebic", dtype="float32"),
            *_path("adaptive lasso", {"lasso": 2}, given_initial=True),
            _own("adaptive lasso with its first fit", {"lasso": None}, method="adaptive-lasso"),
        ]
        for method in ("scad", "mcp"):
            entries += [Entry(Job(tool, method, {"method": method}), method) for tool in ("grpreg", "skglm")]
            entries += _path(method, {method: 5}, method=method)
        targets = {"abess": 3, "lasso": None if design.name.startswith("small") else 1}
        entries += [*ABESS, _own("default", targets)]
        entries += [_own("default, C order", targets, order="C"), _own("default, float32", targets, dtype="float32")]
        race(run, design, entries, limit=2)


def exact(run):
    for design, criteria, seconds in rows.EXACT:
        leaps = [Entry(Job("leaps", "bic"), "leaps")] if design.settings.get("p") == 40 else []
        settings = {"method": "subset", "time_limit": max(seconds or 0, 10)}
        entries = [
            Entry(
                Job("bicsel", f"subset, {c}", settings | {"criterion": c}),
                "",
                {"leaps": 1000} if leaps else {},
                seconds,
            )
            for c in criteria
        ]
        race(run, design, leaps + entries, limit=60, criterion=criteria[0])


def additive(run):
    for design, factor in rows.ADDITIVE_SPEED:
        targets = {"group lasso": factor}
        entries = [
            *_adelie(run, "group lasso"),
            Entry(Job("grpreg", "group lasso", {"method": "lasso", "size": 6}), "group lasso"),
            _own("default", targets),
            _own(
                "adaptive lasso, semiparametric BIC", targets, method="adaptive-lasso", criterion="semiparametric-bic"
            ),
        ]
        race(run, design, entries, limit=30)


def glm(run):
    for design in rows.GLM_SPEED:
        race(run, design, [*_lasso(run), *ABESS, _own("default", {"abess": 3})], limit=4)


def sparse(run):
    for design in rows.SPARSE:
        race(run, design, _lasso(run), limit=30)
