"""CFGs and hashes of tiny programs. tests/agreement holds the same code to llvm-bolt's answers on real ones."""

import struct
from array import array
from random import Random

import pytest
from xxhash import xxh3_64_intdigest

import boltprof
from boltprof._support import threads
from boltprof.binary import HashScheme, code
from boltprof.binary.obstacles import Obstacle
from tests.binary import elf_writer as elf
from tests.binary.elf_writer import CODE, LOADED, RODATA, TEXT, Section, Symbol


def program(tmp_path, text, symbols, extra=(), rodata=bytes(0x100), **options):
    sections = (Section(".text", text, TEXT, CODE), Section(".rodata", rodata, RODATA, LOADED))
    path = tmp_path / "program"
    path.write_bytes(elf.write_elf(symbols, extra, sections=sections, **options))
    return boltprof.open_binary(path)


def text_relocations(*relocations):
    """Each is (place, type, symbol's position from 1, addend)."""
    data = b"".join(struct.pack("<QIIq", *relocation) for relocation in relocations)
    return Section(".rela.text", data, type=elf.RELA, link=".symtab", info=".text")


def strong_string(function):
    text, ends = function._program.code().scanned().spell_blocks(function._index)
    return bytes(text[ends[0] : ends[1]])


def test_hashes_of_a_pies_init(tmp_path):
    text = bytes.fromhex("4883ec08 488b05850f1600 4885c0 7402 ffd0 4883c408 c3")
    function = program(tmp_path, text, [Symbol("start", TEXT, len(text))]).function("start")
    assert function.hash == 0xA4597C63995DE6B7
    assert function.hash == xxh3_64_intdigest(b"SUB64ri8MOV64rmTEST64rrJCC_1CALL64rADD64ri8RET64")
    assert [block.successors for block in function.blocks] == [(TEXT + 0x12, TEXT + 0x10), (TEXT + 0x12,), ()]
    last = function.blocks[2]
    assert (last.address, last.size, last.insns, last.hash) == (TEXT + 0x12, 5, 2, 0x0027E309B7820012)


@pytest.mark.parametrize("static, obstacle", [(True, Obstacle.STATIC_INIT), (False, Obstacle.NONE)])
def test_init_has_no_cfg_in_a_static_executable(tmp_path, static, obstacle):
    binary = program(tmp_path, b"\xc3", [Symbol("_init", TEXT, 1)], elf.dynamic(static=static))
    assert binary._program.code().obstacle(0) == obstacle


def test_an_operand_past_a_local_label_is_that_label_plus_an_addend(tmp_path):
    text = b"\x48\x8d\x05" + struct.pack("<i", RODATA + 4 - (TEXT + 7)) + b"\xc3"  # lea .LC0+4(%rip), %rax
    symbols = [elf.local(".LC0", RODATA, type=elf.NOTYPE, section=".rodata"), Symbol("f", TEXT, len(text))]
    binary = program(tmp_path, text, symbols, [text_relocations((TEXT + 3, 2, 1, 0))])
    assert strong_string(binary.function("f")) == b"LEA64r3:\x01\x00" + b"\x00\x08" + b"\x00\x04" + b"\x00RET64"


def test_a_got_load_relaxed_to_a_functions_address_adds_nothing(tmp_path):
    text = b"\x48\x81\xf8" + struct.pack("<i", TEXT) + b"\xc3"  # cmp $f, %rax
    relaxed = text_relocations((TEXT + 3, 42, 1, -4))
    binary = program(tmp_path, text, [Symbol("f", TEXT, len(text))], [relaxed], type=2)
    assert strong_string(binary.function("f")) == b"CMP64ri323RET64"


def test_a_table_runs_on_into_that_of_a_function_that_lite_mode_skips(tmp_path):
    def dispatch(table):
        return b"\xff\x24\xfd" + struct.pack("<I", table) + b"\xc3\xc3\x90\xc3"  # jmp *table(,%rdi,8)

    tables = struct.pack("<4Q", TEXT + 7, TEXT + 8, TEXT + 10, TEXT + 10)
    # The second function's table also holds addresses in the first, its parent.
    text = dispatch(RODATA) + dispatch(RODATA + 16)
    symbols = [Symbol("f", TEXT, 11), Symbol("f.cold", TEXT + 11, 11)]
    binary = program(tmp_path, text, symbols, [text_relocations()], tables, type=2)
    assert binary._program.code().cfg(0).successors(0) == [1, 2]
    assert binary._program.code(b"\x01\x00").cfg(0).successors(0) == [1, 2, 4]


def test_a_function_of_many_blocks(tmp_path):
    text = b"\x74\x01\x50" * 50_000 + b"\xc3"  # je over a push
    [found] = program(tmp_path, text, [Symbol("f", TEXT, len(text))])._program.code().examine([0], HashScheme())
    assert (found.nblocks, found.hash) == (100_001, xxh3_64_intdigest(b"JCC_1PUSH64r" * 50_000 + b"RET64"))


def test_results_do_not_depend_on_threads_or_batches(fixtures, monkeypatch):
    def examine_all():
        binary = boltprof.open_binary(fixtures / "rules/nopie")
        return binary._program.code().examine(range(len(binary._program.table)), HashScheme(dfs_order=True))

    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    alone = examine_all()
    monkeypatch.setattr(threads, "thread_count", lambda: 7)
    monkeypatch.setattr(code, "_SCAN_BATCH", 1)
    monkeypatch.setattr(code, "_SURVEY_BATCH", 2)
    assert examine_all() == alone
    assert len({found.hash for found in alone}) > 20


@pytest.mark.parametrize("opcode, width", [("e8", 4), ("e9", 4), ("0f85", 4), ("c7f8", 4), ("eb", 1), ("7f", 1)])
@pytest.mark.parametrize("size", [6, 17, 32, 100, 300])
def test_a_branch_anywhere_in_a_skipped_function_makes_an_entry(tmp_path, opcode, width, size):
    """Skipped functions pass a quick filter before they are decoded, and it must miss nothing."""
    target, length = b"\x50\x50\xc3", len(opcode) // 2 + width
    symbols = [Symbol("before", TEXT, 3), Symbol("skipped", TEXT + 3, size), Symbol("after", TEXT + 3 + size, 3)]
    for at in {
        *range(min(size - length, 34)),
        *range(max(size - length - 20, 0), size - length + 1),
        (size - length) // 2,
    }:
        for function, distance in ((0, -2 - at - length), (2, size + 1 - at - length)):
            if width == 1 and not -128 <= distance < 128:
                continue
            branch = bytes.fromhex(opcode) + distance.to_bytes(width, "little", signed=True)
            skipped = (b"\x90" * at + branch).ljust(size, b"\x90")
            binary = program(tmp_path, target + skipped + target, symbols, [text_relocations()])
            assert binary._program.code(b"\x01\x00\x01").cfg(function).entry_offsets == [0, 1], (at, function)


@pytest.mark.parametrize(
    ("opcode", "width"),
    [("e9", 4), ("66e9", 2), ("660f84", 2), ("662e400f80", 2), ("66c7f8", 2), ("d58084", 4)],
)
@pytest.mark.parametrize("nops", [0, 13, 14, 15])
def test_a_skipped_function_enters_another_by_any_encoding_of_a_branch(tmp_path, opcode, width, nops):
    head = b"\x90" * nops + bytes.fromhex(opcode)
    jumper = head + (0x404 - len(head) - width).to_bytes(width, "little")
    text = jumper.ljust(0x400, b"\xcc") + b"\x90" * 15 + b"\xc3"
    symbols = [Symbol("jumper", TEXT, len(jumper)), Symbol("f", TEXT + 0x400, 16)]
    binary = program(tmp_path, text, symbols, [text_relocations()])
    assert len(binary._program.code(b"\x00\x01").cfg(1)) == 2


@pytest.mark.parametrize("name", ["rules/nopie", "demo/v1"])
def test_examining_during_the_scan_gives_what_it_gives_afterwards(fixtures, name):
    early, late = (boltprof.open_binary(fixtures / name)._program for _ in range(2))
    functions = [*reversed(range(len(early.table))), *range(0, len(early.table), 3)]
    redone = late.code().scanned().not_isolated(memoryview(array("I", functions)))
    assert 0 < len(redone) < len(functions)
    assert early.code().examine(functions, HashScheme()) == late.code().examine(functions, HashScheme())


def test_a_function_is_examined_again_if_a_later_one_enters_it(tmp_path):
    text = b"\x50\x50\xc3" + b"\xeb\xfc"  # the jump is to the second push
    binary = program(tmp_path, text, [Symbol("f", TEXT, 3), Symbol("g", TEXT + 3, 2)], [text_relocations()])
    assert [found.nblocks for found in binary._program.code().examine([0, 1], HashScheme())] == [2, 1]


@pytest.mark.parametrize("seed", range(40))
def test_a_skipped_branch_is_found_after_any_instructions(tmp_path, seed):
    """The filter decodes only the bytes just before a branch, without knowing where instructions start there."""
    random = Random(seed)
    shapes = [
        ("48b8", 8),
        ("b8", 4),
        ("6a", 1),
        ("48c78424", 8),
        ("90", 0),
        ("2e" * 30 + "b8", 4),
        ("2e" * 70 + "90", 0),
    ]
    head = b"".join(bytes.fromhex(opcode) + random.randbytes(size) for opcode, size in random.choices(shapes, k=20))
    branch = b"\x2e" * random.choice([0, 0, 20, 50, 80]) + b"\xe8"
    jumper = head + branch + struct.pack("<i", 0x1001 - len(head + branch) - 4) + b"\x90" * 20
    symbols = [Symbol("jumper", TEXT, len(jumper)), Symbol("f", TEXT + 0x1000, 3)]
    binary = program(tmp_path, jumper.ljust(0x1000, b"\xcc") + b"\x50\x50\xc3", symbols, [text_relocations()])
    assert binary._program.code(b"\x00\x01").cfg(1).entry_offsets == [0, 1]
