"""Dependent rows in words, for the summary and the report."""

from collections.abc import Iterator

from bicsel.model.record import Dependence, Record
from bicsel.support import counted


def dependence_in_words(record: Record) -> str:
    """Empty for independent rows."""
    if record.noise is None or (dependence := record.noise.dependence) is None:
        return ""
    said = _sentences(dependence, dict(record.noise.parameters), record.model.kind.words.scale)
    return " ".join([*said, f"Intervals are {dependence.intervals}."])


def _sentences(dependence: Dependence, found: dict[str, float], scale: str | None) -> Iterator[str]:
    def spread(name: str) -> str:
        return f"a standard deviation of {found.pop(f'variance[{name}]') ** 0.5:.3g}"

    if absorbed := [f"{name} ({counted(levels, 'level')})" for name, levels in dependence.absorbed.items()]:
        yield f"Every model has an effect for each level of {' and '.join(absorbed)}."
    for name, levels in dependence.clusters.items():
        effects = f", whose effects have {spread(name)}" if f"variance[{name}]" in found else ""
        yield f"Rows are clustered by {name} ({counted(levels, 'cluster')}){effects}."
    if dependence.kinship:
        yield f"Rows are related, and kinship adds effects with {spread('kinship')}."
    if "autocorrelation" in found:
        name, step = dependence.time or "", dependence.time_step or 1
        where = f"{name} in steps of {step:.4g}" if name and step != 1 else name or "the order of the rows"
        is_hidden = f"variance[{name or 'time'}]" in found
        subject = f"A hidden series with {spread(name or 'time')}" if is_hidden else "The noise"
        lags = [key[16:-1] for key in found if key.startswith("autocorrelation[")]
        more = f", and further memory at lag{'s' * (len(lags) > 1)} {', '.join(lags)}" if lags else ""
        yield f"{subject} runs on over {where}, with an autocorrelation of {found['autocorrelation']:.3g}{more}."
    if others := [key[9:-1] for key in found if key.startswith("variance[")]:
        yield f"The model also allows for a random {', and a random '.join(others)}."
    if "variance" in found:
        yield f"The rest of the noise has a standard deviation of {found['variance'] ** 0.5:.3g}."
    elif scale and (dependence.clusters or dependence.kinship or dependence.time is not None):
        yield f"Effects are in {scale}."
