"""Shares and names, made fit to show."""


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
    from boltprof.names.cxx import abridgements

    for short in abridgements(text):
        if len(short) <= width:
            return short
    head = (width - 3) // 2 if keep_end else width - 3
    return f"{short[:head]}...{short[len(short) - (width - 3 - head) :]}"
