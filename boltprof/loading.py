"""Opens a profile and gives its bytes to the reader of its format. The content decides that, never the name."""

import os
import re

from boltprof.errors import InputError
from boltprof.lines import LineWindow
from boltprof.profile import Profile
from boltprof.yaml_io.reader import read_yaml

_HEAD_SIZE = 4096

# What a file's first bytes show it to be, and what to do about it.
_OTHER_FORMATS = (
    (rb"\Z", "the file is empty", "check that the step that writes the profile succeeded"),
    (rb"\x7fELF", "this is an ELF file, not a profile", "give the profile first, then the binary"),
    (rb"\x1f\x8b|\xfd7zXZ\0|\x28\xb5\x2f\xfd|BZh\d1AY", "the file is compressed", "decompress it first"),
    (rb"PERFILE2", "this is perf's raw data", "convert it: perf2bolt BINARY -p perf.data -o /dev/null -w profile.yaml"),
    (rb"\xff\xfe|\xfe\xff", "the file is UTF-16 text", "save it as UTF-8"),
    (rb"version https://git-lfs", "this is a Git LFS pointer, not the profile", "fetch it with 'git lfs pull'"),
    (
        rb"no_lbr\s|boltedcollection\s|[0-5] +\S.* [0-9a-fA-F]+ +-?\d+\r?\n",
        "this is an fdata profile, not a YAML one",
        "convert it: llvm-bolt BINARY -o /dev/null -data FDATA -w profile.yaml",
    ),
    (rb"[^\n\0]*\0", "this is binary data, not a profile", "pass a YAML profile written by llvm-bolt or perf2bolt"),
)


def load_profile(path: str | os.PathLike[str]) -> Profile:
    """Reads a YAML profile, as llvm-bolt, perf2bolt and merge-fdata write it.

    Raises InputError if the file cannot be read or is no valid profile. Lesser faults are in the result's `warnings`.
    """
    name = os.fsdecode(path)
    try:
        with open(name, "rb") as file:
            head = file.read(_HEAD_SIZE)
            _refuse_other_formats(name, head)
            return read_yaml(name, LineWindow(file.read, head))
    except OSError as error:
        cause = f"cannot read the profile: {error.strerror or error}"
        raise InputError(name, cause, "check the path and its permissions") from error


def _refuse_other_formats(name: str, head: bytes) -> None:
    if head.startswith(b"---\n"):
        return
    for signature, cause, advice in _OTHER_FORMATS:
        if re.match(signature, head):
            raise InputError(name, cause, advice)
