"""The options that several commands share."""

import argparse
import os
import re
import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.files.paths import same_file, spare_inputs
from boltprof.releases import BOLT_VERSIONS, CURRENT

if TYPE_CHECKING:
    from decimal import Decimal

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"  # noqa: SLF001

_STANDARD_OUTPUT = "/dev/stdout"
_FORMAT_OF_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".fdata": "fdata"}
_COMPRESSED_SUFFIXES = (".gz", ".xz", ".zst")


def add_profile(parser: argparse.ArgumentParser, name: str = "profile") -> None:
    parser.add_argument(
        name, metavar=name.upper(), help="YAML or fdata, perhaps compressed, or a perf recording; - is standard input"
    )


def add_top(parser: argparse.ArgumentParser, what: str, default: int) -> None:
    parser.add_argument(
        "--top", type=whole_number, default=default, metavar="N", help=f"list {what} (default: %(default)s)"
    )


def add_json(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--json", action="store_true", help=f"print {what} as JSON, not the report")


def add_many(parser: argparse.ArgumentParser, more: str = "") -> None:
    many = parser.add_argument_group(
        "many binaries", f"each input may be a folder, a tar or zip file, or a wheel{more}"
    )
    many.add_argument("--each", action="store_true", help="hold each pair to the gates, not the total")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="the file to write; - is standard output, with no report"
    )


def add_bolt_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bolt-version",
        type=int,
        choices=BOLT_VERSIONS,
        default=CURRENT.release,
        help="the llvm-bolt to write for (default: %(default)s)",
    )


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"expected a whole number, 0 or more, not {reprlib.repr(text)}")
    return int(text)


def destination(output: str, *binaries: str | None, json: bool) -> tuple[str, bool]:
    """The path to write for `-o`, and whether it is standard output, which then has no room for a report."""
    path = path_to_write(output)
    for binary in binaries:
        spare_inputs(path, "output", "give -o another path", binary=binary)
    is_piped = is_standard_output(path)
    if is_piped and json:
        raise InputError(output, "the profile and the JSON would both go to standard output", "give -o a file")
    return path, is_piped


def name_warnings(output: str, written: str) -> list[Diagnostic]:
    """People expect the suffix of `-o` to choose a format or a compression, and it does neither."""
    suffix = os.path.splitext(output)[1].lower()
    if suffix in _COMPRESSED_SUFFIXES:
        text = f"{output} is not compressed, despite its name; pipe `-o -` through a compressor"
    elif _FORMAT_OF_SUFFIX.get(suffix, written) != written:
        text = f"{output} is in {written} format, despite its name; boltprof convert --to changes the format"
    else:
        return []
    return [about("misleading-name", output, text)]


def path_to_write(given: str) -> str:
    return _STANDARD_OUTPUT if given == "-" else given


def is_standard_output(path: str) -> bool:
    return same_file(path, _STANDARD_OUTPUT) and not same_file(path, os.devnull)


def add_command(
    commands: Commands,
    run: Callable[[argparse.Namespace], int],
    name: str,
    summary: str,
    description: str,
    statuses: str = "0 done, 2 bad input or usage",
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
    parser.epilog = f"exit status: {statuses}"
    parser.set_defaults(run=run)
    return parser


def percentage(text: str) -> "Decimal":
    from decimal import Decimal

    number = text.removesuffix("%")
    if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", number) or Decimal(number) > 100:
        raise argparse.ArgumentTypeError(f"expected a percentage from 0 to 100, such as 97.5, not {text!r}")
    return Decimal(number)
