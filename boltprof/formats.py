"""Gives each profile the reader, the writer and the sum of its format. The content decides that, never the name."""

import io
import os
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, BinaryIO, TypeAlias, cast, overload

from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError, StreamError
from boltprof.files.lines import CHUNK_SIZE, LineWindow
from boltprof.files.paths import STANDARD_INPUT, input_path
from boltprof.files.pipes import open_input
from boltprof.files.signatures import HEAD_SIZE, is_fdata, other_text
from boltprof.files.sources import Source
from boltprof.files.writing import whole_file
from boltprof.profile import BlockStore, Profile, RecordStore, Store
from boltprof.profile.views import store_behind
from boltprof.releases import CURRENT, check_bolt_version
from boltprof.yaml_io.reader import read_yaml

if TYPE_CHECKING:
    from boltprof.binary import GivenBinary, Program
    from boltprof.perf_io.recording import Recording
    from boltprof.profile.sums import Sum

GivenProfile = Profile | str | os.PathLike[str]
Content: TypeAlias = "Store | Recording"  # a recording becomes a profile only on its binary


def store_of(given: GivenProfile) -> Store:
    """What is behind a profile, or in the file at a path."""
    return store_on(content_of(given), None)


def store_on(content: Content, program: "Program | None") -> Store:
    if isinstance(content, Store):
        return content
    if program is None:
        cause = "this is a recording, which has addresses and no names"
        raise InputError(content.path, cause, "give the binary that it was recorded on, as with --binary or binary=")
    from boltprof.perf_io.profiles import profile_of

    return profile_of(content, program)


def content_of(given: GivenProfile) -> Content:
    if isinstance(given, Profile):
        return store_behind(given)
    is_piped = given == "-"
    name = STANDARD_INPUT if is_piped else input_path(given)
    try:
        with open_input(0 if is_piped else name) as file:
            return read_content(name, file)
    except OSError as error:
        cause = f"cannot read the profile: {error.strerror or error}"
        is_folder = isinstance(error, IsADirectoryError)
        advice = "name one file, or merge the folder's profiles" if is_folder else "check the path and its permissions"
        if is_folder and os.path.isfile(os.path.join(name, "data.0")):
            advice = "if it is from 'perf record --threads', record without that, or give the text of 'perf script'"
        raise InputError(name, cause, advice) from error


def is_recording(path: str) -> bool:
    """By its start. Anything but a plain file that can be read is none."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return bool(Source(file, takes_recordings=True).recording_kind)
    except (OSError, StreamError):
        return False


def read_content(name: str, file: BinaryIO, charge: Callable[[int], None] | None = None) -> Content:
    """The profile or the recording in an open file. `charge` is that of `Source`."""
    try:
        source = Source(file, charge, takes_recordings=True)
        if source.recording_kind:
            from boltprof.perf_io.reading import read_recording

            return read_recording(name, source)
        return _read(name, source)
    except StreamError as error:
        raise InputError(name, error.cause, error.advice, error.line) from error.__cause__


@overload
def load_profile(path: str | os.PathLike[str]) -> Profile: ...
@overload
def load_profile(path: IO[bytes] | IO[str] | io.IOBase) -> Profile: ...
@overload
def load_profile(
    path: str | os.PathLike[str] | IO[bytes] | IO[str] | io.IOBase, *, binary: "GivenBinary | None"
) -> Profile: ...
def load_profile(
    path: str | os.PathLike[str] | IO[bytes] | IO[str] | io.IOBase, *, binary: "GivenBinary | None" = None
) -> Profile:
    """Reads a YAML or fdata profile, which may be compressed with gzip, xz or zstd. The string "-" is standard input.

    A file object, binary or text, is read forward from where it stands, and is left open. A perf recording needs
    `binary`, on which it was made, and gives fdata; nothing else uses it.
    Raises InputError if the file cannot be read or is no valid profile. Lesser faults are in the result's `warnings`.
    """
    if isinstance(path, str | os.PathLike) or not hasattr(path, "read"):
        content = content_of(cast("str", path))  # which refuses all but a path
    else:
        from boltprof.files.objects import Borrowed, name_of

        content = read_content(name_of(path), io.BufferedReader(Borrowed(path)))
    if binary is None or isinstance(content, Store):
        return Profile(store_on(content, None))
    from boltprof.binary import program_of

    return Profile(store_on(content, program_of(binary)))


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


def spare_what_ran(output: str, profile: Store) -> None:
    """Refuses an output that is a binary of the profile's recording, which a command may have found by itself."""
    if profile.samples and os.path.isfile(output):
        from boltprof.perf_io.choosing import is_among

        if is_among(output, profile.samples.files):
            raise InputError(
                output, "the output would replace a binary that the recording was made on", "give another path"
            )
