"""Changes that mostly leave a profile readable, so that what comes after the reader gets odd content."""

import re
from random import Random

from tools.fuzz.embedded.scenes import HEADER

_NUMBER = re.compile(rb"\b(?:0x)?[0-9a-fA-F]+\b")
_NAME = re.compile(rb"(?<=name: )[^\n]+|(?<=\b[0-5] )(?![0-9a-f]+\b)[^ \n]+")
_BOUNDS = tuple(
    2**bits + step for bits in (0, 8, 16, 31, 32, 53, 62, 63, 64) for step in (-2, -1, 0) if bits or step > -2
)


def mutate(data: bytes, seed: int) -> bytes:
    random = Random(seed)
    header, text = bytearray(data[: HEADER.size].ljust(HEADER.size, b"\0")), data[HEADER.size :]
    if random.random() < 0.4:
        header[1] = random.randrange(256)
    if random.random() < 0.15:
        patch = random.randrange(2, HEADER.size, 3)
        header[patch : patch + 3] = random.randbytes(2) + bytes([random.choice((0, 1, 4, random.randrange(256)))])
    changes = (_number, _number, _number, _all_counts, _name, _lines, _entry)
    for _ in range(random.choice((1, 1, 2, 4, 8)) if text else 0):
        text = (_word if text.startswith(b"PERFILE2") else random.choice(changes))(text, random) or text
    return bytes(header) + text


def _somewhere(pattern: re.Pattern[bytes], text: bytes, random: Random) -> re.Match[bytes] | None:
    return pattern.search(text, random.randrange(len(text))) or pattern.search(text)


def _number(text: bytes, random: Random) -> bytes:
    found, other = _somewhere(_NUMBER, text, random), _somewhere(_NUMBER, text, random)
    if not found or not other:
        return text
    old = found[0].removeprefix(b"0x")
    is_hex = old != found[0] or not old.isdigit()
    near = abs(int(old[:20], 16 if is_hex else 10) + random.randint(-6, 6))
    value = random.choice((near, near, random.randrange(12), random.choice(_BOUNDS)))
    new = other[0] if random.random() < 0.15 else found[0].removesuffix(old) + (b"%x" if is_hex else b"%d") % value
    return text[: found.start()] + new + text[found.end() :]


def _all_counts(text: bytes, random: Random) -> bytes:
    """Sums overflow only when many counts are large."""
    start, value = random.randrange(len(text)), b"%d" % random.choice(_BOUNDS[:-1])
    return text[:start] + re.sub(
        rb"(?:(?<=cnt: )\d+|(?<= )\d+(?=\n))", value, text[start:], count=random.randint(1, 30)
    )


def _name(text: bytes, random: Random) -> bytes:
    found, other = _somewhere(_NAME, text, random), _somewhere(_NAME, text, random)
    if not found or not other:
        return text
    suffix = random.choice((b"x", b".cold", b".part.0", b".llvm.1", b"/1", b"/a.c/1", b"@PLT"))
    new = random.choice((other[0], found[0] + suffix))
    if random.random() < 0.5:
        return text.replace(found[0], new)
    return text[: found.start()] + new + text[found.end() :]


def _lines(text: bytes, random: Random) -> bytes:
    return _shuffled(text.splitlines(keepends=True), random)


def _entry(text: bytes, random: Random) -> bytes:
    return _shuffled(re.split(random.choice((rb"(?m)^(?=  - name:)", rb"(?m)^(?= +- bid:)")), text), random)


def _shuffled(pieces: list[bytes], random: Random) -> bytes:
    """One piece is dropped, repeated, or put in the place of another."""
    one, other = random.randrange(len(pieces)), random.choice(pieces)
    pieces[one] = random.choice((b"", other, pieces[one] + other))
    return b"".join(pieces)


def _word(data: bytes, random: Random) -> bytes:
    """perf.data is made of 64-bit words."""
    at, source = (random.randrange(len(data)) // 8 * 8 for _ in range(2))
    value = int.from_bytes(data[random.choice((at, source)) :][:8], "little") + random.randint(-40, 40)
    return data[:at] + (value % 2**64).to_bytes(8, "little") + data[at + 8 :]
