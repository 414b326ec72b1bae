"""Puts a profile into a file."""

import os

from boltprof.profile import Profile
from boltprof.writing import whole_file
from boltprof.yaml_io.writer import check_writable, write_yaml


def save_profile(profile: Profile, path: str | os.PathLike[str], *, bolt_version: int = 22) -> list[str]:
    """Writes a profile as YAML for llvm-bolt 22 or 19, and returns a note on each thing that the release cannot read.

    The file is written whole or not at all. Raises InputError if it cannot be written, or if the profile is fdata.
    """
    check_writable(profile, bolt_version)
    notes: list[str] = []
    with whole_file(path) as stream:
        notes = write_yaml(profile, stream, bolt_version)
    return notes
