"""Shares and names, made fit to show."""

import re

_INNERMOST_BRACKETS = (re.compile(r"(?<!operator)(?<!<)<[^<>]*>"), re.compile(r"\([^()]+\)"))
# Stand-ins for brackets that are already folded. `printable` leaves no control character to collide with.
_FOLDED = {"\x00": "<...>", "\x01": "(...)"}
_UNFOLD = str.maketrans(_FOLDED)


def percent(part: int, whole: int) -> str:
    """A share with one decimal, rounded down: 100.0% is all of it, and 0.0% none of it."""
    if not whole:
        return "-"
    tenths = part * 1000 // whole
    return "<0.1%" if part and not tenths else f"{tenths // 10}.{tenths % 10}%"


def printable(text: str) -> str:
    """Text with control characters and undecodable bytes escaped, so that a terminal shows it and obeys none of it."""
    return text if text.isprintable() else "".join(map(_escape, text))


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def shorten(text: str, width: int) -> str:
    """Printable text cut to a width. Template arguments go first, then parameters, then the middle."""
    if len(text) <= width:
        return text
    text = text.replace("(anonymous namespace)", "{anon}")
    for brackets, stand_in in zip(_INNERMOST_BRACKETS, _FOLDED, strict=True):
        folded = 1
        while folded and len(text.translate(_UNFOLD)) > width:
            text, folded = brackets.subn(stand_in, text)
    text = text.translate(_UNFOLD)
    if len(text) <= width:
        return text
    # The end of a qualified name says more than its start.
    head = (width - 3) // 3
    return f"{text[:head]}...{text[len(text) - (width - 3 - head) :]}"
