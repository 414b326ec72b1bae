"""Puts the drafts together as a profile that llvm-bolt takes for a fresh one."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from boltprof._native import _core
from boltprof._support.threads import Progress, stretch
from boltprof.binary import Code, HashScheme
from boltprof.binary.examinations import Examination
from boltprof.binary.mapping import unchanged
from boltprof.binary.obstacles import DESCRIPTIONS
from boltprof.matching import BlockOutcome
from boltprof.profile import BlockStore, EntryHead
from boltprof.profile.block_builder import MAX_COUNT, BlockBuilder, warn_of_capped
from boltprof.releases import Dialect
from boltprof.repairing.evidence import Evidence, probes_of
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.output.drafting import Drafting
from boltprof.repairing.output.engine import NONE, Draft, Job, View
from boltprof.repairing.output.named_functions import NamedFunctions
from boltprof.repairing.output.patched import sort_patched
from boltprof.repairing.output.probes import with_probes
from boltprof.repairing.result import Fate

_TERM = struct.Struct("=IId")  # a `bp_term`


class Assembled(NamedTuple):
    profile: BlockStore
    fits: list[bool]  # by entry of `profile`
    fates: dict[int, Fate]  # by entry of the old profile; one that has none found no function
    guessed: int  # how many functions had no entry, and have counts now
    inferred_weight: int
    jobs: Sequence[Job]


class Assembly:
    def __init__(self, outcome: BlockOutcome, pairs: FunctionPairs, evidence: Evidence, dialect: Dialect) -> None:
        program = outcome.program
        self._program, self._dialect, self._old = program, dialect, outcome.profile
        self._header = outcome.profile.header._replace(
            binary_name=program.path, build_id=program.build_id or "<unknown>", dfs_order=False, hash_func="xxh3"
        )
        self._patched = sort_patched(outcome, pairs, dialect)
        self._named = NamedFunctions(outcome, self._patched.verbatim)
        functions = {e: pair.function for e, pair in enumerate(pairs.of_entry) if pair}
        functions = {entry: function for entry, function in functions.items() if self._named.enter(function)}
        functions = {entry: each for entry, each in functions.items() if each not in self._patched.verbatim}
        self._drafting = Drafting(outcome, pairs, functions, self._named, evidence, dialect)
        self._terms: dict[int, list[tuple[Job, Draft]]] = defaultdict(list)  # by function
        self._shapes: dict[int, Examination] = {}

    def run(self, progress: Progress) -> Assembled:
        with unchanged(self._program.elf.data):
            self._drafting.run(stretch(progress, 0, 900))
            # The functions entered since show their jump tables, which may cut short those of others.
            code, functions = self._named.code(), sorted(self._named.names)
            self._shapes = self._drafting.settle(View(code, self._dialect))
        bare = [function for function in functions if function not in self._shapes]
        self._shapes.update(zip(bare, code.examine(bare, HashScheme(), dialect=self._dialect), strict=True))
        jobs = self._drafting.jobs
        for job in jobs:
            for draft in job.drafts:
                self._terms[draft.function].append((job, draft))
        inferred = {function for function, terms in self._terms.items() if any(self._is_inferred(*t) for t in terms)}
        fates = {job.entry: self._fate(job, job.function in inferred) for job in jobs if job.entry != NONE}
        profile = self._joined(functions)
        inlined = self._fates_of_inlined(fates)
        if self._needs_new_probes(fates):
            profile = with_probes(profile, functions, self._program, code)
            fates = {entry: fate._replace(keeps_probes=True) for entry, fate in (fates | inlined).items()}
        else:
            profile = self._with_copies(profile, functions, fates)
        fates |= self._patched.fates | {entry: fate for entry, fate in inlined.items() if entry not in fates}
        weight = sum(each for function, each in zip(functions, profile.weights, strict=True) if function in inferred)
        guessed = sum(all(job.entry == NONE or job.function != f for job, _ in self._terms[f]) for f in inferred)
        progress(1, 1)
        return Assembled(profile, self._fits(profile, functions, code), fates, guessed, weight, jobs)

    def _is_inferred(self, job: Job, draft: Draft) -> bool:
        if job.scale != 1 or job.entry == NONE or draft.function != job.function:
            return True
        return not job.is_carried and self._shapes[job.function].has_cfg and self._old.weights[job.entry] > 0

    def _fate(self, job: Job, inferred: bool) -> Fate:
        old, entry, shape = self._old, job.entry, self._shapes[job.function]
        if not shape.has_cfg and old.weights[entry] > (0 if old.is_sample else old.exec_count(entry)):
            why = f"only its execution count is kept, for the function has no CFG: {DESCRIPTIONS[shape.obstacle]}"
            return Fate(lost_because=why)
        is_intact = job.is_carried and len(self._terms[job.function]) == 1 and entry not in self._drafting.reshaped
        keeps_probes = is_intact and job.scale == 1 and shape.has_cfg and old.has_probes(entry)
        if keeps_probes and old.is_sample:
            keeps_probes = not any(block.edges or block.calls for block in old.blocks(entry))
        # Without a CFG there is only the execution count, as of a PLT stub, and no blocks to be unsure of.
        return Fate(inferred, job.paired if shape.has_cfg else 1.0, keeps_probes=keeps_probes)

    def _fates_of_inlined(self, others: dict[int, Fate]) -> dict[int, Fate]:
        inlined = self._drafting.inlined.items()
        return {e: Fate(True, share, host=host) for e, (share, host) in inlined if e not in others and share >= 0.5}

    def _needs_new_probes(self, fates: dict[int, Fate]) -> bool:
        old = self._old
        loses_some = old.columns.node_guid_index and any(
            not fate.keeps_probes and old.has_probes(entry) for entry, fate in fates.items()
        )
        return bool(loses_some) and not self._patched.verbatim and probes_of(self._program) is not None

    def _joined(self, functions: Sequence[int]) -> BlockStore:
        groups = [self._terms.get(function, ()) for function in functions]
        batches = {id(draft.batch): draft.batch for terms in groups for _, draft in terms}
        numbers = {key: number for number, key in enumerate(batches)}
        packed = (_TERM.pack(numbers[id(d.batch)], d.row, job.scale) for terms in groups for job, d in terms)
        first = array("I", accumulate(map(len, groups), initial=0))
        sums, capped = _core.add_drafts(tuple(batch.rows for batch in batches.values()), b"".join(packed), first)
        rows, heads, builder = dict(sums), [], BlockBuilder(self._header)
        for function, entered in zip(functions, rows["entry_exec"], strict=True):
            name, fid, shape = self._named.names[function], self._program.table.fid(function), self._shapes[function]
            heads.append(EntryHead(name, fid, shape.hash, entered, self._extern_count(function), shape.nblocks))
        builder.add_heads(heads)
        del rows["entry_nblocks"]
        capped += sum(batch.capped for batch in batches.values())
        warnings = [*self._patched.warnings, *warn_of_capped("", capped)]
        return BlockStore("", self._header, warnings, builder.finish().columns._replace(**rows))

    def _extern_count(self, function: int) -> int:
        total = 0
        for job, draft in self._terms.get(function, ()) if self._old.columns.entry_extern else ():
            if job.entry != NONE and draft.function == job.function:
                count = self._old.extern_count(job.entry)
                total += min(count, round(draft.entered * job.scale)) if self._is_inferred(job, draft) else count
        return min(total, MAX_COUNT)

    def _with_copies(self, joined: BlockStore, functions: Sequence[int], fates: dict[int, Fate]) -> BlockStore:
        """Takes from the old profile what drafts lack: the probes of unchanged code, and a kernel's patched code."""
        probed = {job.function: job.entry for job in self._drafting.jobs if fates.get(job.entry, Fate()).keeps_probes}
        if not probed and not self._patched.verbatim:
            return joined
        builder = BlockBuilder(self._header)
        for row, function in enumerate(functions):
            if (entry := self._patched.verbatim.get(function)) is not None:
                builder.copy(self._old, entry, self._old.head(entry), int)
            elif function in probed:
                builder.add_with_probes(joined.head(row), joined.blocks(row), self._old, probed[function])
            else:
                builder.copy(joined, row, joined.head(row), int)
        return builder.finish().restated("", self._header, joined.diagnostics)

    def _fits(self, profile: BlockStore, functions: Sequence[int], code: Code) -> list[bool]:
        """The check that `match` makes, in the dialect of the release that will read the profile."""
        columns, entries, sample = profile.columns, range(len(profile)), profile.is_sample
        examined = code.examine(functions, HashScheme(), columns, entries, sample=sample, dialect=self._dialect)
        return [
            function in self._patched.verbatim or (found.hash, found.nblocks, found.misfit) == (digest, nblocks, None)
            for function, found, digest, nblocks in zip(
                functions, examined, columns.entry_hash, columns.entry_nblocks, strict=True
            )
        ]
