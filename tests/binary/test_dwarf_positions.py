"""Frames and marks, against llvm-symbolizer and against small sources."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from boltprof import InputError, open_binary
from boltprof.binary.dwarf import NONE


def hashed(name):
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def extents(program):
    return [(program.table.address(each), program.table.size(each)) for each in range(len(program.table))]


def stack(frames, frame, line):
    function, parent, call_line = frames[frame]
    return [(function, line), *([] if parent == NONE else stack(frames, parent, call_line))]


def assert_agrees_with_symbolizer(path):
    program, stacks = open_binary(path)._program, {}
    for address, size in extents(program):
        frames, marks = program.dwarf.positions(address, size)
        for (offset, frame, line), end in zip(marks, [*(mark[0] for mark in marks[1:]), size], strict=False):
            stacks |= dict.fromkeys(range(address + offset, address + end), stack(frames, frame, line))
    command = ["llvm-symbolizer-22", "--inlines", "--functions=short", "--output-style=JSON", "-e", path]
    answers = subprocess.run(command, input="\n".join(map(hex, stacks)), capture_output=True, text=True, check=True)
    for found, answer in zip(stacks.values(), answers.stdout.splitlines(), strict=True):
        assert found == [
            (
                hashed(re.sub("<.*", "", each["FunctionName"])),
                (each["Line"] - each["StartLine"]) % 2**32 if each["Line"] else NONE,
            )
            for each in json.loads(answer)["Symbol"]
        ]
    assert max(map(len, stacks.values())) > 1
    assert program.dwarf.faults == []


def compiled(folder, command, name, text):
    (folder / name).write_text(text)
    subprocess.run([*command.split(), name, "-o", "program"], cwd=folder, check=True)
    return open_binary(folder / "program")


def positions_of(binary, name):
    function = binary.function(name)
    return binary._program.dwarf.positions(function.address, function.size)


@pytest.mark.needs("llvm-symbolizer-22")
@pytest.mark.parametrize(
    "name", ["lines/gcc-5-zlib", "lines/clang-4", "lines/clang-5-zstd", "quality/v1-gcc-O3", "quality/v1-clang-O2"]
)
def test_every_address_has_the_inline_stack_that_llvm_gives(fixtures, name):
    assert_agrees_with_symbolizer(fixtures / name)


@pytest.mark.needs("llvm-symbolizer-22", "gcc", "clang-22", "ld.lld-22")
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -flto",
        "gcc -gdwarf64",
        "clang-22 -gdwarf64",
        "clang-22 -flto -fuse-ld=lld",
        "clang-22 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections "
        f"-Wl,-z,dead-reloc-in-nonalloc=.debug_[ail]*={2**64 - 1}",
    ],
)
def test_other_builds_agree_with_llvm(fixtures, tmp_path, compiler, version):
    sources = [fixtures / "lines/main.c", fixtures / "lines/steps.c"]
    subprocess.run([*compiler.split(), "-O2", f"-gdwarf-{version}", *sources, "-o", tmp_path / "a"], check=True)
    assert_agrees_with_symbolizer(tmp_path / "a")


TEMPLATES = """volatile int sink;
#define INLINE __attribute__((always_inline)) inline
template <class T> struct Box {
  INLINE Box() { sink = 1; }
  INLINE ~Box() { sink = 2; }
  template <class U> INLINE void operator<(U) { sink = 3; }
  template <class U> INLINE void operator<<(U) { sink = 4; }
  template <class U> INLINE void operator<=(U) { sink = 5; }
  template <class U> INLINE void operator()(U) { sink = 6; }
  INLINE void operator<<=(int) { sink = 7; }
  INLINE void later();
};
template <class T> void Box<T>::later() { sink = 8; }
template <class T> INLINE void plain(T) { sink = 9; }
int main() {
  Box<long> box;
  box < 1ul; box << 1ul; box <= 1ul; box(1ul); box <<= 1; box.later(); plain(1ul);
}
"""


@pytest.mark.needs("g++", "clang++-22")
@pytest.mark.parametrize("compiler", ["g++", "g++ -flto", "clang++-22"])
def test_compilers_agree_on_names_and_count_lines_from_the_definition(tmp_path, compiler):
    frames, marks = positions_of(compiled(tmp_path, f"{compiler} -O2 -g", "a.cc", TEMPLATES), "main")
    operators = [f"operator{each}" for each in ("<", "<<", "<=", "()", "<<=")]
    assert [frame[0] for frame in frames] == list(map(hashed, ["main", "Box", *operators, "later", "plain", "~Box"]))
    assert {line for _, frame, line in marks if frame} == {0}


VIEWS = """volatile int sink;
static inline int twice(int x) {
  int y = x + 0;
  sink = y;
  return y;
}
int main(int count, char **words) {
  int same = count;
  twice(same);
  sink = 5;
  twice(same);
  if (count > 100) {
    sink = 6;
    __builtin_abort();
  }
}
"""


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("flags", ["", "-flto"])
def test_rows_without_an_instruction_go_to_their_own_frame(tmp_path, flags):
    frames, marks = positions_of(compiled(tmp_path, f"gcc -O2 -g {flags}", "a.c", VIEWS), "main")
    assert frames == [(hashed("main"), NONE, NONE), (hashed("twice"), 0, 2), (hashed("twice"), 0, 4)]
    lines = [{line for _, frame, line in marks if frame == each} for each in range(3)]
    assert lines[1] == lines[2] == {0, 1, 2, 3}
    assert {0, 1, 2, 3, 4, 5} <= lines[0] <= set(range(10))


@pytest.mark.needs("gcc")
def test_a_cold_part_belongs_to_its_function(tmp_path):
    frames, marks = positions_of(compiled(tmp_path, "gcc -O2 -g", "a.c", VIEWS), "main.cold/1")
    assert frames == [(hashed("main"), NONE, NONE)]
    assert {6, 7} <= {line for _, _, line in marks}


@pytest.mark.needs("gcc", "clang-22")
@pytest.mark.parametrize("compiler", ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-4", "clang-22 -gdwarf-5"])
def test_split_dwarf_gives_lines_only(tmp_path, compiler):
    binary = compiled(tmp_path, f"{compiler} -gsplit-dwarf", "a.c", VIEWS)
    assert binary._program.dwarf.places([binary.function("main").address]) == [(str(tmp_path / "a.c"), 7)]
    assert positions_of(binary, "main") == ([], [])
    assert binary._program.dwarf.faults == []


def test_threads_get_what_one_thread_gets(fixtures):
    alone, shared = (open_binary(fixtures / "quality/v1-gcc-O3")._program for _ in range(2))
    wanted, dwarf = extents(alone) * 4, shared.dwarf
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda each: dwarf.positions(*each), wanted))
    assert found == [alone.dwarf.positions(*each) for each in wanted]
    assert any(each.marks for each in found)


@pytest.mark.parametrize(
    "read",
    [lambda dwarf, at: dwarf.positions(at, 9), lambda dwarf, at: dwarf.places([at]), lambda dwarf, _: dwarf.faults],
)
def test_a_read_after_a_change_is_an_error(fixtures, tmp_path, read):
    (tmp_path / "a").write_bytes((fixtures / "lines/clang-4").read_bytes())
    binary = open_binary(tmp_path / "a")
    dwarf, address = binary._program.dwarf, binary.function("main").address
    os.truncate(tmp_path / "a", 0)
    with pytest.raises(InputError, match="changed while it was being read"):
        read(dwarf, address)
