"""Has the C core draft entries, in batches on all cores, and keeps the drafts in the columns that it gives."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import repeat
from types import SimpleNamespace
from typing import NamedTuple

from boltprof._native import _core
from boltprof._native._core import Note, Task
from boltprof._support.threads import Progress, run_all
from boltprof.binary import Code
from boltprof.profile import BlockStore
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.columns import Columns
from boltprof.releases import Dialect
from boltprof.repairing import weights

NONE = 2**32 - 1
_BATCH = 128  # jobs; file pages are dropped after each batch
_EFFORT = {Task.INFER: 1, Task.INFER_WELL: 3, Task.INFER_BEST: 12}  # roughly, for each block
_FEWEST_BATCHES = 32
_LEAST_COST = 256  # that is worth a batch of its own
_NOTE_FIELDS = 4


class View(NamedTuple):
    """One way of cutting a binary into blocks."""

    code: Code
    dialect: Dialect


class Links(NamedTuple):
    """See `bp_repair`."""

    partners: Sequence[int]
    old_functions: Sequence[int]
    call_functions: Sequence[int]
    call_entries: Sequence[int]
    holders: Sequence[int]
    kin: Sequence[int]
    ever_called: bytes
    old_callees: bytes = b""


class Witnesses(NamedTuple):
    """What tells more of the old code than a profile's hashes do."""

    old_view: View | None = None
    sources: tuple[object, object] = (None, None)  # of positions: the new binary's, and the old one's or the profile's


class Batch(NamedTuple):
    view: View
    rows: Columns  # without names, ids or function hashes
    capped: int


class Draft(NamedTuple):
    """Counts for one function. Several may add up to its entry."""

    function: int
    batch: Batch
    row: int

    @property
    def entered(self) -> int:
        return self.batch.rows.entry_exec[self.row]

    def calls(self) -> Iterable[tuple[int, int]]:
        """Each record's id and count."""
        rows = self.batch.rows
        start, stop = (rows.block_first_call[block] for block in rows.entry_first_block[self.row : self.row + 2])
        return zip(rows.call_fid[start:stop], rows.call_count[start:stop], strict=True)


class Job:
    """A `bp_task`, and what came of it. The first draft is for its own function."""

    __slots__ = ("backed", "calls", "drafts", "entry", "flow", "function", "notes", "paired", "scale", "task", "work")

    def __init__(self, task: Task, function: int, entry: int = NONE, calls: int = 0) -> None:
        self.task, self.function, self.entry, self.calls = task, function, entry, calls
        self.drafts: list[Draft] = []
        self.notes: list[tuple[int, int, float]] = []  # kind, subject and amount, of those that concern others
        self.paired, self.work, self.flow, self.backed = float(task != Task.GUESS), 0.0, 0.0, 0.0
        self.scale = 1.0  # of its drafts in the result

    @property
    def is_carried(self) -> bool:
        return self.task <= Task.COPY


def by_call(profile: BlockStore, of_fid: Mapping[int, int]) -> Sequence[int]:
    return array("I", map(of_fid.get, profile.columns.call_fid, repeat(NONE)))


def run_jobs(
    jobs: Sequence[Job],
    profile: BlockStore,
    links: Links,
    view: View,
    witnesses: Witnesses = Witnesses(),  # noqa: B008
    progress: Progress | None = None,
) -> None:
    if not jobs:
        return
    old, (source, old_source) = witnesses.old_view, witnesses.sources
    drafter = _core.Drafter(
        _weight_sets(),
        profile.columns,
        links,
        profile.is_sample,
        profile.header.dfs_order,
        (_native(view), view.dialect, source),
        (_native(old), old.dialect, old_source) if old else (None, view.dialect, old_source),
    )
    blank = BlockBuilder(profile.header).finish().columns

    def run(some: Sequence[Job]) -> None:
        tasks = array("Q", [field for job in some for field in (job.task, job.entry, job.function, job.calls)])
        columns, notes, capped = drafter.draft(tasks)
        _hand_out(some, Batch(view, blank._replace(**dict(columns)), capped), notes.cast("d").tolist())

    run_all([partial(run, some) for some in _batches(jobs, profile)], progress)


def _batches(jobs: Sequence[Job], profile: BlockStore) -> list[list[Job]]:
    """Runs of neighbours, the dearest first, so that no core is left with much to do at the end."""
    nblocks = profile.columns.entry_nblocks
    costs = [1 if job.entry == NONE else 1 + nblocks[job.entry] * _EFFORT.get(job.task, 0) for job in jobs]
    most = max(sum(costs) // _FEWEST_BATCHES, _LEAST_COST)
    batches: list[list[Job]] = [[]]
    sums = [0]
    for job, cost in zip(jobs, costs, strict=True):
        if len(batches[-1]) == _BATCH or sums[-1] >= most:
            batches.append([])
            sums.append(0)
        batches[-1].append(job)
        sums[-1] += cost
    return [batches[at] for at in sorted(range(len(sums)), key=sums.__getitem__, reverse=True)]


def _weight_sets() -> tuple[object, ...]:
    usual = vars(weights)
    scaled = ({name: usual[name] * factor for name, factor in each.items()} for each in weights.VARIANTS)
    return weights, *(SimpleNamespace(**usual | changed) for changed in scaled)


def _native(view: View) -> _core.Code:
    native = view.code.scanned(dialect=view.dialect)
    native.index_relocations()
    return native


def _hand_out(jobs: Sequence[Job], batch: Batch, notes: Sequence[float]) -> None:
    row = 0
    for task, kind, subject, amount in zip(*[iter(notes)] * _NOTE_FIELDS, strict=True):
        job = jobs[int(task)]
        if kind == Note.DRAFT:
            job.drafts.append(Draft(int(subject), batch, row))
            row += 1
        elif kind == Note.PAIRED:
            job.paired = amount
        elif kind == Note.WORK:
            job.work = amount
        elif kind == Note.FLOW:
            job.flow = amount
        elif kind == Note.BACKED:
            job.backed = amount
        else:
            job.notes.append((int(kind), int(subject), amount))
