"""The report's methods paragraph, which can go into a paper as it stands; its references; and the score's formula."""

from collections.abc import Iterator
from dataclasses import fields

from bicsel.criteria import CRITERIA, Criterion
from bicsel.model.record import Record
from bicsel.options.methods import PENALTIES, Penalty
from bicsel.options.options import Options
from bicsel.output.dependence import dependence_in_words
from bicsel.output.report.evidence import Evidence
from bicsel.output.summary import noise_in_words, response_in_words
from bicsel.support import counted, in_words

_SEARCHES = {
    "auto": "a search over subsets by adds, drops and swaps",
    "subset": "a branch-and-bound search over subsets",
    "stepwise": "a stepwise search",
}
_REFERENCES = {
    "Akaike 1974": "A new look at the statistical model identification. IEEE Trans. Automat. Control 19, 716-723.",
    "Chen and Chen 2008": "Extended Bayesian information criteria for model selection with large model spaces. "
    "Biometrika 95, 759-771.",
    "Craven and Wahba 1979": "Smoothing noisy data with spline functions. Numer. Math. 31, 377-403.",
    "Fan and Li 2001": "Variable selection via nonconcave penalized likelihood and its oracle properties. "
    "J. Am. Statist. Ass. 96, 1348-1360.",
    "Fu 1998": "Penalized regressions: the bridge versus the lasso. J. Comput. Graph. Statist. 7, 397-416.",
    "Grambsch and Therneau 1994": "Proportional hazards tests and diagnostics based on weighted residuals. "
    "Biometrika 81, 515-526.",
    "Hurvich and Tsai 1989": "Regression and time series model selection in small samples. Biometrika 76, 297-307.",
    "Lian 2014": "Semiparametric Bayesian information criterion for model selection in ultra-high dimensional "
    "additive models. J. Multivariate Anal. 123, 304-310.",
    "Schwarz 1978": "Estimating the dimension of a model. Ann. Statist. 6, 461-464.",
    "Tibshirani 1996": "Regression shrinkage and selection via the lasso. J. R. Statist. Soc. B 58, 267-288.",
    "Wang, Kim and Li 2013": "Calibrating nonconvex penalized regression in ultra-high dimension. "
    "Ann. Statist. 41, 2505-2536.",
    "Wang, Li and Leng 2009": "Shrinkage tuning parameter selection with a diverging number of parameters. "
    "J. R. Statist. Soc. B 71, 671-683.",
    "Zellner 1986": "On assessing prior distributions and Bayesian regression analysis with g-prior distributions. "
    "In Bayesian Inference and Decision Techniques, 233-243. North-Holland.",
    "Zhang 2010": "Nearly unbiased variable selection under minimax concave penalty. Ann. Statist. 38, 894-942.",
    "Zou 2006": "The adaptive lasso and its oracle properties. J. Am. Statist. Ass. 101, 1418-1429.",
    "Zou and Hastie 2005": "Regularization and variable selection via the elastic net. "
    "J. R. Statist. Soc. B 67, 301-320.",
    "Zou and Li 2008": "One-step sparse estimates in nonconcave penalized likelihood models. "
    "Ann. Statist. 36, 1509-1533.",
}
_SYMBOLS = {
    "p": "the number of candidate terms", "k": "the number selected",
    "d": "their degrees of freedom", "D": "d plus the base model's parameters",
    "m": "n less the rank of the base model",
    "u": "the share of the residual sum of squares that is left, or its equivalent in likelihood",
    "g": "the larger of n and the F statistic less one", "phi": "the design effect",
    "G": "the same score for the giant effects alone", "h": "their degrees of freedom",
    "P": "minus twice the log of the selected terms' prior odds, each over the mean of all terms'",
    "N": "the price of the noise model less what it gains at the base model",
    "M(k)": "the largest log binomial coefficient C(p, i) for i up to k",
    "C": "the adjustment by which a term of several columns enters by chance as rarely as a single column",
}  # fmt: skip
_HAZARDS = "Grambsch and Therneau 1994"
_SETTINGS = {
    "a": "with a shape parameter of {:g}", "gamma": "with its parameter at {:g}", "q": "with an exponent of {:g}",
    "mix": "with a share of {:g} for the lasso", "power": "with weights to the power {:g}", "folds": "in {} folds",
    "cn": "with its multiplier at {:g}", "one_se": "taking the sparsest fit within one standard error of the best",
    "trace": "with Fan and Li's effective degrees of freedom",
}  # fmt: skip
_ROW_OPTIONS = {
    "weights": "Rows were weighted.",
    "counts": "Each row stood for a given number of observations.",
}
_HIERARCHICAL = {
    "M(k)": "the sum of the largest log binomial coefficients for choosing the variables, and for choosing the q "
    "terms with parents among those that the variables allow, plus log(q + 1)",
    "V": "what the pairs must gain besides, where the noise is uneven",
}


def methods(record: Record, options: Options, evidence: Evidence) -> str:
    model, criterion = record.model, options.score_by
    kept, read = [term.name for term in model.terms if term.kept], response_in_words(record)
    events = "" if record.events is None else f" with {counted(round(record.events), 'event')}"
    sentences = [
        f"We selected terms for a {model.kind.words.model} model of {model.response}{read and f' ({read})'} from "
        f"{counted(record.candidate_terms, 'candidate')}, using {record.rows_used:,} rows{events} and bicsel "
        f"{record.version}.",
        *evidence.on_rows,
        *_on_wild_cells(record),
        *(text for name, text in _ROW_OPTIONS.items() if getattr(options, name) is not None),
        model.has_offset and "The linear predictor included a known offset.",
        kept and f"Every model contained {in_words(kept)}.",
        *evidence.on_terms,
        evidence.has_parents and "A product or a power of columns could enter only together with its parents.",
        options.interactions is not None
        and "Pairs were proposed by their score statistics at the current model; the criterion counted all of them.",
        f"Models were compared by {criterion.in_words}{_cited(record, record.criterion)}{_settings(criterion)}.",
        options.prior is not None and "Each candidate was weighted by prior odds that we set beforehand.",
        options.screened_from and f"The criterion counted all {options.screened_from:,} candidates before screening.",
        criterion.caveat or None,
        f"The criterion was minimized by {_search(record, options)}.",
        "A branch-and-bound search showed that no subset within the size limits scores better."
        if record.proven
        else "The selected model is the best that the search met, and was not proven to be the best of all subsets.",
        noise_in_words(record, with_rows=False),
        dependence_in_words(record) or "Rows were taken to be independent.",
        _covariance_method(record),
        "Standard errors and intervals come from the unpenalized fit of the selected terms and ignore the selection.",
        "A term's probability of mattering is the posterior probability of all the models that contain it.",
        evidence.hazards is not None
        and f"Proportional hazards were tested by Schoenfeld residuals against the ranks of time ({_HAZARDS}).",
    ]
    return " ".join(sentence for sentence in sentences if sentence and isinstance(sentence, str))


def _on_wild_cells(record: Record) -> Iterator[str]:
    if record.noise and (cells := record.noise.set_aside):
        columns = in_words([*dict.fromkeys(cell.column for cell in cells)])
        yield (
            f"We set aside {counted(len(cells), 'row')} in which {columns} lay over four times as far from its median "
            "as in any other row, and that disagreed with the fit to the rest."
        )


def _settings(value: Criterion | Penalty) -> str:
    given = ((item.name, getattr(value, item.name)) for item in fields(value) if item.repr)
    said = [_SETTINGS[name].format(own) for name, own in given if name in _SETTINGS and own not in (None, False)]
    return "".join(f", {words}" for words in said)


def _search(record: Record, options: Options) -> str:
    if not isinstance(method := options.search_by, Penalty):
        return _SEARCHES[record.method]
    fits = "penalized fit" if not options.refits else "set of terms, refitted without the penalty,"
    name = method.name.upper() if method.name in ("scad", "mcp") else method.name.replace("scad", "SCAD")
    path = f"the {name} path{_cited(record, method.name)}{_settings(method)}"
    return f"scoring each {fits} along {path}; the chosen penalty was {record.lambda_:.4g}"


def formula(record: Record, has_parents: bool) -> tuple[str, list[str]]:
    """And what each of its symbols is."""
    words = record.model.kind.words
    meanings = _SYMBOLS | {"n": words.size, "L": words.deviance} | (_HIERARCHICAL if has_parents else {})
    parts = record.parts.items()
    symbols = [f"{name} = {value:,.6g}" + (f": {meanings[name]}" if name in meanings else "") for name, value in parts]
    return f"{record.criterion} = {record.formula} = {record.score:,.6g}", symbols


def _covariance_method(record: Record) -> str | None:
    if not (dependence := record.dependence):
        return None
    if not (dependence.clusters or dependence.kinship or dependence.time is not None):
        return None
    how = "restricted maximum likelihood" if record.model.kind.has_scale else "Laplace's approximation"
    found = f" The criterion chose this structure ({', '.join(dependence.found)}) from the data."
    found *= bool(dependence.found)
    return f"The covariance's parameters were estimated by {how}, at the selected model and its near rivals.{found}"


def references(record: Record, evidence: Evidence) -> list[str]:
    cited = {*_sources(record, record.criterion), *_sources(record, record.method)}
    cited |= set() if evidence.hazards is None else {_HAZARDS}
    return [f"{source[:-5]} ({source[-4:]}). {_REFERENCES[source]}" for source in sorted(cited)]


def _sources(record: Record, name: str) -> list[str]:
    sources = CRITERIA[name].sources if name in CRITERIA else (PENALTIES[name].source,) if name in PENALTIES else ()
    return [source for source in sources if "g" in record.parts or source != "Zellner 1986"]


def _cited(record: Record, name: str) -> str:
    return f" ({'; '.join(sources)})" if (sources := _sources(record, name)) else ""
