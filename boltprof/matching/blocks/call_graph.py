"""The stage of `--match-with-call-graph`: a function whose callers and callees have the names of the entry's."""

from array import array
from functools import cache
from itertools import pairwise

from boltprof.matching.blocks.pairing import Pairing
from boltprof.names.llvm_spelling import base_name


def by_call_graph(pairing: Pairing) -> None:
    wanted = _wanted_neighbours(pairing)
    if not wanted:
        return
    candidates: dict[bytes, list[int]] = {key: [] for key in wanted.values()}
    starts, fids = pairing.code.neighbours()
    for function, (start, end) in enumerate(pairwise(starts)):
        if (found := candidates.get(fids[start:end].tobytes())) is not None and function not in pairing.entry_of:
            found.append(function)

    @cache
    def base_name_of(function: int) -> str:
        return base_name(pairing.table.primary_name(function))

    for entry, key in wanted.items():
        if not (functions := candidates[key]):
            continue
        partner = functions[-1]
        if len(functions) > 1 and (name := base_name(pairing.profile.name(entry))):
            _, partner = max((_likeness(name, base_name_of(function)), function) for function in functions)
        functions.remove(partner)
        pairing.join(entry, partner, "call-graph")


def _likeness(one: str, other: str) -> int:
    """The length of the common prefix. llvm-bolt counts the closing NUL, so the same name beats a longer one."""
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter + (one == other))


def _wanted_neighbours(pairing: Pairing) -> dict[int, bytes]:
    """By free entry, in file order: the binary's ids for its neighbours, if each bears a function's primary name.

    The neighbours must come in the same order on both sides: that of the file, and that of the binary's ids.
    """

    @cache
    def fid_of(entry: int) -> int | None:
        function = pairing.links.function_of[entry]
        if function is None or pairing.table.primary_name(function) != pairing.profile.name(entry):
            return None
        return pairing.table.fid(function)

    wanted = {}
    for entry, neighbours in _neighbours_of_free_entries(pairing).items():
        fids = [fid for neighbour in sorted(neighbours) if (fid := fid_of(neighbour)) is not None]
        if fids and len(fids) == len(neighbours):
            wanted[entry] = array("I", fids).tobytes()
    pairing.table.drop_pages()
    return wanted


def _neighbours_of_free_entries(pairing: Pairing) -> dict[int, set[int]]:
    columns, entry_with_id = pairing.profile.columns, pairing.profile.ids.get
    neighbours: dict[int, set[int]] = {entry: set() for entry in pairing.free_entries()}
    first_calls = map(columns.block_first_call.__getitem__, columns.entry_first_block)
    for caller, (start, end) in enumerate(pairwise(first_calls)):
        for callee in map(entry_with_id, set(columns.call_fid[start:end])):
            if callee is None:
                continue
            if caller in neighbours:
                neighbours[caller].add(callee)
            if callee in neighbours:
                neighbours[callee].add(caller)
    return neighbours
