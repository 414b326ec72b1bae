"""Writes a profile in another format, and tells what that format cannot carry."""

import os
from typing import BinaryIO, Literal, get_args

from boltprof._support.threads import Progress
from boltprof.binary import Binary, GivenBinary, program_of
from boltprof.converting.to_fdata import to_fdata
from boltprof.converting.to_yaml import to_yaml
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.files.paths import spare_counts, spare_inputs
from boltprof.files.writing import whole_file
from boltprof.formats import GivenProfile, content_of, spare_what_ran, store_on, write_profile
from boltprof.matching import BlockOutcome, Outcome, place
from boltprof.matching.records.outcome import RecordOutcome
from boltprof.matching.records.through_bat import needs_bat, through_bat
from boltprof.profile import Store
from boltprof.profile.history import history_of
from boltprof.releases import CURRENT, check_bolt_version

Format = Literal["yaml", "fdata", "callgrind"]

_LOSSES = ("entries-left-out", "left-out-for-format", "output-partly-stale", "weight-dropped", "counts-capped")
_WHY_A_BINARY = {
    "yaml": "YAML has blocks and hashes, and fdata only offsets",
    "fdata": "fdata has offsets, and YAML only block numbers",
    "callgrind": "callgrind's format has addresses, and a BOLT profile none",
}


def convert(
    profile: GivenProfile,
    output: str | os.PathLike[str],
    *,
    to: Format,
    binary: GivenBinary | None = None,
    bolt_version: int = CURRENT.release,
    progress: Progress | None = None,
) -> tuple[str, ...]:
    """Writes a profile in the format `to`, and returns the warnings, with one for each thing that was left out.

    A change of format needs the binary that the profile was recorded on. The file is written whole or not at all.
    Raises InputError for a file that cannot be used, and for an output that would replace the profile with less.
    """
    return convert_file(profile, output, to, binary, bolt_version, progress)[1]


def convert_file(
    profile: GivenProfile,
    output: str | os.PathLike[str],
    to: Format,
    binary: GivenBinary | None,
    bolt_version: int,
    progress: Progress | None,
) -> tuple[Store, tuple[Diagnostic, ...]]:
    """As `convert`, and also gives the profile as it was read."""
    if to not in get_args(Format):
        raise ValueError(f"to must be one of {', '.join(get_args(Format))}, not {to!r}")
    check_bolt_version(bolt_version)
    spared = binary.path if isinstance(binary, Binary) else None if binary is None else os.fsdecode(binary)
    path = os.fsdecode(output)
    spare_inputs(path, "output", "give -o another path", binary=spared)
    with whole_file(output) as stream:  # first, so that a bad path does not cost a whole conversion
        source = content_of(profile)
        if not isinstance(source, Store):
            spare_inputs(path, "output", "give -o another path", recording=source.path)
            program = None if binary is None else program_of(binary)
            source, binary = store_on(source, program), Binary(program) if program else None
            spare_what_ran(path, source)
        if to == "callgrind":
            spare_inputs(path, "export, which cannot be read back,", "give -o another path", profile=source.path)
        warnings = write_converted(source, stream, to, binary, bolt_version, progress)
        spare_counts(path, warnings, _LOSSES)
    return source, warnings


def write_converted(
    source: Store,
    stream: BinaryIO,
    to: Format,
    binary: GivenBinary | None,
    bolt_version: int,
    progress: Progress | None = None,
) -> tuple[Diagnostic, ...]:
    if source.format == to and source.samples:
        lost = history_of(source.header).diagnostics(source.path)
        return (*source.diagnostics, *lost, *write_profile(source, stream, bolt_version))
    if source.format == to:
        text = f"the profile is {to} already, so it is not checked against the binary"
        unchecked = [about("option-ignored", source.path, text)] * (binary is not None)
        return (*source.diagnostics, *unchecked, *write_profile(source, stream, bolt_version))
    if binary is None:
        cause = f"converting to {to} needs the binary: {_WHY_A_BINARY[to]}"
        raise InputError(source.path, cause, "give --binary the ELF file that the profile was recorded on")
    program = program_of(binary)
    if to == "yaml" and needs_bat(source, program):
        blocks = through_bat(source, program)
        return (*blocks.diagnostics, *write_profile(blocks, stream, bolt_version))
    outcome = place(source, program)
    if to == "callgrind":
        from boltprof.reports.callgrind import write_callgrind

        return (*outcome.diagnostics, *write_callgrind(outcome, stream))
    converted, losses = _other_format(outcome, progress)
    return (*outcome.diagnostics, *losses, *write_profile(converted, stream, bolt_version))


def _other_format(outcome: Outcome, progress: Progress | None) -> tuple[Store, list[Diagnostic]]:
    if not outcome.program.decodable:
        cause = f"converting needs its blocks, and code for {outcome.program.elf.machine} cannot be decoded"
        raise InputError(outcome.program.path, cause, "use llvm-bolt, or keep the profile in its format")
    if isinstance(outcome, BlockOutcome):
        return to_fdata(outcome, progress)
    assert isinstance(outcome, RecordOutcome)
    return to_yaml(outcome, progress)
