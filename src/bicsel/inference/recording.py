"""From a search's result to its `Record`: all that is known of the fit without the data."""

from bicsel.engine import BASE_MODEL, EXACT, WorkingSet
from bicsel.inference.alternatives import margins, stand_ins
from bicsel.inference.layout import Layout
from bicsel.inference.noise import inflation_of, noise_of, with_law
from bicsel.inference.notes import notes_on
from bicsel.model.record import Record
from bicsel.options.methods import Penalty
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.version import __version__


def record_of(result: SearchResult, options: Options) -> Record:
    fit, scoring, problem = result.fit, result.scoring, result.problem
    terms, table, plain = problem.terms, problem.terms.table, result.plain
    layout, inflation = Layout(plain.problem, plain.fit), inflation_of(result)
    model = layout.model(result.is_plain_regression)
    noise, agreeing = noise_of(result, model)
    model, deviances = with_law(model, result), _deviances(result)
    is_free = problem.family.fits_noise and not problem.family.has_scale
    df = float(fit.df if result.df is None else result.df)
    formula, parts = scoring.explain(fit, df)
    method = options.search_by
    shared = stand_ins(result) if result.refit is None and scoring.criterion.is_bayesian else {}
    close_calls, least = ((), {}) if isinstance(method, Penalty) else margins(result, shared)
    return Record(
        model=model,
        method=method.name if isinstance(method, Penalty) else method,
        criterion=scoring.criterion.name,
        formula=formula,
        parts=parts,
        score=result.score,
        deviance=max(float(deviances[0]), 0.0),
        null_deviance=float(deviances[1]),
        df=df,
        penalized=result.refit is not None,
        lambda_=result.lambda_,
        proven=result.proven,
        gap=result.gap,
        converged=bool(fit.converged and plain.fit.converged),
        stop_reason=result.stop_reason,
        rows_read=table.rows.summarized or table.rows.read,
        rows_used=table.rows.summarized or problem.design.rows + agreeing,
        candidate_terms=scoring.sample.candidates,
        dispersion=(1.0 if inflation is None else float(inflation.mean())) if is_free else None,
        aliases={
            terms.name(t): tuple(map(terms.name, problem.aliases[t])) for t in layout.sizes if t in problem.aliases
        },
        notes=tuple(notes_on(result, options, noise)),
        refit=layout.uncertainty(plain.unpenalized, inflation),
        version=__version__,
        close_calls=close_calls,
        margins=least if scoring.criterion.is_bayesian else {},
        events=plain.problem.family.independent.event_count,
        stand_ins=shared,
        noise=noise,
    )


def _deviances(result: SearchResult) -> tuple[float, float]:
    """The winner's and the base model's, as users know them."""
    problem, fit, _ = result.plain
    family = problem.family
    if not family.has_parameters or (own := family.reported_deviance(fit.linear_predictor())) is None:
        return fit.deviance, problem.null_deviance
    base = WorkingSet(problem).refit(BASE_MODEL, EXACT).exactly()
    return own, family.reported_deviance(base.linear_predictor()) or 0.0
