"""Shares and names, made fit to show."""

import re

# Stand-ins for brackets that are already folded. `printable` leaves no control character to collide with.
_UNFOLD = str.maketrans({"\x00": "<...>", "\x01": "(...)"})
# What a long name gives up, in order: a pattern, its replacement, and how many to replace in a step (0 for all).
_CUTS = (
    (r"\(anonymous namespace\)", "{anon}", 0),
    (r"(?<!operator)(?<!<)<[^<>]*>", "\x00", 0),
    (r"\([^()]+\)", "\x01", 0),
    (r"(\x01|(?<!operator)\(\))( const)?", "", 0),
    (r"(?<![^ ])[\w{}\x00]+::", "", 1),
)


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


def shorten(text: str, width: int, *, keep_end: bool = True) -> str:
    """Printable text cut to a width: template arguments go, then parameters, outer scopes, and the middle or end."""
    for pattern, replacement, count in _CUTS:
        replaced = 1
        while replaced and len(text.translate(_UNFOLD)) > width:
            text, replaced = re.subn(pattern, replacement, text, count=count)
    text = text.translate(_UNFOLD)
    if len(text) <= width:
        return text
    head = (width - 3) // 2 if keep_end else width - 3
    return f"{text[:head]}...{text[len(text) - (width - 3 - head) :]}"
