"""The stages that pair entries with functions. They only form pairs; verdicts come afterwards."""

from collections.abc import Callable, Iterator

from boltprof._native._core import differing_rows
from boltprof._support.threads import Progress
from boltprof.binary import Program
from boltprof.matching.blocks.pairing import Pairing
from boltprof.matching.links import LtoGroup
from boltprof.matching.options import Options
from boltprof.profile import BlockStore


def pair(profile: BlockStore, program: Program, options: Options, progress: Progress | None = None) -> Pairing:
    """Run llvm-bolt's stages, in its order. Each sees only the entries and functions that are still free."""
    pairing = Pairing(profile, program, options, progress)
    for stage in _stages(options):
        if len(pairing.entry_of) == len(profile):
            break
        stage(pairing)
    return pairing


def _stages(options: Options) -> Iterator[Callable[[Pairing], None]]:
    yield _by_name_and_key
    if options.match_profile_with_function_hash:
        yield _by_hash
    yield _by_lto_name
    if options.match_with_call_graph:
        from boltprof.matching.blocks.call_graph import by_call_graph

        yield by_call_graph
    if options.name_similarity_function_matching_threshold:
        from boltprof.matching.blocks.similar_names import by_similar_name

        yield by_similar_name
    yield _by_name_alone


def _by_name_and_key(pairing: Pairing) -> None:
    pairing.join_holders(but=differing_rows(pairing.entry_keys, pairing.linked_keys))


def _by_hash(pairing: Pairing) -> None:
    """A hash has one candidate, the last function that has it. If that is taken, there is no second choice."""
    hashes, entries = pairing.profile.columns.entry_hash, list(pairing.free_entries())
    wanted = {hashes[entry] for entry in entries}
    candidates = {digest: function for function, digest in enumerate(pairing.shapes.hashes) if digest in wanted}
    for entry in entries:
        function = candidates.get(hashes[entry])
        if function is not None and function not in pairing.entry_of:
            pairing.join(entry, function, "hash")


def _by_lto_name(pairing: Pairing) -> None:
    for group in pairing.links.lto_groups.values():
        found = _lto_pair(pairing, group)
        if found is not None:
            entry, function = found
            pairing.join(entry, function, "lto-name")


def _lto_pair(pairing: Pairing, group: LtoGroup) -> tuple[int, int] | None:
    """The one pair that a common name may yield."""
    entries = [entry for entry in group.entries if pairing.function_of[entry] is None]
    functions = [function for function in group.functions if function not in pairing.entry_of]
    if not entries or not functions:
        return None
    if len(group.entries) == len(group.functions) == 1:
        return entries[0], functions[0]
    keys, by_key = pairing.entry_keys, {pairing.key(function): function for function in reversed(functions)}
    return next(((entry, by_key[keys[entry]]) for entry in entries if keys[entry] in by_key), None)


def _by_name_alone(pairing: Pairing) -> None:
    for entry in pairing.free_entries():
        if (function := pairing.held[entry]) is not None and function not in pairing.entry_of:
            pairing.join(entry, function, "name")
