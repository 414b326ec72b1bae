"""fdata to YAML: the profile that llvm-bolt would write, and all that it would drop without a word."""

import re
from itertools import compress

from boltprof._support.plurals import counted
from boltprof._support.threads import Progress
from boltprof.converting.losses import entries_left_out, history_after
from boltprof.diagnostics import Diagnostic, about
from boltprof.matching.links import entries_with
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.matching.records.to_blocks import Converted, to_blocks
from boltprof.names.bolt import why_cut
from boltprof.profile import BlockStore, RecordStore
from boltprof.profile.history import with_history
from boltprof.reports.wording import percent

_CUT_MARK = re.compile(rb"\(\*")
_NEGATED = bytes([1]).ljust(256, b"\0")


def to_yaml(outcome: RecordOutcome, progress: Progress | None = None) -> tuple[BlockStore, list[Diagnostic]]:
    records, converted = outcome.profile, to_blocks(outcome, progress=progress)
    profile, notes = converted.profile, []
    left_out = [entry for entry, kept in enumerate(converted.entry_of) if kept is None]
    lost, header = entries_left_out(outcome, left_out), with_history(profile.header, history_after(outcome, left_out))
    if counts := _unplaced_counts(records, converted):
        share = percent(sum(counts), sum(records.branches.counts))
        example = "samples past a function's end" if profile.is_sample else "returns"
        what = counted(len(counts), "record")
        notes.append(f"left out: {what} with {share} of the counts, on no block, edge or call, such as {example}")
    if converted.unknown_callees:
        what = counted(converted.unknown_callees, "name")
        notes.append(f"left out: {what} of indirect calls' targets that the binary lacks; the calls go to fid 0")
    if cut := [entry for entry in entries_with(profile, _CUT_MARK) if why_cut(profile.raw_name(entry))]:
        what = counted(len(cut), "entry", "entries")
        notes.append(f"llvm-bolt will not find {what}, as it cuts a YAML name at `(*`; give it the fdata instead")
    if records.memory.kinds:
        notes.append(f"left out: {counted(len(records.memory.kinds), 'memory record')}, which YAML cannot hold")
    if records.bolted and not records.samples:
        notes.append("left out: the 'boltedcollection' header, which YAML does not need")
    if "," in profile.header.events:
        # llvm-bolt looks for an event's name anywhere in the text, so it scales the samples as before.
        header = header._replace(events=header.events.replace(",", ";"))
        notes.append(f"llvm-bolt refuses a comma among YAML's events, so they are written as {header.events!r}")
    profile = profile.restated(profile.path, header, profile.diagnostics)
    return profile, [*lost, *(about("left-out-for-format", records.path, note) for note in notes), *profile.diagnostics]


def _unplaced_counts(records: RecordStore, converted: Converted) -> list[int]:
    """Of the records that are not already told of with an entry that was left out."""
    rows, entry_of = records.branches, converted.entry_of
    counts = []
    for row in compress(range(len(rows.kinds)), converted.placed.translate(_NEGATED)):
        source = rows.source[row]
        if rows.counts[row] and not (rows.kinds[row] and source < len(entry_of) and entry_of[source] is None):
            counts.append(rows.counts[row])
    return counts
