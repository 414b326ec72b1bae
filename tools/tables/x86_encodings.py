"""The contexts in which an x86 opcode byte can appear, and bytes that put LLVM in each.

A context is everything before the opcode byte that can change which instruction it is. `contexts` lists them in
the order by which `core/arch/x86/decode.c` numbers them.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

REX = range(0x40, 0x50)
REX2 = 0xD5
PREFIXES = (0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3, *REX)
ESCAPES = (b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a", b"\x0f\x0f", b"")
MAP_3DNOW = 4  # its opcode byte comes last, after the ModRM operands
MAP_REX_B = 5  # holds 0x90 alone, the one opcode byte whose meaning depends on REX.B
SHORT_ROUNDING = 2  # EVEX.b set and EVEX.U clear, in a register form


class Prefixes(NamedTuple):
    """What LLVM remembers of a run of legacy prefixes."""

    selector: int = 0  # the prefix that picks among SSE instructions
    repeat: int = 0
    address_size: bool = False
    operand_size: bool = False


class Context(NamedTuple):
    encoding: Literal["legacy", "rex2", "vex", "evex"]  # XOP is "vex" with a map from 8 up
    map: int
    wide: int
    prefixes: Prefixes = Prefixes()
    pp: int = 0
    length: int = 0
    broadcast: int = 0  # EVEX.b, or SHORT_ROUNDING
    zeroing: int = 0
    mask: int = 0

    @property
    def is_vector(self) -> bool:
        return self.encoding in ("vex", "evex")

    @property
    def is_3dnow(self) -> bool:
        return not self.is_vector and self.map == MAP_3DNOW

    def head(self, vvvv: int = 0) -> bytes:
        """The bytes before the opcode byte; none if no bytes lead to this context."""
        payload = self.wide << 7 | (vvvv ^ 15) << 3 | self.pp
        sizes = b"\x67" * self.prefixes.address_size + b"\x66" * self.prefixes.operand_size
        if self.encoding == "evex":
            last = self.zeroing << 7 | self.length << 5 | bool(self.broadcast) << 4 | 8 | self.mask
            return sizes + bytes([0x62, 0xF0 | self.map, payload | (self.broadcast != SHORT_ROUNDING) << 2, last])
        if self.encoding == "vex":
            return sizes + bytes([0x8F if self.map >= 8 else 0xC4, 0xE0 | self.map, payload | self.length << 2])
        run = _shortest_runs(REX2 if self.encoding == "rex2" else REX[0]).get(self.prefixes)
        if run is None:
            return b""
        bits = self.wide << 3 | (self.map == MAP_REX_B)
        if self.encoding == "legacy":
            return run + bytes([REX[0] | bits]) + ESCAPES[self.map]
        if self.map == 1:
            return run + bytes([REX2, 0x80 | bits])
        return run + bytes([REX2, bits]) + ESCAPES[self.map]

    def leads_elsewhere(self, byte: int, modrm: int) -> bool:
        """Whether these two bytes belong to another context, as a prefix and an escape do."""
        if self.broadcast == SHORT_ROUNDING:
            return modrm < 0xC0
        if not self.is_vector and self.map == MAP_REX_B:
            return byte != 0x90
        if self.encoding == "legacy" and self.map == 0:
            return byte in (*PREFIXES, REX2, 0x0F, 0x62, 0xC4, 0xC5) or (byte == 0x8F and modrm & 0x38 != 0)
        if self.encoding == "legacy" and self.map == 1:
            return byte in (0x0F, 0x38, 0x3A)
        return self.encoding == "rex2" and self.map == 0 and byte == 0x0F


def _remembered(run: tuple[int, ...], following: int) -> Prefixes:
    selector = repeat = 0
    for byte, after in zip(run, (*run, following)[1:], strict=True):
        if byte in (0xF2, 0xF3):
            repeat = byte
            if after in (*REX, REX2, 0x66):
                selector = byte
        elif byte == 0x66 and not selector and after in REX:
            selector = byte
    return Prefixes(selector, repeat, 0x67 in run, 0x66 in run)


@cache
def _shortest_runs(following: int) -> dict[Prefixes, bytes]:
    runs: dict[Prefixes, bytes] = {}
    for size in range(7):
        for run in product((0x66, 0x67, 0xF2, 0xF3, 0x2E, REX[0]), repeat=size):
            runs.setdefault(_remembered(run, following), bytes(run))
    return runs


def _vector_contexts(prefixes: Prefixes) -> Iterator[Context]:
    bit = (0, 1)
    for opcode_map, wide, length, pp in product(range(11), bit, bit, range(4)):
        yield Context("vex", opcode_map, wide, prefixes, pp, length)
    # Masks 1-3 act alike, and so do 4-7, whose top bit APX reuses for "no flags".
    for opcode_map, wide, pp, zeroing, length, broadcast, mask in product(
        range(8), bit, range(4), bit, range(4), (0, 1, SHORT_ROUNDING), (0, 1, 4)
    ):
        yield Context("evex", opcode_map, wide, prefixes, pp, length, broadcast, zeroing, mask)


def contexts() -> Iterator[Context]:
    bit, flag = (0, 1), (False, True)
    for state in product((0, 0x66, 0xF3, 0xF2), (0, 0xF3, 0xF2), flag, flag):
        for rex2, wide, opcode_map in product(flag, bit, range(len(ESCAPES))):
            yield Context("rex2" if rex2 else "legacy", opcode_map, wide, Prefixes(*state))
    for address_size, operand_size in product(flag, flag):
        yield from _vector_contexts(Prefixes(0, 0, address_size, operand_size))
