"""Tells by its content what a file is: which format of profile, or what was given by mistake."""

import re
from typing import Literal

from boltprof.files.compression import compression_of

HEAD_SIZE = 4096

ELF_MAGIC = b"\x7fELF"
PERF_MAGICS = (b"PERFILE2", b"2ELIFREP")  # the second is big-endian
RecordingKind = Literal["perf.data", "perf script", "pre-aggregated"]
LFS_POINTER = b"version https://git-lfs"
_FETCH = "fetch it with 'git lfs pull'"
_ORDER = "give the profile first, then the binary"
_LONG_PREAMBLE = "it is read as a recording once the comments and blank lines at its start are removed"
_ARCHIVE = rb"PK\x03\x04|7z\xbc\xaf|(?s:.{257})ustar[\0 ][0 ][0\0]"
_FDATA_START = rb"[ \t]*(?:(?:no_lbr|no_brstack|boltedcollection)\s|symbols[ \t\r]*\n|\d+[ \t])"
_FDATA_RECORD = rb"[0-5] [^\n]* [0-9a-fA-F]+ -?\d+\r?\n"

_NOT_PROFILES = (
    (rb"\Z", "the file is empty", "check that the step that writes the profile succeeded"),
    (rb"\x7fELF", "this is an ELF file, not a profile", f"where a command takes both, {_ORDER}"),
    (LFS_POINTER, "this is a Git LFS pointer, not the profile", _FETCH),
    (_ARCHIVE, "this is an archive, not a profile", "extract the profile from it"),
    (rb"BZh\d1AY|\x04\x22\x4d\x18", "the file is compressed, but not with gzip, xz or zstd", "decompress it first"),
)

_PERF_SCRIPT = (
    rb"\b0x[0-9a-f]+(?:\([^()\n]*\))?/0x[0-9a-f]+(?:\([^()\n]*\))?/[MP-]"  # a branch stack
    rb"|\bPERF_RECORD_[A-Z]"
    rb"|^.{0,64} \d+\.\d{6,9}: "  # a command, a process and a time
    rb"|^[ \d/]*+[a-z]\S*: +[0-9a-f]{6,16}(?: |\r?$)"  # an event and an address
    rb"|\A(?![0-5] \S)[^\n:]{0,40}(?: {3}[0-9a-f]{4,14}|\bffff[0-9a-f]{12})(?: |\r?$)"  # an address in 16 columns
)
_PLACE = rb"[ \t]+(?:\w+:)?(?:-|0x)?[0-9a-fA-F]+"
_PRE_AGGREGATED = rb"\A[ \t]*(?:E +\S+\s+)*(?:S(?:%b){2}|[TRBFfr](?:%b){3,5})[ \t]*\r?$" % (_PLACE, _PLACE)
_PROFILE_LINE = (
    rb"(?m)^(?:---|header:|no_lbr|no_brstack|symbols|%b)" % _FDATA_RECORD
    # As a hand or another tool lays them out: indented, quoted, in another order or in columns.
    + rb"|^[ \t{?]*+[\"']?(?:header|functions)[\"']?[ \t]*+:[ \t]*+(?:[\[{#&!\r]|$)"
    + rb"|^[ \t]*+(?:(?:no_lbr|no_brstack|boltedcollection)\s"
    + rb"|(?:[0-5][ \t]++\S++[ \t]++[0-9a-fA-F]++[ \t]++){2}-?\d++(?:[ \t]++\d++)?[ \t\r]*+$)"
)
_OTHER_TEXTS = (
    (
        _PRE_AGGREGATED,
        "this is a pre-aggregated profile, which has addresses and no names",
        _LONG_PREAMBLE,
    ),
    (
        rb"\A(?:version: 1\r?\n)?(?:creator|positions|events): ",
        "this is callgrind's format, which cannot be read back",
        "give the YAML or fdata profile",
    ),
    (
        _PERF_SCRIPT,
        "this is the text of 'perf script', not a BOLT profile",
        _LONG_PREAMBLE,
    ),
)


def not_a_profile(head: bytes, is_text: bool) -> tuple[str, str] | None:
    """The cause and the advice, if decompressed content that starts with `head` is no profile.

    `is_text` is false while it may still be UTF-16, which is full of zero bytes.
    """
    if head.startswith(b"---\n"):
        return None
    for signature, cause, advice in _NOT_PROFILES:
        if re.match(signature, head):
            return cause, advice
    if compression_of(head):
        return "the file is compressed twice", "decompress it first"
    if is_text and b"\0" in head.partition(b"\n")[0]:
        return "this is binary data, not a profile", "pass a YAML or fdata profile, or a perf recording"
    return None


def archive_kind(head: bytes) -> str | None:
    """ "tar" or "zip", if decompressed content that starts with `head` is one."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    return "tar" if head[257:265] in (b"ustar\x0000", b"ustar  \0") else None


def is_fdata(lines: bytes) -> bool:
    """Judges by the first lines that have content. The second one counts too, in case the first is damaged."""
    if lines.startswith(b"---"):
        return False
    return bool(re.match(_FDATA_START, lines) or re.match(rb"[^\n]*\n" + _FDATA_RECORD, lines))


def recording_kind(head: bytes) -> RecordingKind | None:
    """Judges decompressed content by its first HEAD_SIZE bytes."""
    if head.startswith(PERF_MAGICS):
        return "perf.data"
    if head.startswith((b"0 PERF_RECORD_", b"1 PERF_RECORD_")):
        return "perf script"  # without its indent, a process's number looks like the start of fdata
    if head.startswith((b"---", b"0 ", b"1 ", b"no_lbr", b"boltedcollection")) or b"\0" in head:
        return None  # which spares most runs the patterns
    if head.startswith((b"# ========\n# captured on", b"# ========\r\n# captured on")):
        return "perf script"  # with --header, whose comments can fill the head
    lines = re.sub(rb"\A(?:[ \t\r]*+(?:#.*+)?\n)*+", b"", head)
    if re.search(_PROFILE_LINE, lines):
        return None
    if re.search(_PRE_AGGREGATED, lines, re.MULTILINE):
        return "pre-aggregated"
    return "perf script" if re.search(_PERF_SCRIPT, lines, re.MULTILINE) else None


def other_text(lines: bytes) -> tuple[str, str] | None:
    """The cause and the advice, if the first lines with content are of a format that is mistaken for a profile."""
    head = lines[:HEAD_SIZE]
    if re.search(_PROFILE_LINE, head):
        return None
    return next(((cause, advice) for sign, cause, advice in _OTHER_TEXTS if re.search(sign, head, re.MULTILINE)), None)


def not_a_binary(head: bytes) -> tuple[str, str] | None:
    """The cause and the advice, if a file that is not ELF is something that can be named."""
    if head.startswith(LFS_POINTER):
        return "this is a Git LFS pointer, not the binary", _FETCH
    if compression := compression_of(head):
        return f"not an ELF file: it is compressed with {compression}", "decompress it first; only a profile may be"
    if re.match(_ARCHIVE, head):
        return "not an ELF file: it is an archive", "extract the binary from it"
    if head.startswith(PERF_MAGICS):
        return "not an ELF file: it is a perf recording", _ORDER
    if is_fdata(head) and not other_text(head):
        return "not an ELF file: it looks like an fdata profile", _ORDER
    return None
