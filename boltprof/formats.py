"""Opens a profile and gives its bytes to the reader of its format. The content decides that, never the name."""

import os
from typing import BinaryIO

from boltprof.errors import InputError, StreamError
from boltprof.fdata_io.writer import write_fdata
from boltprof.files.lines import CHUNK_SIZE, LineWindow
from boltprof.files.signatures import HEAD_SIZE, is_fdata
from boltprof.files.sources import Source
from boltprof.files.writing import whole_file
from boltprof.profile.views import Profile
from boltprof.releases import CURRENT, check_bolt_version
from boltprof.yaml_io.writer import check_writable, write_yaml

_STANDARD_INPUT = 0


def load_profile(path: str | os.PathLike[str]) -> Profile:
    """Reads a YAML or fdata profile, which may be compressed with gzip, xz or zstd. The string "-" is standard input.

    Raises InputError if the file cannot be read or is no valid profile. Lesser faults are in the result's `warnings`.
    """
    is_piped = path == "-"
    name = "<stdin>" if is_piped else os.fsdecode(path)
    try:
        with open(_STANDARD_INPUT if is_piped else name, "rb", closefd=not is_piped) as file:
            return _read(name, Source(file))
    except StreamError as error:
        raise InputError(name, error.cause, error.advice, error.line) from error.__cause__
    except OSError as error:
        cause = f"cannot read the profile: {error.strerror or error}"
        is_folder = isinstance(error, IsADirectoryError)
        advice = "name one file, or merge the folder's profiles" if is_folder else "check the path and its permissions"
        raise InputError(name, cause, advice) from error


def _read(name: str, source: Source) -> Profile:
    window = LineWindow(source.read)
    try:
        profile = _parse(name, window)
    except InputError:
        source.verify()  # corrupt compressed data yields wrong text before it fails, and is the better complaint
        raise
    source.verify()
    obstacles = (f"{name}: llvm-bolt will not read this file: {obstacle}" for obstacle in source.obstacles())
    profile.warnings = (*obstacles, *profile.warnings)
    return profile


def _parse(name: str, window: LineWindow) -> Profile:
    if is_fdata(window.peek(window.filler_size(), HEAD_SIZE, at_most=CHUNK_SIZE)):
        from boltprof.fdata_io.reader import read_fdata

        return read_fdata(name, window)
    from boltprof.yaml_io.reader import read_yaml

    return read_yaml(name, window)


def save_profile(
    profile: Profile, path: str | os.PathLike[str], *, bolt_version: int = CURRENT.release
) -> tuple[str, ...]:
    """Writes a profile in its own format for llvm-bolt 22 or 19, and returns a warning for each thing left out.

    The file is written whole or not at all. Raises InputError if it cannot be written.
    """
    if not isinstance(profile, Profile):
        raise TypeError(f"profile must be a Profile, not {type(profile).__name__}; `convert` rewrites a file")
    check_bolt_version(bolt_version)
    if profile.format == "yaml":
        check_writable(profile, bolt_version)
    notes: list[str] = []
    with whole_file(path) as stream:
        notes = write_profile(profile, stream, bolt_version)
    return tuple(notes)


def write_profile(profile: Profile, stream: BinaryIO, bolt_version: int = CURRENT.release) -> list[str]:
    """As `save_profile`, to a stream. Both releases read the same fdata."""
    return write_yaml(profile, stream, bolt_version) if profile.format == "yaml" else write_fdata(profile, stream)
