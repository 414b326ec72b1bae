"""The options that several commands share."""

import argparse
import os

from boltprof.errors import InputError

_STANDARD_OUTPUT = "/dev/stdout"


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="the file to write; - is standard output, with no report"
    )


def add_bolt_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bolt-version", type=int, choices=(19, 22), default=22, help="the llvm-bolt to write for (default: 22)"
    )


def destination(output: str, *binaries: str | None, json: bool) -> tuple[str, bool]:
    """The path to write for `-o`, and whether it is standard output, which then has no room for a report."""
    path = _STANDARD_OUTPUT if output == "-" else output
    if any(_same_file(path, binary) for binary in binaries if binary):
        raise InputError(output, "the output would replace the binary", "give -o another path")
    is_piped = _same_file(path, _STANDARD_OUTPUT) and not _same_file(path, os.devnull)
    if is_piped and json:
        raise InputError(output, "the profile and the JSON would both go to standard output", "give -o a file")
    return path, is_piped


def _same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False
