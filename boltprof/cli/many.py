"""What `match`, `repair` and `convert` share when they are given many pairs."""

import os
from collections.abc import Iterable, Sequence

from boltprof.cli import output
from boltprof.diagnostics import Diagnostic
from boltprof.errors import InputError
from boltprof.files.paths import identity, spare_inputs
from boltprof.many.leftovers import Leftover

ANOTHER_FOLDER = "give -o another folder"
_GATE_FAILED = 1
_BAD_INPUT = 2


def with_place(warning: Diagnostic, profile: str) -> str:
    """Among many, "the profile" and "the binary" do not tell which."""
    place = warning.path or profile
    return warning if warning.startswith(f"{place}:") else f"{place}: {warning}"


def check_folder(folder: str) -> None:
    """Before the work, so that a bad path does not cost all of it."""
    if folder in ("", "-") or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise InputError(folder, "many profiles are written to a folder, and this is none", "give -o a folder")
    real = os.path.realpath(folder)
    if not os.access(real if os.path.isdir(real) else os.path.dirname(real), os.W_OK | os.X_OK):
        raise InputError(folder, "cannot write to the folder", "check its permissions, and create the one above it")


class Inputs:
    """The files that were read, which no output in a folder may replace."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = {identity(path): path for path in paths}

    def spare(self, path: str) -> None:
        if not os.path.lexists(path):
            return
        if os.path.islink(path) or not os.path.isfile(path):  # a member's name would lead elsewhere
            raise InputError(path, "this is in the way, and is not a plain file", f"remove it, or {ANOTHER_FOLDER}")
        spare_inputs(path, "output", ANOTHER_FOLDER, input=self._paths.get(identity(path)))


def make_folder(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(folder, f"cannot create the folder: {error.strerror}", ANOTHER_FOLDER) from error


def conclude(failures: Sequence[str], leftovers: Sequence[Leftover]) -> int:
    """Says what went wrong, and gives the exit status. A file that failed outranks a gate."""
    errors = [f"error: {each.path}: {each.reason}" for each in leftovers if each.kind == "failed"]
    for line in (*failures, *errors):
        output.note(line)
    return _BAD_INPUT if errors else _GATE_FAILED if failures else 0
