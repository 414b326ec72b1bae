"""Checks of a profile and a binary as a whole. Each finding says what is wrong and what to do."""

from collections.abc import Iterator

from boltprof._support.patterns import lazy_pattern
from boltprof._support.plurals import and_more
from boltprof.binary import Program
from boltprof.diagnostics import Diagnostic, about
from boltprof.names.bolt import as_bytes, is_local, symbol_of, whole_name
from boltprof.names.demangling import demangle
from boltprof.profile import Store

# Nearly every program has these, so they tell nothing about which one was profiled.
_IN_EVERY_PROGRAM = frozenset(
    b"main _start _init _fini frame_dummy register_tm_clones deregister_tm_clones __do_global_dtors_aux "
    b"__libc_csu_init call_weak_fn".split()
)
_FEWEST_TELLING_NAMES = 3
_MOST_NAMES_TRIED = 400
_LEAST_SHARE_FOUND = 0.25
_UNSTRIPPED = "give the binary as it was before it was stripped"
_NO_LOCALS = f"the binary's local symbols are stripped, so its static functions have no names; {_UNSTRIPPED}"
_COMPILERS_PART = lazy_pattern(r"[^.]\.(?:cold|warm)(?:\.[0-9]+)?(?:\.\w+\.[0-9]+)*(?:/.*)?\Z")


def find_refusals(program: Program, needs_file_symbols: bool) -> list[Diagnostic]:
    """What llvm-bolt stops at."""
    found = [
        ("already-optimised", _rewritten(program)),
        ("sanitized-binary", _sanitized(program)),
        ("symbols-missing", _missing_symbols(program, needs_file_symbols)),
        ("orphan-fragment", _orphans(program)),
        ("symbol-defined-twice", _two_versions(program)),
    ]
    return [about(code, program.path, text) for code, text in found if text]


def find_doubts(profile: Store, program: Program, builds_agree: bool | None) -> list[Diagnostic]:
    """What llvm-bolt goes on with, although it should not, or cannot do its best."""
    has_names = program.table.has_symbols and not _lost_its_locals(profile, program)
    found: list[tuple[str, Store | Program, str | None]] = [
        ("no-entries", profile, _no_entries(profile)),
        ("no-counts", profile, _no_counts(profile)),
        ("code-not-decoded", program, _not_decoded(program)),
        ("linux-kernel", program, _kernel(program)),
        ("symbols-missing", program, _NO_LOCALS if program.table.has_symbols and not has_names else None),
        ("another-program", profile, another_program(profile, program, builds_agree) if has_names else None),
        ("no-relocations", program, _no_relocations(program)),
    ]
    return [about(code, file.path, text) for code, file, text in found if text]


def _no_counts(profile: Store) -> str | None:
    if not len(profile) or any(profile.weights):
        return None
    if profile.is_sample and "aggregator" in profile.header.origin:
        return (
            "the profile's counts are all zero, as perf2bolt writes them when it makes YAML of plain samples; "
            "give the recording itself to boltprof convert, or have perf2bolt write fdata with -o"
        )
    return "the profile's counts are all zero; check that the workload ran this binary, and record it again"


def _no_relocations(program: Program) -> str | None:
    elf = program.elf
    if elf.has_relocations or elf.rewritten_by_bolt or program.is_kernel or not (elf.decodable and elf.has_symbols):
        return None
    loss = "so llvm-bolt can reorder only the blocks within a function, and not functions"
    if any(section.name == b".crel.text" for section in elf.sections):
        return f"the binary's relocations are in CREL form, {loss}; compile it without -Wa,--crel"
    return f"the binary has no relocations, {loss}; link it with -Wl,--emit-relocs"


def _sanitized(program: Program) -> str | None:
    if not any(map(program.table.find, (b"__asan_init", b"__asan_init/1", b"__asan_init@PLT"))):
        return None
    return "the binary is built with AddressSanitizer; llvm-bolt stops at this, so build it without -fsanitize=address"


def _no_entries(profile: Store) -> str | None:
    if len(profile):
        return None
    return (
        "the profile has no entries, so llvm-bolt would have nothing to go by; "
        "check that the workload ran this binary and exited normally, and record it again"
    )


def _not_decoded(program: Program) -> str | None:
    if program.decodable:
        return None
    return (
        f"{program.elf.machine} code is not decoded, so entries were matched by name and nothing else was checked; "
        "llvm-bolt stops at such a file"
    )


def _kernel(program: Program) -> str | None:
    if not program.is_kernel:
        return None
    return (
        "the binary is a Linux kernel, whose code llvm-bolt patches before it reads a profile, so verdicts are not "
        "exact for functions with static keys, exception fixups, traps or alternatives; run llvm-bolt for its own"
    )


def _rewritten(program: Program) -> str | None:
    if not program.elf.rewritten_by_bolt:
        return None
    return "BOLT has already rewritten this binary; llvm-bolt stops at this, so give the binary that BOLT started from"


def _missing_symbols(program: Program, needs_file_symbols: bool) -> str | None:
    table = program.table
    stop = "llvm-bolt stops at this unless it is given --allow-stripped"
    if not table.has_symbols:
        return f"the binary is stripped, so its functions have no names; {stop}, so {_UNSTRIPPED}"
    if needs_file_symbols:
        return f"the profile names source files, but the binary has no FILE symbols; {stop}, so {_UNSTRIPPED}"
    return None


def _lost_its_locals(profile: Store, program: Program) -> bool:
    """Whether the profile names statics, while the binary has none and some of its code has no symbol."""
    table = program.table
    statics = filter(is_local, _sample_of_names(profile))
    first = next(statics, None)
    if first is None or table.find(first) or any(map(table.find, statics)):
        return False
    unnamed = False
    for name in map(table.primary_name, range(len(table))):
        if is_local(as_bytes(name)) and not name.startswith("."):  # a section's symbol survives stripping
            return False
        unnamed |= name.startswith("__BOLT_FDE_FUNC")
    return unnamed


def another_program(profile: Store, program: Program, builds_agree: bool | None) -> str | None:
    if builds_agree:
        return None
    names = [name for name in _sample_of_names(profile) if is_telling(name)]
    enough = len(names) * _LEAST_SHARE_FOUND
    if len(names) < _FEWEST_TELLING_NAMES or sum(program.table.find(name) is not None for name in names) >= enough:
        return None
    # A rebuild can change every Rust hash or LTO suffix, and it is still the same program.
    if sum(bool(program.table.find(name) or program.stems.namesakes(name)) for name in names) >= enough:
        return None
    recorded = f" (it was recorded for {profile.header.binary_name})" if profile.header.binary_name else ""
    return (
        f"the profile seems to be of another program{recorded}: the binary lacks most of its functions; "
        "llvm-bolt would ignore them and succeed, so check both paths"
    )


def _sample_of_names(profile: Store) -> Iterator[bytes]:
    entries = range(0, len(profile), len(profile) // _MOST_NAMES_TRIED + 1)
    return (whole_name(profile.raw_name(entry)) for entry in entries)


def is_telling(name: bytes) -> bool:
    made_up = name.endswith(b"@PLT") or name.startswith(b"__BOLT_")
    return not made_up and symbol_of(name) not in _IN_EVERY_PROGRAM


def _orphans(program: Program) -> str | None:
    orphans = program.table.orphan_fragments
    if not orphans:
        return None
    name = program.table.primary_name(min(orphans))
    shown = demangle(name) + and_more(len(orphans))
    if not _COMPILERS_PART.search(name):
        return (
            f"the symbol of {shown} holds '.cold' or '.warm', so llvm-bolt takes it for a part of another function, "
            "finds no parent and stops; rename the function, or its module or type"
        )
    return (
        f"the fragment {shown} has no parent function; llvm-bolt stops at this, so keep the parent's symbol in the "
        "binary, or compile with -fno-reorder-blocks-and-partition"
    )


def _two_versions(program: Program) -> str | None:
    names = program.table.repeated_globals
    if not names:
        return None
    return (
        f"the global symbol {demangle(names[0])}{and_more(len(names))} is defined twice, as when lld links two "
        "versions of it, and the name is taken to mean the lower address; "
        "llvm-bolt stops at this, so link with GNU ld or drop one version"
    )
