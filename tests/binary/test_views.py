import subprocess

import pytest

from boltprof import open_binary


@pytest.mark.parametrize("name", ["demo/v1", "shapes/gcc", "rules/nopie", "aarch64/pie"])
def test_iterating_gives_each_function_once_by_address(fixtures, name):
    binary = open_binary(fixtures / name)
    addresses = [function.address for function in binary]
    assert addresses == sorted(set(addresses)) and len(addresses) == len(binary) > 5
    assert all(binary.function(function.name) == function for function in binary)


@pytest.mark.needs("llvm-addr2line-22")
@pytest.mark.parametrize("name", ["clang-4", "clang-5-zstd", "gcc-5-zlib"])
def test_a_block_has_the_first_line_that_addr2line_finds_in_it(fixtures, name):
    binary = open_binary(fixtures / "lines" / name)
    blocks = [block for function in binary for block in function.blocks]
    addresses = [block.address + offset for block in blocks for offset in range(block.size)]
    answers = subprocess.check_output(["llvm-addr2line-22", "-e", binary.path, *map(hex, addresses)], text=True)
    places = [answer.split()[0].replace("./", "").split(":") for answer in answers.splitlines()]
    known = {at: (file, int(line)) for at, (file, line) in zip(addresses, places, strict=True) if line not in "0?"}
    for block in blocks:
        inside = (known[at] for at in range(block.address, block.address + block.size) if at in known)
        assert (block.source_file, block.source_line) == next(inside, (None, None))
    assert {block.source_file for block in blocks} >= {None, "main.c", "steps.c"}
