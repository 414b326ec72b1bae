"""Tells where an entry's function is likely to be, when its name now leads nowhere or to other code."""

from boltprof.binary import Program
from boltprof.binary.stems import Namesake
from boltprof.names.bolt import as_text, file_of, is_local, symbol_of, without_suffixes, without_version
from boltprof.names.demangling import demangle


def explain_move(program: Program, name: bytes, likely: list[Namesake], code: str, evidence: str, remedy: str) -> str:
    """For a name that now belongs to another function."""
    statics = [found for found in likely if _are_statics_of_one_name(name, found.name)]
    if not statics:
        return explain_rename(program, name, likely, code, remedy)
    remedy = "link in the old order, or profile this build"
    return f"statics swapped by link order: {evidence} {_show(name, statics)}; {remedy}"


def explain_rename(program: Program, name: bytes, likely: list[Namesake], code: str, remedy: str) -> str:
    symbol = symbol_of(name)
    likely = [found for found in likely if symbol_of(found.name) == symbol] or likely
    return f"{_change(program, name, likely[0].name)}, {code}: likely {_show(name, likely)}; {remedy}"


def _change(program: Program, old_name: bytes, new_name: bytes) -> str:
    old, new = symbol_of(old_name), symbol_of(new_name)
    if _are_statics_of_one_name(old_name, new_name):
        if not file_of(old_name):
            return "static renumbered"
        return "static's file changed" if program.table.has_file_symbols else "FILE symbol missing"
    if old == new:
        return "became static" if is_local(new_name) else "became global"
    old, new = without_version(old), without_version(new)
    if old == new:
        return "symbol version changed"
    if without_suffixes(old) != without_suffixes(new):
        return "Rust hash changed"
    if old == without_suffixes(old):
        return "suffix gained"
    return "suffix lost" if new == without_suffixes(new) else "suffix changed"


def _are_statics_of_one_name(first: bytes, second: bytes) -> bool:
    return is_local(first) and is_local(second) and symbol_of(first) == symbol_of(second)


def _show(old: bytes, likely: list[Namesake]) -> str:
    """The first of the names. Where demangling hides what changed, the symbol follows it."""
    before, after = (as_text(name) for name in (old, likely[0].name))
    shown = demangle(after)
    if shown != after and shown == demangle(before):
        shown += f" ({after})"
    return shown if len(likely) == 1 else f"{shown} (or {len(likely) - 1} more)"
