"""Drafts one function of the repaired profile: carries over what is unchanged, and has the rest inferred."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from boltprof.binary import Cfg, Code
from boltprof.binary.cfg import DIRECT_SITES
from boltprof.binary.code import Examination
from boltprof.binary.obstacles import DESCRIPTIONS
from boltprof.matching import BlockOutcome
from boltprof.matching.blocks.producers import Origin
from boltprof.profile import BlockRow, EntryCall, EntryHead
from boltprof.profile.block_builder import BlockBuilder, summed
from boltprof.releases import Dialect
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.output.carrying import in_address_order, recut
from boltprof.repairing.output.named_functions import NamedFunctions

if TYPE_CHECKING:
    from boltprof.repairing.inference.function import Context


class Fate(NamedTuple):
    """How a paired entry's counts reached its function."""

    inferred: bool = False
    confidence: float = 1.0
    lost_because: str | None = None
    keeps_probes: bool = False


class _Share(NamedTuple):
    """What one entry gives to its function."""

    rows: Sequence[BlockRow]
    exec_count: int
    fate: Fate


class Drafter:
    def __init__(
        self,
        outcome: BlockOutcome,
        pairs: FunctionPairs,
        origins: dict[int, Origin],
        named: NamedFunctions,
        code: Code,
        dialect: Dialect,
    ) -> None:
        self._profile, self._program, self._table = outcome.profile, outcome.program, outcome.table
        self._pairs, self._origins, self._named, self._code, self._dialect = pairs, origins, named, code, dialect
        self._known_context: Context | None = None
        # Then ids that have no entry still name their functions, and block hashes are right as they are.
        self._same_build = outcome.summary.build_ids_agree is True and all(
            pair and fid == self._table.fid(pair.function)
            for fid, pair in zip(self._profile.fids, pairs.of_entry, strict=True)
        )
        self.fates: dict[int, Fate] = {}
        """By entry."""
        self.moved_calls: dict[tuple[int, int], tuple[int | None, int, int]] = {}
        """By caller's address and offset: the old callee, the new one and the count of a call that changed in place."""
        self.indirect_callees: set[int] = set()
        self.inferred_calls: Counter[int] = Counter()
        """By function: how often inferred code calls it, if it had no entry at the time."""

    def draft(self, out: BlockBuilder, function: int, entries: Sequence[int], code: Code, shape: Examination) -> None:
        """Adds the function with the summed counts of these entries."""
        cfg, extern = code.build(function, self._dialect), self._profile.extern_count
        shares = [self._share(entry, cfg, code) for entry in entries]
        exec_count = sum(share.exec_count for share in shares)
        extern_count = sum(
            min(extern(entry), share.exec_count) if share.fate.inferred else extern(entry)
            for entry, share in zip(entries, shares, strict=True)
        )
        head = self.head(function, shape, exec_count, extern_count)
        if len(shares) != 1:
            out.add(head, summed(*(share.rows for share in shares)))
        elif shares[0].fate.keeps_probes:
            out.add_with_probes(head, shares[0].rows, self._profile, entries[0])
        else:
            out.add(head, shares[0].rows)
        for entry, share in zip(entries, shares, strict=True):
            self.fates[entry] = share.fate if len(shares) == 1 else share.fate._replace(keeps_probes=False)

    def guess(self, out: BlockBuilder, function: int, exec_count: int, code: Code, shape: Examination) -> None:
        """Adds a function of which nothing is known but how often it is called."""
        cfg = code.build(function, self._dialect)
        out.add(self.head(function, shape, exec_count), self._guessed(cfg, exec_count).rows if len(cfg) else ())

    def head(self, function: int, shape: Examination, exec_count: int = 0, extern_count: int = 0) -> EntryHead:
        name, fid = self._named.names[function], self._table.fid(function)
        return EntryHead(name, fid, shape.hash, exec_count, extern_count, shape.nblocks)

    def _share(self, entry: int, cfg: Cfg, code: Code) -> _Share:
        weight, exec_count = self._profile.weights[entry], self._profile.exec_count(entry)
        has_block_counts = weight > (0 if self._profile.is_sample else exec_count)
        if not len(cfg):
            why = f"only its execution count is kept, for the function has no CFG: {DESCRIPTIONS[cfg.obstacle]}"
            return _Share((), exec_count, Fate(lost_because=why if has_block_counts else None))
        if origin := self._origins.get(entry):
            return self._carried(entry, origin, cfg, code)
        if not weight:
            return _Share((), exec_count, Fate())
        if not has_block_counts and not self._profile.blocks(entry):
            return self._guessed(cfg, exec_count)

        from boltprof.repairing.inference.function import infer

        rows, exec_count, confidence = infer(self._profile, entry, cfg, self._context())
        self._note_calls(rows, cfg)
        return _Share(rows, exec_count, Fate(True, confidence))

    def _guessed(self, cfg: Cfg, exec_count: int) -> _Share:
        from boltprof.repairing.inference.function import guess

        rows, exec_count, confidence = guess(cfg, exec_count, self._context())
        self._note_calls(rows, cfg)
        return _Share(rows, exec_count, Fate(True, confidence))

    def _context(self) -> Context:
        """Made when first needed, so that a repair with nothing to infer does not import the solver."""
        if self._known_context is None:
            from boltprof.repairing.inference.function import Context

            self._known_context = Context(self._profile, self._program, self._code, self._pairs)
        return self._known_context

    def _note_calls(self, rows: Sequence[BlockRow], cfg: Cfg) -> None:
        function_of_fid, named = self._named.function_of_fid, self._named.names
        for row in rows:
            for call in row.calls:
                callee = function_of_fid.get(call.fid)
                if callee is not None and callee not in named and call.call_count:
                    self.inferred_calls[callee] += call.call_count
                    if cfg.offset(row.bid) + call.offset not in _direct_targets(cfg, row.bid):
                        self.indirect_callees.add(callee)

    def _carried(self, entry: int, origin: Origin, cfg: Cfg, code: Code) -> _Share:
        same_view = origin.code is code and origin.dialect == self._dialect
        old = cfg if same_view else origin.code.build(origin.function, origin.dialect)
        rows, sample = self._profile.blocks(entry), self._profile.is_sample
        if sample:  # llvm-bolt neither uses nor checks these, so they may lead anywhere
            rows = [row._replace(edges=(), calls=()) for row in rows]
        if origin.dfs_order:
            rows = in_address_order(rows, old.order(dfs=True))
        if same_view or old.has_shape_of(cfg):
            intact = not sample or not any(block.edges or block.calls for block in self._profile.blocks(entry))
            fate = Fate(keeps_probes=intact and self._profile.has_probes(entry))
            if origin.dfs_order and not fate.keeps_probes:
                rows.sort(key=lambda row: row.bid)
        else:
            rows, placed = recut(rows, old, cfg, sample=sample)
            fate = Fate(confidence=placed)
        described = same_view and self._same_build and self._profile.header.hash_func == "xxh3"
        hashes = None if described and all(row.hash and row.insns for row in rows) else cfg.block_hashes()
        for at, (bid, insns, digest, exec_count, events, edges, calls) in enumerate(rows):
            if hashes:
                insns, digest = cfg.instruction_count(bid), hashes[bid]
            rows[at] = BlockRow(bid, insns, digest, exec_count, events, edges, calls and self._calls(cfg, bid, calls))
        return _Share(rows, self._profile.exec_count(entry), fate)

    def _calls(self, cfg: Cfg, block: int, calls: Sequence[EntryCall]) -> list[EntryCall]:
        """With the new binary's ids. A direct call's instruction names its callee, whatever the record says."""
        table, start, targets, renamed = self._table, cfg.offset(block), _direct_targets(cfg, block), []
        for offset, fid, entry_point, count, mispredicted in calls:
            if (target := targets.get(start + offset)) is not None:
                callee = table.containing(target)
                if callee is None or table.address(callee) == target:
                    entry_point = 0
                if callee is not None and count and not self._same_build and self._is_retargeted(fid, callee):
                    self.moved_calls[cfg.address, start + offset] = self._pairs.callees.get(fid), callee, count
                    if callee not in self._named.names:
                        self.inferred_calls[callee] += count
            elif (callee := self._indirect_callee(fid)) is not None:
                self.indirect_callees.add(callee)
            else:
                entry_point = 0
            renamed.append(
                EntryCall(offset, 0 if callee is None else table.fid(callee), entry_point, count, mispredicted)
            )
        return renamed

    def _is_retargeted(self, fid: int, callee: int) -> bool:
        """Only an id with an entry tells which function the call went to."""
        return fid in self._profile.ids and self._pairs.callees.get(fid) != callee

    def _indirect_callee(self, fid: int) -> int | None:
        return self._named.function_of_fid.get(fid) if self._same_build else self._pairs.callees.get(fid)


def _direct_targets(cfg: Cfg, block: int) -> dict[int, int | None]:
    return {site.offset: site.target for site in cfg.sites(block) if site.kind in DIRECT_SITES}
