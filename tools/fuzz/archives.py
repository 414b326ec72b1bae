"""Tar and zip archives, under atheris, which takes libFuzzer's flags. An archive is read or gets an InputError."""

import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import atheris

with atheris.instrument_imports(include=["boltprof.files", "tarfile", "zipfile"]):
    import boltprof.files.archives  # noqa: F401  # the library would load it later
    from boltprof.errors import InputError
    from boltprof.files.collection import members

_PATH = Path(mkdtemp(dir=os.environ.get("FUZZ_SCRATCH"))) / "archive"
_BLOCK = 512
_CHECKSUM = slice(148, 156)


def check(data: bytes) -> None:
    _PATH.write_bytes(_with_checksums(data))
    read, skipped = _names(read=True), _names(read=False)
    assert read is None or read == skipped
    assert not any(name.startswith("/") for name in read or ())


def _names(read: bool) -> list[str] | None:
    names = []
    with suppress(InputError):
        for member in members(str(_PATH)):
            names.append(member.name)
            if read:
                with suppress(InputError), member.open() as stream:
                    while stream.read(1 << 20):
                        pass
        return names
    return None


def _with_checksums(data: bytes) -> bytes:
    """Fills in each tar header whose checksum is blank, as the seeds' are, since no mutation would get one right."""
    blocks = [bytearray(data[at : at + _BLOCK]) for at in range(0, len(data), _BLOCK)]
    for block in blocks:
        if block[_CHECKSUM] == 8 * b" ":
            block[_CHECKSUM] = struct.pack("8s", b"%06o" % sum(block))
    return b"".join(blocks)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
