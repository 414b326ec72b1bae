"""Puzzles that concern a whole profile or binary. Each is a line that says what is wrong and what to do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from boltprof.names.bolt import lookup_name
from boltprof.names.demangling import demangle

if TYPE_CHECKING:
    from boltprof.binary import Binary
    from boltprof.profile.views import Profile

# Nearly every program has these, so they tell nothing about which one was profiled.
_IN_EVERY_PROGRAM = frozenset(
    b"main _start _init _fini frame_dummy register_tm_clones deregister_tm_clones __do_global_dtors_aux "
    b"__libc_csu_init call_weak_fn".split()
)
_FEWEST_TELLING_NAMES = 3
_MOST_NAMES_TRIED = 400
_LEAST_SHARE_FOUND = 0.25


def warnings(profile: Profile, binary: Binary, builds_agree: bool | None, needs_file_symbols: bool) -> list[str]:
    found = [
        _no_entries(profile),
        _not_decoded(binary),
        _rewritten(binary),
        _missing_symbols(profile, binary, needs_file_symbols) or another_program(profile, binary, builds_agree),
        _orphans(binary),
        _two_versions(binary),
    ]
    return [line for line in found if line]


def and_more(count: int) -> str:
    return f" (and {count - 1} more)" if count > 1 else ""


def _no_entries(profile: Profile) -> str | None:
    if len(profile):
        return None
    return (
        "the profile has no entries, so llvm-bolt would have nothing to go by; "
        "check that the workload ran this binary and exited normally, and record it again"
    )


def _not_decoded(binary: Binary) -> str | None:
    if binary._elf.decodable:
        return None
    bolt = "run llvm-bolt for its verdicts" if binary.machine == "riscv" else "llvm-bolt stops at such a file"
    return f"{binary.machine} code is not decoded, so entries were matched by name and nothing else was checked; {bolt}"


def _rewritten(binary: Binary) -> str | None:
    if not binary._elf.rewritten_by_bolt:
        return None
    return "BOLT has already rewritten this binary; llvm-bolt stops at this, so give the binary that BOLT started from"


def _missing_symbols(profile: Profile, binary: Binary, needs_file_symbols: bool) -> str | None:
    table = binary._functions
    stop = "llvm-bolt stops at this unless it is given --allow-stripped"
    remedy = "give the binary as it was before it was stripped"
    if not table.has_symbols:
        return f"the binary is stripped, so its functions have no names; {stop}, so {remedy}"
    if needs_file_symbols:
        return f"the profile names source files, but the binary has no FILE symbols; {stop}, so {remedy}"
    if _lost_its_locals(profile, binary):
        return f"the binary's local symbols are stripped, so its static functions have no names; {remedy}"
    return None


def _lost_its_locals(profile: Profile, binary: Binary) -> bool:
    """Whether the profile names statics, while the binary has none and some of its code has no symbol."""
    table = binary._functions
    statics = [name for name in _sample_of_names(profile) if b"/" in name]
    if not statics or any(map(table.find, statics)):
        return False
    unnamed = False
    for name in map(table.primary_name, range(len(table))):
        if "/" in name and not name.startswith("."):  # a section's symbol survives stripping
            return False
        unnamed |= name.startswith("__BOLT_FDE_FUNC")
    return unnamed


def another_program(profile: Profile, binary: Binary, builds_agree: bool | None) -> str | None:
    if builds_agree:
        return None
    names = [name for name in _sample_of_names(profile) if _is_telling(name)]
    enough = len(names) * _LEAST_SHARE_FOUND
    if len(names) < _FEWEST_TELLING_NAMES or sum(binary._functions.find(name) is not None for name in names) >= enough:
        return None
    # A rebuild can change every Rust hash or LTO suffix, and it is still the same program.
    if sum(bool(binary._functions.find(name) or binary._stems.namesakes(name)) for name in names) >= enough:
        return None
    recorded = f" (it was recorded for {profile.header.binary_name})" if profile.header.binary_name else ""
    return (
        f"the profile seems to be of another program{recorded}: the binary lacks most of its functions; "
        "llvm-bolt would ignore them and succeed, so check both paths"
    )


def _sample_of_names(profile: Profile) -> list[bytes]:
    entries = range(0, len(profile), len(profile) // _MOST_NAMES_TRIED + 1)
    return [lookup_name(profile._raw_name(entry)) for entry in entries]


def _is_telling(name: bytes) -> bool:
    made_up = name.endswith(b"@PLT") or name.startswith(b"__BOLT_")
    return not made_up and name.partition(b"/")[0] not in _IN_EVERY_PROGRAM


def _orphans(binary: Binary) -> str | None:
    orphans = binary._functions.orphan_fragments
    if not orphans:
        return None
    return (
        f"the fragment {demangle(binary._functions.primary_name(min(orphans)))}{and_more(len(orphans))} has no parent "
        "function; llvm-bolt stops at this, so keep the parent's symbol in the binary, "
        "or compile with -fno-reorder-blocks-and-partition"
    )


def _two_versions(binary: Binary) -> str | None:
    names = binary._functions.repeated_globals
    if not names:
        return None
    return (
        f"the global symbol {demangle(names[0])}{and_more(len(names))} is defined twice, as when lld links two "
        "versions of it, and the name is taken to mean the lower address; "
        "llvm-bolt stops at this, so link with GNU ld or drop one version"
    )
