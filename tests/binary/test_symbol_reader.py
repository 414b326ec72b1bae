"""The C symbol reader against pyelftools, on generated symbol tables."""

import io
from collections import Counter, defaultdict

from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from boltprof.binary.functions import FunctionTable
from tests.binary import elf_writer as w
from tests.binary.elf_tables import open_bytes

# Far apart, so that the sort needs many digits. Functions start every 8 bytes and are no longer, so none overlap.
SECTIONS = (
    w.Section(".far", bytes(64), 0x7654_3210_FFFF_FFE0, w.CODE),
    w.Section(".text", bytes(64), 0x3FFFE0, w.CODE),
    w.Section(".rodata", bytes(64), 0x100, w.LOADED),
    w.Section(".comment", bytes(64), 0x200),
)
NAMES = st.sampled_from(["f", "g", "a.c", "ns/f", ".Lf", "_ZN4long4nameEv", "_ZN4long4nameEi"])


@st.composite
def symbols(draw):
    if draw(st.integers(0, 5)) == 0:
        return w.file(draw(st.sampled_from(["", "a.c", "dir/b.c"])))
    section = draw(st.sampled_from(SECTIONS))
    return w.Symbol(
        draw(NAMES),
        section.address + 8 * draw(st.integers(-1, 8)),
        draw(st.integers(1, 8)),
        w.FUNC if section.flags == w.CODE else draw(st.sampled_from([w.OBJECT, w.NOTYPE, w.TLS])),
        draw(st.sampled_from([w.LOCAL, w.LOCAL, w.LOCAL, w.GLOBAL, w.WEAK])),
        draw(st.sampled_from([section.name] * 5 + [w.UNDEFINED])),
    )


def loaded_symbols(data):
    """Each with the name of the FILE symbol before it, by address."""
    elf = ELFFile(io.BytesIO(data))
    file, found = "", []
    for symbol in elf.get_section_by_name(".symtab").iter_symbols():
        if symbol["st_info"]["type"] == "STT_FILE":
            file = symbol.name
        elif symbol["st_shndx"] != "SHN_UNDEF":
            section = elf.get_section(symbol["st_shndx"])
            offset = symbol["st_value"] - section["sh_addr"]
            if section["sh_flags"] & w.LOADED and 0 <= offset <= section["sh_size"] - symbol["st_size"]:
                found.append((symbol, file))
    return sorted(found, key=lambda pair: pair[0]["st_value"])


def expected_functions(data):
    names, sizes, seen, first_globals, addresses = defaultdict(list), Counter(), Counter(), {}, {}
    for symbol, file in loaded_symbols(data):
        address, size, is_function = symbol["st_value"], symbol["st_size"], symbol["st_info"]["type"] == "STT_FUNC"
        stem = "PG" + symbol.name if symbol.name.startswith(".L") else symbol.name
        if symbol["st_info"]["bind"] == "STB_LOCAL":
            prefixes = [stem, f"{stem}/{file}"] if file and is_function else [stem]
            seen.update(prefixes)
            given_names = [f"{prefix}/{seen[prefix]}" for prefix in prefixes]
        elif first_globals.get(stem) == (address, size):
            continue
        else:
            first_globals.setdefault(stem, (address, size))
            given_names = [stem]
        for name in given_names:
            addresses.setdefault(name, address if is_function else None)
        if is_function:
            names[address] += given_names
            sizes[address] = max(sizes[address], size)
    return [(address, sizes[address], names[address]) for address in names], addresses


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(symbols(), max_size=10) | st.lists(symbols(), min_size=50, max_size=80))
def test_functions_and_names_agree_with_pyelftools(listed):
    data = w.write_elf(listed, sections=SECTIONS)
    functions, addresses = expected_functions(data)
    table = FunctionTable(open_bytes(data))
    assert [(table.address(i), table.size(i), table.names(i)) for i in range(len(table))] == functions
    links = {name: table.find(name.encode()) for name in addresses}
    assert {name: link and link.address for name, link in links.items()} == addresses
