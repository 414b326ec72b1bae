"""Writes a fuzz target's first inputs, made from the fixtures: python -m tools.fuzz.seeds TARGET FOLDER"""

import argparse
import gzip
import hashlib
import lzma
import re
import stat
import struct
import subprocess
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from elftools.elf.elffile import ELFFile

from tools import perf_file
from tools.fuzz.embedded import scenes

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"

# The layout that checks/program.c reads.
HEADER = struct.Struct("<BBBIIHBB")
SYMBOL = struct.Struct("<BHH")
RELOCATION = struct.Struct("<BHHh")
MOST_RECORDS = 15
HAS_RELOCATIONS, FIXED_ADDRESS, DATA_IS_RELATIVE = 1, 2, 8
FUNCTION, DATA_MARKER, CODE_MARKER = 0, 4, 5

DEBUG_SECTIONS = ("info", "abbrev", "line", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists")

LONGEST_SEED = 2048  # of text, code or data: short inputs run faster, and a mutation is likelier to matter


def binaries() -> Iterator[bytes]:
    for path in sorted(FIXTURES.rglob("*")):
        if path.is_file() and (content := path.read_bytes()).startswith(b"\x7fELF\x02\x01"):
            yield content


def profiles(pattern: str, record_start: bytes) -> Iterator[bytes]:
    """The first and the last records of each profile."""
    for path in sorted(FIXTURES.rglob(pattern)):
        text = path.read_bytes()
        yield text[: text.rfind(record_start, 0, LONGEST_SEED) + 1]
        yield text[text.find(record_start, -LONGEST_SEED) + 1 :]


def programs(machine: str) -> Iterator[bytes]:
    """Each function with the next one and the read-only data, at their own addresses, so that jump tables work."""
    for content in binaries():
        elf: Any = ELFFile(BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
        if elf["e_machine"] == machine and elf.has_section(".symtab"):
            yield from _programs_of(elf)


def aarch64_programs() -> Iterator[bytes]:
    """No fixture has a veneer without a symbol, so one more program calls two of those."""
    yield from programs("EM_AARCH64")
    call, back, veneer = 0x94000000, 0xD65F03C0, (0x90000010, 0x91000210, 0xD61F0200)
    header = HEADER.pack(HAS_RELOCATIONS, 0, 0, 0x1000, 0x2000, 0, 1, 0)
    yield header + SYMBOL.pack(FUNCTION, 0, 12) + struct.pack("<9I", call | 6, call | 2, back, *veneer, *veneer)


def _programs_of(elf: Any) -> Iterator[bytes]:
    text, rodata, rela = map(elf.get_section_by_name, (".text", ".rodata", ".rela.text"))
    code, base = text.data(), text["sh_addr"]
    data, data_address = (rodata.data()[:LONGEST_SEED], rodata["sh_addr"]) if rodata else (b"", 0)
    relocations = [(r["r_offset"], r["r_info_type"]) for r in rela.iter_relocations()] if rela else []
    flags = (HAS_RELOCATIONS | DATA_IS_RELATIVE if rela else 0) | (FIXED_ADDRESS if elf["e_type"] == "ET_EXEC" else 0)
    symbols = set()
    for symbol in elf.get_section_by_name(".symtab").iter_symbols():
        kind = {"$d": DATA_MARKER, "$x": CODE_MARKER}.get(symbol.name[:2], FUNCTION)
        if (kind != FUNCTION or symbol["st_info"]["type"] == "STT_FUNC") and 0 <= symbol["st_value"] - base < len(code):
            symbols.add((symbol["st_value"], kind, symbol["st_size"]))

    starts = sorted({address for address, kind, _ in symbols if kind == FUNCTION})
    for start, end in zip(starts, [*starts[2:], *[base + len(code)] * 2], strict=False):
        if end - start > LONGEST_SEED:
            continue
        own = [SYMBOL.pack(kind, at - start, size) for at, kind, size in sorted(symbols) if start <= at < end]
        moved = [RELOCATION.pack(1, kind, at - start, 0) for at, kind in relocations if start <= at < end]
        own, moved = own[:MOST_RECORDS], moved[:MOST_RECORDS]
        header = HEADER.pack(flags, 0, 0, start, data_address, len(data), len(own), len(moved))
        yield b"".join([header, *own, *moved, data, code[start - base : end - base]])


def riscv_inputs() -> Iterator[bytes]:
    yield from programs("EM_RISCV")
    for content in binaries():
        elf: Any = ELFFile(BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
        yield from (section.data() for section in elf.iter_sections() if section.name == ".riscv.attributes")


def probe_sections() -> Iterator[bytes]:
    for content in binaries():
        elf: Any = ELFFile(BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
        yield from (section.data() for section in elf.iter_sections() if section.name.startswith(".pseudo_probe"))


def bat_notes() -> Iterator[bytes]:
    for content in binaries():
        elf: Any = ELFFile(BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
        if section := elf.get_section_by_name(".note.bolt_bat"):
            yield from (note["n_descdata"] for note in section.iter_notes())


def debug_sections() -> Iterator[bytes]:
    """The layout that dwarf.c reads, from a small program in each kind of DWARF."""
    sources = [FIXTURES / "lines" / name for name in ("main.c", "steps.c")]
    for compiler, version, extra in product(("gcc", "clang-22"), (4, 5), ("-ffunction-sections", "-gdwarf64")):
        with TemporaryDirectory() as folder:
            binary = Path(folder) / "seed"
            subprocess.run([compiler, "-O2", f"-gdwarf-{version}", extra, *sources, "-o", binary], check=True)
            elf: Any = ELFFile(BytesIO(binary.read_bytes()))  # type: ignore[no-untyped-call, unused-ignore]
        sections = [elf.get_section_by_name(f".debug_{name}") for name in DEBUG_SECTIONS]
        parts = [each.data() if each else b"" for each in sections]
        yield struct.pack(f"<{len(parts)}H", *map(len, parts)) + b"".join(parts)


def perf_records() -> Iterator[bytes]:
    for fields in (perf_file.USUAL, perf_file.EVERY_FIELD):
        event, other = perf_file.Event(fields, 1), perf_file.Event(fields, 2, branch_type=0)
        records = [
            event.mmap(7, 0x1000, 0x3000, b"/app", time=2),
            event.mmap(7, 0x2000, 0x1000, b"/lib", build_id=b"id", time=1),
            event.sample(7, 0x1010, [(0x1004, 0x2000, 1), (0x3008, 0x1000, 2)] * 3, time=3),
            perf_file.ROUND_END,
            event.fork(8, 7, time=4),
            event.sample(8, 0x2010, time=6),
            event.exec(8, time=5),
            event.exit(8, time=7),
        ]
        yield event.record() + b"".join(records)
        yield event.record() + other.record() + b"".join(records) + other.sample(7, 0x1020, time=9)


def script_texts() -> Iterator[bytes]:
    mapping = b"a 7 1.000000: PERF_RECORD_MMAP2 7/7: [0x1000(0x2000) @ 0x1000 fe:00 1 2]: r-xp /app\n"
    tasks = (
        b"PERF_RECORD_FORK(8:8):(7:7)\nPERF_RECORD_COMM exec: a:8/8\nPERF_RECORD_EXIT(8:8):(7:7)\n"
        b"PERF_RECORD_MMAP2 7/9: [0x2000(0x2000) @ 0 <abcd>]: r-xp /lib\nPERF_RECORD_LOST lost 3\n"
    )
    samples = (
        b"  a b  7/9 [001] 2.000000:      10 cycles:u:             1010 f+0x1 (/app)\n",
        b"    7  0x1010/0x2020/P/-/-/0/  0x1030(/app)/0x1000(/app)/M/-/-/0/\n",
        b"a 7 cycles: \n\t    10 g (inlined)\n\t    10 f (/app)\n 0x1010/0x1020/P/-/-/0/\n\n",
    )
    return (start + sample for start, sample in product((b"", mapping, mapping + tasks), samples))


def pre_aggregated() -> Iterator[bytes]:
    yield b"T 10 20 30 4\nR abcd:10 X:20 ffffffffffffffff 1\nB 1 2 3 1\nF 1 2 3\nf 1 2 3\nr 1 2 0\nT -1 0x2 3 4 1\n"
    yield b"E cycles\nS 10 2\nS abcd:10 3\n"


def archives() -> Iterator[bytes]:
    content = b"1 main 0 1 f 0 0 1\n"
    for dialect in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        for kind in (tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.GNUTYPE_SPARSE):
            member = tarfile.TarInfo("folder/" * 16 + "a")
            member.type, member.linkname, member.size = kind, "b", len(content) * (kind == tarfile.REGTYPE)
            packed = member.tobuf(dialect) + content.ljust(512, b"\0") * bool(member.size) + bytes(1024)
            yield re.sub(rb"[0-7]{6}\0 ", 8 * b" ", packed)  # archives.py fills in the checksums
    member = tarfile.TarInfo("a")
    for sparse in ({"map": "0,1,9,1", "size": "10"}, {"major": "1", "minor": "0", "realsize": "10"}):
        member.size, member.pax_headers = 514, {f"GNU.sparse.{key}": value for key, value in sparse.items()}
        packed = member.tobuf() + b"2\n0\n1\n9\n1\n".ljust(2048, b"\0")
        yield re.sub(rb"[0-7]{6}\0 ", 8 * b" ", packed)
    yield from (gzip.compress(packed, mtime=0), lzma.compress(packed))
    for method, is_large in product((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), (False, True)):
        stream = BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, mode in (("a", stat.S_IFREG), ("folder/é", stat.S_IFLNK), ("folder/", stat.S_IFDIR)):
                info = zipfile.ZipInfo(name)
                info.compress_type, info.external_attr = method, mode << 16
                with archive.open(info, "w", force_zip64=is_large) as file:
                    file.write(content)
        yield stream.getvalue()


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "aarch64": aarch64_programs,
    "archives": archives,
    "bat": bat_notes,
    "commands": scenes.seeds,
    "dwarf": debug_sections,
    "elf": binaries,
    "fdata": partial(profiles, "*.fdata", b"\n"),
    "perf_data": perf_records,
    "perf_script": script_texts,
    "pre_aggregated": pre_aggregated,
    "probes": probe_sections,
    "repair": scenes.seeds,
    "riscv": riscv_inputs,
    "x86": partial(programs, "EM_X86_64"),
    "yaml": partial(profiles, "*.yaml", b"\n  - name:"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=SEEDS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[arguments.target]():
        (arguments.folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)  # the name that libFuzzer would give


if __name__ == "__main__":
    main()
