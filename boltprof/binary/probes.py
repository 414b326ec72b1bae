"""The pseudo probes that -fpseudo-probe-for-profiling leaves in a binary."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager

from boltprof._native import _core
from boltprof.binary.elf import Elf, Section, damaged
from boltprof.binary.functions import FunctionTable

_SHF_COMPRESSED = 0x800  # llvm-bolt cannot read such probes either


class Probes:
    def __init__(self, elf: Elf, table: FunctionTable, records: Section, descriptors: Section) -> None:
        self._elf, self._table, self._descriptors = elf, table, descriptors
        with _contents(elf, records) as section:
            self.source = _core.binary_probes(section, _symbols(table))

    def checksums(self) -> dict[int, int]:
        """By GUID. Of static functions that share a name, the first speaks for all."""
        with _contents(self._elf, self._descriptors) as section:
            guids, checksums = _core.probe_descriptors(section)
        return dict(zip(guids[::-1], checksums[::-1], strict=True))

    def positions(self, function: int) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, int, int]]]:
        """A function's frames and marks."""
        return _core.probe_positions(self.source, self._table.address(function), self._table.size(function))


def read_probes(elf: Elf, table: FunctionTable) -> Probes | None:
    sections = {
        section.name: section for section in elf.sections if section.in_file and not section.flags & _SHF_COMPRESSED
    }
    records, descriptors = sections.get(b".pseudo_probe"), sections.get(b".pseudo_probe_desc")
    return Probes(elf, table, records, descriptors) if records and descriptors else None


@contextmanager
def _contents(elf: Elf, section: Section) -> Iterator[bytes]:
    """A copy, which can be read whatever happens to the file."""
    try:
        yield elf.data[section.offset : section.offset + section.size]
    except _core.Damaged as error:
        cause, offset = error.args
        raise damaged(elf.path, cause, section.offset + offset) from None


def _symbols(table: FunctionTable) -> "array[int]":
    """The fields of `bp_probe_symbol`. A GUID is the first half of a name's MD5."""
    from hashlib import md5  # it loads OpenSSL, which a binary without probes can do without

    fields = array("Q")
    for function in range(len(table)):
        for name in {stem for stem, _, _ in table.native.stems(function)}:
            guid = int.from_bytes(md5(name, usedforsecurity=False).digest()[:8], "little")
            fields.extend((guid, table.address(function), table.size(function)))
    table.drop_pages()
    return fields
