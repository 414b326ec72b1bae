"""The profiles of a folder or an archive, read one at a time."""

import io
import re
from collections.abc import Iterator
from json import detect_encoding
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from boltprof.binary import Program
from boltprof.errors import InputError, StreamError
from boltprof.files.collection import is_collection, members
from boltprof.files.compression import SAMPLE_SIZE, start_of
from boltprof.files.lines import FILLER
from boltprof.files.member import Member
from boltprof.files.signatures import ELF_MAGIC, HEAD_SIZE, LFS_POINTER, PERF_MAGICS, archive_kind, recording_kind
from boltprof.formats import Content, content_of, read_content
from boltprof.many.binaries import FoundBinary
from boltprof.many.leftovers import Leftover, failed
from boltprof.profile import Store

if TYPE_CHECKING:
    from boltprof.perf_io.recording import Recording

PROFILE_SUFFIX = re.compile(r"(?i)(?:\.(?:ya?ml|fdata)(?:\.[0-9]+)?)+(?:\.(?:gz|xz|zst|bz2|lz4))?\Z")

_OF_BOLT = re.compile(
    rb"(?m)\bprofile-version['\"]?:|\b(?:fid|nblocks)['\"]?: *[0-9]"
    rb"|\A(?:no_lbr|no_brstack|boltedcollection)\s|\A[0-5] \S{200}"
    rb"|^[0-5] \S[^\n]* [0-9a-fA-F]+ [0-5] \S[^\n]* -?\d+ \d+\r?$"
)
# A profile that is cut short may have nothing but these two keys.
_OTHER_YAML = re.compile(rb"(?:---\s+(?:#.*\s+)*+)?(?!header:|functions:)(?:- |[\w\"'.-]+:\s)")


class Recorded(NamedTuple):
    """The binary that turned a recording into a profile."""

    binary: FoundBinary
    program: Program
    has_id: bool


class FoundProfile(NamedTuple):
    name: str
    """Below the collection."""
    store: Store
    recorded: Recorded | None = None


class FoundRecording(NamedTuple):
    name: str
    """Below the collection; empty if it is all that was given."""
    recording: "Recording"


Found = FoundProfile | FoundRecording | Leftover


def profiles_in(path: str) -> Iterator[Found]:
    """Each profile once, and what looks like a profile and is not read. Other files are passed over.

    Raises InputError if the collection itself, or the single file, cannot be used.
    """
    if not is_collection(path):
        content = content_of(path)
        yield _found(path.rpartition("/")[2] if isinstance(content, Store) else "", content)
        return
    names, links = set(), []
    for member in members(path):
        if member.link_to is None:
            for found in _read(member):
                names.add(member.name)
                yield found
                del found  # before the next is read
        else:
            links.append(member)
    targets = {link.name: link.link_to for link in links}
    for link in links:
        if PROFILE_SUFFIX.search(link.name) and not _leads_to(link.name, targets, names):
            yield failed(
                InputError(link.path, "the link leads to no profile", "restore the profile, or remove the link")
            )


def _found(name: str, content: Content) -> FoundProfile | FoundRecording:
    return FoundProfile(name, content) if isinstance(content, Store) else FoundRecording(name, content)


def _leads_to(name: str | None, targets: dict[str, str | None], names: set[str]) -> bool:
    for _ in range(40):
        if name is None or name in names:
            break
        name = targets.get(name)
    return name in names


def _read(member: Member) -> Iterator[Found]:
    is_named, is_sure = bool(PROFILE_SUFFIX.search(member.name)), True
    try:
        with member.open() as stream:
            sample = stream.read(SAMPLE_SIZE)
            try:
                start = start_of(sample)
                start = start if start.startswith(PERF_MAGICS) else _as_plain_text(start)
            except StreamError:  # there is no telling what it held, so the reader is left to refuse it
                start, is_named = b"", True
            if archive_kind(start) and not is_named:
                yield Leftover(member.path, "other", "an archive among the files is not opened")
            elif start.startswith(LFS_POINTER) and not is_named:
                yield Leftover(member.path, "other", "this is a Git LFS pointer; fetch it with 'git lfs pull'")
            elif (is_profile := _is_profile(member.name, start, is_named)) or recording_kind(start[:HEAD_SIZE]):
                is_sure = is_profile or is_named or start.startswith(PERF_MAGICS)
                whole = io.BufferedReader(_Rewound(sample, stream))
                yield _found(member.name, read_content(member.path, whole, member.charge))
            elif is_named:
                yield Leftover(member.path, "other", "YAML, but not a BOLT profile")
    except InputError as error:
        # A log can look like the text of a recording.
        yield failed(error, member.path)._replace(kind="failed" if is_sure else "other")


def _is_profile(name: str, start: bytes, is_named: bool) -> bool:
    """By its content, or by its name, for a damaged profile may look like anything."""
    filler = FILLER.match(start)
    content = start[filler.end() if filler else 0 :]
    if not is_named:
        # A README may quote a profile, and a report has its keys, but neither starts as one does.
        starts_well = re.match(rb"---|header:|[0-5] |no_|bolted", content) and not start.startswith(ELF_MAGIC)
        return bool(starts_well and _OF_BOLT.search(content))
    return bool(".fdata" in name.rpartition("/")[2] or _OF_BOLT.search(content) or not _OTHER_YAML.match(content))


def _as_plain_text(start: bytes) -> bytes:
    """In UTF-8 with LF line ends, as its reader would see it."""
    if archive_kind(start):
        return start
    encoding = detect_encoding(start)
    text = start if encoding == "utf-8" else start.decode(encoding, "replace").encode()
    return text if b"\n" in text else text.replace(b"\r", b"\n")


class _Rewound(io.RawIOBase):
    """A stream with the start that was taken from it."""

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
