"""`repair()`: reads the inputs, pairs functions, has the profile assembled, and accounts for every entry."""

from __future__ import annotations

import os
from collections.abc import Callable

from boltprof._support.plurals import counted
from boltprof._support.threads import Progress
from boltprof.binary import Binary, open_binary
from boltprof.errors import InputError
from boltprof.formats import load_profile
from boltprof.matching import file_checks, match
from boltprof.matching.views import Match
from boltprof.profile.block_builder import has_probes
from boltprof.profile.views import Profile
from boltprof.releases import CURRENT, Dialect, check_bolt_version
from boltprof.repairing.function_pairs.pairing import FunctionPairs, pair_functions
from boltprof.repairing.output.assembly import Assembled, Assembly
from boltprof.repairing.result import Action, Repair, RepairedFunction, RepairSummary, tally_actions, usability

_STEPS = 1000


def repair(
    profile: Profile | str | os.PathLike[str],
    binary: Binary | str | os.PathLike[str],
    *,
    old_binary: Binary | str | os.PathLike[str] | None = None,
    bolt_version: int = CURRENT.release,
    progress: Callable[[int, int], None] | None = None,
) -> Repair:
    """Carry a profile to a binary, each given loaded or by path. Raises InputError for a file that cannot be used.

    fdata needs `old_binary`, on which it was recorded. The result has the hashes and blocks that llvm-bolt of release
    `bolt_version` expects. `progress(done, total)` is called now and then.
    """
    bolt_version = check_bolt_version(bolt_version)
    profile = profile if isinstance(profile, Profile) else load_profile(profile)
    binary = _readable(binary)
    if profile.format == "fdata" and old_binary is None:
        raise InputError(
            profile.path,
            "fdata has no hashes or blocks, only offsets into the binary that it was recorded on",
            "name that binary with --old-binary, even if it is the same file",
        )
    before = match(profile, binary, progress=_stretch(progress, 0, 50))
    links = before._verdicts.pairing.links
    warnings = [*profile.warnings]
    warnings += file_checks.warnings(profile, binary, before.summary.build_ids_agree, links.needs_file_symbols)

    if profile.format == "fdata" and old_binary is not None:
        from boltprof.matching.records.to_blocks import profile_of_records

        recorded = match(profile, _readable(old_binary))
        converted, entry_of, *_ = profile_of_records(
            recorded, with_undecoded=True, progress=_stretch(progress, 50, 200)
        )
        warnings += (*converted.warnings, *_warn_of_misfits(recorded))
        stale = match(converted, binary)
    else:
        if old_binary is not None:
            warnings.append("ignoring the old binary: only fdata needs one")
        recorded, stale, entry_of = before, before, list(range(len(profile)))

    pairs = pair_functions(stale)
    assembled = Assembly(stale, pairs, Dialect(bolt_version)).run(_stretch(progress, 200, _STEPS))
    if len(profile) and not assembled.fates:
        raise InputError(
            profile.path,
            f"none of its functions was found in {binary.path}, so there is nothing to repair",
            "check that the profile and the binaries are of one program",
        )
    functions = tuple(_outcome(recorded, stale, pairs, assembled, *entries) for entries in enumerate(entry_of))
    summary = RepairSummary(
        before=usability(profile._weights(), before._verdicts.usable),
        after=usability(assembled.profile._weights(), assembled.fits),
        actions=tally_actions(functions),
        guessed=assembled.guessed,
    )
    warnings += (*assembled.profile.warnings, *_warn_of_lost_probes(stale.profile, assembled))
    return Repair(assembled.profile, functions, summary, tuple(warnings), profile, binary)


def _readable(given: Binary | str | os.PathLike[str]) -> Binary:
    binary = given if isinstance(given, Binary) else open_binary(given)
    if not binary._elf.decodable:
        cause = f"{binary.machine} code is not decoded, and a repair needs the blocks of each function"
        raise InputError(binary.path, cause, "give a 64-bit binary for x86-64 or AArch64")
    if not binary._functions.has_symbols:
        cause = "the binary is stripped, so its functions have no names"
        raise InputError(binary.path, cause, "give the binary as it was before it was stripped")
    return binary


def _stretch(progress: Progress | None, start: int, end: int) -> Progress:
    """One step's part of the whole."""
    reported = -1

    def report(done: int, total: int) -> None:
        nonlocal reported
        if progress and (reached := start + (end - start) * done // total) > reported:
            progress(reported := reached, _STEPS)

    return report


def _outcome(
    recorded: Match, stale: Match, pairs: FunctionPairs, assembled: Assembled, given: int, entry: int | None
) -> RepairedFunction:
    """`given` is an entry of the user's profile, and `entry` has its counts: the same, unless that is fdata."""
    name, weight = recorded.profile[given].name, recorded._weights[given]
    if entry is None:
        reason = f"it does not fit the old binary: {recorded._reasons(given)[0]}"
        return RepairedFunction(name, "dropped", weight, None, None, None, 0.0, (reason,))
    pair, fate, table = pairs.of_entry[entry], assembled.fates.get(entry), stale.binary._functions
    if pair is None or fate is None:
        reason = "no function of the binary is like it"
        return RepairedFunction(name, "dropped", weight, None, None, None, 0.0, (reason,))
    at_home = stale._verdicts.pairing.links.holder_of.get(pair.function) == entry
    action: Action = (
        "dropped" if fate.lost_because else "inferred" if fate.inferred else "kept" if at_home else "renamed"
    )
    # Code that is unchanged under its own name leaves no doubt about the pair.
    confidence = 0.0 if fate.lost_because else fate.confidence * (1.0 if action == "kept" else pair.confidence)
    new_name, address = table.primary_name(pair.function), table.address(pair.function)
    reasons = (fate.lost_because,) if fate.lost_because else ()
    return RepairedFunction(name, action, weight, new_name, address, pair.how, round(confidence, 3), reasons)


def _warn_of_misfits(recorded: Match) -> list[str]:
    summary = recorded.summary
    lost = summary.weight - summary.usable_weight
    if 100 * lost < summary.weight or not lost:
        return []
    return [
        f"{100 * lost // summary.weight}% of the weight does not fit {recorded.binary.path}, and is dropped; "
        "check that the profile was recorded on that very binary"
    ]


def _warn_of_lost_probes(profile: Profile, assembled: Assembled) -> list[str]:
    lost = sum(not fate.keeps_probes and has_probes(profile, profile[e]) for e, fate in assembled.fates.items())
    if not lost:
        return []
    entries = counted(lost, "entry", "entries")
    return [f"left out the pseudo probes of {entries}: probes are kept only for one entry of unchanged code"]
