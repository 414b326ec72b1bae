"""YAML to fdata: records from which llvm-bolt derives the counts that the YAML has."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from io import BytesIO

from boltprof._support.plurals import counted
from boltprof._support.threads import Progress
from boltprof.binary import Cfg
from boltprof.converting.losses import entries_left_out, history_after
from boltprof.converting.places import Places
from boltprof.diagnostics import Diagnostic, about
from boltprof.fdata_io.reader import read_fdata
from boltprof.files.lines import LineWindow
from boltprof.matching import BlockOutcome
from boltprof.matching import place as place_on
from boltprof.matching.blocks.origins import find_origins
from boltprof.matching.blocks.producers import Origin
from boltprof.profile import BlockRow, EntryCall, RecordStore
from boltprof.profile.record_store import MAX_RECORD_COUNT
from boltprof.profile.views import Entry
from boltprof.reports.wording import percent

_Edge = tuple[int, int, int, int]  # the offsets of the branch and of its target, the mispredictions and the count

_OUTSIDE = b"0 [unknown] 0"
_UNNAMED_CALLER = b"1 [unknown] 0"  # llvm-bolt adds what comes from a symbol to `exec`, but not to `extern`

# What is counted, in the singular and the plural, and the note on it.
_EDGES = "edge", "edges", "left out: {} that no record can name in llvm-bolt 22's view of the code"
_CALLEES = "call", "calls", "left out: the callee of {}, which is not known in the binary; [unknown] stands for it"
_ENTRY_POINTS = "indirect call", "indirect calls", "left out: the callee's entry point in {}, since it has no symbol"
_BLOCKS = "entry", "entries", "left out: the blocks of {} that llvm-bolt builds no CFG for"
_NAMELESS = "function", "functions", "left out: {} with a tab or a line break in the name, which fdata cannot spell"
_PROBES = "entry", "entries", "left out: the pseudo probes of {}, which fdata cannot hold"
_RAISED = "function", "functions", "the execution count of {} rises: in fdata it is the sum of the calls to it"
_CAPPED = "count", "counts", f"{{}} did not fit in fdata's 63 bits, and became {MAX_RECORD_COUNT}"


def to_fdata(outcome: BlockOutcome, progress: Progress | None = None) -> tuple[RecordStore, list[Diagnostic]]:
    source, code = outcome.profile, outcome.code
    paired = {
        entry: function
        for entry, function in enumerate(outcome.pairing.function_of)
        if function is not None and function == outcome.target[entry]
    }
    decoded = {entry: function for entry, function in paired.items() if outcome.fits[entry] is not None}
    origins = find_origins(outcome, decoded, code)
    kept = {entry: function for entry, function in paired.items() if entry in origins or entry not in decoded}

    recorder = _Recorder(outcome, kept)
    for done, (entry, function) in enumerate(kept.items(), 1):
        recorder.add(entry, function, origins.get(entry))
        if progress:
            progress(done, len(kept))
    left_out = [entry for entry in range(len(source)) if entry not in kept]
    profile = recorder.finish(history_after(outcome, left_out).note)

    losses = [note.format(counted(count, one, many)) for (one, many, note), count in recorder.losses.items() if count]
    if source.header.events and not source.is_sample:
        losses.append(f"left out: the event {source.header.events!r}, since fdata names only the events of samples")
    notes = entries_left_out(outcome, left_out)
    notes += (about("left-out-for-format", source.path, text) for text in losses)
    # fdata names more functions, llvm-bolt then decodes more, and that can change what it makes of a jump table.
    summary = place_on(profile, outcome.program).summary
    if unusable := summary.entries - summary.usable_entries:
        share = percent(summary.weight - summary.usable_weight, summary.weight or 1)
        text = f"llvm-bolt will not use {counted(unusable, 'function')} of the output, with {share} of its weight"
        notes.append(about("output-partly-stale", source.path, text))
    return profile, notes


class _Recorder:
    """Writes each entry's edges and calls, and at the end the arrivals that these do not explain."""

    def __init__(self, outcome: BlockOutcome, kept: dict[int, int]) -> None:
        self.losses: Counter[tuple[str, str, str]] = Counter()
        self._outcome = outcome
        self._profile = outcome.profile
        self._table = outcome.table
        self._places = Places(outcome.program, outcome.code)
        self._kept = kept
        self._text = BytesIO()
        self._arrived: Counter[bytes] = Counter()  # by target, as written
        self._side_entrances: dict[int, dict[int, int]] = {}  # by function: other entry and landing pad counts
        self._targets: dict[tuple[int, int], bytes | None] = {}
        self._direct_targets: dict[int, bytes | None] = {}
        self._side_calls: list[tuple[bytes, int, int, EntryCall]] = []  # each with its caller and the address called
        self._entry_of = {function: entry for entry, function in kept.items()}  # the last sets `exec`
        if self._profile.is_sample:
            self._text.write(b"no_lbr\n")

    def add(self, entry: int, function: int, origin: Origin | None) -> None:
        profile, name = self._profile, self._places.name(function)
        rows = profile.blocks(entry)
        self.losses[_PROBES] += profile.has_probes(entry)
        if name is None:
            self.losses[_NAMELESS] += 1
        elif origin is None:
            self.losses[_BLOCKS] += bool(rows)
        else:
            cfg = origin.code.build(function, origin.dialect)
            order = cfg.order(origin.dfs_order)
            if not profile.is_sample:
                recursion = self._add_calls(function, name, cfg, [(order[row.bid], row) for row in rows])
                self._add_edges(name, cfg, self._edges(function, origin, cfg, order, rows), recursion)
            else:
                # The samples go in as they are: llvm-bolt scales them when it reads either format.
                samples = [(cfg.offset(order[row.bid]), row.events) for row in rows if row.events] or [(0, 0)]
                self._text.writelines(b"%s %x %d\n" % (name, at, self._capped(count)) for at, count in samples)

    def finish(self, note: str) -> RecordStore:
        source = self._profile
        if not source.is_sample:
            for side_call in self._side_calls:
                self._add_side_call(*side_call)
            for function, entry in self._entry_of.items():
                if name := self._places.name(function):
                    self._add_arrivals(function, name, entry)
        if note:
            self._text.write(b"0 %s 0 %s\n" % (note.encode(), b"0" if source.is_sample else _OUTSIDE + b" 0 0"))
        self._text.seek(0)
        profile = read_fdata(source.path, LineWindow(self._text.read))
        header = profile.header._replace(events=source.header.events if source.is_sample else "")
        return profile.restated(source.path, header, ())

    def _edges(
        self, function: int, origin: Origin, cfg: Cfg, order: Sequence[int], rows: list[BlockRow]
    ) -> list[_Edge]:
        code, exits, starts = self._outcome.code, cfg.exit_offsets(), cfg.offsets()
        first, successors = cfg.first_successors, cfg.all_successors
        edges = []
        for row in rows:
            block = order[row.bid]
            for bid, count, missed in row.edges:
                if count:
                    is_later = successors[first[block]] != order[bid]
                    edges.append((exits[2 * block + is_later], starts[order[bid]], missed, count))
        if origin.code is code and self._outcome.fits[self._entry_of[function]]:
            return edges
        current = code.build(function)
        return edges if current.has_shape_of(cfg) else list(self._reshaped(edges, starts, current))

    def _reshaped(self, edges: list[_Edge], old_starts: list[int], current: Cfg) -> Iterator[_Edge]:
        """Another producer's edges, where it has cut the same code into other blocks."""
        starts, exits = current.offsets(), current.exit_offsets()
        passing: Counter[int] = Counter()  # by block: what falls out of it in the middle of one of the producer's
        for source, target, missed, count in edges:
            block = bisect_right(starts, source) - 1
            old_block = bisect_right(old_starts, source) - 1
            for earlier in range(bisect_right(starts, old_starts[old_block]) - 1, block):
                passing[earlier] += count
            if any(starts[successor] == target for successor in current.successors(block)):
                yield source, target, missed, count
            elif not source < target == old_starts[old_block + 1] < starts[block + 1]:  # else within one block now
                self.losses[_EDGES] += 1
        for block, count in passing.items():
            if current.falls_through(block):
                yield exits[2 * block + 1], starts[block + 1], 0, count

    def _add_calls(
        self, function: int, name: bytes, cfg: Cfg, blocks: list[tuple[int, BlockRow]]
    ) -> dict[int, list[int]]:
        """Returns the mispredictions and the count of each block's recursive calls."""
        start, starts, sites = name + b" 0", cfg.offsets(), cfg.sites_by_offset()
        recursion: dict[int, list[int]] = {}
        for block, row in blocks:
            if block and row.exec_count and (cfg.is_entry(block) or cfg.is_landing_pad(block)):
                self._side_entrances.setdefault(function, {})[starts[block]] = row.exec_count
            for call in row.calls:
                site = sites[starts[block] + call.offset]
                place = b"%s %x" % (name, site.offset)
                if site.target is None:
                    target = self._indirect_target(function, call)
                elif direct := self._direct_target(site.target):
                    target = direct
                else:
                    self._side_calls.append((place, function, site.target, call))
                    continue
                self._record(place, target, call.mispredicted, call.call_count)
                if target == start:
                    totals = recursion.setdefault(block, [0, 0])
                    totals[:] = totals[0] + call.mispredicted, totals[1] + call.call_count
        return recursion

    def _add_edges(self, name: bytes, cfg: Cfg, edges: list[_Edge], recursion: dict[int, list[int]]) -> None:
        write, start, starts = self._text.write, name + b" 0", cfg.offsets()
        for source, target, missed, count in edges:
            if source == target:  # llvm-bolt passes over such a record
                self.losses[_EDGES] += 1
            elif target and (missed | count) <= MAX_RECORD_COUNT:
                write(b"%s %x %s %x %d %d\n" % (name, source, name, target, missed, count))
            elif target:
                self._record(b"%s %x" % (name, source), b"%s %x" % (name, target), missed, count, arrives=False)
            else:
                # llvm-bolt also adds a block's recursive calls to its edge to the function's start.
                missed_calls, calls = recursion.pop(bisect_right(starts, source) - 1, (0, 0))
                self._record(b"%s %x" % (name, source), start, max(missed - missed_calls, 0), max(count - calls, 0))

    def _direct_target(self, address: int) -> bytes | None:
        """None for the inside of a function."""
        if address not in self._direct_targets:
            callee = self._table.containing(address)
            name = None if callee is None else self._places.name(callee)
            if callee is None or name is None:
                self._direct_targets[address] = _OUTSIDE
            else:
                self._direct_targets[address] = name + b" 0" if address == self._table.address(callee) else None
        return self._direct_targets[address]

    def _add_side_call(self, place: bytes, caller: int, address: int, call: EntryCall) -> None:
        """A direct call to the inside of a function. llvm-bolt takes the callee from the instruction in any case.

        The record names none if that would raise the block's count, or would pass for an edge of the caller.
        """
        callee = self._table.containing(address)
        assert callee is not None
        offset = address - self._table.address(callee)
        target = self._entrance(callee, offset) or _OUTSIDE
        room = self._side_entrances.get(callee, {}).get(offset, 0) - self._arrived[target]
        is_named = callee != caller and call.call_count <= room
        self._record(place, target if is_named else _OUTSIDE, call.mispredicted, call.call_count)

    def _indirect_target(self, caller: int, call: EntryCall) -> bytes:
        if not call.fid:
            return _OUTSIDE
        key = call.fid, call.entry_point
        if key not in self._targets:
            self._targets[key] = self._look_up(*key)
        found = self._targets[key]
        if found is None:
            self.losses[_CALLEES] += 1
        elif not found.endswith(b" 0"):
            self.losses[_ENTRY_POINTS] += 1
            if self._callee(call.fid) == caller:
                return _OUTSIDE
        return found or _OUTSIDE

    def _look_up(self, fid: int, entry_point: int) -> bytes | None:
        callee = self._callee(fid)
        offset = None if callee is None else self._places.entry_offset(callee, entry_point)
        if callee is None or offset is None:
            return None
        # Only its own symbol tells llvm-bolt which entry point an indirect call went to.
        if offset and (label := self._places.label(callee, offset)):
            self._side_entrances.setdefault(callee, {}).setdefault(offset, 0)
            return label + b" 0"
        return self._entrance(callee, offset)

    def _callee(self, fid: int) -> int | None:
        entry = self._profile.ids.get(fid)
        return self._function_by_fid.get(fid) if entry is None else self._outcome.target[entry]

    @cached_property
    def _function_by_fid(self) -> dict[int, int]:
        """An id without an entry means something only if the profile's ids are those of this binary."""
        table, fids = self._table, self._profile.columns.entry_fid
        if self._outcome.verdict.count("unmatched") or any(table.fid(f) != fids[e] for e, f in self._kept.items()):
            return {}
        return {table.fid(function): function for function in range(len(table))}

    def _entrance(self, function: int, offset: int) -> bytes | None:
        """What arrives under an entry point's own symbol adds to `exec`, and under the function's name it does not."""
        if offset and self._exec_has_side_entrances(function) and (label := self._places.label(function, offset)):
            return label + b" 0"
        name = self._places.name(function)
        return name and b"%s %x" % (name, offset)

    def _exec_has_side_entrances(self, function: int) -> bool:
        if function not in self._entry_of:
            return False
        entry = Entry(self._profile, self._entry_of[function])
        return entry.exec_count > next((block.exec_count for block in entry.blocks if not block.bid), entry.exec_count)

    def _add_arrivals(self, function: int, name: bytes, index: int) -> None:
        entry, start, arrived = Entry(self._profile, index), name + b" 0", self._arrived
        unexplained, extern = entry.exec_count - arrived[start], entry.extern_count
        labelled = []
        for offset, count in self._side_entrances.get(function, {}).items():
            plain = b"%s %x" % (name, offset)
            is_entry = offset in self._places.entry_offsets(function)
            label = self._places.label(function, offset) if is_entry else None
            by_label = arrived[label + b" 0"] if label else 0
            unexplained -= by_label
            missing = max(count - arrived[plain] - by_label, 0)
            if label and self._exec_has_side_entrances(function):
                labelled.append((label + b" 0", missing))
                unexplained -= missing
            elif missing:
                self._record(_OUTSIDE, plain, 0, missing)
        self.losses[_RAISED] += unexplained < 0
        for target, missing in (start, max(unexplained, 0)), *labelled:
            outside = min(extern, missing)
            extern -= outside
            # An entry that never ran still has a profile, which takes a record.
            if outside or (target == start and not missing and not arrived[start]):
                self._record(_OUTSIDE, target, 0, outside)
            if missing > outside:
                self._record(_UNNAMED_CALLER, target, 0, missing - outside)

    def _record(self, source: bytes, target: bytes, missed: int, count: int, *, arrives: bool = True) -> None:
        if (missed | count) > MAX_RECORD_COUNT:
            missed, count = self._capped(missed), self._capped(count)
        if arrives:
            self._arrived[target] += count
        self._text.write(b"%s %s %d %d\n" % (source, target, missed, count))

    def _capped(self, count: int) -> int:
        self.losses[_CAPPED] += count > MAX_RECORD_COUNT
        return min(count, MAX_RECORD_COUNT)
