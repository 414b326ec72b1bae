"""Counts a recording's sums by address as the fdata records of one binary, by perf2bolt's rules."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from boltprof._native import _core
from boltprof.binary.bat import lasting_name, read_bat
from boltprof.binary.code import AggregatedCode
from boltprof.binary.elf import Elf
from boltprof.binary.program import Program
from boltprof.diagnostics import about
from boltprof.errors import InputError
from boltprof.names.bolt import as_bytes
from boltprof.perf_io.recording import Module, Recording, Samples, Traces
from boltprof.profile.record_store import MAX_RECORD_COUNT, RecordStore, Rows
from boltprof.profile.rows import Header

_UNKNOWN = b"[unknown]"
_OWNER, _TARGET, _SOURCE = 0, 3, 5  # the C core's columns that hold a function's index plus 1, or 0 for none
_KEYS, _SUMS = 7, 2

_Columns = tuple[tuple[memoryview, ...], list[int]]  # the records, and the fields of an `Account`


class Account(NamedTuple):
    """What became of a binary's counts, in the order of the core's `Fate`. A branch and its trace are judged apart."""

    counted: int  # branches, or plain samples, that are in a record
    returns: int  # branches from a return instruction, for which fdata has no record
    in_no_function: int  # plain samples, or branches at both ends
    traces_counted: int
    traces_out_of_range: int  # with an end in no function
    traces_mismatching: int  # the code cannot run that way
    traces_without_cfg: int  # in a function that BOLT leaves alone; perf2bolt calls these mismatching too


class Counted(NamedTuple):
    store: RecordStore  # it may have no records
    account: Account


def count(recording: Recording, modules: Sequence[Module], program: Program) -> Counted:
    """`modules` are those of the recording that are this program. Stacks are counted if it has any, else samples."""
    bat = read_bat(program.elf)
    tables = bat.native if bat else None
    if recording.has_stacks:
        columns, fates = _count_traces(recording, linked_traces(modules, program.elf), program, tables)
    else:
        columns, fates = _count_samples(linked_samples(modules, program.elf), program, tables)
    name_of = partial(lasting_name, program.table) if bat else program.table.primary_name
    return Counted(to_store(recording, columns, name_of, bolted=bool(bat)), Account(*fates))


def linked_traces(modules: Sequence[Module], elf: Elf) -> Traces:
    """The modules' traces together, at link-time addresses."""
    return Traces(*_joined([(module.in_file_offsets, module.traces) for module in modules], elf, 3, 6))


def linked_samples(modules: Sequence[Module], elf: Elf) -> Samples:
    return Samples(*_joined([(module.in_file_offsets, module.samples) for module in modules], elf, 1, 2))


def _joined(
    tables: Sequence[tuple[bool, Sequence["array[int]"]]], elf: Elf, address_columns: int, width: int
) -> list["array[int]"]:
    # A section has the same place in its segment as in the file, so this agrees with the program headers.
    ranges = array("Q", chain.from_iterable(elf.code_ranges))
    joined = [array("Q") for _ in range(width)]
    for in_file_offsets, table in tables:
        for field, column in enumerate(table):
            is_offset = in_file_offsets and field < address_columns
            joined[field].frombytes((_core.link_offsets(ranges, column) if is_offset else column).tobytes())
    return joined


def _count_traces(recording: Recording, traces: Traces, program: Program, tables: object) -> _Columns:
    if not program.decodable:
        cause = f"its branches cannot be followed in {program.path}, since {program.elf.machine} code is not decoded"
        raise InputError(recording.path, cause, "record plain samples, or use perf2bolt")
    hit, _ = _core.functions_hit(program.table.native, traces.source + traces.target)
    code = _scanned(program, hit)
    for addresses in (traces.source, traces.target, traces.end):
        code.disown_padding(addresses)
    return code.count_traces(traces, tables)


def _count_samples(samples: Samples, program: Program, tables: object) -> _Columns:
    hit, in_padding = _core.functions_hit(program.table.native, samples.address)
    if in_padding and program.decodable:  # or else no code is read
        _scanned(program, hit).disown_padding(samples.address)
    return _core.count_samples(program.table.native, samples, tables)


def _scanned(program: Program, hit: memoryview) -> _core.Code:
    """perf2bolt decodes every function of a binary with relocations, and otherwise is in llvm-bolt's default mode."""
    elf = program.elf
    if elf.has_relocations:
        return program.code().scanned()
    return AggregatedCode(elf, program.table, hit.tobytes() if elf.lite_by_default else None).scanned()


def to_store(
    recording: Recording, columns: tuple[memoryview, ...], name_of: Callable[[int], str], *, bolted: bool = False
) -> RecordStore:
    """Adds up equal records, and puts them in perf2bolt's order: by name, then those that leave, by offset."""
    tally, scanner = _core.Tally(_KEYS, _SUMS, 0, MAX_RECORD_COUNT), _core.FdataScanner()
    tally.add(columns, 1)
    used = {*columns[_SOURCE], *(columns[_TARGET] if recording.has_stacks else ())}
    names = {number: as_bytes(name_of(number - 1)) if number else b"" for number in used}
    ranks = array("I", [0]) * (max(used, default=0) + 1)
    for number in sorted(used, key=names.__getitem__):
        ranks[number] = scanner.add_name(names[number] or _UNKNOWN)
    for field in (_OWNER, _TARGET, _SOURCE):
        tally.translate(field, ranks)
    _, (_, _, source_offset, target, target_offset, source, kinds, counts, mispredicted) = tally.finish("IBQIQIBQq")
    rows = Rows(kinds, source, source_offset, target, target_offset, counts, mispredicted)
    scanner.add_rows(rows, not recording.has_stacks)

    text = f"sums that do not fit in fdata's 63 bits were cut to {MAX_RECORD_COUNT}"
    warnings = [*recording.diagnostics, *[about("counts-capped", recording.path, text)] * tally.saturated()]
    flag, events = ("lbr", "") if recording.has_stacks else ("sample", _events(recording))
    header = Header("", "", (flag,), "", events, dfs_order=False, hash_func="xxh3")
    return RecordStore(recording.path, header, warnings, scanner, bolted)


def _events(recording: Recording) -> str:
    """perf2bolt keeps the colon that perf prints after an event, and samples merge only if their events agree."""
    is_from_perf = any(module.in_file_offsets for module in recording.modules)
    return ",".join(event + ":" * is_from_perf for event in recording.events)
