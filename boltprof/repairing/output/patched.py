"""Entries for a kernel's patched functions. Their hashes are not known, so one is either copied or left out."""

from collections import Counter
from typing import NamedTuple

from boltprof._support.plurals import counted
from boltprof.binary.kernel import Patch
from boltprof.diagnostics import Diagnostic, about
from boltprof.matching import BlockOutcome
from boltprof.profile import Store
from boltprof.releases import CURRENT, Dialect
from boltprof.repairing.function_pairs.pairing import FunctionPairs
from boltprof.repairing.result import Fate


class Patched(NamedTuple):
    verbatim: dict[int, int]  # by function: the entry to copy
    fates: dict[int, Fate]  # by entry
    warnings: list[Diagnostic]


def sort_patched(outcome: BlockOutcome, pairs: FunctionPairs, dialect: Dialect) -> Patched:
    profile, found = outcome.profile, Patched({}, {}, [])
    if not outcome.program.is_kernel:
        return found
    written_alike = dialect == CURRENT and profile.header.hash_func == "xxh3" and not profile.header.dfs_order
    can_copy = written_alike and outcome.summary.build_ids_agree
    claims = Counter(pair.function for pair in pairs.of_entry if pair)
    for entry, pair in enumerate(pairs.of_entry):
        if pair is None or not (patch := outcome.program.patches.of(pair.function)):
            continue
        at_home = outcome.target[entry] == pair.function and profile.fids[entry] == outcome.table.fid(pair.function)
        # A static key always changes the hash, so an entry that fits the unpatched code is not llvm-bolt's.
        unpatched = patch is Patch.STATIC_KEY and outcome.fits[entry]
        if can_copy and at_home and claims[pair.function] == 1 and not unpatched:
            found.verbatim[pair.function], found.fates[entry] = entry, Fate(keeps_probes=True)
        else:
            found.fates[entry] = Fate(lost_because=patch.reason)
    lost = [entry for entry, fate in found.fates.items() if fate.lost_because]
    return found._replace(warnings=warn_of_patched(profile, lost))


def warn_of_patched(profile: Store, lost: list[int]) -> list[Diagnostic]:
    if not lost:
        return []
    weights = profile.weights
    text = (
        f"left out {counted(len(lost), 'entry', 'entries')} with {sum(weights[entry] for entry in lost):,} of the "
        f"weight of {sum(weights):,}, for kernel code that llvm-bolt patches before it hashes; "
        "profile this build, or give llvm-bolt a YAML profile of its own making and --infer-stale-profile"
    )
    return [about("weight-dropped", profile.path, text)]
