"""Turns folders and list files into the profiles that they stand for."""

import os
import re
import reprlib
from collections.abc import Iterable, Iterator

from boltprof._support.limits import MAX_LIST_LINE_SIZE
from boltprof.errors import InputError
from boltprof.files.paths import STANDARD_INPUT, identity, input_path
from boltprof.files.pipes import open_input
from boltprof.formats import GivenProfile
from boltprof.profile import Profile

MAX_WEIGHT = 2**64 - 1

_WEIGHTED = re.compile(r"([-+]?[0-9][0-9.]*),(.+)", re.DOTALL)
_DRAFT = re.compile(r"\.boltprof-[0-9a-f]{16}\.tmp")  # an output that is being written


def expand(
    inputs: Iterable[GivenProfile | tuple[GivenProfile, int]], leaving_out: str | None = None
) -> Iterator[tuple[Profile | str, int]]:
    """Each profile with its weight. A folder gives the files below it in sorted order, except `leaving_out`."""
    left_out = identity(leaving_out) if leaving_out else None
    for each in inputs:
        given, weight = each if isinstance(each, tuple) else (each, 1)
        if not isinstance(weight, int) or not 1 <= weight <= MAX_WEIGHT:
            raise ValueError(f"a weight must be a whole number from 1 to 2**64 - 1, not {reprlib.repr(weight)}")
        if isinstance(given, Profile) or given == "-":
            yield given, weight
        elif os.path.isdir(path := os.fsdecode(given)):
            is_empty = True
            for file in _files_below(path, {left_out}):
                is_empty = False
                yield file, weight
            if is_empty:
                raise InputError(path, "this folder has no profile in it", "check the path")
        else:
            yield os.path.join(os.curdir, path) if path == "-" else path, weight


def split_weight(text: str) -> tuple[str, int] | None:
    """The parts of `WEIGHT,PATH`, or None if it starts with no number. Raises ValueError for a bad weight."""
    if not (found := _WEIGHTED.fullmatch(text)):
        return None
    if not found[1].isdecimal() or not 1 <= int(found[1][:40]) <= MAX_WEIGHT or len(found[1]) > 40:
        raise ValueError(f"the weight {found[1][:40]} is not a whole number from 1 to 2**64 - 1")
    return found[2], int(found[1])


def read_list(path: str) -> Iterator[tuple[str, int]]:
    """The lines of a list file, each `PATH` or `WEIGHT,PATH`. The path "-" is standard input."""
    name = STANDARD_INPUT if path == "-" else input_path(path)
    try:
        with open_input(0 if path == "-" else path) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LIST_LINE_SIZE + 1), b""), 1):
                if b"\0" in line or len(line) > MAX_LIST_LINE_SIZE or (number == 1 and line.rstrip() == b"---"):
                    raise InputError(name, "this is no list of paths", "give --list a file with one a line", number)
                text = os.fsdecode(line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n"))
                if (text := _trimmed(text)) and not text.startswith("#"):
                    try:
                        given, weight = split_weight(text) or (text, 1)
                        yield _trimmed(given), weight
                    except ValueError as error:
                        raise InputError(name, str(error), "write PATH or WEIGHT,PATH", number) from None
    except OSError as error:
        raise InputError(name, f"cannot read the list: {error.strerror}", "check the path") from error


def _trimmed(text: str) -> str:
    """Without the blanks around it, unless a file's name really has them."""
    weighted = _WEIGHTED.fullmatch(text)
    return text if text.strip() and os.path.lexists(weighted[2] if weighted else text) else text.strip()


def _files_below(folder: str, seen: set[tuple[int, int] | None]) -> Iterator[str]:
    """Links are followed, but no folder is entered twice. A broken link is given, so that it is reported."""
    pending = [folder]
    while pending:
        path = pending.pop()
        key = identity(path)
        if key is None or os.path.isfile(path):
            if key is None or key not in seen:
                yield path
        elif os.path.isdir(path) and key not in seen:
            seen.add(key)
            try:
                names = sorted(os.listdir(path), reverse=True)
            except OSError as error:
                raise InputError(path, f"cannot read the folder: {error.strerror}", "check its permissions") from error
            pending += (os.path.join(path, name) for name in names if not _DRAFT.fullmatch(name))
