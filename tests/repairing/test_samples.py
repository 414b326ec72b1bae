"""Samples follow code that a new build has inlined. Each function is given as its machine code."""

import pytest

import boltprof
from tests.binary import elf_writer as elf
from tests.binary.elf_writer import CODE, TEXT, Section, Symbol

SLOT = 64  # bytes from one function to the next
TEST, INC, RET = "85ff", "ffc0", "c3"
LOOP = "0fafc0 01f8 31f0 ffcf 75f5"  # one block that jumps back to its start
BEFORE = f"{INC * 3} {TEST}"


def calls_work(slot):
    """A function in this slot that calls the one in the first."""
    return f"{BEFORE} e8{(-(slot * SLOT + 13)).to_bytes(4, 'little', signed=True).hex()} {RET}"


def write(path, **functions):
    codes = {name: bytes.fromhex(code) for name, code in functions.items()}
    symbols = [Symbol(name, TEXT + SLOT * slot, len(code)) for slot, (name, code) in enumerate(codes.items())]
    text = b"".join(code.ljust(SLOT, b"\xcc") for code in codes.values())
    path.write_bytes(elf.write_elf(symbols, sections=(Section(".text", text, TEXT, CODE),)))
    return path


WORK, INLINED = f"{TEST} {LOOP} {RET}", f"{BEFORE} {TEST} {LOOP} {RET}"


@pytest.fixture
def repaired(tmp_path):
    """`often` has three times the samples of `seldom` around its call of `work`."""

    def repaired(**functions):
        old = write(tmp_path / "old", work=WORK, often=calls_work(1), seldom=calls_work(2))
        (tmp_path / "old.fdata").write_text("no_lbr cpu-clock:\n1 work 2 4000\n1 often 0 30\n1 seldom 0 10\n")
        result = boltprof.repair(tmp_path / "old.fdata", write(tmp_path / "new", **functions), old_binary=old)
        return {(entry.name, block.bid): block.events for entry in result.profile for block in entry.blocks}

    return repaired


def test_callers_share_an_inlined_loop_by_the_samples_around_their_calls(repaired):
    found = repaired(often=INLINED, seldom=INLINED)
    assert (found["often", 1], found["seldom", 1]) == pytest.approx((3000, 1000), rel=0.03)
    assert sum(found.values()) == pytest.approx(4040, abs=2)


def test_a_callee_keeps_the_share_of_the_caller_that_still_calls_it(repaired):
    found = repaired(work=WORK, often=INLINED, seldom=calls_work(2))
    assert (found["often", 1], found["work", 1]) == pytest.approx((3000, 1000), rel=0.03)
    assert sum(found.values()) == pytest.approx(4040, abs=2)
