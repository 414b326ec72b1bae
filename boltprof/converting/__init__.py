"""Writes a profile in another format, and tells what that format cannot carry."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Literal, get_args

from boltprof.binary import Binary
from boltprof.errors import InputError
from boltprof.files.writing import whole_file
from boltprof.formats import load_profile, write_profile
from boltprof.matching import match
from boltprof.matching.views import Match
from boltprof.profile.views import Profile
from boltprof.releases import CURRENT, check_bolt_version

Format = Literal["yaml", "fdata", "callgrind"]

_WHY_A_BINARY = {
    "yaml": "YAML has blocks and hashes, and fdata only offsets",
    "fdata": "fdata has offsets, and YAML only block numbers",
    "callgrind": "callgrind's format has addresses, and a BOLT profile none",
}


def convert(
    profile: Profile | str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    to: Format,
    binary: Binary | str | os.PathLike[str] | None = None,
    bolt_version: int = CURRENT.release,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[str, ...]:
    """Writes a profile in the format `to`, and returns the warnings, with one for each thing that was left out.

    A change of format needs the binary that the profile was recorded on. The file is written whole or not at all.
    Raises InputError for a file that cannot be used.
    """
    if to not in get_args(Format):
        raise ValueError(f"to must be one of {', '.join(get_args(Format))}, not {to!r}")
    check_bolt_version(bolt_version)
    _spare_binary(output, binary.path if isinstance(binary, Binary) else binary)
    warnings: list[str] = []
    with whole_file(output) as stream:  # first, so that a bad path does not cost a whole conversion
        source = profile if isinstance(profile, Profile) else load_profile(profile)
        if source.format == to:
            warnings += source.warnings
            if binary is not None:
                warnings.append(f"the profile is {to} already, so it is not checked against the binary")
            warnings += write_profile(source, stream, bolt_version)
        elif binary is None:
            cause = f"converting to {to} needs the binary: {_WHY_A_BINARY[to]}"
            raise InputError(source.path, cause, "give --binary the ELF file that the profile was recorded on")
        else:
            matched = match(source, binary)
            warnings += matched.warnings
            if to == "callgrind":
                from boltprof.reports.callgrind import write_callgrind

                warnings += write_callgrind(matched, stream)
            else:
                converted, losses = _other_format(matched, progress)
                warnings += losses
                warnings += write_profile(converted, stream, bolt_version)
    return tuple(warnings)


def _spare_binary(output: str | os.PathLike[str], binary: str | os.PathLike[str] | None) -> None:
    if binary is None:
        return
    output, binary = os.fsdecode(output), os.fsdecode(binary)  # os.path would take a number for an open file
    if os.path.exists(output) and os.path.exists(binary) and os.path.samefile(output, binary):
        raise InputError(output, "the output would replace the binary", "give -o another path")


def _other_format(matched: Match, progress: Callable[[int, int], None] | None) -> tuple[Profile, list[str]]:
    if not matched.binary._elf.decodable:
        cause = f"converting needs its blocks, and code for {matched.binary.machine} cannot be decoded"
        raise InputError(matched.binary.path, cause, "use llvm-bolt, or keep the profile in its format")
    if matched.profile.format == "fdata":
        from boltprof.converting.to_yaml import to_yaml

        return to_yaml(matched, progress)
    from boltprof.converting.to_fdata import to_fdata

    return to_fdata(matched, progress)
