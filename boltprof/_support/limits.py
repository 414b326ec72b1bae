"""Every limit on input. docs/inputs.md states them."""

from boltprof.errors import InputError, StreamError

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

MAX_SIZE = 32 * GIB  # of a profile, as stored and once decompressed
MAX_ENTRY_SIZE = 256 * MIB  # of a line, a YAML entry or a YAML section, which are held whole
MAX_FILLER_SIZE = 16 * MIB  # of a run of blank lines and comments

# Text may outgrow its compressed form by these factors. gzip cannot pass about 1,000 on any text, so its own is lower.
MAX_RATIOS = {"gzip": 200, "xz": 1000, "zstd": 1000}
RATIO_FREE_SIZE = 64 * MIB  # text up to this size may have any ratio
MAX_WINDOW_SIZE = 256 * MIB  # of the history that an xz or zstd stream asks for; a power of two

# YAML that the C scanner declines. Aliases have no number: llvm-bolt accepts none.
MAX_DEPTH = 64
MAX_VALUE_SIZE = 4 * MIB
MAX_UNKNOWN_SIZE = 256 * KIB  # of a list or a mapping under a key that is not in the schema
MAX_PARSED_LINE_SIZE = 64 * MIB

MAX_LIST_LINE_SIZE = 64 * KIB  # in the file of `merge --list`
MAX_BASELINE_SIZE = 1 * GIB  # of the JSON of `match --baseline`, decompressed, which is held whole

MAX_MEMBERS = 200_000  # of an archive
MAX_TAR_HEADER_SIZE = 256 * KIB  # of one member, with its long name and its extended attributes

MAX_SECTIONS = 1_000_000
MAX_SECTION_NAMES_SIZE = 64 * MIB  # of all sections together; they can share one long name in the file
MAX_SYMBOLS = 30_000_000
MAX_PIPED_BINARY_SIZE = 8 * GIB  # a binary that cannot be mapped is held whole


def check(path: str, count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise InputError(path, f"it has more than the limit of {limit:,} {what}", advice)


def check_profile_size(size: int) -> None:
    if size > MAX_SIZE:
        cause = f"the profile is larger than the limit of {in_units(MAX_SIZE)}"
        raise StreamError(cause, "check that this is the right file")


def in_units(size: int) -> str:
    """A limit on size, for a message."""
    if size >= GIB:
        return f"{size / GIB:g} GiB"
    return f"{size / MIB:g} MiB" if size >= MIB else f"{size / KIB:g} KiB"
