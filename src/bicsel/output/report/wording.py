"""The report's prose: the answer in plain words, and a methods paragraph with its references."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from bicsel.criteria import CRITERIA
from bicsel.model.record import Record
from bicsel.options.methods import PENALTIES, Penalty
from bicsel.options.options import Options
from bicsel.output.dependence import dependence_in_words
from bicsel.output.summary import noise_in_words, response_in_words
from bicsel.support import Columns, counted, in_words
from bicsel.support.words import MOST_NAMED

LIKELY, DOUBTFUL = 0.9, 0.25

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
    "d": "their degrees of freedom", "D": "d plus the rank of the base model", "m": "n less the rank of the base model",
    "u": "the share of the residual sum of squares that is left, or its equivalent in likelihood",
    "g": "the larger of n and the F statistic less one", "phi": "the design effect",
    "G": "the same score for the giant effects alone", "h": "their degrees of freedom",
    "P": "minus twice the log of the selected terms' prior odds, each over the mean of all terms'",
    "N": "the price of the noise model less what it gains at the base model",
    "M(k)": "the largest log binomial coefficient C(p, i) for i up to k",
    "C": "the adjustment by which a term of several columns enters by chance as rarely as a single column",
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


def headline(record: Record) -> str:
    count, total = sum(not term.kept for term in record.model.terms), counted(record.candidate_terms, "candidate term")
    if not count:
        return f"No term was selected for {record.model.response}, out of {total}."
    return f"{count:,} of {total} {'was' if count == 1 else 'were'} selected for {record.model.response}."


def answer(record: Record, by_worth: list[str], inclusion: Columns, sets: Columns) -> Iterator[str]:
    """`by_worth` has the selected terms that were weighed, the most needed first."""
    terms, whole = record.model.terms, record.model.kind.words.explained
    chosen = [term.name for term in terms if not term.kept and term.name not in by_worth] + by_worth
    if kept := [term.name for term in terms if term.kept]:
        yield f"Kept in every model at your request: {in_words(kept)}."
    if chosen:
        order = ", the most needed first" if len(chosen) > 1 else ""
        yield f"Selected{order}: {in_words(chosen)}."
        if whole:
            rest = " that the kept terms leave" * bool(kept)
            rest += " beyond what rows share" * bool(record.dependence)
            yield f"The model explains {record.explained:.0%} of the {whole}{rest} here; expect less in new rows."
    else:
        yield "No term improves the fit by enough to stand out from chance. Effects too small for these rows may exist."
    if curved := [term.name for term in terms if term.shape == "smooth"]:
        yield f"The effect is curved for {in_words(curved)}."
    if pairs := [[part.name for part in column.parts] for column in record.model.columns if column.parts]:
        said = [f"the effect of {first} depends on {' and '.join(others)}" for first, *others in pairs[:MOST_NAMED]]
        yield f"Some act together: {'; '.join(said)}{'; and more' * (len(pairs) > MOST_NAMED)}."
    members = np.array(sets["term"], object)
    several = [own for at in np.unique(sets["set"]) if len(own := members[sets["set"] == at].tolist()) > 1]
    named = {name for own in several for name in own}
    several += [[term, *others] for term, others in record.stand_ins.items() if term not in members]
    for own in several[:MOST_NAMED]:
        term = next((name for name in own if name in chosen), own[0])
        others = in_words([name for name in own if name != term])
        yield f"{term} is only one of {len(own)} terms that the data can hardly tell apart, with {others}."
    free, chance = ~inclusion["kept"], inclusion["probability"]
    unsure = np.flatnonzero(free & inclusion["selected"] & (chance < LIKELY))[::-1]
    rivals = np.flatnonzero(
        free & ~inclusion["selected"] & (chance >= DOUBTFUL) & ~np.isin(inclusion["term"], [*named])
    )
    for rows, opening in ((unsure, "Selected but not certain"), (rivals, "Left out but plausible")):
        if len(rows):
            said = [f"{inclusion['term'][row]} ({chance[row]:.0%})" for row in rows]
            yield f"{opening}, by posterior probability: {in_words(said)}."
    if chosen and not len(unsure):
        yield f"Every selected term has a posterior probability of at least {LIKELY:.0%}."
    if record.noise and (record.noise.parameters or record.noise.set_aside):
        yield from filter(None, [noise_in_words(record)])
    yield from filter(None, [dependence_in_words(record)])
    if record.close_calls:
        yield f"It is a near tie: {'; '.join(record.close_calls)}."


def reference_levels(record: Record) -> str:
    return ", ".join(f"{column.name}[{column.levels[0]}]" for column in record.model.columns if column.levels)


def methods(record: Record, options: Options, described: list[str], has_parents: bool) -> str:
    model, method, words = record.model, options.search_by, record.model.kind.words
    kept = [term.name for term in model.terms if term.kept]
    rows = f"{record.rows_used:,} rows" + (f" of {record.rows_read:,}" if record.rows_used < record.rows_read else "")
    read = response_in_words(record)
    search = _SEARCHES.get(record.method, "")
    if isinstance(method, Penalty):
        fits = "penalized fit" if not options.refits else "support's unpenalized fit"
        settings = "".join(f", {item.name} = {getattr(method, item.name):g}" for item in fields(method) if item.repr)
        search = f"scoring each {fits} along the {method.name} path{_cited(record, method.name)}{settings}"
    meanings = _SYMBOLS | {"n": words.size, "L": words.deviance} | (_HIERARCHICAL if has_parents else {})
    symbols = [
        f"{name} = {value:,.6g}" + (f" ({meanings[name]})" if name in meanings else "")
        for name, value in record.parts.items()
    ]
    sentences = [
        f"We selected terms for a {words.model} model of {model.response}{read and f' ({read})'} from "
        f"{counted(record.candidate_terms, 'candidate')}, using {rows}, with bicsel {record.version}.",
        *(text for name, text in _ROW_OPTIONS.items() if getattr(options, name) is not None),
        model.has_offset and "The linear predictor included a known offset.",
        kept and f"Every model contained {in_words(kept)}.",
        *described,
        has_parents and "A product or a power of columns could enter only together with its parents.",
        options.interactions is not None
        and "Pairs were proposed by their score statistics at the current model; the criterion counted all of them.",
        noise_in_words(record),
        f"Models were compared by the criterion {record.criterion}{_cited(record, record.criterion)}, defined as "
        f"{record.formula}. For the selected model, {', '.join(symbols)}.",
        CRITERIA[record.criterion].caveat or None,
        f"The criterion was minimized by {search}; the search stopped because {record.stop_reason}.",
        record.lambda_ is not None and f"The chosen tuning parameter was lambda = {record.lambda_:.4g}.",
        f"The selected model scores {record.score:,.6g}, and "
        + (
            "no subset within the size limits scores better."
            if record.proven
            else "is not proven to be the best subset."
        ),
        dependence_in_words(record) or "Rows are assumed to be independent.",
        _covariance_method(record),
        "Standard errors and intervals come from the unpenalized fit of the selected terms and ignore the selection.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _covariance_method(record: Record) -> str | None:
    if not (dependence := record.dependence):
        return None
    if not (dependence.clusters or dependence.kinship or dependence.time is not None):
        return None
    how = "restricted maximum likelihood" if record.model.kind.has_scale else "Laplace's approximation"
    found = f" The criterion chose this structure ({', '.join(dependence.found)}) from the data." * bool(
        dependence.found
    )
    return f"The covariance's parameters were estimated by {how}, at the selected model and its near rivals.{found}"


def references(record: Record) -> list[str]:
    cited = sorted({*_sources(record, record.criterion), *_sources(record, record.method)})
    return [f"{source[:-5]} ({source[-4:]}). {_REFERENCES[source]}" for source in cited]


def _sources(record: Record, name: str) -> list[str]:
    sources = CRITERIA[name].sources if name in CRITERIA else (PENALTIES[name].source,) if name in PENALTIES else ()
    return [source for source in sources if "g" in record.parts or source != "Zellner 1986"]


def _cited(record: Record, name: str) -> str:
    return f" ({'; '.join(sources)})" if (sources := _sources(record, name)) else ""
