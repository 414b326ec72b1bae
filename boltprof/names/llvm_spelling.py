"""Names as LLVM spells them. The optional stages measure this text, so a space more or less can change a pair."""

from collections import Counter
from math import prod

import pycxxfilt

from boltprof._support.patterns import lazy_pattern
from boltprof.names.bolt import as_bytes
from boltprof.names.cxx import own_name

_MANGLED = lazy_pattern(r"\.?(_{1,5}Z|__?R)[!-~]*")
_BACK_REFERENCE = lazy_pattern(r"(?=([ST][0-9A-Z]*_|B[0-9A-Za-z]{0,3}_|Dp))")
_LONGEST_TRUSTED = 2048
_LARGEST_EXPANSION = 2**26


def demangled(name: str) -> bytes:
    """A BOLT name without its `/N` or `/FILE/N`, demangled if it can be."""
    symbol = name.partition("/")[0]
    return as_bytes(spelled_by_llvm(symbol) or symbol)


def base_name(name: str) -> str:
    """`push` of the C++ function `void a::Stack<int>::push<long>(long)`. Empty for a local, a clone or a thunk."""
    if not name.startswith("_Z") or name.startswith(("_ZT", "_ZG")) or "." in name or "/" in name:
        return ""
    return own_name(spelled_by_llvm(name) or "")


def spelled_by_llvm(symbol: str) -> str | None:
    """None if LLVM cannot read the symbol, or cannot be trusted with it."""
    if not _MANGLED.fullmatch(symbol):
        return None
    bare = symbol.removeprefix(".")
    # After a clone's dot, LLVM takes any text. Elsewhere a version or `@PLT` makes it give up.
    if "@" in bare.partition(".")[0] or not _is_tame(bare):
        return None
    try:
        text = pycxxfilt.demangle(bare)
    except ValueError:
        return None
    return text and symbol.removesuffix(bare) + text


def _is_tame(symbol: str) -> bool:
    """LLVM's demangler bounds neither its depth nor its output: 200 bytes can expand to gigabytes."""
    if len(symbol) <= _LONGEST_TRUSTED and _most_copies(symbol) * len(symbol) <= _LARGEST_EXPANSION:
        return True
    from multi_demangle import demangle_symbol  # which does bound both, and gives up beyond

    return bool(demangle_symbol(symbol) != symbol)


def _most_copies(symbol: str) -> int:
    """Counts the ways down to a piece of the output. On each, a distinct back-reference is followed at most once."""
    ways: Counter[int] = Counter()
    others: Counter[str] = Counter()
    for reference in _BACK_REFERENCE.findall(symbol):
        if reference.startswith("S"):
            # What a substitution stands for holds only substitutions that come before it and have lower numbers.
            number = int(reference[1:-1] or "-1", 36)
            ways[number] += 1 + sum(count for lower, count in ways.items() if lower < number)
        else:
            others[reference] += 1
    return (1 + ways.total()) * prod(count + 1 for count in others.values())
