"""Gives each store its own matcher."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from boltprof._support.threads import Progress, run_all
from boltprof.binary import GivenBinary, Program, program_of
from boltprof.diagnostics import about
from boltprof.errors import InputError
from boltprof.formats import Content, GivenProfile, content_of, store_on
from boltprof.matching.blocks.outcome import BlockOutcome
from boltprof.matching.blocks.stages import pair
from boltprof.matching.options import Options
from boltprof.matching.outcome import Outcome
from boltprof.profile import BlockStore, RecordStore, Store

_DEFAULTS = Options()


def open_both(profile: GivenProfile, binary: GivenBinary) -> tuple[Store, Program]:
    """Side by side, as both readers release the GIL. If both files are bad, the profile's error is raised."""
    opened: list[Any] = run_all([partial(_weighed, profile), partial(program_of, binary)])
    return store_on(opened[0], opened[1]), opened[1]


def _weighed(profile: GivenProfile) -> Content:
    content = content_of(profile)
    if isinstance(content, Store):
        _ = content.weights  # every summary needs them, and the binary usually takes longer to open
    return content


def place(profile: Store, program: Program, options: Options = _DEFAULTS, progress: Progress | None = None) -> Outcome:
    if profile.samples and profile.bolted and program.elf.rewritten_by_bolt:
        cause = f"its counts are for the binary that BOLT started from, and {program.path} is BOLT's output"
        raise InputError(profile.path, cause, "give the original, or convert the recording to YAML or fdata")
    outcome: Outcome
    if isinstance(profile, BlockStore):
        outcome = BlockOutcome(pair(profile, program, options if program.decodable else _DEFAULTS, progress))
        idle = None if program.decodable else "the optional stages need the binary's code, which cannot be decoded"
    else:
        from boltprof.matching.records.outcome import RecordOutcome
        from boltprof.matching.records.pairing import RecordPairing

        assert isinstance(profile, RecordStore)
        outcome = RecordOutcome(RecordPairing(profile, program, progress))
        idle = "llvm-bolt has no optional stages for fdata; use a YAML profile, which its -w writes"
    if idle and options.flags:
        outcome.notes.append(about("option-ignored", profile.path, f"ignoring {', '.join(options.flags)}: {idle}"))
    outcome.again = partial(place, profile, program, options)
    return outcome


def in_blocks(recorded: Outcome, program: Program, progress: Progress) -> tuple[BlockOutcome, Sequence[int | None]]:
    """The profile as blocks on `program`, and the entry there that has the counts of each of its own, if any has.

    Blocks must be on `program` already. Records must be on the binary that they were recorded on.
    """
    if isinstance(recorded, BlockOutcome):
        return recorded, range(len(recorded.profile))
    from boltprof.matching.records.outcome import RecordOutcome
    from boltprof.matching.records.to_blocks import to_blocks

    assert isinstance(recorded, RecordOutcome)
    converted = to_blocks(recorded, with_undecoded=True, progress=progress)
    return BlockOutcome(pair(converted.profile, program, _DEFAULTS)), converted.entry_of
