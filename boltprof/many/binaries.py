"""The programs and shared libraries of a folder or an archive."""

import mmap
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from boltprof._support import limits
from boltprof.binary.elf import Elf, NotAProgramError, open_elf, parse_elf
from boltprof.binary.mapping import MappedFile
from boltprof.errors import InputError, StreamError
from boltprof.files.collection import is_collection, members
from boltprof.files.compression import SAMPLE_SIZE, compression_of, decompress, start_of
from boltprof.files.lines import CHUNK_SIZE
from boltprof.files.member import Member
from boltprof.files.signatures import ELF_MAGIC, LFS_POINTER, archive_kind, not_a_binary
from boltprof.files.writing import signals_held
from boltprof.many.leftovers import Leftover, failed

_MOST_LINKS = 40


class FoundBinary(NamedTuple):
    """A binary that is not open, so that a thousand of them hold neither memory nor descriptors."""

    path: str
    names: tuple[str, ...]
    """Below the collection: its own, then those of the links to it and of its copies."""
    build_id: str | None
    is_input_for_bolt: bool
    """It has symbols, and BOLT has not rewritten it."""
    open: Callable[[], Elf]


class Binaries(NamedTuple):
    found: list[FoundBinary]
    leftovers: list[Leftover]
    """Damaged binaries, and files that could be taken for binaries: objects, debug files, copies and archives."""


@contextmanager
def binaries_in(path: str) -> Iterator[Binaries]:
    """The binaries of a folder, an archive or a single file, each once. They can be opened until the block ends.

    Those that are packed or compressed are copied to one temporary file without a name, for they must be mapped.
    Raises InputError if the collection itself, or the single file, cannot be used.
    """
    if not is_collection(path):
        elf = open_elf(path)
        yield Binaries([_describe(elf, (path.rpartition("/")[2],), lambda: elf)], [])
        return
    with ExitStack() as stack:
        spool = _Spool(stack)
        openers: list[tuple[str, Callable[[], Elf]]] = []
        leftovers: list[Leftover] = []
        links: dict[str, str] = {}
        for member in members(path):
            if member.link_to is not None:
                links[member.name] = member.link_to
            elif isinstance(examined := _examine(member, spool), Leftover):
                leftovers.append(examined)
            elif examined:
                openers.append((member.name, examined))
        aliases, found = _aliases(links), []
        for name, opener in openers:  # only now, because a mapped file must not grow
            try:
                found.append(_describe(opener(), (name, *aliases[name]), opener))
            except NotAProgramError as error:
                leftovers.append(Leftover(error.path, "other", error.cause))
            except InputError as error:
                leftovers.append(failed(error))
        yield Binaries(_without_copies(found, leftovers), leftovers)


def _describe(elf: Elf, names: tuple[str, ...], opener: Callable[[], Elf]) -> FoundBinary:
    return FoundBinary(elf.path, names, elf.build_id, elf.has_symbols and not elf.rewritten_by_bolt, opener)


def _examine(member: Member, spool: "_Spool") -> Callable[[], Elf] | Leftover | None:
    try:
        with member.open() as stream:
            sample = stream.read(SAMPLE_SIZE)
            try:
                start, compression = start_of(sample), compression_of(sample)
            except StreamError as error:  # were it a binary, its profile would be left over
                return Leftover(member.path, "other", error.cause)
            if not start.startswith(ELF_MAGIC):
                if archive_kind(start):
                    return Leftover(member.path, "other", "an archive among the files is not opened")
                named = not_a_binary(start) if start.startswith(LFS_POINTER) else None
                return Leftover(member.path, "other", "; ".join(named)) if named else None
            if compression:
                return spool.add(member.path, decompress(compression, sample, stream.read), member.charge)
            if member.charge:
                return spool.add(member.path, chain([sample], iter(partial(stream.read, CHUNK_SIZE), b"")))
            return partial(open_elf, member.path)
    except StreamError as error:
        return failed(InputError(member.path, error.cause, "copy it again, or decompress it first"))
    except InputError as error:
        return failed(error)


class _Spool:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._file: IO[bytes] | None = None
        self._end = 0

    def add(self, path: str, chunks: Iterator[bytes], charge: Callable[[int], None] | None = None) -> Callable[[], Elf]:
        import tempfile

        start, size = self._end + -self._end % mmap.ALLOCATIONGRANULARITY, 0
        try:
            with signals_held():
                file = self._file = self._file or self._stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            file.seek(start)
            for chunk in chunks:
                size += len(chunk)
                limits.check(path, size, limits.MAX_PIPED_BINARY_SIZE, "bytes once unpacked", "unpack it first")
                if charge:
                    charge(len(chunk))
                rest = memoryview(chunk)
                while rest:
                    rest = rest[file.write(rest) :]
        except OSError as error:
            cause = f"cannot be copied to a temporary file: {error.strerror or error}"
            raise InputError(path, cause, "make room, or set TMPDIR") from error
        self._end = start + size
        return lambda: parse_elf(path, MappedFile(path, file.fileno(), start, size))


def _aliases(links: dict[str, str]) -> dict[str, list[str]]:
    aliases = defaultdict(list)
    for name, target in links.items():
        end = target
        for _ in range(_MOST_LINKS):
            end = links.get(end, end)
        aliases[end].append(name)
    return aliases


def _without_copies(found: list[FoundBinary], leftovers: list[Leftover]) -> list[FoundBinary]:
    """A wheel has copies where a build tree has links. Only files of one build id and size are read to find them."""
    alike = defaultdict(list)
    for binary in found:
        alike[binary.build_id, len(binary.open().data)].append(binary)
    kept: list[FoundBinary] = []
    for group in alike.values():
        by_content: dict[int, FoundBinary] = {}
        for binary in group:
            checksum = _checksum(binary.open()) if len(group) > 1 else 0
            if first := by_content.get(checksum):
                leftovers.append(Leftover(binary.path, "other", f"a copy of {first.path}"))
            by_content[checksum] = first._replace(names=first.names + binary.names) if first else binary
        kept += by_content.values()
    return sorted(kept, key=lambda binary: binary.path)


def _checksum(elf: Elf) -> int:
    checksum = 0
    for start in range(0, len(elf.data), limits.MIB):
        checksum = zlib.crc32(elf.data[start : start + limits.MIB], checksum)
        if isinstance(elf.data, mmap.mmap):
            elf.data.madvise(mmap.MADV_DONTNEED)
    return checksum
