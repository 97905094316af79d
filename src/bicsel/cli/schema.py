"""Print the JSON Schema of a model file."""

import argparse

from bicsel.cli import output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> None:
    from bicsel.model.storage import schema

    output.show_json(schema())
