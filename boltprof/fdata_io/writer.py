"""Writes an fdata profile in the one form that llvm-bolt reads to its end. The C core makes the text, in pieces."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from boltprof._native._core import fdata_text
from boltprof._support.threads import pass_on
from boltprof.diagnostics import Diagnostic, about
from boltprof.names.bolt import as_bytes
from boltprof.profile import RecordStore
from boltprof.profile.history import history_of
from boltprof.profile.record_store import MAX_RECORD_COUNT

_PIECE_SIZE = 1 << 18
_EVENT = re.compile(rb"(?:/[^/\s]*/|[^,\s])+")  # the commas of `cpu/event=0x3c,umask=0/` separate no events


def note_line(note: str, is_sample: bool) -> bytes:
    """A record that llvm-bolt passes over."""
    return b"0 %s 0 %s\n" % (note.encode(), b"0" if is_sample else b"0 [unknown] 0 0 0")


def write_fdata(profile: RecordStore, stream: BinaryIO) -> list[Diagnostic]:
    """Writes the records in the order that they have, and returns a note on each thing that llvm-bolt cannot read."""
    if profile.is_sample:
        events = _EVENT.findall(as_bytes(profile.header.events))
        stream.write(b" ".join([b"no_lbr", *events]) + b"\n")
    if profile.bolted:
        stream.write(b"boltedcollection\n")
    capped = 0

    def pieces() -> Iterator[memoryview]:
        nonlocal capped
        for rows in (profile.branches, profile.memory):
            columns, row = (profile.by_entry.names, profile.by_entry.name_start, *rows), 0
            while row < len(rows.kinds):
                lines, row, capped_here = fdata_text(columns, row, _PIECE_SIZE)
                capped += capped_here
                yield lines

    pass_on(pieces(), stream.write)
    if profile.samples and (note := history_of(profile.header).note):  # that of a file is among its records
        stream.write(note_line(note, profile.is_sample))
    notes = []
    if profile.has_bare_names:
        text = "the symbols are written as samples, in which a static function is not found by its bare name"
        notes.append(about("left-out-for-format", profile.path, f"{text}; convert --to yaml --binary keeps those"))
    if capped:
        text = f"counts that do not fit in fdata's 63 bits were cut to {MAX_RECORD_COUNT}: {capped:,} in all"
        notes.append(about("counts-capped", profile.path, text))
    if not profile.branches.kinds and not profile.memory.kinds:
        notes.append(about("no-records", profile.path, "llvm-bolt will refuse the output because it has no records"))
    return notes
