"""Drafts every function, and puts the drafts together as a profile that llvm-bolt takes for a fresh one."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from boltprof._support.threads import Progress
from boltprof.binary import Code, HashScheme
from boltprof.binary.code import Examination
from boltprof.diagnostics import Diagnostic
from boltprof.matching import BlockOutcome
from boltprof.matching.blocks.origins import find_origins
from boltprof.profile import BlockStore
from boltprof.profile.block_builder import BlockBuilder
from boltprof.releases import Dialect
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.output.drafting import Drafter, Fate
from boltprof.repairing.output.named_functions import NamedFunctions
from boltprof.repairing.output.patched import sort_patched
from boltprof.repairing.output.retargeting import follow_calls


class Assembled(NamedTuple):
    profile: BlockStore
    fits: list[bool]  # by entry of `profile`
    fates: dict[int, Fate]  # by entry of the old profile; one that has none found no function
    guessed: int  # how many functions had no entry, and have counts now
    inferred_weight: int


class Assembly:
    """Drafts are held in columns, because rows as Python objects take ten times the room."""

    def __init__(self, outcome: BlockOutcome, pairs: FunctionPairs, dialect: Dialect) -> None:
        program = outcome.program
        self._program, self._dialect, self._sample = program, dialect, outcome.profile.is_sample
        self._header = outcome.profile.header._replace(
            binary_name=program.path, build_id=program.build_id or "<unknown>", dfs_order=False, hash_func="xxh3"
        )
        self._old, self._patched = outcome.profile, sort_patched(outcome, pairs, dialect)
        self._named = NamedFunctions(outcome, self._patched.verbatim)
        functions = {e: pair.function for e, pair in enumerate(pairs.of_entry) if pair}
        functions = {entry: function for entry, function in functions.items() if self._named.enter(function)}
        self._entries: dict[int, list[int]] = {}
        for entry, function in functions.items():
            self._entries.setdefault(function, []).append(entry)
        self._code = self._named.code()
        origins = find_origins(outcome, functions, self._code)
        self._drafter = Drafter(outcome, pairs, origins, self._named, self._code, dialect)
        self._guessed: dict[int, int] = {}  # by function: its execution count
        self._drafts: dict[int, tuple[BlockStore, int]] = {}  # by function: a batch, and the entry in it
        self._warnings: list[Diagnostic] = [*self._patched.warnings]

    def run(self, progress: Progress) -> Assembled:
        self._draft(sorted(self._entries), self._code, progress)
        profile, functions, fits, code = self._completed()
        if not all(fits):
            self._draft([function for function, fit in zip(functions, fits, strict=True) if not fit], code)
            profile, functions, fits, code = self._completed()
        profile, scaled = follow_calls(profile, self._moved_calls())
        fates, inferred = (
            self._drafter.fates | self._patched.fates,
            {*self._guessed, *(functions[entry] for entry in scaled)},
        )
        for function, entries in self._entries.items():
            if function in inferred:
                fates.update((entry, fates[entry]._replace(inferred=True)) for entry in entries)
            elif any(fates[entry].inferred for entry in entries):
                inferred.add(function)
        weight = sum(each for function, each in zip(functions, profile.weights, strict=True) if function in inferred)
        profile = profile.restated(profile.path, profile.header, dict.fromkeys(self._warnings))
        return Assembled(profile, fits, fates, len(self._guessed), weight)

    def _completed(self) -> tuple[BlockStore, list[int], list[bool], Code]:
        self._guess_new_callees()
        # llvm-bolt finds an indirect call's target only through an entry with its id. A direct call needs none.
        for function in sorted(self._drafter.indirect_callees):
            self._named.enter(function)
        # The functions entered since show their jump tables, which may cut short those of others.
        code, functions = self._named.code(), sorted(self._named.names)
        self._draft([function for function in functions if function not in self._drafts], code)
        profile = self._joined(functions)
        return profile, functions, self._fits(profile, functions, code), code

    def _moved_calls(self) -> Counter[int]:
        """By id. A guessed function has counted its callers already."""
        moved, fid = Counter[int](), self._program.table.fid
        for old, new, count in self._drafter.moved_calls.values():
            if old is not None:
                moved[fid(old)] -= count
            if new not in self._guessed:
                moved[fid(new)] += count
        return moved

    def _draft(self, functions: Sequence[int], code: Code, progress: Progress | None = None) -> None:
        batch = BlockBuilder(self._header)
        for function, shape in zip(functions, self._shapes(functions, code), strict=True):
            if (entry := self._patched.verbatim.get(function)) is not None:
                batch.copy(self._old, entry, self._old.head(entry), int)
            elif function in self._guessed:
                self._drafter.guess(batch, function, self._guessed[function], code, shape)
            else:
                self._drafter.draft(batch, function, self._entries.get(function, ()), code, shape)
            if progress:
                progress(len(batch), len(functions))
        self._keep(batch, functions)

    def _guess_new_callees(self) -> None:
        """The most called first, so that a callee of guessed functions has heard from its main callers by its turn."""
        code, batch = self._program.code(), BlockBuilder(self._header)
        fresh_calls, counts = self._drafter.inferred_calls, dict[int, int]()
        known = set(self._guessed)
        queue: list[tuple[int, int]] = []
        while fresh_calls or queue:
            for function, count in fresh_calls.items():
                counts[function] = counts.get(function, 0) + count
                heapq.heappush(queue, (-counts[function], function))
            fresh_calls.clear()
            _, function = heapq.heappop(queue)
            if function in self._guessed or self._program.table.is_pseudo(function):
                continue
            [shape] = self._shapes([function], code)
            if shape.has_cfg and self._named.enter(function):
                self._guessed[function] = counts[function]
                self._drafter.guess(batch, function, counts[function], code, shape)
        self._keep(batch, [function for function in self._guessed if function not in known])

    def _shapes(self, functions: Sequence[int], code: Code) -> list[Examination]:
        return code.examine(functions, HashScheme(), dialect=self._dialect)

    def _keep(self, builder: BlockBuilder, functions: Sequence[int]) -> None:
        batch = builder.finish()
        self._warnings += batch.diagnostics
        self._drafts.update((function, (batch, entry)) for entry, function in enumerate(functions))

    def _joined(self, functions: Sequence[int]) -> BlockStore:
        builder = BlockBuilder(self._header)
        for batch, entry in map(self._drafts.__getitem__, functions):
            builder.copy(batch, entry, batch.head(entry), int)
        return builder.finish()

    def _fits(self, profile: BlockStore, functions: Sequence[int], code: Code) -> list[bool]:
        """The check that `match` makes, in the dialect of the release that will read the profile."""
        columns, entries = profile.columns, range(len(profile))
        examined = code.examine(functions, HashScheme(), columns, entries, sample=self._sample, dialect=self._dialect)
        return [
            function in self._patched.verbatim or (found.hash, found.nblocks, found.misfit) == (digest, nblocks, None)
            for function, found, digest, nblocks in zip(
                functions, examined, columns.entry_hash, columns.entry_nblocks, strict=True
            )
        ]
