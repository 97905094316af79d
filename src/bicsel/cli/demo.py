"""Run a selection on the diabetes data that comes with scikit-learn.

examples:
  bicsel demo
  bicsel demo --json
"""

import argparse

from bicsel.cli import output, terminal
from bicsel.support import collector

# scikit-learn calls the six blood measurements s1 to s6.
_NAMES = ("age", "sex", "bmi", "blood_pressure", "cholesterol", "ldl", "hdl", "tch", "log_triglycerides", "glucose")
_INTRODUCTION = """\
Which of ten measurements on 442 diabetes patients explain the disease's progress a year later?
(Data: Efron, Hastie, Johnstone and Tibshirani, 2004.)
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output.add_outputs(parser)


def run(arguments: argparse.Namespace) -> None:
    output.check_outputs(arguments)
    if not arguments.json:
        terminal.show(_INTRODUCTION)

    with collector.loading():
        from sklearn.datasets import load_diabetes

        from bicsel.api.select import select

    measurements, progression = load_diabetes(return_X_y=True, scaled=False)
    table = dict(zip(_NAMES, measurements.T, strict=True), progression=progression)
    output.deliver(select(table, "progression"), arguments)
    if not arguments.json:
        terminal.show("\nNow with your own data:  bicsel select FILE --response COLUMN")
