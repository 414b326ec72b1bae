"""A match in callgrind's format, for KCachegrind and callgrind_annotate. docs/convert.md describes it."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from boltprof._support.plurals import counted
from boltprof._support.version import __version__
from boltprof.binary.dwarf import NOWHERE, Place
from boltprof.diagnostics import Diagnostic, about
from boltprof.inspecting.costs import Call, FunctionCosts, Jump, function_costs
from boltprof.matching import Outcome
from boltprof.names.demangling import demangle
from boltprof.profile import BlockStore, RecordStore
from boltprof.reports.inclusive import InclusiveCosts
from boltprof.reports.wording import percent, printable

_UNKNOWN_CALLEE = -1
_UNKNOWN_FILE = "???"  # callgrind's own spelling, which its readers know


def write_callgrind(outcome: Outcome, stream: BinaryIO) -> list[Diagnostic]:
    """Writes the usable part of the profile, and returns a note on each thing that is left out."""
    entries_of: dict[int, list[int]] = {}
    for entry, function in enumerate(outcome.target):
        if function is not None and outcome.has_addresses(entry):
            entries_of.setdefault(function, []).append(entry)
    costs = {function: function_costs(outcome, function, entries) for function, entries in sorted(entries_of.items())}
    writer = _Writer(outcome, {function: each for function, each in costs.items() if each.costs or each.calls})
    for piece in writer.pieces():
        stream.write(piece.encode())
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
    def __init__(self, outcome: Outcome, costs: dict[int, FunctionCosts]) -> None:
        self._outcome = outcome
        self._costs = costs
        self._table = outcome.table
        self._dwarf = outcome.program.dwarf
        self._file_ids: dict[str, int] = {}
        self._function_ids: dict[int, int] = {}
        self._names: set[str] = set()

        calls: dict[int, Counter[int]] = {function: Counter() for function in costs}
        for function, each in costs.items():
            for call in each.calls:
                calls[function][_callee(call)] += call.times
                calls.setdefault(_callee(call), Counter())
        own = [{function: sum(each.costs) for function, each in costs.items()}]
        if any(each.mispredicted for each in costs.values()):
            own.append({function: sum(each.mispredicted.values()) for function, each in costs.items()})
        entered = {function: each.entered for function, each in costs.items()}
        self._inclusive = [InclusiveCosts(event, entered, calls) for event in own]
        self._totals = [sum(event.values()) for event in own]
        self._starts = self._places({self._table.address(each) for each in calls if each != _UNKNOWN_CALLEE})

    def pieces(self) -> Iterator[str]:
        profile, binary = self._outcome.profile, printable(self._outcome.program.path)
        events = {"Samples": "Samples"} if profile.is_sample else {"Ir": "Instructions, from block counts"}
        if len(self._totals) > 1:
            events["Mispredicts"] = "Mispredicted branches"
        totals = " ".join(map(str, self._totals))
        yield f"# callgrind format\nversion: 1\ncreator: boltprof {__version__}\ncmd: {binary}\n"
        yield f"desc: Profile: {printable(profile.path)}\n"
        if profile.header.events:
            yield f"desc: Recorded events: {printable(profile.header.events)}\n"
        yield "positions: instr line\n"
        yield from (f"event: {name} : {meaning}\n" for name, meaning in events.items())
        yield f"events: {' '.join(events)}\nsummary: {totals}\n\nob=(1) {binary}\n"
        for function, costs in self._costs.items():
            yield "".join(self._function(function, costs))
        yield f"\ntotals: {totals}\n"

    def notes(self) -> Iterator[Diagnostic]:
        if self._dwarf and (faults := self._dwarf.faults):
            text = f"source lines are missing where the binary's DWARF cannot be read: {faults[0]}"
            yield about("dwarf-unreadable", self._outcome.program.path, text)
        if max(self._totals) >= 2**64:
            text = "the total cost exceeds 64 bits, which readers of callgrind's format cannot hold"
            yield about("counts-capped", self._outcome.profile.path, text)

    def _function(self, function: int, costs: FunctionCosts) -> Iterator[str]:
        transfers: dict[int, list[Jump | Call]] = {}
        for each in costs.jumps + costs.calls:
            transfers.setdefault(each.source, []).append(each)
        own = dict(zip(costs.addresses, costs.costs, strict=True))
        mispredicted = costs.mispredicted
        addresses = {*own, *mispredicted, *transfers}
        places = self._places(addresses | {each.target for each in costs.jumps})
        home = current = self._start(function)[1][0]
        yield f"\nfl={self._file(home)}\nfn={self._name(function)}\n"
        for address in sorted(addresses):
            file, line = places[address]
            if file != current:
                current = file
                yield f"{'fe' if file == home else 'fi'}={self._file(file)}\n"
            position, cost = f"{address:#x} {line}", own.get(address, 0)
            yield f"{position} {cost} {mispredicted[address]}\n" if address in mispredicted else f"{position} {cost}\n"
            for transfer in transfers.get(address, ()):
                if isinstance(transfer, Jump):
                    yield self._jump(transfer, places[transfer.target], file, position)
                else:
                    yield self._call(function, transfer, position)
        if current != home:
            yield f"fe={self._file(home)}\n"

    def _jump(self, jump: Jump, target: Place, from_file: str, position: str) -> str:
        file, line = target
        elsewhere = "" if file == from_file else f"jfi={self._file(file)}\n"
        counts = f"jump={jump.taken}" if jump.executed is None else f"jcnd={jump.taken}/{jump.executed}"
        return f"{elsewhere}{counts} {jump.target:#x} {line}\n{position}\n"

    def _call(self, caller: int, call: Call, position: str) -> str:
        callee = _callee(call)
        address, (file, line) = self._start(callee)
        costs = " ".join(str(event.of_call(caller, callee, call.times)) for event in self._inclusive)
        names = f"cfi={self._file(file)}\ncfn={self._name(callee)}\n"
        return f"{names}calls={call.times} {address:#x} {line}\n{position} {costs}\n"

    def _start(self, function: int) -> tuple[int, Place]:
        if function == _UNKNOWN_CALLEE:
            return 0, NOWHERE
        address = self._table.address(function)
        return address, self._starts[address]

    def _places(self, addresses: set[int]) -> dict[int, Place]:
        if not self._dwarf:
            return dict.fromkeys(addresses, NOWHERE)
        return dict(zip(addresses, self._dwarf.places(addresses), strict=True))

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
        name = "[unknown]" if function == _UNKNOWN_CALLEE else demangle(self._table.primary_name(function))
        name = printable(name).strip()
        # Readers would merge namesakes, such as the variants of a C++ destructor.
        if not name or name in self._names:
            name = f"{name} [{self._start(function)[0]:#x}]".lstrip()
        self._names.add(name)
        return f"({len(self._function_ids)}) {name}"


def _callee(call: Call) -> int:
    return _UNKNOWN_CALLEE if call.callee is None else call.callee
