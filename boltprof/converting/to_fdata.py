"""YAML to fdata: records from which llvm-bolt derives the counts that the YAML has."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from io import BytesIO

from boltprof._native._core import fdata_edges
from boltprof._support.plurals import counted
from boltprof._support.threads import Progress
from boltprof.binary.cfg import Cfg
from boltprof.converting.losses import entries_left_out, history_after
from boltprof.converting.places import Places
from boltprof.converting.transfers import Transfers, transfers_of
from boltprof.diagnostics import Diagnostic, about
from boltprof.fdata_io.reader import read_fdata
from boltprof.fdata_io.writer import note_line
from boltprof.files.lines import LineWindow
from boltprof.matching import BlockOutcome
from boltprof.matching import place as place_on
from boltprof.matching.blocks.origins import find_origins
from boltprof.matching.blocks.producers import Origin
from boltprof.profile import RecordStore
from boltprof.profile.block_builder import MAX_COUNT
from boltprof.profile.columns import value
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
    items = [(entry, function, origins[entry]) for entry, function in kept.items() if entry in origins]
    with transfers_of(source, [] if source.is_sample else items) as transfers:
        for done, (entry, function) in enumerate(kept.items(), 1):
            recorder.add(entry, function, origins.get(entry), next(transfers, None) if entry in origins else None)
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
        self._side_calls: list[tuple[bytes, int, int, int, int]] = []  # the arguments of `_add_side_call`
        self._entry_of = {function: entry for entry, function in kept.items()}  # the last sets `exec`
        if self._profile.is_sample:
            self._text.write(b"no_lbr\n")

    def add(self, entry: int, function: int, origin: Origin | None, transfers: Transfers | None) -> None:
        """A profile of samples has no transfers."""
        profile, name = self._profile, self._places.name(function)
        self.losses[_PROBES] += profile.has_probes(entry)
        if name is None:
            self.losses[_NAMELESS] += 1
        elif origin is None:
            self.losses[_BLOCKS] += bool(profile.blocks(entry))
        elif transfers:
            if entrances := transfers.entrances:
                self._side_entrances.setdefault(function, {}).update(zip(entrances[::2], entrances[1::2], strict=True))
            recursion = self._add_calls(function, name, transfers.calls)
            starts = origin.code.build(function, origin.dialect).offsets() if recursion else []
            self._add_edges(name, self._current_edges(function, origin, transfers.edges), recursion, starts)
        else:
            # The samples go in as they are: llvm-bolt scales them when it reads either format.
            cfg = origin.code.build(function, origin.dialect)
            order, rows = cfg.order(origin.dfs_order), profile.blocks(entry)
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
            self._text.write(note_line(note, source.is_sample))
        self._text.seek(0)
        profile = read_fdata(source.path, LineWindow(self._text.read))
        header = profile.header._replace(events=source.header.events if source.is_sample else "")
        return profile.restated(source.path, header, ())

    def _current_edges(self, function: int, origin: Origin, edges: memoryview) -> memoryview:
        code = self._outcome.code
        if origin.code is code and self._outcome.fits[self._entry_of[function]]:
            return edges
        cfg, current = origin.code.build(function, origin.dialect), code.build(function)
        if current.has_shape_of(cfg):
            return edges
        reshaped = self._reshaped(_in_fours(edges), cfg.offsets(), current)
        return memoryview(array("Q", [min(number, MAX_COUNT) for edge in reshaped for number in edge]))

    def _reshaped(self, edges: Iterable[_Edge], old_starts: list[int], current: Cfg) -> Iterator[_Edge]:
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

    def _add_calls(self, function: int, name: bytes, calls: memoryview) -> dict[int, list[int]]:
        """Returns the mispredictions and the count of each block's recursive calls."""
        start, columns = name + b" 0", self._profile.columns
        counts, mispredicted = columns.call_count, columns.call_mispredicted
        recursion: dict[int, list[int]] = {}
        for block, offset, address, tagged_row in _in_fours(calls):
            place, row = b"%s %x" % (name, offset), tagged_row >> 1
            missed, count = mispredicted[row] if mispredicted else 0, counts[row]
            if not tagged_row & 1:
                target = self._indirect_target(function, columns.call_fid[row], value(columns.call_entry, row))
            elif direct := self._direct_target(address):
                target = direct
            else:
                self._side_calls.append((place, function, address, missed, count))
                continue
            self._record(place, target, missed, count)
            if target == start:
                totals = recursion.setdefault(block, [0, 0])
                totals[:] = totals[0] + missed, totals[1] + count
        return recursion

    def _add_edges(self, name: bytes, edges: memoryview, recursion: dict[int, list[int]], starts: list[int]) -> None:
        """The C core writes the plain ones."""
        while edges:
            text, written = fdata_edges(name, edges)
            self._text.write(text)
            if not (edges := edges[4 * written :]):
                break
            (source, target, missed, count), edges = edges[:4], edges[4:]
            place = b"%s %x" % (name, source)
            if source == target:  # llvm-bolt passes over such a record
                self.losses[_EDGES] += 1
            elif target:
                self._record(place, b"%s %x" % (name, target), missed, count, arrives=False)
            else:
                # llvm-bolt also adds a block's recursive calls to its edge to the function's start.
                missed_calls, calls = recursion.pop(bisect_right(starts, source) - 1, (0, 0))
                self._record(place, name + b" 0", max(missed - missed_calls, 0), max(count - calls, 0))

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

    def _add_side_call(self, place: bytes, caller: int, address: int, missed: int, count: int) -> None:
        """A direct call to the inside of a function. llvm-bolt takes the callee from the instruction in any case.

        The record names none if that would raise the block's count, or would pass for an edge of the caller.
        """
        callee = self._table.containing(address)
        assert callee is not None
        offset = address - self._table.address(callee)
        target = self._entrance(callee, offset) or _OUTSIDE
        room = self._side_entrances.get(callee, {}).get(offset, 0) - self._arrived[target]
        is_named = callee != caller and count <= room
        self._record(place, target if is_named else _OUTSIDE, missed, count)

    def _indirect_target(self, caller: int, fid: int, entry_point: int) -> bytes:
        if not fid:
            return _OUTSIDE
        key = fid, entry_point
        if key not in self._targets:
            self._targets[key] = self._look_up(*key)
        found = self._targets[key]
        if found is None:
            self.losses[_CALLEES] += 1
        elif not found.endswith(b" 0"):
            self.losses[_ENTRY_POINTS] += 1
            if self._callee(fid) == caller:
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


def _in_fours(numbers: memoryview) -> Iterator[tuple[int, int, int, int]]:
    each = iter(numbers)
    return zip(each, each, each, each, strict=True)
