import random
import subprocess

import pytest

from boltprof import open_binary
from boltprof.binary.source_lines import NOWHERE, SourceLines
from tools.lines import COMPILERS


def code_of(binary, *names):
    functions = [binary.function(name) for name in names]
    return [address for each in functions for address in range(each.address, each.address + each.size)]


@pytest.mark.needs("llvm-addr2line-22", "addr2line")
@pytest.mark.parametrize("name", COMPILERS)
def test_every_address_has_the_line_that_addr2line_gives(fixtures, name):
    binary = open_binary(fixtures / "lines" / name)
    addresses, lines = code_of(binary, "main", "steps"), SourceLines(binary._program.elf)
    tool = "addr2line" if "zdebug" in name else "llvm-addr2line-22"  # LLVM does not read .zdebug
    command = [tool, "-e", binary.path, *map(hex, addresses)]
    answers = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    expected = [answer.split()[0].replace("./", "").replace(":?", ":0") for answer in answers]
    assert ["{}:{}".format(*lines.place(address)) for address in addresses] == expected
    assert {each.partition(":")[0] for each in expected} == {"main.c", "steps.c", "mix.h"}
    assert lines.faults == []


@pytest.mark.parametrize("name", COMPILERS)
def test_other_code_and_discarded_code_have_no_lines(fixtures, name):
    binary = open_binary(fixtures / "lines" / name)
    lines = SourceLines(binary._program.elf)
    assert {lines.place(address) for address in [*range(16), *code_of(binary, "_start")]} == {NOWHERE}


def test_only_the_unit_that_is_asked_for_is_read(fixtures):
    binary = open_binary(fixtures / "lines/clang-4")
    lines = SourceLines(binary._program.elf)
    assert not lines._tables
    assert lines.place(binary.function("steps").address) == ("steps.c", 6)
    assert len(lines._tables) == 1


@pytest.mark.parametrize("name", COMPILERS)
def test_damage_is_a_fault_and_no_exception(fixtures, name):
    binary, choose = open_binary(fixtures / "lines" / name), random.Random(name)
    sections = [each for each in binary._program.elf.sections if each.name.startswith((b".debug", b".zdebug"))]
    faults = []
    for section in sections * 3:
        data = bytearray(binary._program.elf.data)
        for _ in range(4):
            data[section.offset + choose.randrange(section.size)] = choose.randrange(256)
        lines = SourceLines(binary._program.elf._replace(data=bytes(data)))
        assert all(lines.place(address)[1] >= 0 for address in code_of(binary, "main", "steps"))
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
        places[width] = list(map(SourceLines(binary._program.elf).place, code_of(binary, "main")))
    assert places[64] == places[32]
    assert {(str(source), 2), (str(source), 3)} <= set(places[64])
