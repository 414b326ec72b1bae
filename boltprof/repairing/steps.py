"""`repair()`: reads the inputs, pairs functions, has the profile assembled, and accounts for every entry."""

from boltprof._support.plurals import counted
from boltprof._support.threads import Progress, stretch
from boltprof.binary import Binary, GivenBinary, Program, program_of
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.formats import GivenProfile, content_of, store_on
from boltprof.matching import BlockOutcome, Outcome, in_blocks, place
from boltprof.names.bolt import as_bytes, why_cut
from boltprof.profile import BlockStore, Profile, Store
from boltprof.profile.history import WHOLE, History, known_build_id, thousandths, with_history
from boltprof.releases import CURRENT, Dialect, check_bolt_version
from boltprof.repairing.estimate import Signs, estimate, expected_error, read_signs
from boltprof.repairing.evidence import gather
from boltprof.repairing.function_pairs.pairing import FunctionPairs, pair_functions
from boltprof.repairing.output.assembly import Assembled, Assembly
from boltprof.repairing.output.patched import warn_of_patched
from boltprof.repairing.result import Action, Repair, RepairedFunction, RepairSummary, tally_actions, usability


def repair(
    profile: GivenProfile,
    binary: GivenBinary,
    *,
    old_binary: GivenBinary | None = None,
    bolt_version: int = CURRENT.release,
    progress: Progress | None = None,
) -> Repair:
    """Carry a profile to a binary, each given loaded or by path. Raises InputError for a file that cannot be used.

    fdata needs `old_binary`, on which it was recorded, and YAML gains much from it. The result has the hashes and
    blocks that llvm-bolt of release `bolt_version` expects. `progress(done, total)` is called now and then.
    """
    bolt_version = check_bolt_version(bolt_version)
    source, program = content_of(profile), _readable(binary)
    if not isinstance(source, Store):
        from boltprof.repairing.recorded import recorded_on

        ran = recorded_on(source, program, old_binary)
        source, old_binary = store_on(source, ran), Binary(ran)
    if old_binary is not None and source.bolted:
        from boltprof.repairing.recorded import before_bolt

        source, old_binary = before_bolt(source, program_of(old_binary), program)
    if old_binary is None and not source.describes_code:
        raise InputError(
            source.path,
            "fdata has no hashes or blocks, only offsets into the binary that it was recorded on",
            "name that binary with --old-binary, even if it is the same file",
        )
    before = recorded = place(source, program, progress=stretch(progress, 0, 50))
    if old_binary is not None and not source.describes_code:
        recorded = place(source, _readable(old_binary))
    recorded = _with_long_calls_moved(recorded)
    stale, entry_of = in_blocks(recorded, program, stretch(progress, 50, 200))
    warnings = [*before.file_diagnostics]
    if not source.describes_code:
        warnings += (*stale.profile.diagnostics, *_warn_of_misfits(recorded), *recorded.entry_diagnostics())
    old = _on_old_binary(stale, old_binary if source.describes_code else recorded.program, warnings)
    if old and old.profile is not stale.profile:  # only the old binary could tell that calls had to move
        stale, _ = in_blocks(place(old.profile, program), program, stretch(None, 0, 0))
    pairs, evidence = pair_functions(stale, old), gather(stale, old)
    assembled = Assembly(stale, pairs, evidence, Dialect(bolt_version)).run(stretch(progress, 200, 1000))
    if len(source) and not assembled.fates:
        raise InputError(
            source.path,
            f"none of its functions was found in {program.path}, so there is nothing to repair",
            "check that the profile and the binaries are of one program",
        )
    functions = tuple(_account(recorded, stale, pairs, assembled, *entries) for entries in enumerate(entry_of))
    summary = RepairSummary(
        before=usability(source.weights, before.usable),
        after=usability(assembled.profile.weights, assembled.fits),
        actions=tally_actions(functions),
        guessed=assembled.guessed,
    )
    signs = read_signs(stale.profile, assembled, has_positions=evidence.witnesses.sources[0] is not None)
    repaired, history = assembled.profile, _history(recorded, summary, assembled, signs)
    repaired = repaired.restated("", with_history(repaired.header, history), repaired.diagnostics)
    warnings += (*assembled.profile.diagnostics, *evidence.warnings(), *_warn_of_lost_probes(stale.profile, assembled))
    title = f"{source.path!r} for {program.path!r}"
    expected = estimate(history, has_counts=any(source.weights) and any(repaired.weights))
    return Repair(title, Profile(repaired), functions, summary, tuple(warnings), expected)


def _with_long_calls_moved(outcome: Outcome) -> Outcome:
    moved = outcome.long_calls.moved
    return outcome if moved is outcome.profile else place(moved, outcome.program)


def _on_old_binary(
    stale: BlockOutcome, old_binary: GivenBinary | Program | None, warnings: list[Diagnostic]
) -> BlockOutcome | None:
    """YAML can do without its binary, so a wrong one costs only its help."""
    if old_binary is None or all(stale.fits):
        return None
    try:
        program = old_binary if isinstance(old_binary, Program) else _readable(old_binary)
        old, _ = in_blocks(_with_long_calls_moved(place(stale.profile, program)), program, stretch(None, 0, 0))
    except InputError as error:
        warnings.append(about("option-ignored", error.path, f"ignoring the old binary: {error.cause}"))
        return None
    if 2 * old.summary.usable_weight >= old.summary.weight:
        return old
    text = "ignoring the old binary: most of the profile does not fit it; give the one that it was recorded on"
    warnings.append(about("option-ignored", old.program.path, text))
    return None


def _history(recorded: Outcome, summary: RepairSummary, assembled: Assembled, signs: Signs) -> History:
    """A repair that only renames and renumbers leaves measured counts, and so leaves no note."""
    weights = recorded.profile.weights
    astray = sum(weights[entry] for entry in recorded.astray)
    change = History(
        unfit=thousandths(astray, sum(weights)) if 100 * astray >= sum(weights) else 0,
        dropped=thousandths(summary.actions["dropped"].weight, summary.before.weight),
        inferred=thousandths(assembled.inferred_weight, summary.after.weight),
    )
    change = change._replace(error=round(WHOLE * expected_error(signs, change.dropped / WHOLE)))
    if change.dropped or change.inferred or change.error:
        build_id = known_build_id(recorded.profile.header.build_id)
        build_id = build_id if recorded.profile.describes_code else recorded.program.build_id
        change = change._replace(
            repaired_from=build_id if build_id and build_id.isalnum() and build_id.isascii() else "unknown"
        )
    return recorded.history.then(change)


def _readable(given: GivenBinary) -> Program:
    binary = program_of(given)
    if not binary.decodable:
        cause = f"{binary.elf.machine} code is not decoded, and a repair needs the blocks of each function"
        raise InputError(binary.path, cause, "give a 64-bit binary for x86-64, AArch64 or RISC-V")
    if not binary.table.has_symbols:
        cause = "the binary is stripped, so its functions have no names"
        raise InputError(binary.path, cause, "give the binary as it was before it was stripped")
    return binary


def _account(
    recorded: Outcome, stale: BlockOutcome, pairs: FunctionPairs, assembled: Assembled, given: int, entry: int | None
) -> RepairedFunction:
    """`given` is an entry of the user's profile, and `entry` has its counts: the same, unless that is fdata."""
    name, weight = recorded.profile.name(given), recorded.profile.weights[given]
    if entry is None:
        patch = recorded.program.patches.of(recorded.function(given))
        reason = patch.reason if patch else f"it does not fit the old binary: {recorded.reasons(given)[0]}"
        return RepairedFunction(name, "dropped", weight, None, None, None, 0.0, (reason,))
    pair, fate, table = pairs.of_entry[entry], assembled.fates.get(entry), stale.table
    if fate and fate.host is not None:
        host = table.primary_name(fate.host), table.address(fate.host)
        return RepairedFunction(name, "inferred", weight, *host, "inlined", round(fate.confidence, 3), ())
    if pair is None or fate is None:
        reason = (pair and why_cut(as_bytes(name))) or "no function of the binary is like it"
        return RepairedFunction(name, "dropped", weight, None, None, None, 0.0, (reason,))
    at_home = stale.links.holder_of.get(pair.function) == entry
    action: Action = (
        "dropped" if fate.lost_because else "inferred" if fate.inferred else "kept" if at_home else "renamed"
    )
    # Code that is unchanged under its own name leaves no doubt about the pair.
    confidence = 0.0 if fate.lost_because else fate.confidence * (1.0 if action == "kept" else pair.confidence)
    new_name, address = table.primary_name(pair.function), table.address(pair.function)
    reasons = (fate.lost_because,) if fate.lost_because else ()
    return RepairedFunction(name, action, weight, new_name, address, pair.how, round(confidence, 3), reasons)


def _warn_of_misfits(recorded: Outcome) -> list[Diagnostic]:
    summary, profile, patches = recorded.summary, recorded.profile, recorded.program.patches
    patched = [entry for entry in range(len(profile)) if patches.of(recorded.function(entry))]
    lost = summary.weight - summary.usable_weight - sum(profile.weights[e] for e in patched if not recorded.usable[e])
    if 100 * lost < summary.weight or not lost:
        return warn_of_patched(profile, patched)
    text = (
        f"{100 * lost // summary.weight}% of the weight does not fit {recorded.program.path}, and is dropped; "
        "check that the profile was recorded on that very binary"
    )
    return [about("weight-dropped", profile.path, text), *warn_of_patched(profile, patched)]


def _warn_of_lost_probes(profile: BlockStore, assembled: Assembled) -> list[Diagnostic]:
    lost = sum(not fate.keeps_probes and profile.has_probes(e) for e, fate in assembled.fates.items())
    if not lost:
        return []
    entries = counted(lost, "entry", "entries")
    text = f"left out the pseudo probes of {entries}: the binary has none to give to changed code"
    return [about("probes-left-out", profile.path, text)]
