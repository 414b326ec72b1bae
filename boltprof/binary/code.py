"""A binary's CFGs and function hashes, as one run of llvm-bolt sees them."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from boltprof._native import _core
from boltprof._support.threads import Progress, run_all, stretch
from boltprof.binary.elf import Elf
from boltprof.binary.examinations import Examination, Examinations
from boltprof.binary.functions import FunctionTable
from boltprof.binary.hashes import HashScheme
from boltprof.binary.obstacles import Obstacle
from boltprof.profile.columns import Columns
from boltprof.releases import CURRENT, TRAITS, Dialect

if TYPE_CHECKING:
    from boltprof.binary.cfg import Cfg

# File pages are dropped after each batch, so these bound the resident set as well as the idle time of a core.
_SCAN_BATCH = 2048
_SURVEY_BATCH = 256
_SCAN_SHARE = 800  # of the progress, in thousandths
_NOT_SELECTED = bytes([Obstacle.NOT_SELECTED]) + bytes(255)


class Code:
    """`selected` has a byte for each function: whether lite mode decodes it.

    It matters beyond the functions left out, because BOLT does not see their jump tables, and a table ends where the
    next known one starts. All code is scanned once, when the first CFG is needed.
    """

    aggregates = False

    def __init__(self, elf: Elf, table: FunctionTable, selected: bytes | None = None) -> None:
        self._table = table
        self._elf = elf
        self.selected = selected
        self._scans: dict[int, _core.Code] = {}  # by release
        self._prepared: dict[int, _core.Code] = {}  # by release, until it is scanned
        self._cfgs: dict[tuple[int, Dialect], Cfg] = {}
        self._hashes: dict[tuple[int, HashScheme], int] = {}

    def is_selected(self, function: int) -> bool:
        return self.selected is None or bool(self.selected[function])

    def cfg(self, function: int, dialect: Dialect = CURRENT) -> Cfg | None:
        graph = self._graph(function, dialect)
        return graph if len(graph) else None

    def build(self, function: int, dialect: Dialect = CURRENT) -> Cfg:
        """Unlike `cfg`, this keeps no graph, and gives one of no blocks for a function that has no CFG."""
        from boltprof.binary.cfg import Cfg

        return Cfg(self.scanned(dialect=dialect), function, self._table.address(function), dialect)

    def obstacle(self, function: int) -> Obstacle:
        return self._graph(function).obstacle

    def hash(self, function: int, scheme: HashScheme) -> int:
        if (function, scheme) not in self._hashes:
            self._hashes[function, scheme] = self.examine([function], scheme)[0].hash
        return self._hashes[function, scheme]

    def examine(
        self,
        functions: Sequence[int],
        scheme: HashScheme,
        columns: Columns | None = None,
        entries: Sequence[int] | None = None,
        progress: Progress | None = None,
        *,
        sample: bool = False,
        dialect: Dialect = CURRENT,
    ) -> list[Examination]:
        """Builds each function's CFG, checks `entries[k]` against `functions[k]`, and keeps no graph."""
        return self.survey(functions, scheme, columns, entries, progress, sample=sample, dialect=dialect).as_list()

    def survey(
        self,
        functions: Sequence[int],
        scheme: HashScheme,
        columns: Columns | None = None,
        entries: Sequence[int] | None = None,
        progress: Progress | None = None,
        *,
        sample: bool = False,
        dialect: Dialect = CURRENT,
    ) -> Examinations:
        """As `examine`, without an object for each function."""
        found = Examinations(len(functions))
        if not functions:
            return found
        function_column, entry_column = _column(functions), _column(entries or ())

        def survey(run: Callable[..., Sequence[memoryview]], positions: memoryview) -> None:
            request = [
                _core.pick(function_column, positions),
                scheme.dfs_order,
                scheme.hash_func == "std-hash",
                dialect,
            ]
            if columns is not None and entries is not None:
                request.append(_shape(columns, _core.pick(entry_column, positions), sample))
            found.put_survey(positions, *run(*request)[:2])

        def scan_and_survey(native: _core.Code, first: int, end: int) -> None:
            start, stop = (bisect_left(pending, bound, key=functions.__getitem__) for bound in (first, end))
            survey(lambda *request: native.scan_and_survey(first, end, request), pending[start:stop])

        pending = _column(sorted(range(len(functions)), key=functions.__getitem__))
        if dialect == CURRENT and CURRENT.release not in self._scans:
            self._scans[CURRENT.release] = self._scan(stretch(progress, 0, _SCAN_SHARE), scan=scan_and_survey)
            pending = self.scanned().not_isolated(function_column)
        native = self.scanned(stretch(progress, 0, _SCAN_SHARE), dialect)
        size = max(1, _SURVEY_BATCH * len(pending) // len(functions))  # what is left lies further apart
        batches = (pending[at : at + size] for at in range(0, len(pending), size))
        run_all([partial(survey, native.survey, batch) for batch in batches], stretch(progress, _SCAN_SHARE, 1000))
        return found

    def places(
        self, functions: Sequence[int], columns: Columns, entries: Sequence[int], *, dfs_order: bool, sample: bool
    ) -> Iterator[tuple[memoryview, memoryview]]:
        """Where the records of `entries[k]` lie in `functions[k]`: the `inside` and `calls` of `bp_survey`."""
        for at in range(0, len(functions), _SURVEY_BATCH):
            wanted = _column(functions[at : at + _SURVEY_BATCH])
            profile = _shape(columns, _column(entries[at : at + _SURVEY_BATCH]), sample)
            _, _, inside, calls, ends = self.scanned().survey(wanted, dfs_order, False, CURRENT, profile, True)
            for one, other in zip(pairwise([0, *ends[::2]]), pairwise([0, *ends[1::2]]), strict=True):
                yield inside[slice(*one)], calls[slice(*other)]

    def neighbours(self) -> tuple[memoryview, memoryview]:
        """The call graph: where each function's run starts, and the runs: its callers' and callees' ids, ascending."""
        native, count = self.scanned(), len(self._table)
        tasks = [partial(native.calls, at, min(at + _SCAN_BATCH, count)) for at in range(0, count, _SCAN_BATCH)]
        return native.neighbours(memoryview(b"".join(run_all(tasks))).cast("Q"))

    def _graph(self, function: int, dialect: Dialect = CURRENT) -> Cfg:
        if (function, dialect) not in self._cfgs:
            self._cfgs[function, dialect] = self.build(function, dialect)
        return self._cfgs[function, dialect]

    def _skipped(self) -> bytearray:
        """The obstacles that do not depend on a function's code."""
        skipped = bytearray(len(self._table) if self.selected is None else self.selected.translate(_NOT_SELECTED))
        init = self._table.find(b"_init") if self._elf.is_static else None
        if init is not None and self._table.primary_name(init.function) == "_init":
            skipped[init.function] = Obstacle.STATIC_INIT
        return skipped

    def prepare(self) -> None:
        """Does now what the first scan would do on one core, for a caller that has work for another."""
        if CURRENT.release not in self._scans:
            self._prepared[CURRENT.release] = self._unscanned(CURRENT.release)

    def _unscanned(self, release: int) -> _core.Code:
        table, has_relocations = self._table, self._elf.has_relocations
        return _core.Code(table.native, self._skipped(), _families(table), has_relocations, release, self.aggregates)

    def scanned(self, progress: Progress | None = None, dialect: Dialect = CURRENT) -> _core.Code:
        release = dialect.release if TRAITS[dialect.release].needs_own_scan else CURRENT.release
        if release not in self._scans:
            self._scans[release] = self._scan(progress, release)
        return self._scans[release]

    def _scan(
        self,
        progress: Progress | None,
        release: int = CURRENT.release,
        scan: Callable[[_core.Code, int, int], None] = _core.Code.scan,
    ) -> _core.Code:
        count, native = len(self._table), self._prepared.pop(release, None) or self._unscanned(release)
        tasks: list[Callable[[], None]] = [native.scan_relocations]
        tasks += (partial(scan, native, at, min(at + _SCAN_BATCH, count)) for at in range(0, count, _SCAN_BATCH))
        run_all(tasks, progress)
        native.settle()
        return native


class AggregatedCode(Code):
    """As perf2bolt sees it: a function with several entry points keeps its CFG even without relocations."""

    aggregates = True


class UnreadCode(Code):
    """The code of a binary for which there is no decoder. No function has a CFG."""

    def cfg(self, function: int, *_: Any, **__: Any) -> None:
        return None

    def obstacle(self, function: int) -> Obstacle:
        return Obstacle.NO_DECODER

    def prepare(self) -> None:
        pass

    def survey(self, functions: Sequence[int], *_: Any, **__: Any) -> Examinations:
        return Examinations(len(functions), Obstacle.NO_DECODER)


def _shape(
    columns: Columns, entries: memoryview, sample: bool
) -> tuple[memoryview, memoryview, memoryview, memoryview, memoryview, memoryview, memoryview, bool]:
    blocks = columns.entry_first_block, columns.block_id, columns.block_first_edge, columns.block_first_call
    return entries, *blocks, columns.edge_target, columns.call_offset, sample


def _column(numbers: Sequence[int]) -> memoryview:
    return memoryview(array("I", numbers))


def _families(table: FunctionTable) -> memoryview:
    """A number for each function that it shares with its parts, their other parents and so on; 0 if it is whole."""
    relatives: dict[int, list[int]] = {}
    for fragment, parents in table.fragment_parents.items():
        for parent in parents:
            relatives.setdefault(fragment, []).append(parent)
            relatives.setdefault(parent, []).append(fragment)
    families = array("I", [0]) * len(table)
    for founder in relatives:
        pending = [founder]
        while pending:
            if not families[member := pending.pop()]:
                families[member] = founder + 1
                pending += relatives[member]
    return memoryview(families)
