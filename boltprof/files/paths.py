"""Checks on the paths that a caller gives: that an input's is one, and that an output's is not an input's."""

import os
import stat
from collections.abc import Iterable

from boltprof.diagnostics import Diagnostic
from boltprof.errors import InputError

STANDARD_INPUT = "<stdin>"  # its name in messages

_LONGEST_NAME = 255
_SHOWN = 40
# The warnings that say that an input, or part of one, was not read.
_UNREAD = ("second-document", "input-skipped")


def input_path(given: str | os.PathLike[str]) -> str:
    """The path as text. Refuses a file's content in its place, which the system's error would repeat in full."""
    path = os.fsdecode(given)
    is_odd = "\n" in path or "\0" in path or max(map(len, path.split(os.sep))) > _LONGEST_NAME
    if is_odd and not os.path.lexists(path):
        start = repr(os.fsencode(path[:_SHOWN]))[1:] + "..." * (len(path) > _SHOWN)
        cause = "no file has this name, which looks like content or several lines, not like a path"
        raise InputError(start, cause, "give the path of one file; save content to a file first")
    return path


def same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def identity(path: str) -> tuple[int, int] | None:
    """Equal for all names of one file, and None if there is none."""
    try:
        status = os.stat(0 if path in ("-", STANDARD_INPUT) else path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def replaces(output: str, path: str) -> bool:
    """Whether writing `output` would change the input at `path`. A terminal or a device can serve as both."""
    try:
        written, read = os.stat(output), os.stat(0 if path in ("-", STANDARD_INPUT) else path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(written.st_mode) and os.path.samestat(written, read)


def spare_inputs(output: str, what: str, advice: str, **inputs: str | None) -> None:
    """Refuses an output that is one of the inputs, which are named by their kind."""
    for kind, path in inputs.items():
        # Only a binary is never read from standard input.
        if path and replaces(output, os.path.join(os.curdir, path) if kind == "binary" else path):
            raise InputError(output, f"the {what} would replace the {kind}", advice)


def spare_counts(output: str, warnings: Iterable[str], also: tuple[str, ...] = ()) -> None:
    """Refuses an output that is an input whose counts it lacks, as the warnings tell. `also` has more such codes."""
    for warning in warnings:
        if isinstance(warning, Diagnostic) and warning.code in _UNREAD + also and replaces(output, warning.path):
            cause = f"the output would replace the profile, and lose part of it ({warning.text})"
            raise InputError(output, cause, "give -o another path")
