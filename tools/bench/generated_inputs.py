"""Writes x86-64 executables of any size, with fresh profiles, in seconds and without a compiler.

The programs are never run. Hashes and edges come from boltprof's own reading of the code, so these inputs show what
matching costs and not whether it is right.
"""

import struct
from array import array
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import boltprof

_BASE = 0x400000
_TEXT = _BASE + 0x1000
_DATA = 0x20000000
_FRAMES = 0x40000000
_PAGE = 0x1000

# push %rbx; test %edi,%edi; je 1f; dec %edi; call CALLEE; 1: inc %eax; cmp %ebx,%eax; jl 1b; pop %rbx; ret
_SMALL_FUNCTION = bytes.fromhex("53 85ff 7407 ffcf e800000000 ffc0 39d8 7cfa 5b c3")
_CALLING_BLOCK, _CALL_IN_BLOCK, _CALL_OPERAND, _AFTER_CALL = 1, 2, 8, 12
_SPACING = 32
_SCATTER = 7919  # a prime, so that neighbours call functions that lie far apart

_NAME = b"_ZN9generated8f%07dEi\0"
_NAME_SIZE = len(_NAME % 0)

# Augmentation "zLR" with 32-bit absolute pointers. On entry the frame is at %rsp + 8, above the return address.
_CIE = struct.pack("<II", 20, 0) + b"\x01zLR\0\x01\x78\x10\x02\x03\x03\x0c\x07\x08\x90\x01"
_HEADER = """\
---
header:
  profile-version: 1
  binary-name:     binary
  binary-build-id: '<unknown>'
  profile-flags:   [ lbr ]
  profile-origin:  branch profile reader
  profile-events:  ''
  dfs-order:       false
  hash-func:       xxh3
functions:
"""


class Inputs(NamedTuple):
    profile: Path
    binary: Path


class Body(NamedTuple):
    """A function's code, and the jump tables or the exception table that go with it."""

    code: bytes
    data: bytes = b""
    data_is_lsda: bool = False


def function_name(index: int) -> str:
    return (_NAME % index)[:-1].decode()


def many_functions(folder: Path, functions: int, entries: int, id_shift: int = 0) -> Inputs:
    """Small functions, of which evenly spaced ones have an entry. Every function calls one of those.

    `id_shift` moves the ids left, so that they all agree in that many low bits.
    """
    step = functions // entries
    profiled = range(0, step * entries, step)

    def callee(function: int) -> int:
        return (function // step + 1) * _SCATTER % entries * step

    text = bytearray(_SMALL_FUNCTION.ljust(_SPACING, b"\xcc")) * functions
    distances = ((callee(caller) - caller) * _SPACING - _AFTER_CALL for caller in range(functions))
    memoryview(text).cast("i")[_CALL_OPERAND // 4 :: _SPACING // 4] = array("i", distances)
    inputs = _inputs_in(folder)
    _write_binary(inputs.binary, Body(bytes(text)), functions, len(_SMALL_FUNCTION))

    call = f"        calls:           [ {{ off: {_CALL_IN_BLOCK:#x}, fid: %d, cnt: 1 }} ]\n"
    entry = _entry_template(inputs.binary, {_CALLING_BLOCK: call})
    _write_profile(
        inputs.profile,
        (entry % (function_name(at), at + 1 << id_shift, callee(at) + 1 << id_shift) for at in profiled),
    )
    return inputs


def giant_function(folder: Path, shape: str, blocks: int) -> Inputs:
    """One function of an even number of blocks, all of which are in the profile. `shape` is a key of SHAPES."""
    body = SHAPES[shape](blocks)
    inputs = _inputs_in(folder)
    _write_binary(inputs.binary, body, 1, len(body.code))
    _write_profile(inputs.profile, [_entry_template(inputs.binary, {}) % (function_name(0), 1)])
    return inputs


def _branches(blocks: int) -> Body:
    # test %edi,%edi; je over the next block
    return Body(bytes.fromhex("85ff 7404") * (blocks - 2) + bytes.fromhex("4801f8 c3 c3"))


def _table_jump(table: int) -> bytes:
    return b"\xff\x24\xfd" + struct.pack("<I", table)  # jmp *table(,%rdi,8)


def _one_table(blocks: int) -> Body:
    jump, case = _table_jump(_DATA), bytes.fromhex("ffc0 c3")
    code = jump + case * (blocks - 1)
    return Body(code, array("Q", reversed(range(_TEXT + len(jump), _TEXT + len(code), len(case)))).tobytes())


def _many_tables(blocks: int) -> Body:
    """Each jump has a table of two entries: the `ret` after it, and the next jump."""
    jumps, size = blocks // 2, len(_table_jump(0)) + 1
    code = b"".join(_table_jump(_DATA + 16 * jump) + b"\xc3" for jump in range(jumps))
    ends = range(_TEXT + size, _TEXT + len(code) + 1, size)
    return Body(code, b"".join(struct.pack("<QQ", end - 1, end) for end in ends))


def _register_jumps(blocks: int) -> Body:
    # pop %rbp; jmp *%rax, and the same with %rcx. Nothing sets either, so a search for a table looks all the way back.
    return Body(bytes.fromhex("5d ffe0 5d ffe1") * (blocks // 2))


def _landing_pads(blocks: int) -> Body:
    unit = bytes.fromhex("ffd3 c3 0f0b")  # call *%rbx; ret; pad: ud2
    code = unit * (blocks // 2)
    ranges = b"".join(struct.pack("<IIIB", at, 2, at + 3, 0) for at in range(0, len(code), len(unit)))
    size = bytes(len(ranges) >> shift & 0x7F | 0x80 for shift in range(0, 28, 7)) + b"\0"  # a padded ULEB128
    return Body(code, b"\xff\xff\x03" + size + ranges, data_is_lsda=True)


SHAPES: dict[str, Callable[[int], Body]] = {
    "branches": _branches,
    "one jump table": _one_table,
    "many jump tables": _many_tables,
    "jumps through registers": _register_jumps,
    "landing pads": _landing_pads,
}


def _inputs_in(folder: Path) -> Inputs:
    folder.mkdir(parents=True, exist_ok=True)
    return Inputs(folder / "profile.yaml", folder / "binary")


def _entry_template(binary: Path, calls: dict[int, str]) -> str:
    """An entry for code like the first function's, with `%` fields for the name and the id."""
    function = boltprof.open_binary(binary).function(function_name(0))
    assert function is not None
    blocks = function.blocks
    bids = {block.address: bid for bid, block in enumerate(blocks)}
    lines = [
        f"  - name:            %s\n    fid:             %d\n    hash:            0x{function.hash:X}\n"
        f"    exec:            1\n    nblocks:         {len(blocks)}\n    blocks:\n"
    ]
    for bid, block in enumerate(blocks):
        lines.append(
            f"      - bid:             {bid}\n        insns:           {block.insns}\n"
            f"        hash:            0x{block.hash:X}\n{calls.get(bid, '')}"
        )
        if block.successors:
            edges = ", ".join(f"{{ bid: {bids[address]}, cnt: 1 }}" for address in block.successors)
            lines.append(f"        succ:            [ {edges} ]\n")
    return "".join(lines)


def _write_profile(path: Path, entries: Iterable[str]) -> None:
    with path.open("w") as file:
        file.write(_HEADER)
        file.writelines(entries)
        file.write("...\n")


def _records(count: int, words: Sequence[int | range]) -> bytes:
    """Records of 32-bit words, filled by column. Each word is a constant, or the start and step of a range."""
    records = array("I", [word if isinstance(word, int) else 0 for word in words]) * count
    for at, word in enumerate(words):
        if isinstance(word, range):
            records[at :: len(words)] = array("I", word[:count])
    return records.tobytes()


def _counting(start: int, step: int) -> range:
    return range(start, 2**32, step)


class _Section(NamedTuple):
    name: bytes
    data: bytes
    type: int = 1
    flags: int = 0
    address: int = 0
    link: int = 0
    info: int = 0
    entry_size: int = 0


def _write_binary(path: Path, body: Body, functions: int, function_size: int) -> None:
    """Gives a global symbol and an FDE to each of the evenly spaced functions in `body.code`."""
    addresses = _counting(_TEXT, _SPACING)
    lsda = struct.unpack("<II", struct.pack("<BI3x", 4, _DATA if body.data_is_lsda else 0))
    frames = _records(functions, [20, _counting(len(_CIE) + 4, 24), addresses, function_size, *lsda])
    global_in_text = 0x12 | 1 << 16
    symbols = _records(functions, [_counting(1, _NAME_SIZE), global_in_text, addresses, 0, function_size, 0])
    names = b"".join(map(_NAME.__mod__, range(functions)))
    data_name = b".gcc_except_table" if body.data_is_lsda else b".rodata"
    _write_elf(
        path,
        [
            _Section(b".text", body.code, flags=6, address=_TEXT),
            _Section(data_name, body.data + bytes(8), flags=2, address=_DATA),
            _Section(b".eh_frame", _CIE + frames + bytes(4), flags=2, address=_FRAMES),
            _Section(b".symtab", bytes(24) + symbols, type=2, link=5, info=1, entry_size=24),
            _Section(b".strtab", b"\0" + names, type=3),
        ],
    )


def _write_elf(path: Path, sections: list[_Section]) -> None:
    names = b"\0".join([b"", *(section.name for section in sections), b".shstrtab", b""])
    headers = [bytes(64)]
    segments = [struct.pack("<IIQQQQQQ", 1, 4, 0, _BASE, _BASE, _PAGE, _PAGE, _PAGE)]
    with path.open("wb") as file:
        offset = _PAGE
        for section in [*sections, _Section(b".shstrtab", names, type=3)]:
            file.seek(offset)
            size, address = file.write(section.data), section.address
            place = (names.index(section.name + b"\0"), section.type, section.flags, address, offset, size)
            headers.append(struct.pack("<IIQQQQIIQQ", *place, section.link, section.info, 8, section.entry_size))
            if address:
                access = 5 if section.flags & 4 else 4
                segments.append(struct.pack("<IIQQQQQQ", 1, access, offset, address, address, size, size, _PAGE))
            offset += size + -size % _PAGE
        file.seek(offset)
        file.writelines(headers)
        file.seek(0)
        tables = (64, offset, 0, 64, 56, len(segments), 64, len(headers), len(headers) - 1)
        file.write(struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\x02\x01\x01", 2, 62, 1, _TEXT, *tables))
        file.writelines(segments)
