"""Writes an fdata profile in the one form that llvm-bolt reads to its end. The C core makes the text, in pieces."""

import re
from typing import BinaryIO

from boltprof._native._core import fdata_text
from boltprof.profile.views import Profile

MAX_COUNT = 2**63 - 1  # llvm-bolt reads counts as signed
_PIECE_SIZE = 1 << 18
_EVENT = re.compile(rb"(?:/[^/\s]*/|[^,\s])+")  # the commas of `cpu/event=0x3c,umask=0/` separate no events


def write_fdata(profile: Profile, stream: BinaryIO) -> list[str]:
    """Writes the records in the order that they have, and returns a note on each thing that llvm-bolt cannot read."""
    records = profile._records
    assert records is not None
    if profile.is_sample:
        events = _EVENT.findall(profile.header.events.encode("utf-8", "surrogateescape"))
        stream.write(b" ".join([b"no_lbr", *events]) + b"\n")
    if records.bolted:
        stream.write(b"boltedcollection\n")
    capped = 0
    for rows in (records.branches, records.memory):
        columns, row = (records.by_entry.names, records.by_entry.name_start, *rows), 0
        while row < len(rows.kinds):
            text, row, capped_here = fdata_text(columns, row, _PIECE_SIZE)
            stream.write(text)
            capped += capped_here
    notes = []
    if capped:
        notes.append(f"counts that do not fit in fdata's 63 bits were cut to {MAX_COUNT}: {capped:,} in all")
    if not records.branches.kinds and not records.memory.kinds:
        notes.append("llvm-bolt will refuse the output because it has no records")
    return notes
