"""Says, in words that a person can act on, why an entry got its verdict."""

from __future__ import annotations

from boltprof.binary.code import Examination, Misfit, MisfitKind
from boltprof.binary.obstacles import DESCRIPTIONS
from boltprof.matching.blocks.pairing import Pairing
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.file_checks import and_more
from boltprof.names.bolt import common_name, lookup_name
from boltprof.names.demangling import demangle

_MISFITS = {
    MisfitKind.BLOCK: "there is no block {bid}",
    MisfitKind.CALL_OFFSET: "a call at offset {detail:#x} lies beyond block {bid}",
    MisfitKind.NOT_A_CALL: "block {bid} has no call at offset {detail:#x}",
    MisfitKind.EDGE_TARGET: "an edge from block {bid} leads to block {detail}, which does not exist",
    MisfitKind.NO_EDGE: "block {bid} has no edge to block {detail}",
}
_PAIRED_BY = {"hash": "hash", "call-graph": "call graph", "similar-name": "similar name"}


def reasons(verdicts: Verdicts, entry: int) -> tuple[str, ...]:
    """The reasons for one entry, the most telling first. A valid entry normally has none."""
    pairing = verdicts.pairing
    optional_stage = _PAIRED_BY.get(pairing.matched_by[entry] or "")
    if verdicts.verdict[entry] == "valid" and not verdicts.sharers and not optional_stage:
        return ()
    partner, target, examination = pairing.function_of[entry], verdicts.target[entry], verdicts.examination[entry]
    found: list[str] = []
    if target is not None and target != partner:
        fid = pairing.profile._columns.entry_fid[entry]
        found.append(f"duplicate id {fid}: its counts go to {_function_name(pairing, target)}")
    elif partner is None:
        found += [*_renamed(verdicts, entry), _why_unmatched(pairing, entry)]
    elif examination is not None:
        if verdicts.fits[entry] is False:
            renamed = [] if verdicts.producers.origin(entry) else _renamed(verdicts, entry)
            found += [*renamed, verdicts.producers.explain(entry) or _why_misfit(pairing, entry, examination)]
            if pairing.matched_by[entry] == "lto-name" and pairing.links.function_of[entry] != partner:
                found.append(f"paired by LTO name with {_function_name(pairing, partner)}")
        if optional_stage:
            found.append(f"paired by {optional_stage} with {_function_name(pairing, partner)}")
        if verdicts.verdict[entry] == "plt":
            found.append("a PLT stub, which llvm-bolt leaves as it is")
        elif verdicts.verdict[entry] == "unchecked":
            found.append("matched by name: nothing else was checked")
        elif verdicts.verdict[entry] == "non-simple":
            found.append(f"not optimized: {DESCRIPTIONS[examination.obstacle]}")
        if verdicts.sharers and len(verdicts.applied_with(entry)) > 1:
            fid = pairing.profile._columns.entry_fid[entry]
            found.append(f"duplicate id {fid}: the counts of other entries are added to it")
    return tuple(found)


def _renamed(verdicts: Verdicts, entry: int) -> list[str]:
    """The likely new name of an entry that found no function, or one with another hash."""
    pairing, examination = verdicts.pairing, verdicts.examination[entry]
    name, function_hash = lookup_name(pairing.profile._raw_name(entry)), pairing.profile._columns.entry_hash[entry]
    partner, line = pairing.function_of[entry], None
    if partner is None and pairing.links.function_of[entry] is None:
        line = verdicts.renames.for_missing(name, function_hash)
    elif partner is not None and examination is not None and examination.hash != function_hash:
        line = verdicts.renames.for_misfit(name, function_hash, partner)
    return [line] if line else []


def _why_unmatched(pairing: Pairing, entry: int) -> str:
    name = lookup_name(pairing.profile._raw_name(entry))
    function = pairing.links.function_of[entry]
    if function is None:
        common = common_name(name)
        if common is not None and pairing.links.lto_groups[common].functions:
            return "no such symbol, and its LTO name singles out no function"
        if not pairing.binary._elf.decodable and name.endswith(b"@PLT"):
            return "PLT stubs are not read for this architecture"
        return "no such symbol" if pairing.table.has_symbols else "no such symbol: the binary is stripped"
    holder = pairing.links.holder_of[function]
    if holder == entry:
        return f"its function went to {_entry_name(pairing, pairing.entry_of[function])}: its counts are dropped"
    if lookup_name(pairing.profile._raw_name(holder)) == name:
        return "duplicate name: its counts are dropped"
    return f"folded with {_entry_name(pairing, holder)}: its counts are dropped"


def _why_misfit(pairing: Pairing, entry: int, examination: Examination) -> str:
    columns = pairing.profile._columns
    nblocks = columns.entry_nblocks[entry]
    blocks = "1 block" if nblocks == 1 else f"{nblocks} blocks"
    if nblocks != examination.nblocks:
        return f"code changed: {blocks}, now {examination.nblocks}"
    if examination.misfit is None:
        return f"code changed: still {blocks}"
    if columns.entry_hash[entry] != examination.hash:
        detail = f", and {_describe(examination.misfit)}" if pairing.options.profile_ignore_hash else ""
        return f"code changed: still {blocks}{detail}"
    return f"same hash, but {_describe(examination.misfit)}"


def _describe(misfit: Misfit) -> str:
    first = _MISFITS[misfit.kind].format(bid=misfit.bid, detail=misfit.detail)
    return first + and_more(misfit.total)


def _entry_name(pairing: Pairing, entry: int) -> str:
    return demangle(pairing.profile[entry].name)


def _function_name(pairing: Pairing, function: int) -> str:
    return demangle(pairing.table.primary_name(function))
