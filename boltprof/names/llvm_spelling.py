"""Names as LLVM spells them. The optional stages measure this text, so a space more or less can change a pair."""

import re
from collections import Counter
from math import prod

import pycxxfilt

_MANGLED = re.compile(r"\.?(_{1,5}Z|__?R)[!-~]*")
_BACK_REFERENCE = re.compile(r"(?=([ST][0-9A-Z]*_|B[0-9A-Za-z]{0,3}_|Dp))")
_LONGEST_TRUSTED = 2048
_LARGEST_EXPANSION = 2**26

_OPERATOR = re.compile(r"\boperator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]{1,3}|(?:\"\")? [^()]+)$")
# Operators whose own `>` ends no template arguments. The last kind converts to a type.
_CLOSING_OPERATOR = re.compile(r"\boperator(?:>>?|->|<=>| (?!new\b|delete\b)[^()]+)$")
_ABI_TAGS = re.compile(r"(?:\[abi:[^\]]*\])+$")
_IDENTIFIER = re.compile(r"(?<![\w$~])~?[\w$]+$")


def demangled(name: str) -> bytes:
    """A BOLT name without its `/N` or `/FILE/N`, demangled if it can be."""
    symbol = name.partition("/")[0]
    return (_demangle(symbol) or symbol).encode("utf-8", "surrogateescape")


def base_name(name: str) -> str:
    """`push` of the C++ function `void a::Stack<int>::push<long>(long)`. Empty for a local, a clone or a thunk."""
    if not name.startswith("_Z") or name.startswith(("_ZT", "_ZG")) or "." in name or "/" in name:
        return ""
    text = _demangle(name) or ""
    head = _without_last_group(text[: text.rfind(")") + 1], "(", ")")
    without_arguments = _without_last_group(head, "<", ">")
    if without_arguments.endswith(">") or not _CLOSING_OPERATOR.search(head):
        head = without_arguments
    head = _ABI_TAGS.sub("", head)
    found = _OPERATOR.search(head) or _IDENTIFIER.search(head)
    return found[0] if found else ""


def _without_last_group(text: str, opening: str, closing: str) -> str:
    if text.endswith(closing):
        depth = 0
        for at in reversed(range(len(text))):
            depth += (text[at] == closing) - (text[at] == opening)
            if not depth:
                return text[:at]
    return text


def _demangle(symbol: str) -> str | None:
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
    if len(symbol) <= _LONGEST_TRUSTED:
        # On the way down to any piece of the output, each distinct back-reference is followed at most once.
        copies = prod(count + 1 for count in Counter(_BACK_REFERENCE.findall(symbol)).values())
        if copies * len(symbol) <= _LARGEST_EXPANSION:
            return True
    from multi_demangle import demangle_symbol  # which does bound both, and gives up beyond

    return bool(demangle_symbol(symbol) != symbol)
