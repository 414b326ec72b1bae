"""Puts a profile into a file."""

import os
from typing import BinaryIO

from boltprof.fdata_io.writer import write_fdata
from boltprof.profile import Profile
from boltprof.writing import whole_file
from boltprof.yaml_io.writer import check_bolt_version, check_writable, write_yaml


def save_profile(profile: Profile, path: str | os.PathLike[str], *, bolt_version: int = 22) -> tuple[str, ...]:
    """Writes a profile in its own format for llvm-bolt 22 or 19, and returns a warning for each thing left out.

    The file is written whole or not at all. Raises InputError if it cannot be written.
    """
    if not isinstance(profile, Profile):
        raise TypeError(f"profile must be a Profile, not {type(profile).__name__}; `convert` rewrites a file")
    check_bolt_version(bolt_version)
    if profile.format == "yaml":
        check_writable(profile, bolt_version)
    notes: list[str] = []
    with whole_file(path) as stream:
        notes = write_profile(profile, stream, bolt_version)
    return tuple(notes)


def write_profile(profile: Profile, stream: BinaryIO, bolt_version: int = 22) -> list[str]:
    """As `save_profile`, to a stream. Both releases read the same fdata."""
    return write_yaml(profile, stream, bolt_version) if profile.format == "yaml" else write_fdata(profile, stream)
