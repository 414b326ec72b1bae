"""Opens a profile and gives its bytes to the reader of its format. The content decides that, never the name."""

import os

from boltprof.errors import InputError, StreamError
from boltprof.lines import CHUNK_SIZE, LineWindow
from boltprof.profile import Profile
from boltprof.signatures import HEAD_SIZE, is_fdata
from boltprof.sources import Source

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
