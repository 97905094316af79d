"""The functions that select again and again."""

from typing import Any

from bicsel.api.select import table_of
from bicsel.criteria import CV, as_criterion
from bicsel.inference.effect import double_selection
from bicsel.inference.evaluate import held_out_errors, how_held_out
from bicsel.inference.stability import selection_frequencies
from bicsel.inference.study import Study
from bicsel.options.options import Options
from bicsel.output.frames import to_frame
from bicsel.output.results import Effect, Evaluation
from bicsel.support import parallel, require_count, require_number

MOST_REPEATS = 100_000


def stability(X: Any, y: Any, *, samples: int = 100, fraction: float = 0.5, seed: int = 0, **options: Any) -> Any:
    """A table of the share of subsamples in which each term is selected. `X`, `y` and `options` are as for `select`.

    Args:
        samples: The number of subsamples.
        fraction: Each one's share of the rows, drawn without replacement.
        seed: Of the draws. The result does not depend on the number of cores.
    """
    require_count("samples", samples, 1, MOST_REPEATS)
    require_number("fraction", fraction, 0, 1)
    study = _study(X, y, options, seed)
    return to_frame(selection_frequencies(study, samples, fraction, seed), study.table.library)


def evaluate(X: Any, y: Any, *, folds: int = 10, repeats: int = 1, seed: int = 0, **options: Any) -> Evaluation:
    """How well `select(X, y, **options)` predicts rows that it has not seen, beside a model with no terms.

    Args:
        folds: The number of parts into which the rows are split. The selection is made anew without each.
        repeats: How often to split them.
        seed: Of the splits.
    """
    require_count("folds", folds, 2)
    require_count("repeats", repeats, 1, MOST_REPEATS)
    study = _study(X, y, options, seed)
    (table, by_fold, unseen, fold_of), library = held_out_errors(study, folds, repeats, seed), study.table.library
    metrics, baseline = (dict(zip(table["measure"], table[part], strict=True)) for part in ("model", "baseline"))
    explained = 1 - table["model"][0] / table["baseline"][0] if table["baseline"][0] > 0 else 0.0
    return Evaluation(
        to_frame(table, library), to_frame(by_fold, library), metrics, baseline, explained,
        float(by_fold["size"].mean()), unseen, study.family.words.explained is not None, how_held_out(study),
        fold_of,
    )  # fmt: skip


def effect(X: Any, y: Any, term: str | int, *, level: float = 0.95, **options: Any) -> Effect:
    """One term's effect on `y`, by double selection of its controls. `X`, `y` and `options` are as for `select`.

    Args:
        term: A column's name or position, a group's label, or a pair such as "a:b".
            It need not be one that `select` would choose.
        level: The interval's coverage.
    """
    require_number("level", level, 0, 1)
    study = _study(X, y, options)
    with parallel.using(study.options.threads):
        name, table, controls, notes = double_selection(study, term, level)
    return Effect(name, to_frame(table, study.table.library), controls, level, tuple(notes))


def _study(X: Any, y: Any, given: dict[str, Any], seed: int | None = None) -> Study:
    if seed is not None:
        require_count("seed", seed, 0)
        if isinstance(as_criterion(given.get("criterion", "auto")), CV):
            given = given | {"seed": seed}
    options = Options.of(given)
    return Study(table_of(X, y, options), options)
