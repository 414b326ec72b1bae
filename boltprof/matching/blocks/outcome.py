"""A block store's outcome, with the reasons for its verdicts. What a plain match does not need is imported late."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from boltprof._native import _core
from boltprof._support.plurals import and_more
from boltprof.binary.examinations import Examination, Misfit
from boltprof.diagnostics import Diagnostic
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.names.bolt import common_name, lookup_name, whole_name, why_cut
from boltprof.names.demangling import demangle

if TYPE_CHECKING:
    from boltprof.matching.blocks.producers import Producers
    from boltprof.matching.blocks.renames import Renames
    from boltprof.matching.costs import CostFinder
    from boltprof.matching.counts import Counts
    from boltprof.matching.listing import Listing

_PAIRED_BY = {"hash": "hash", "call-graph": "call graph", "similar-name": "similar name"}


class BlockOutcome(Verdicts):
    @cached_property
    def producers(self) -> Producers:
        from boltprof.matching.blocks.producers import Producers

        return Producers(self)

    @cached_property
    def _renames(self) -> Renames:
        from boltprof.matching.blocks.renames import Renames

        return Renames(self.pairing, self.fits)

    def entry_diagnostics(self) -> Sequence[Diagnostic]:
        return self.producers.diagnostics() if False in self.fits else ()

    def counts(self, entry: int) -> Counts:
        from boltprof.matching.blocks.counts import attach

        return attach(self, entry)

    def _calls_to(self, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
        from boltprof.matching.blocks.counts import calls_to

        return calls_to(self, entries, function)

    def listing(self, entry: int) -> Listing:
        from boltprof.matching.blocks.listing import listing

        return listing(self, entry, is_comparable=self.fits[entry] is False and not self.producers.explain(entry))

    def cost_finder(self) -> CostFinder:
        from boltprof.matching.blocks.costs import BlockCosts

        return BlockCosts(self)

    def samples(self, function: int, entries: Sequence[int]) -> Iterator[tuple[int, int]]:
        cfg = self.code.build(function)
        order = cfg.order(self.profile.header.dfs_order)
        blocks = (block for entry in entries for block in self.profile.blocks(entry) if block.bid < len(order))
        return ((cfg.offset(order[block.bid]), block.events) for block in blocks)

    def reasons(self, entry: int) -> tuple[str, ...]:
        name = whole_name(self.profile.raw_name(entry))
        if not (cut := why_cut(name)) or not (link := self.table.find(name)) or link.function == self.target[entry]:
            return self._reasons(entry)
        return (cut,) if self.target[entry] is None else (cut, *self._reasons(entry))

    def _reasons(self, entry: int) -> tuple[str, ...]:
        pairing = self.pairing
        optional_stage = _PAIRED_BY.get(pairing.matched_by[entry] or "")
        if self.verdict[entry] == "valid" and not self.sharers and not optional_stage:
            return ()
        partner, target, examination = pairing.function_of[entry], self.target[entry], self.examination[entry]
        if target is not None and target != partner:
            return (f"duplicate id {self.profile.fids[entry]}: its counts go to {self._function_name(target)}",)
        if partner is None or examination is None:
            return (*self._renamed(entry), self._why_unmatched(entry))
        found: list[str] = []
        if self.fits[entry] is False:
            renamed = [] if self.producers.origin(entry) else self._renamed(entry)
            found += [*renamed, self.producers.explain(entry) or self._why_misfit(entry, examination)]
            if pairing.matched_by[entry] == "lto-name" and self.links.function_of[entry] != partner:
                found.append(f"paired by LTO name with {self._function_name(partner)}")
        if optional_stage:
            found.append(f"paired by {optional_stage} with {self._function_name(partner)}")
        found += self._remarks(entry, examination.obstacle)
        if len(self.applied_with(entry)) > 1:
            found.append(f"duplicate id {self.profile.fids[entry]}: the counts of other entries are added to it")
        return tuple(found)

    def _renamed(self, entry: int) -> list[str]:
        """The likely new name of an entry that found no function, or one with another hash."""
        name, function_hash = whole_name(self.profile.raw_name(entry)), self.profile.hashes[entry]
        partner, examination, line = self.pairing.function_of[entry], self.examination[entry], None
        if partner is None and self.links.function_of[entry] is None:
            line = self._renames.for_missing(name, function_hash)
        elif partner is not None and examination is not None and examination.hash != function_hash:
            line = self._renames.for_misfit(name, function_hash, partner)
        return [line] if line else []

    def _why_unmatched(self, entry: int) -> str:
        name, function = lookup_name(self.profile.raw_name(entry)), self.links.function_of[entry]
        if function is None:
            if (common := common_name(name)) and self.links.lto_groups[common].functions:
                return "no such symbol, and its LTO name singles out no function"
            return self._why_no_symbol(name)
        holder = self.links.holder_of[function]
        if holder == entry:
            return (
                f"its function went to {demangle(self.profile.name(self.entry_of[function]))}: its counts are dropped"
            )
        if whole_name(self.profile.raw_name(holder)) == whole_name(self.profile.raw_name(entry)):
            return "duplicate name: its counts are dropped"
        return f"folded with {demangle(self.profile.name(holder))}: its counts are dropped"

    def _function_name(self, function: int) -> str:
        return demangle(self.table.primary_name(function))

    def _why_misfit(self, entry: int, examination: Examination) -> str:
        nblocks = self.profile.nblocks[entry]
        blocks = "1 block" if nblocks == 1 else f"{nblocks} blocks"
        cause = "same build id, but decoded differently" if self.producers.is_same_build else "code changed"
        if nblocks != examination.nblocks:
            return f"{cause}: {blocks}, now {examination.nblocks}"
        if examination.misfit is None:
            return f"{cause}: still {blocks}"
        if self.profile.hashes[entry] != examination.hash:
            detail = f", and {_describe(examination.misfit)}" if self.pairing.options.profile_ignore_hash else ""
            return f"{cause}: still {blocks}{detail}"
        return f"same hash, but {_describe(examination.misfit)}"


def _describe(misfit: Misfit) -> str:
    kinds = _core.MisfitKind
    texts = {
        kinds.BLOCK: "there is no block {bid}",
        kinds.CALL_OFFSET: "a call at offset {detail:#x} lies beyond block {bid}",
        kinds.NOT_A_CALL: "block {bid} has no call at offset {detail:#x}",
        kinds.EDGE_TARGET: "an edge from block {bid} leads to block {detail}, which does not exist",
        kinds.NO_EDGE: "block {bid} has no edge to block {detail}",
    }
    first = texts[kinds(misfit.kind)].format(bid=misfit.bid, detail=misfit.detail)
    return first + and_more(misfit.total)
