"""What a repair holds and writes grows as its input does."""

import sys

import pytest

import boltprof
from tests.matching.building import run
from tests.repairing.plain import named

pytestmark = pytest.mark.needs("gcc")


def function(name, body):
    return f".text\n.globl {name}\n.type {name},@function\n{name}: {body}\n.size {name},.-{name}\n"


def prepare(folder, old, new, records):
    """Gives a profile of the old assembly, and the binary of the new."""
    for name, text in ("old", old), ("new", new):
        (folder / f"{name}.s").write_text(text)
        run("gcc", "-nostdlib", "-static", "-Wl,-q,-emain", f"{name}.s", "-o", name, folder=folder)
    (folder / "fdata").write_text("".join(f"{record}\n" for record in records))
    boltprof.convert(folder / "fdata", folder / "yaml", to="yaml", binary=folder / "old")
    return folder / "yaml", folder / "new"


def interpreter(opcodes):
    """Each handler is 12 bytes long, and ends in a jump to any other."""
    dispatch = "jmp *.Ltable(,%rsi,8)\n"
    handlers = "".join(f".L{opcode}: xor ${opcode + 256},%eax\n{dispatch}" for opcode in opcodes)
    table = "".join(f".quad .L{opcode}\n" for opcode in (*opcodes, "halt"))
    return function("main", f"{dispatch}{handlers}.Lhalt: ret") + f".section .rodata\n.balign 8\n.Ltable:\n{table}"


@pytest.mark.unsanitized
def test_a_new_opcode_in_a_threaded_interpreter(tmp_path):
    opcodes = range(1, 351)
    steps = [f"1 main {12 * n:x} 1 main {12 * (n % 350) + 7:x} 0 1000" for n in opcodes]
    files = prepare(tmp_path, interpreter(opcodes), interpreter([0, *opcodes]), ["1 main 0 1 main 7 0 1", *steps])
    command = [sys.executable, "-m", "boltprof", "repair", *files, "--old-binary", "old", "-o", "out"]
    run("sh", "-c", 'ulimit -d 400000 && exec "$@"', "-", *command, folder=tmp_path)
    blocks = named(boltprof.load_profile(tmp_path / "out"), "main").blocks
    hot = {(block.bid, edge.bid) for block in blocks for edge in block.edges if edge.taken_count > 900}
    assert {(source, to) for source, to in hot if source != 1} == {(n + 1, n % 350 + 2) for n in opcodes}  # 1 is new


def test_many_new_sites_do_not_each_list_many_targets(tmp_path):
    def records_written(count):
        targets = "".join(function(f"target{n}", "ret") for n in range(count))
        old, new = (function("main", "call *%rbx\n" * sites + "ret") + targets for sites in (1, count))
        calls = [f"1 main 0 1 target{n} 0 0 10" for n in range(count)]
        result = boltprof.repair(*prepare(tmp_path, old, new, [f"0 [unknown] 0 1 main 0 0 {10 * count}", *calls]))
        return len(named(result.profile, "main").blocks[0].calls)

    assert 200 < records_written(200) > records_written(600) / 4
