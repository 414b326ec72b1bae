"""Drafts every function of the repaired profile: carries over what is unchanged, and has the rest inferred."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence

from boltprof._native._core import Note, Task
from boltprof._support.threads import Progress, run_all
from boltprof.binary import HashScheme
from boltprof.binary.cfg import Cfg
from boltprof.binary.examinations import Examination
from boltprof.matching import BlockOutcome
from boltprof.matching.blocks.origins import find_origins
from boltprof.matching.blocks.producers import Origin
from boltprof.profile import BlockRow, BlockStore, EntryHead
from boltprof.profile.block_builder import MAX_COUNT, BlockBuilder
from boltprof.profile.block_store import block_rows
from boltprof.releases import Dialect
from boltprof.repairing import weights
from boltprof.repairing.evidence import Evidence
from boltprof.repairing.function_pairs.clones import find_clones
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.output.carrying import in_address_order, recut
from boltprof.repairing.output.engine import NONE, Draft, Job, Links, View, by_call, run_jobs
from boltprof.repairing.output.named_functions import NamedFunctions
from boltprof.repairing.output.sampled_calls import with_old_callees
from boltprof.repairing.output.scaling import amounts, follow_calls, share_with_clones, take_out_inlined


class Drafting:
    """`functions` has the function of each entry that is drafted."""

    def __init__(
        self,
        outcome: BlockOutcome,
        pairs: FunctionPairs,
        functions: dict[int, int],
        named: NamedFunctions,
        evidence: Evidence,
        dialect: Dialect,
    ) -> None:
        self._profile, self._table, self._named = outcome.profile, outcome.table, named
        self._functions, self._witnesses = functions, evidence.witnesses
        self._origins = find_origins(outcome, functions, named.code())
        # Code may have moved to any function, so inference sees all of them.
        self._whole = View(outcome.program.code(), dialect)
        # Then ids that have no entry still name their functions, and block hashes are right as they are.
        self._same_build = outcome.summary.build_ids_agree is True and all(
            pair and fid == self._table.fid(pair.function)
            for fid, pair in zip(self._profile.fids, pairs.of_entry, strict=True)
        )
        self._callees = named.function_of_fid if self._same_build else pairs.callees
        self._entry_of_fid = {fid: entry for entry, fid in enumerate(self._profile.fids) if fid}
        self._clones = find_clones(outcome, functions)
        self._links = self._link(evidence.old_functions)
        if self._profile.is_sample and evidence.former and (old := self._witnesses.old_view):
            self._links = with_old_callees(self._profile, self._links, self._whole, old, evidence.former)
        self.jobs: list[Job] = []
        self.inlined: dict[int, tuple[float, int]] = {}
        """By entry: the share of its counts that went into callers, and the main one of these."""
        self.reshaped: set[int] = set()
        """The entries whose rows are no longer their old ones, one for one, though nothing was inferred."""

    def run(self, progress: Progress) -> None:
        total = sum(self._profile.weights) or 1
        by_address = sorted(self._functions, key=self._functions.__getitem__)
        self.jobs = [self._job(entry, self._profile.weights[entry] / total) for entry in by_address]
        self._carry([job for job in self.jobs if job.is_carried])
        self._infer([job for job in self.jobs if not job.is_carried], progress)
        self.inlined = take_out_inlined(self.jobs)
        self._guess_new_callees()
        follow_calls(self.jobs, self._named.function_of_fid)
        for job in self.jobs:
            job.drafts = [draft for draft in job.drafts if self._named.enter(draft.function)]
        # llvm-bolt finds an indirect call's target only through an entry with its id. A direct call needs none.
        for function in sorted(amounts(self.jobs, Note.INDIRECT)):
            self._named.enter(function)

    def settle(self, view: View) -> dict[int, Examination]:
        """Makes every draft one of this view, and gives the shapes of their functions there."""
        batches: dict[int, list[tuple[Job, int]]] = defaultdict(list)
        for job in self.jobs:
            for at, draft in enumerate(job.drafts):
                batches[id(draft.batch)].append((job, at))
        groups = [[job.drafts[at] for job, at in places] for places in batches.values()]
        view.code.scanned(dialect=view.dialect)
        examined = run_all([self._examiner(drafts, view) for drafts in groups])
        shapes, misfits = {}, []
        for places, drafts, found in zip(batches.values(), groups, examined, strict=True):
            for place, draft, shape in zip(places, drafts, found, strict=True):
                shapes[draft.function] = shape
                if shape.misfit or shape.nblocks != draft.batch.rows.entry_nblocks[draft.row]:
                    misfits.append(place)
        self._recut(misfits, view)
        return shapes

    def _examiner(self, drafts: Sequence[Draft], view: View) -> Callable[[], list[Examination]]:
        functions, rows = [draft.function for draft in drafts], [draft.row for draft in drafts]
        return lambda: view.code.examine(
            functions, HashScheme(), drafts[0].batch.rows, rows, sample=self._profile.is_sample, dialect=view.dialect
        )

    def _link(self, old_functions: Sequence[int]) -> Links:
        partners, holders = array("I", [NONE]) * len(self._profile), array("I", [NONE]) * len(self._table)
        for entry, function in self._functions.items():
            partners[entry], holders[function] = function, entry
        ever_called = bytearray(len(self._table))
        for function in self._callees.values():
            ever_called[function] = True
        kin = array("I", range(len(self._table)))
        for clone, entry in self._clones.items():
            kin[clone] = self._functions[entry]
        calls = by_call(self._profile, self._callees), by_call(self._profile, self._entry_of_fid)
        return Links(partners, old_functions, *calls, holders, kin, bytes(ever_called))

    def _job(self, entry: int, share: float) -> Job:
        profile, function = self._profile, self._functions[entry]
        if origin := self._origins.get(entry):
            described = self._same_build and profile.header.hash_func == "xxh3" and self._is_plain(origin)
            return Job(Task.COPY if described else Task.CARRY, function, entry)
        first, end = profile.columns.entry_first_block[entry : entry + 2]
        if first == end and profile.weights[entry]:
            return Job(Task.GUESS, function, entry, profile.exec_count(entry))
        if share >= (weights.LEADING_SHARE_WITH_OLD if self._witnesses.old_view else weights.LEADING_SHARE):
            return Job(Task.INFER_BEST, function, entry)
        return Job(Task.INFER_WELL if share >= weights.NOTABLE_SHARE else Task.INFER, function, entry)

    def _is_plain(self, origin: Origin) -> bool:
        return origin.dialect == self._whole.dialect and not origin.dfs_order

    def _infer(self, jobs: Sequence[Job], progress: Progress | None = None) -> None:
        run_jobs(jobs, self._profile, self._links, self._whole, self._witnesses, progress)

    def _carry(self, jobs: Sequence[Job]) -> None:
        by_view: dict[View, list[Job]] = defaultdict(list)
        others, builder, view = [], BlockBuilder(self._profile.header), self._whole._replace(code=self._named.code())
        for job in jobs:
            origin = self._origins[job.entry]
            if self._is_plain(origin):
                by_view[View(origin.code, origin.dialect)].append(job)
                continue
            old, rows = origin.code.build(job.function, origin.dialect), self._profile.blocks(job.entry)
            if self._profile.is_sample:  # llvm-bolt neither uses nor checks these, so they may lead anywhere
                rows = [row._replace(edges=(), calls=()) for row in rows]
            if origin.dfs_order:
                rows = in_address_order(rows, old.order(dfs=True))
                if not self._profile.has_probes(job.entry):
                    rows.sort(key=lambda row: row.bid)
            builder.add(self._profile.head(job.entry), self._moved(job, rows, old, view))
            others.append(job)
        for own_view, some in by_view.items():
            run_jobs(some, self._profile, self._links, own_view)
        store = builder.finish()
        has_entry = dict.fromkeys(self._entry_of_fid, 0)
        for job, carried in zip(others, self._rehashed(store, others, self._callees, has_entry, view), strict=True):
            job.drafts, job.notes = carried.drafts, carried.notes

    def _recut(self, misfits: Sequence[tuple[Job, int]], view: View) -> None:
        builder, drafts = BlockBuilder(self._profile.header), [job.drafts[at] for job, at in misfits]
        for (job, _), draft in zip(misfits, drafts, strict=True):
            old = draft.batch.view.code.build(draft.function, draft.batch.view.dialect)
            rows = self._moved(job, block_rows(draft.batch.rows, draft.row), old, view, draft.function)
            builder.add(EntryHead(b"", 0, 0, draft.entered, 0, 0), rows)
        carried = self._rehashed(builder.finish(), drafts, self._named.function_of_fid, {}, view)
        for (job, at), done in zip(misfits, carried, strict=True):
            job.drafts[at] = done.drafts[0]

    def _moved(
        self, job: Job, rows: list[BlockRow], old: Cfg, view: View, function: int | None = None
    ) -> list[BlockRow]:
        new = view.code.build(job.function if function is None else function, view.dialect)
        if old.has_shape_of(new):
            return rows
        self.reshaped.add(job.entry)
        if not len(old) or not len(new):
            return []
        rows, placed = recut(rows, old, new, sample=self._profile.is_sample)
        job.paired *= placed
        return rows

    def _rehashed(
        self,
        store: BlockStore,
        owners: Sequence[Job | Draft],
        callees: dict[int, int],
        entries: dict[int, int],
        view: View,
    ) -> list[Job]:
        """Carries entry k of a store that is in the view's blocks to the function of `owners[k]`."""
        jobs = [Job(Task.CARRY, owner.function, entry) for entry, owner in enumerate(owners)]
        links, unknown = self._links, array("I", [NONE]) * len(store)
        calls = by_call(store, callees), by_call(store, {} if self._same_build else entries)
        run_jobs(jobs, store, Links(unknown, unknown, *calls, links.holders, links.kin, links.ever_called), view)
        return jobs

    def _guess(self, function: int, calls: int) -> Job:
        """A new clone runs much as the function that it was cloned from did."""
        entry = self._clones.get(function, NONE)
        return Job(Task.GUESS if entry == NONE else Task.INFER_WELL, function, entry, calls)

    def _guess_new_callees(self) -> None:
        """Guessed functions call others in turn. More calls to one that has a draft make that draft larger."""
        latest, guessed = self.jobs, dict[int, Job]()
        while calls := amounts(latest, Note.CALLED):
            for function in calls.keys() & guessed.keys():
                guessed[function].scale += calls[function] / (
                    guessed[function].drafts[0].entered or calls[function] or 1
                )
            wanted = [f for f in sorted(calls) if calls[f] >= 1 and f not in guessed and not self._table.is_pseudo(f)]
            shapes = self._whole.code.examine(wanted, HashScheme(), dialect=self._whole.dialect)
            wanted = [f for f, shape in zip(wanted, shapes, strict=True) if shape.has_cfg and self._named.enter(f)]
            latest = [self._guess(function, min(round(calls[function]), MAX_COUNT)) for function in wanted]
            self._infer(latest)
            for job in latest:
                job.scale, job.entry = job.calls / (job.drafts[0].entered or job.calls), NONE
                job.notes = [note for note in job.notes if job.task == Task.GUESS or note[0] == Note.CALLED]
            guessed.update(zip(wanted, latest, strict=True))
        self.jobs += guessed.values()
        lost: dict[int, float] = defaultdict(float)
        for clone in sorted(guessed.keys() & self._clones.keys()):
            lost[self._functions[self._clones[clone]]] += guessed[clone].drafts[0].entered * guessed[clone].scale
        share_with_clones(self.jobs, lost, self._named.function_of_fid)
