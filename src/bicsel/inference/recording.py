"""From a search's result to its `Record`: all that is known of the fit without the data."""

from bicsel.inference.alternatives import close_calls
from bicsel.inference.layout import Layout
from bicsel.inference.notes import notes_on
from bicsel.model.record import Record
from bicsel.options.methods import Penalty
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.version import __version__


def record_of(result: SearchResult, options: Options) -> Record:
    fit, scoring, problem = result.fit, result.scoring, result.problem
    terms, table, layout = problem.terms, problem.terms.table, Layout(problem, fit)
    df = float(fit.df if result.df is None else result.df)
    formula, parts = scoring.explain(fit, df)
    method = options.search_by
    return Record(
        model=layout.model(result.is_plain_regression),
        method=method.name if isinstance(method, Penalty) else method,
        criterion=scoring.criterion.name,
        formula=formula,
        parts=parts,
        score=result.score,
        deviance=max(float(fit.deviance), 0.0),
        null_deviance=float(problem.null_deviance),
        df=df,
        penalized=result.refit is not None,
        lambda_=result.lambda_,
        proven=result.proven,
        gap=result.gap,
        converged=bool(fit.converged),
        stop_reason=result.stop_reason,
        rows_read=table.rows.read,
        rows_used=problem.design.rows,
        candidate_terms=scoring.sample.p,
        dispersion=scoring.dispersion if problem.family.may_be_overdispersed and scoring.criterion.calibrates else None,
        aliases={
            terms.name(t): tuple(map(terms.name, problem.aliases[t])) for t in layout.sizes if t in problem.aliases
        },
        notes=tuple(notes_on(result, options)),
        refit=layout.uncertainty(result.refit or fit, scoring.dispersion),
        version=__version__,
        close_calls=() if isinstance(method, Penalty) else close_calls(result),
    )
