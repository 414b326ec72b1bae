"""The `boltprof` command. Each subcommand is a module with `add_parser`, and imports its work only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from typing import Any

from boltprof._support.version import __version__
from boltprof.cli import output
from boltprof.errors import BoltprofError

_COMMANDS = ("match", "show", "repair", "merge", "diff", "convert", "memory")
_BAD_INPUT = 2
_INTERRUPTED = 130
_UNUSED_WIDTH = 80


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. For usage errors and --help, argparse exits by itself."""
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        status: int = options.run(options)
    except BoltprofError as error:
        output.note(f"error: {error}")
        return _BAD_INPUT
    except MemoryError:
        output.note("error: out of memory")
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        output.finish()
    return status


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Only the command that is named needs its module and its parser.
    parser = build_parser(arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS)
    if not arguments:
        parser.exit(_BAD_INPUT, parser.format_help())
    printed = io.StringIO()  # argparse would hide a failure to write --help or --version
    try:
        with redirect_stdout(printed):
            return parser.parse_args(arguments)
    except SystemExit:
        output.write([printed.getvalue()])
        raise


class _Parser(argparse.ArgumentParser):
    """Asks for the terminal's width only when it has something to print. argparse would import shutil at once."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=_UNUSED_WIDTH), **settings)

    def format_usage(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_usage()

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()


def build_parser(names: Sequence[str] = _COMMANDS) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="boltprof",
        description="Check, repair, merge and convert LLVM BOLT profiles, and make them from perf recordings.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"boltprof {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        import_module(f"{__name__}.{name}").add_parser(commands)
    return parser
