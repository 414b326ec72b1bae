"""A match in callgrind's format, for KCachegrind and callgrind_annotate. docs/convert.md describes it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO

from boltprof._native._core import Line, callgrind_text
from boltprof._support.plurals import counted
from boltprof._support.threads import in_order
from boltprof._support.version import __version__
from boltprof.binary.dwarf import NONE, NOWHERE
from boltprof.diagnostics import Diagnostic, about
from boltprof.inspecting.costs import Costs
from boltprof.matching import Outcome
from boltprof.matching.costs import UNKNOWN_CALLEE
from boltprof.names.demangling import demangle
from boltprof.profile import BlockStore, RecordStore
from boltprof.reports.inclusive import InclusiveCosts
from boltprof.reports.wording import percent, printable

_UNKNOWN_FILE = "???"  # callgrind's own spelling, which its readers know
_START, _COST, _JUMP, _CALL = Line.START.value, Line.COST.value, Line.JUMP.value, Line.CALL.value


def write_callgrind(outcome: Outcome, stream: BinaryIO) -> list[Diagnostic]:
    """Writes the usable part of the profile, and returns a note on each thing that is left out."""
    writer = _Writer(outcome)
    writer.write(stream)
    return [*_left_out(outcome), *writer.notes()]


def _left_out(outcome: Outcome) -> Iterator[Diagnostic]:
    profile, weights = outcome.profile, outcome.profile.weights
    lost: dict[str, list[int]] = {}
    for entry, weight in enumerate(weights):
        if weight and not outcome.has_addresses(entry):
            if outcome.usable[entry]:
                cause = "for code without a CFG"
            else:
                cause = "unmatched" if outcome.verdict[entry] == "unmatched" else "stale"
            lost.setdefault(cause, []).append(weight)
    for cause, found in lost.items():
        subject = counted(len(found), "entry is", "entries are")
        advice = "; `boltprof repair` can carry them over" if cause == "stale" else ""
        share = percent(sum(found), sum(weights))
        text = f"{subject} {cause} and left out, with a weight of {sum(found):,} ({share}){advice}"
        yield about("entries-left-out", profile.path, text)
    no_place = "callgrind's format has no place for"
    if isinstance(profile, RecordStore) and (count := len(profile.memory.counts)):
        yield about("left-out-for-format", profile.path, f"{no_place} memory records: {count:,} left out")
    if isinstance(profile, BlockStore) and (profile.columns.probe_keys or profile.columns.flat_probe_id):
        yield about("left-out-for-format", profile.path, f"{no_place} pseudo probes, which are left out")


class _Writer:
    """The C core spells the lines, and leaves gaps for the names and for the costs of calls."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._costs = costs = Costs(outcome)
        self._table = outcome.table
        self._dwarf = outcome.program.dwarf
        self._file_ids: dict[str, int] = {}
        self._function_ids: dict[int, int] = {}
        self._names: set[str] = set()
        self._call_heads: dict[int, bytes] = {}  # by callee, once its names have their numbers

        with in_order([partial(costs.of, batch) for batch in costs.batches]) as batches:
            sums = [each for batch in batches for each in batch.sums()]
        calls: dict[int, dict[int, int]] = {each.function: each.calls for each in sums}
        calls |= {callee: {} for each in sums for callee in each.calls if callee not in calls}
        own = [{each.function: each.own for each in sums}]
        if any(each.mispredicted for each in sums):
            own.append({each.function: each.mispredicted for each in sums})
        entered = {each.function: costs.entered(each.function) for each in sums}
        self._inclusive = [InclusiveCosts(event, entered, calls) for event in own]
        self._totals = [sum(event.values()) for event in own]

        functions = sorted(calls.keys() - {UNKNOWN_CALLEE})
        addresses = list(map(self._table.address, functions))
        places = self._dwarf.places(addresses) if self._dwarf else [NOWHERE] * len(addresses)
        self._starts = dict(zip(functions, zip(addresses, places, strict=True), strict=True))
        self._starts[UNKNOWN_CALLEE] = 0, NOWHERE

    def write(self, stream: BinaryIO) -> None:
        totals = " ".join(map(str, self._totals))
        stream.write("".join(self._header(totals)).encode())
        with in_order([partial(self._spelled, batch) for batch in self._costs.batches]) as pieces:
            for text, gaps in pieces:
                stream.write(text.tobytes() % tuple(self._fillings(gaps)))
        stream.write(f"\ntotals: {totals}\n".encode())

    def _header(self, totals: str) -> Iterator[str]:
        profile, binary = self._outcome.profile, printable(self._outcome.program.path)
        events = {"Samples": "Samples"} if profile.is_sample else {"Ir": "Instructions, from block counts"}
        if len(self._totals) > 1:
            events["Mispredicts"] = "Mispredicted branches"
        yield f"# callgrind format\nversion: 1\ncreator: boltprof {__version__}\ncmd: {binary}\n"
        yield f"desc: Profile: {printable(profile.path)}\n"
        if profile.header.events:
            yield f"desc: Recorded events: {printable(profile.header.events)}\n"
        yield "positions: instr line\n"
        yield from (f"event: {name} : {meaning}\n" for name, meaning in events.items())
        yield f"events: {' '.join(events)}\nsummary: {totals}\n\nob=(1) {binary}\n"

    def notes(self) -> Iterator[Diagnostic]:
        if self._dwarf and (faults := self._dwarf.faults):
            text = f"source lines are missing where the binary's DWARF cannot be read: {faults[0]}"
            yield about("dwarf-unreadable", self._outcome.program.path, text)
        if max(self._totals) >= 2**64:
            text = "the total cost exceeds 64 bits, which readers of callgrind's format cannot hold"
            yield about("counts-capped", self._outcome.profile.path, text)

    def _spelled(self, functions: Sequence[int]) -> tuple[memoryview, memoryview]:
        batch = self._costs.of(functions)
        places = self._dwarf.raw_places(batch.addresses) if self._dwarf else memoryview(b"").cast("I")
        return callgrind_text(batch.kinds, batch.addresses, batch.numbers, places)

    def _fillings(self, gaps: memoryview) -> Iterator[bytes]:
        function, home, current = 0, "", ""
        heads, events = self._call_heads, [event.of_call for event in self._inclusive]
        cost_format = b" ".join([b"%d"] * len(events))
        for kind, first, second, third in zip(*[iter(gaps)] * 4, strict=True):
            if kind == _CALL:
                times = third << 64 | second
                yield heads[first] % times if first in heads else self._first_call(first, times)
                yield cost_format % tuple([of_call(function, first, times) for of_call in events])
            elif kind == _START:
                function = first
                home = current = self._starts[function][1][0]
                yield f"\nfl={self._file(home)}\nfn={self._name(function)}\n".encode()
            else:
                is_end = kind not in (_COST, _JUMP)
                file = home if is_end else self._dwarf.path(first, second) if self._dwarf and second != NONE else ""
                key = "jfi" if kind == _JUMP else "fe" if file == home else "fi"
                yield b"" if file == current else f"{key}={self._file(file)}\n".encode()
                if kind == _COST:
                    current = file

    def _first_call(self, callee: int, times: int) -> bytes:
        address, (file, line) = self._starts[callee]
        names, position = f"cfi={self._file(file)}\ncfn={self._name(callee)}\n", f"{address:#x} {line}\n"
        self._call_heads[callee] = f"cfi={self._file(file)}\ncfn={self._name(callee)}\ncalls=%d {position}".encode()
        return f"{names}calls={times} {position}".encode()

    # A text is spelled once, after a number that stands for it from then on. So it may itself begin with a bracket.
    def _file(self, path: str) -> str:
        if path in self._file_ids:
            return f"({self._file_ids[path]})"
        self._file_ids[path] = len(self._file_ids) + 1
        return f"({len(self._file_ids)}) {printable(path).strip() or _UNKNOWN_FILE}"

    def _name(self, function: int) -> str:
        if function in self._function_ids:
            return f"({self._function_ids[function]})"
        self._function_ids[function] = len(self._function_ids) + 1
        name = "[unknown]" if function == UNKNOWN_CALLEE else demangle(self._table.primary_name(function))
        name = printable(name).strip()
        # Readers would merge namesakes, such as the variants of a C++ destructor.
        if not name or name in self._names:
            name = f"{name} [{self._starts[function][0]:#x}]".lstrip()
        self._names.add(name)
        return f"({len(self._function_ids)}) {name}"
