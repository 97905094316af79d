"""Gathers all that a report shows beyond the record."""

from collections.abc import Iterator

from bicsel.inference.alternatives import alternatives
from bicsel.inference.hazards import proportional_hazards
from bicsel.inference.posterior import Posterior
from bicsel.inference.posterior.signals import credible_sets
from bicsel.inference.sensitivity import sensitivity
from bicsel.options.options import Options
from bicsel.output.report.evidence import Evidence
from bicsel.search.complete_rows import columns_in
from bicsel.search.result import SearchResult
from bicsel.support import counted


def evidence_for(result: SearchResult, options: Options, posterior: Posterior) -> Evidence:
    problem, (runners_up, worth, cost_criterion) = result.problem, alternatives(result, options, 5)
    hazards = proportional_hazards(result) if problem.family.independent.form == "time and event" else None
    return Evidence(
        runners_up, worth, cost_criterion, posterior.inclusion(result), credible_sets(posterior, 0.95),
        sensitivity(result), hazards, [part.described for part in problem.terms.expansions if part.described],
        list(_on_rows(result)), problem.hierarchy is not None, not problem.family.rows.summarized,
    )  # fmt: skip


def _on_rows(result: SearchResult) -> Iterator[str]:
    """For the methods paragraph: what was done about gaps."""
    table = result.problem.terms.table
    if table.rows.summarized:
        yield "The data were each variable's marginal statistic and the variables' correlations."
        return
    searched = (result.set_aside[0].table if result.set_aside else table).rows.count
    if table.imputed is not None:
        yield "Missing values of the candidates were replaced by the variable's mean or commonest level."
    elif table.unfilled is not None:
        yield (
            "During the search, missing values were replaced by the variable's mean or commonest level; the search "
            "was then repeated on the rows that were complete in the selected terms, until those rows settled."
        )
        if any(table.gaps_at(position).any() for position in columns_in(result)):
            yield "Where too few rows would have been left, the replacements were kept."
    if lost := table.rows.read - searched:
        yield f"We left out {counted(lost, 'row')} that lacked a needed value or had no weight."
    elif table.imputed is None and table.unfilled is None:
        yield "No value was missing."
