"""Sends each entry to the function recorded for its id, and gives the verdicts."""

from collections import Counter
from itertools import chain, compress, count
from operator import ne

from boltprof.binary.examinations import Examinations
from boltprof.matching.blocks.pairing import Pairing
from boltprof.matching.outcome import Outcome
from boltprof.matching.summary import MatchedBy, Verdict
from boltprof.profile import BlockStore


class Verdicts(Outcome):
    """The part of a block store's outcome that is worked out at once.

    llvm-bolt applies an entry to the function that was paired last under the entry's id. That is the entry's own
    partner unless ids repeat, in which case even an entry that found no partner has a target.
    """

    profile: BlockStore

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.sharers: dict[int, list[int]] = _repeated_ids(pairing)
        """By repeated id: its entries, in file order."""
        super().__init__(
            pairing.profile, pairing.program, pairing.links, pairing.code, pairing.entry_of, self._targets()
        )
        self.examination = self._examinations()
        self._fitting_ids: set[int] = set()
        self._judge_entries()
        for fid, entries in self.sharers.items():
            self._judge_sharers(fid, entries)

    def matched_by(self, entry: int) -> MatchedBy | None:
        if self.sharers and self.function(entry) != self.pairing.function_of[entry]:
            return "id"
        return self.pairing.matched_by[entry]

    def applied_with(self, entry: int) -> list[int]:
        """Every entry that goes where this one goes, itself included, in file order."""
        return self.sharers.get(self.profile.fids[entry], [entry])

    def keeps_counts(self, entry: int) -> bool:
        """Whether the entry's function keeps block and edge counts: some entry that goes there must fit."""
        return bool(self.fits[entry]) or self.profile.fids[entry] in self._fitting_ids

    def _targets(self) -> list[int | None]:
        targets = list(self.pairing.function_of)
        if self.sharers:
            fids = self.pairing.profile.fids
            paired_last = {fids[entry]: function for function, entry in self.pairing.entry_of.items()}
            for fid, entries in self.sharers.items():
                for entry in entries:
                    targets[entry] = paired_last.get(fid)
        return targets

    def _examinations(self) -> Examinations:
        """By entry: how it compares with its target."""
        pairing, target = self.pairing, self.target
        if target == pairing.held:
            return pairing.linked
        moved = list(compress(count(), map(ne, target, pairing.held)))
        unexamined = {entry: function for entry in moved if (function := target[entry]) is not None}
        examinations = pairing.linked.copy()
        examinations.put(moved, Examinations(len(moved)))
        examinations.put(list(unexamined), pairing.survey(list(unexamined.values()), list(unexamined)))
        return examinations

    def _judge_entries(self) -> None:
        any_hash, hashes, nblocks = self.pairing.options.profile_ignore_hash, self.profile.hashes, self.profile.nblocks
        # Most entries are plainly valid, and are settled without a loop in Python.
        total = len(self.profile)
        self.verdict, self.fits, self.usable = ["valid"] * total, [True] * total, [True] * total
        others = self.examination.all_but_plain(nblocks, hashes)
        self._doubtful = sorted({*others, *chain.from_iterable(self.sharers.values())})
        for entry in others:
            self.verdict[entry], self.fits[entry], self.usable[entry] = "unmatched", None, False
            function, found = self.target[entry], self.examination[entry]
            if function is not None and found is not None:
                agree = (any_hash or found.hash == hashes[entry]) and found.nblocks == nblocks[entry]
                self._judge(entry, function, found.obstacle, agree and found.misfit is None if found.nblocks else None)

    def _bolt_counts(self) -> tuple[Counter[Verdict], Counter[Verdict], int]:
        edge_totals, ignored = self.profile.edge_totals, sum(self.target[entry] is None for entry in self._doubtful)
        if not self.sharers:
            return self._entry_counts(), Counter(self._totals(edge_totals)), ignored
        functions: Counter[Verdict] = Counter()
        samples: Counter[Verdict] = Counter()
        for function, entry in self.entry_of.items():
            if self.target[entry] == function:
                functions[verdict := self.verdict[entry]] += 1
                # Of several entries that go to one function, the last sets its sample count.
                samples[verdict] += edge_totals[self.applied_with(entry)[-1]]
        return functions, samples, ignored

    def _judge_sharers(self, fid: int, entries: list[int]) -> None:
        # One fitting entry makes the function valid, whatever the others add to it.
        if any(self.fits[entry] for entry in entries):
            self._fitting_ids.add(fid)
        for entry in entries:
            partner = self.pairing.function_of[entry]
            if partner != self.target[entry]:
                self.usable[entry] = False
            if partner is None:
                self.verdict[entry], self.fits[entry] = "unmatched", None
            elif self.verdict[entry] == "stale" and fid in self._fitting_ids:
                self.verdict[entry] = "valid"


def _repeated_ids(pairing: Pairing) -> dict[int, list[int]]:
    profile = pairing.profile
    if len(profile.ids) == len(profile):
        return {}
    by_id: dict[int, list[int]] = {}
    for entry, fid in enumerate(profile.fids):
        by_id.setdefault(fid, []).append(entry)
    return {fid: entries for fid, entries in by_id.items() if len(entries) > 1}
