"""Gives each profile the reader, the writer and the sum of its format. The content decides that, never the name."""

import io
import os
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, BinaryIO, cast, overload

from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError, StreamError
from boltprof.files.lines import CHUNK_SIZE, LineWindow
from boltprof.files.paths import STANDARD_INPUT, input_path
from boltprof.files.signatures import HEAD_SIZE, is_fdata, other_text
from boltprof.files.sources import Source
from boltprof.files.writing import whole_file
from boltprof.profile import BlockStore, Profile, RecordStore, Store
from boltprof.profile.views import store_behind
from boltprof.releases import CURRENT, check_bolt_version
from boltprof.yaml_io.reader import read_yaml

if TYPE_CHECKING:
    from boltprof.profile.sums import Sum

GivenProfile = Profile | str | os.PathLike[str]


def store_of(given: GivenProfile) -> Store:
    """What is behind a profile, or in the file at a path."""
    if isinstance(given, Profile):
        return store_behind(given)
    is_piped = given == "-"
    name = STANDARD_INPUT if is_piped else input_path(given)
    try:
        with open(0 if is_piped else name, "rb", closefd=not is_piped) as file:
            return read_store(name, file)
    except OSError as error:
        cause = f"cannot read the profile: {error.strerror or error}"
        is_folder = isinstance(error, IsADirectoryError)
        advice = "name one file, or merge the folder's profiles" if is_folder else "check the path and its permissions"
        raise InputError(name, cause, advice) from error


def read_store(name: str, file: BinaryIO, charge: Callable[[int], None] | None = None) -> Store:
    """The profile in an open file. `charge` is that of `Source`."""
    try:
        return _read(name, Source(file, charge))
    except StreamError as error:
        raise InputError(name, error.cause, error.advice, error.line) from error.__cause__


@overload
def load_profile(path: str | os.PathLike[str]) -> Profile: ...
@overload
def load_profile(path: IO[bytes] | IO[str] | io.IOBase) -> Profile: ...
def load_profile(path: str | os.PathLike[str] | IO[bytes] | IO[str] | io.IOBase) -> Profile:
    """Reads a YAML or fdata profile, which may be compressed with gzip, xz or zstd. The string "-" is standard input.

    A file object, binary or text, is read forward from where it stands, and is left open.
    Raises InputError if the file cannot be read or is no valid profile. Lesser faults are in the result's `warnings`.
    """
    if isinstance(path, str | os.PathLike) or not hasattr(path, "read"):
        return Profile(store_of(cast("str", path)))  # which refuses all but a path
    from boltprof.files.objects import Borrowed, name_of

    return Profile(read_store(name_of(path), io.BufferedReader(Borrowed(path))))


def _read(name: str, source: Source) -> Store:
    try:
        profile = _parse(name, LineWindow(source.read))
    except InputError:
        source.verify()  # corrupt compressed data yields wrong text before it fails, and is the better complaint
        raise
    source.verify()
    texts = (f"llvm-bolt will not read this file: {obstacle}" for obstacle in source.obstacles())
    obstacles = (located("unreadable-by-bolt", name, text) for text in texts)
    return profile.restated(name, profile.header, (*obstacles, *profile.diagnostics))


def _parse(name: str, window: LineWindow) -> Store:
    head = window.peek(window.filler_size(), HEAD_SIZE, at_most=CHUNK_SIZE)
    try:
        if is_fdata(head):
            from boltprof.fdata_io.reader import read_fdata

            return read_fdata(name, window)
        return read_yaml(name, window)
    except InputError:
        if found := other_text(head):  # asked only after a failure, so that a likeness costs no valid profile
            raise InputError(name, *found) from None
        raise


def save_profile(
    profile: Profile, path: str | os.PathLike[str], *, bolt_version: int = CURRENT.release
) -> tuple[str, ...]:
    """Writes a profile in its own format for llvm-bolt 22 or 19, and returns a warning for each thing left out.

    The file is written whole or not at all. Raises InputError if it cannot be written.
    """
    if not isinstance(profile, Profile):
        raise TypeError(f"profile must be a Profile, not {type(profile).__name__}; `convert` rewrites a file")
    check_bolt_version(bolt_version)
    with whole_file(path) as stream:
        return tuple(write_profile(store_of(profile), stream, bolt_version))


def write_profile(profile: Store, stream: BinaryIO, bolt_version: int = CURRENT.release) -> list[Diagnostic]:
    """As `save_profile`, to a stream. All releases read the same fdata."""
    if isinstance(profile, BlockStore):
        from boltprof.yaml_io.writer import write_yaml

        return write_yaml(profile, stream, bolt_version)
    from boltprof.fdata_io.writer import write_fdata

    assert isinstance(profile, RecordStore)
    return write_fdata(profile, stream)


def sum_type(profile: Store) -> "type[Sum]":
    from boltprof.profile.sums import blocks, records

    return blocks.BlockSum if isinstance(profile, BlockStore) else records.RecordSum
