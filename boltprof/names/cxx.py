"""Takes a demangled C++ name apart: its parameters, template arguments, operators and ABI tags."""

import re
from collections.abc import Iterator

from boltprof._support.patterns import lazy_pattern

ABI_TAG = r"\[abi:[^\]]*\]"
_ANGLED = r"<=>|<<?=?|>>?=?|->\*?"  # operators that look like the brackets of template arguments
_ANGLED_OR_BRACKET = lazy_pattern(rf"operator(?:{_ANGLED})|[<>]")
_BRACKET_OPERATOR = lazy_pattern(rf"operator ?(\(\)|{_ANGLED})")
# Operators whose own `>` ends no template arguments. The last kind converts to a type.
_CLOSING_OPERATOR = lazy_pattern(r"\boperator(?:>>?|->|<=>| (?!new\b|delete\b)[^()]+)$")
_LAST_OPERATOR = lazy_pattern(r"\boperator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]{1,3}|(?:\"\")? [^()]+)$")
_LAST_IDENTIFIER = lazy_pattern(r"(?<![\w$~])~?[\w$]+$")
_QUALIFIERS = lazy_pattern(r"(?:const|volatile|[ &])*")
_INNERMOST_PARAMETERS = lazy_pattern(r"\([^()]*\)(?: const)?|(?: const| volatile| &&?)\Z")
# Stand-ins for brackets that are already folded. Printable text has no control character to collide with.
_UNFOLD = str.maketrans({"\x00": "<...>", "\x01": "(...)"})
# What a long name gives up, in order: a pattern, its replacement, and how many to replace in a step (0 for all).
_CUTS = (
    (r"\(anonymous namespace\)", "{anon}", 0),
    (r"(?<!operator)(?<!<)<[^<>]*>", "\x00", 0),
    (r"\([^()]+\)", "\x01", 0),
    (r"(\x01|(?<!operator)\(\))( const)?", "", 0),
    (r"(?<![^ ])[\w{}\x00]+::", "", 1),
)


def own_name(signature: str) -> str:
    """`push` of `void a::Stack<int>::push<long>(long)`. Empty if it has no parameter list."""
    head = _without_last_group(through_parameters(signature), "()")
    without_arguments = _without_last_group(head, "<>")
    if without_arguments.endswith(">") or not _CLOSING_OPERATOR.search(head):
        head = without_arguments
    head = re.sub(rf"(?:{ABI_TAG})+$", "", head)
    found = _LAST_OPERATOR.search(head) or _LAST_IDENTIFIER.search(head)
    return found[0] if found else ""


def through_parameters(signature: str) -> str:
    """Up to the end of the last parameter list. Empty if there is none."""
    return signature[: signature.rfind(")") + 1]


def without_parameters(signature: str) -> str:
    """Only the function's own parameters go, with its qualifiers."""
    head = through_parameters(signature)
    name = _without_last_group(head, "()")
    return name if name and name != head and _QUALIFIERS.fullmatch(signature, len(head)) else signature


def without_any_parameters(name: str) -> str:
    """Those of enclosing functions and of types go too. Operators that look like brackets become identifiers."""
    name, erased = _BRACKET_OPERATOR.sub(lambda found: "operator_" + found[1].encode().hex(), name), 1
    while erased:
        name, erased = _INNERMOST_PARAMETERS.subn("", name)
    return name


def without_templates(name: str) -> str:
    kept, depth, start = [], 0, 0
    for token in _ANGLED_OR_BRACKET.finditer(name):
        if token[0] == "<":
            if not depth:
                kept.append(name[start : token.start()])
            depth += 1
        elif token[0] == ">" and depth:
            depth, start = depth - 1, token.end()
    return "".join(kept) + ("" if depth else name[start:])


def abridgements(text: str) -> Iterator[str]:
    """Printable text, then with ever less of its names: template arguments go, then parameters and outer scopes."""
    yield text
    for pattern, replacement, count in _CUTS:
        while (cut := re.sub(pattern, replacement, text, count=count)) != text:
            text = cut
            yield text.translate(_UNFOLD)


def _without_last_group(text: str, brackets: str) -> str:
    opening, closing = brackets[0], brackets[1]
    if text.endswith(closing):
        depth = 0
        for at in reversed(range(len(text))):
            depth += (text[at] == closing) - (text[at] == opening)
            if not depth:
                return text[:at]
    return text
