"""What the record holds of dependent rows: their structure, its parameters, and each level's effect."""

from collections.abc import Callable, Iterator

from bicsel.covariance import Whitened
from bicsel.covariance.effects import Effect, Variance
from bicsel.covariance.jackknife import interval_kind
from bicsel.covariance.precision import Part
from bicsel.data import Rows
from bicsel.data.kinship import MOST_ROWS
from bicsel.families.clustered_classes import ClusteredClasses
from bicsel.io.vectors import label_text
from bicsel.model.record import Dependence, LevelEffects, LevelSlopes
from bicsel.search.dependence.finding import are_related
from bicsel.search.result import SearchResult
from bicsel.support import Floats, listed


def level_effects(
    family: Whitened, eta: Floats, column: Callable[[str], Floats | None]
) -> tuple[tuple[LevelEffects, ...], float, float]:
    """Given the terms' linear predictor. There follow the hidden variance, and what moves to the intercept.

    `column` gives the values of a term of the model, if it has just one column.
    """
    rows, covariance = family.rows, family.fit.covariance
    fitted = [(s.part, s) for s in family.effects(eta) if isinstance(s.part, Effect)]
    shares = {id(part.grouping): share for part, share in fitted if part.grouping}
    random = (part for part in covariance.parts if isinstance(part, Variance) and part.parameters)
    unit = (
        family.fit.deviance / max(family.total - family.absorbed_df - len(family.fit.gram), 1)
        if family.has_scale
        else 1
    )
    variances: dict[Part, float] = {part: part.row_variance(covariance.of(part)) * max(unit, 0) for part in random}
    found, level = list[LevelEffects](), 0.0
    for at, grouping in enumerate(rows.groupings):
        head = grouping.name, grouping.position, at >= len(rows.clusters)
        if (share := shares.get(id(grouping))) is None or share.by_level is None:
            found.append(LevelEffects(*head))
            continue
        mean = family.average(share.by_row[0]) * head[-1]
        pairs = zip(grouping.labels.levels, (share.by_level[:, 0] - mean).tolist(), strict=True)
        levels, values = zip(*((label_text(name), value) for name, value in pairs if name is not None), strict=True)
        variance, slopes = variances.pop(share.part, 0.0), []
        for part, own in fitted:
            if part.within == grouping.name and part.column and (x := column(part.column)) is not None:
                assert own.by_level is not None
                by_level = own.by_level[[name is not None for name in grouping.labels.levels], 0]
                slopes.append(LevelSlopes(part.column, float((x - part.values).mean()), tuple(by_level.tolist())))
                variance += variances.pop(part, 0.0)
        found.append(LevelEffects(*head, levels, values, variance, tuple(slopes)))
        level += mean
    return tuple(found), float(sum(variances.values())), level


def class_effects(family: ClusteredClasses, eta: Floats) -> LevelEffects:
    assert family.contrasts is not None
    (grouping,), effects = family.rows.clusters, family.effects(eta) @ family.contrasts.T
    named = [at for at, level in enumerate(grouping.labels.levels) if level is not None]
    levels = tuple(label_text(grouping.labels.levels[at]) for at in named)
    return LevelEffects(
        grouping.name, grouping.position, False, levels, tuple(effects[named].ravel().tolist()), family.variance
    )


def dependence_of(result: SearchResult, is_uneven: bool) -> tuple[Dependence | None, dict[str, float]]:
    """And its parameters."""
    problem, _, fit = result.plain
    if isinstance(family := problem.family, ClusteredClasses):
        name, found = family.rows.clusters[0].name, family.rows.found
        structure = Dependence({name: len(family.start)}, {}, None, None, False, found, "cluster-robust")
        return structure, {f"variance[{name}]": family.variance}
    if not isinstance(family, Whitened):
        return None, {}
    rows, covariance = family.rows, family.fit.covariance
    clusters, absorbed = ({e.name: len(e.labels.levels) for e in some} for some in (rows.clusters, rows.absorbed))
    time, step = (rows.time.name or "", covariance.timeline.step) if rows.time and covariance.timeline else (None, None)
    found = tuple(dict.fromkeys(rows.found))
    structure = Dependence(
        clusters, absorbed, time, step, rows.kinship is not None, found, interval_kind(rows, is_uneven)
    )
    spare = max(family.total - problem.base.df - fit.df, 1)
    return structure, covariance.reported(max(fit.deviance, 0) / spare if family.has_scale else 1.0)


def notes_on_dependence(result: SearchResult) -> Iterator[str]:
    problem = result.problem
    rows, table = problem.family.rows, problem.terms.table
    if rows.found:
        yield (
            f"The rows are not independent: found {' and '.join(_found(rows))}. To overrule that, name the "
            "structure with clusters, time or kinship, and set dependence='none'."
        )
        before, after = ((each.terms.positions.tolist()) for each in (result.origin or problem, problem))
        if ids := [
            table.names[at]
            for at in sorted(set(before) - set(after) - {-1, *(result.origin or problem).terms.table.products})
        ]:
            yield f"Not a candidate, as it labels the clusters: {listed(ids)}."
    if table.rows.count > MOST_ROWS and result.scoring.criterion.calibrates and are_related(result.origin or problem):
        yield (
            f"The markers' statistics are inflated, as those of relatives are, but kinship takes at most {MOST_ROWS:,} "
            "rows. Some selected variants may only track ancestry. Keep principal components, or drop close relatives."
        )


def _found(rows: Rows) -> Iterator[str]:
    if count := rows.found.count("clusters"):
        yield f"clusters in {listed([each.name for each in rows.clusters[-count:]])}"
    if "time" in rows.found and rows.time is not None:
        yield f"time in {rows.time.name!r}" if rows.time.name else "time in the order of the rows"
    if "kinship" in rows.found:
        yield "kinship in the genotypes"
