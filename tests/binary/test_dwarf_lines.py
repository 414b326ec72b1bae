import random
import subprocess
from itertools import pairwise

import pytest
from elftools.elf.elffile import ELFFile

from boltprof import open_binary
from boltprof.binary.dwarf import NOWHERE, open_dwarf
from tools.lines import COMPILERS


def code_of(binary, *names):
    functions = [binary.function(name) for name in names]
    return [address for each in functions for address in range(each.address, each.address + each.size)]


@pytest.mark.needs("llvm-addr2line-22", "addr2line")
@pytest.mark.parametrize("name", COMPILERS)
def test_every_address_has_the_line_that_addr2line_gives(fixtures, name):
    binary = open_binary(fixtures / "lines" / name)
    addresses, lines = code_of(binary, "main", "steps"), binary._program.dwarf
    tool = "addr2line" if "zdebug" in name else "llvm-addr2line-22"  # LLVM does not read .zdebug
    command = [tool, "-e", binary.path, *map(hex, addresses)]
    answers = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    expected = [answer.split()[0].replace("./", "").replace(":?", ":0") for answer in answers]
    assert ["{}:{}".format(*place) for place in lines.places(addresses)] == expected
    assert {each.partition(":")[0] for each in expected} == {"main.c", "steps.c", "mix.h"}
    assert lines.faults == []


@pytest.mark.parametrize("name", COMPILERS)
def test_other_code_and_discarded_code_have_no_lines(fixtures, name):
    binary = open_binary(fixtures / "lines" / name)
    lines = binary._program.dwarf
    assert set(lines.places([*range(16), *code_of(binary, "_start"), 2**64 - 1])) == {NOWHERE}


def test_only_the_unit_that_is_asked_for_is_read(fixtures):
    binary = open_binary(fixtures / "lines/clang-4")
    lines = binary._program.dwarf
    assert lines._reader.units_read() == 0
    assert lines.places([binary.function("steps").address]) == [("steps.c", 6)]
    assert lines.positions(binary.function("steps").address, 1).marks
    assert lines._reader.units_read() == 1


@pytest.mark.parametrize("name", COMPILERS)
def test_damage_is_a_fault_and_no_exception(fixtures, name):
    binary, choose = open_binary(fixtures / "lines" / name), random.Random(name)
    sections = [each for each in binary._program.elf.sections if each.name.startswith((b".debug", b".zdebug"))]
    faults = []
    for section in sections * 3:
        data = bytearray(binary._program.elf.data)
        for _ in range(4):
            data[section.offset + choose.randrange(section.size)] = choose.randrange(256)
        lines = open_dwarf(binary._program.elf._replace(data=bytes(data)))
        addresses = code_of(binary, "main", "steps")
        assert len(lines.places(addresses)) == len(addresses)
        frames, marks = lines.positions(addresses[0], binary.function("main").size)
        assert all(frame < len(frames) for _, frame, _ in marks)
        faults += lines.faults
    assert faults


@pytest.mark.needs("gcc", "clang-22")
@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
@pytest.mark.parametrize("version", [4, 5])
def test_64_bit_dwarf_gives_the_lines_of_32_bit_dwarf(tmp_path, compiler, version):
    source = tmp_path / "wide.c"
    source.write_text("int main(int count, char **words) {\n  count *= 3;\n  return count;\n}\n")
    places = {}
    for width in (32, 64):
        flags = [f"-gdwarf-{version}", f"-gdwarf{width}"]
        subprocess.run([compiler, *flags, source, "-o", tmp_path / str(width)], check=True)
        binary = open_binary(tmp_path / str(width))
        places[width] = binary._program.dwarf.places(code_of(binary, "main"))
    assert places[64] == places[32]
    assert {(str(source), 2), (str(source), 3)} <= set(places[64])


@pytest.mark.parametrize("name", ["v1-gcc-O3", "v1-clang-O2"])
def test_rows_agree_with_pyelftools(fixtures, name):
    expected = {}
    with (fixtures / "quality" / name).open("rb") as stream:
        oracle = ELFFile(stream).get_dwarf_info(relocate_dwarf_sections=False)
        for unit in oracle.iter_CUs():
            rows = [entry.state for entry in oracle.line_program_for_CU(unit).get_entries() if entry.state]
            for row, following in pairwise(rows):
                if not row.end_sequence:
                    expected |= dict.fromkeys(range(row.address, following.address), row.line)
    places = open_binary(fixtures / "quality" / name)._program.dwarf.places(expected)
    assert len(expected) > 1000
    assert [line for _, line in places] == list(expected.values())


def test_a_section_that_claims_an_absurd_size_is_a_fault(fixtures):
    elf = open_binary(fixtures / "lines/clang-5-zstd")._program.elf
    data, start = bytearray(elf.data), next(each.offset for each in elf.sections if each.name == b".debug_info")
    data[start + 8 : start + 16] = (2**40).to_bytes(8, "little")
    (fault,) = open_dwarf(elf._replace(data=bytes(data))).faults
    assert fault.startswith(".debug_info cannot be decompressed") and "1,099,511,627,776" in fault
