"""Find which columns of a table explain a response.

examples:
  bicsel select houses.csv --response price
  bicsel select houses.xlsx --response price --smooth all --exclude address --save model.json
  bicsel select houses.csv --response price --report report.html --show tidy --output coefficients.tex
  bicsel select wages.csv --formula 'log(wage) ~ . - id + I(age**2) + sex*union'
  bicsel select trial.csv --response outcome --keep treatment --interactions treatment
  bicsel select trial.dta --response days --event died --keep treatment --categorical site
  bicsel select visits.csv --start from --response to --event status --event-value 2 --strata centre
  bicsel select tumours.csv --response grade --order low,medium,high
  bicsel select costs.csv --response cost --family 'quantile(0.9)'
  bicsel select claims.csv --response claims --family poisson --offset log_exposure
  bicsel select genes.csv.gz --response y --method 'scad(a=3)' --criterion modified-bic --json
  bicsel select genes.csv.gz --response y --groups 'hox*=hox,wnt*=wnt'
  bicsel select expression.csv --response 'gene_*' --show credible-sets --output sets.csv

Columns are given by name, by a pattern such as 'gene_*', or by position from 0 among the predictors.
"""

import argparse

from bicsel.cli import data, output
from bicsel.support import collector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA (--response COLUMN | --formula TEXT) [options]"
    output.add_outputs(parser)
    data.add_job(parser)


def run(arguments: argparse.Namespace) -> None:
    output.check_outputs(arguments, *data.inputs(arguments))
    X, y, options = data.read_job(arguments)

    with collector.loading():
        from bicsel.api.select import select
    if isinstance(y, str) and arguments.response and y not in X.names and any(sign in y for sign in "*?["):
        from bicsel.api.many import select_many

        output.check_for_many(arguments)
        output.deliver_many(select_many(X, y, **options), arguments)
    else:
        output.deliver(select(X, y, **options), arguments)
