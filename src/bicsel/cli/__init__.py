"""The `bicsel` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`, listed in `COMMANDS`. Its docstring is
its help: the summary, a blank line, then examples. It imports numerical libraries inside `run`, so help comes at once.
"""

import argparse
import atexit
import errno
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from bicsel.cli import demo, effect, evaluate, predict, schema, select, select_summary, stability, terminal
from bicsel.errors import InputError
from bicsel.version import __version__

_MODULES = (demo, select, select_summary, predict, evaluate, stability, effect, schema)
COMMANDS = {module.__name__.rpartition(".")[2].replace("_", "-"): module for module in _MODULES}
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
_EXAMPLES = """examples:
  bicsel demo
  bicsel select houses.csv --response price --save model.json
  bicsel predict model.json new_houses.csv --output prices.csv

bicsel COMMAND --help lists a command's options."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")

    def parse_known_args(self, args=None, namespace=None):  # type: ignore[no-untyped-def]
        """Refuses what is left over here, where the subcommand's flags are known."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            near = get_close_matches(unknown[0].partition("=")[0], self._option_string_actions, 1)
            hint = f"Did you mean {near[0]}?" if near else f"See {self.prog} --help."
            raise InputError(f"Unknown argument {unknown[0]!r}. {hint}")
        return arguments, unknown


def build_parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser("bicsel", description="Which of these variables matter?", epilog=_EXAMPLES, formatter_class=layout)
    parser.add_argument("--version", action="version", version=f"bicsel {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, module in COMMANDS.items():
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        texts: dict[str, Any] = {"help": summary, "description": summary, "epilog": examples}
        module.add_arguments(commands.add_parser(name, formatter_class=layout, allow_abbrev=False, **texts))
    return parser


def _with_codes_attached(words: Sequence[str]) -> list[str]:
    """argparse would take -9,999 for a flag."""
    found: list[str] = []
    for word in words:
        found.append(f"{found.pop()}={word}" if found[-1:] == ["--missing-values"] else word)
    return found


def main(argv: Sequence[str] | None = None) -> int:
    terminal.tolerate_any_character()
    atexit.register(gc.freeze)  # spares a last collection, which would go through all of numba
    try:
        parser = build_parser()
        arguments = parser.parse_args(_with_codes_attached(sys.argv[1:] if argv is None else argv))
        if sys.stdout is None:
            raise InputError("Standard output is closed. Send it to a file, or to /dev/null.")
        if arguments.command is None:
            parser.print_help()
            return 0
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.note(str(message))  # type: ignore[assignment]
            COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except InputError as error:
        terminal.complain(str(error))
        return _BAD_INPUT
    except MemoryError as error:
        terminal.complain(f"The data does not fit in memory. {error}")
        return _BAD_INPUT
    except KeyboardInterrupt:
        terminal.complain("Interrupted.")
        return _INTERRUPTED
    except OSError as error:  # a reader names its own file, so this is standard output
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EBADF, errno.EFBIG, errno.EDQUOT):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would try to flush once more at exit
        if isinstance(error, BrokenPipeError):  # as under `| head`
            return _PIPE_CLOSED
        terminal.complain(f"Cannot write to standard output: {error.strerror}.")
        return _BAD_INPUT
    return 0
