"""An input: a header that picks two builds from the fixtures, a step and some damage to code, and then a profile."""

import lzma
import re
import struct
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

FIXTURES = Path(__file__).resolve().parents[3] / "fixtures"
HEADER = struct.Struct("<BB" + 4 * "HB")  # the scene, the step, and for each patch an offset and the bits to flip
LONGEST_SEED = 7000
_SAMPLE = 9  # PERF_RECORD_SAMPLE


class Scene(NamedTuple):
    old: str
    new: str
    profiles: tuple[str, ...]  # of the old build


SCENES = (
    Scene("demo/v1", "demo/v2", ("demo/v1.yaml", "demo/v1.fdata", "demo/v1.std-hash-dfs.yaml")),
    Scene("demo/v1", "demo/v2", ("demo/v1.sample.yaml", "demo/v1.sample.fdata")),
    Scene("demo/v1", "demo/v2", ("counted/demo-v1.stacks.xz", "counted/demo-v1.plain.xz")),
    Scene("traced/v1", "traced/v2", ("traced/v1.yaml", "traced/v1.fdata")),
    Scene("shapes/gcc", "shapes/clang", ("shapes/gcc.names.yaml", "counted/shapes-gcc.traces.xz")),
    Scene("exceptions/gcc", "exceptions/clang-icf", ("exceptions/gcc.yaml", "exceptions/gcc.fdata")),
    Scene("rules/pie", "rules/nopie", ("counted/rules-pie.traces.xz", "counted/rules-pie.samples.xz")),
    Scene("lines/gcc-5-zlib", "lines/clang-4", ("lines/gcc-5-zlib.yaml", "lines/gcc-5-zlib.fdata")),
    Scene("producers/probes", "producers/probes", ("producers/probes.22.yaml", "producers/probes.19.yaml")),
    Scene("producers/v1", "producers/v2", ("producers/v1.llvm-bolt-16.yaml",)),
    Scene("bolted/pie.bolt", "bolted/pie-next", ("bolted/pie.data.xz", "bolted/answers/pie.fdata")),
    Scene("bolted/pie", "bolted/pie-next", ("bolted/answers/pie.yaml", "bolted/answers/pie.fdata")),
    Scene("quality/v1-gcc-O2", "quality/v2-gcc-O3", ("quality/v1-gcc-O2.yaml.xz", "quality/v1-gcc-O2.fdata.xz")),
    Scene("quality/v1-clang-lto", "quality/v2-gcc-Os", ("quality/v1-clang-lto.yaml.xz",)),
    Scene("producers/probes", "producers/probes-g", ("producers/probes.22.yaml",)),
)


class Input(NamedTuple):
    scene: Scene
    step: int
    patches: tuple[tuple[int, int], ...]
    profile: bytes


def parsed(data: bytes) -> Input:
    scene, step, *rest = HEADER.unpack_from(data.ljust(HEADER.size, b"\0"))
    patches = tuple((offset, bits) for offset, bits in zip(rest[::2], rest[1::2], strict=True) if bits)
    return Input(SCENES[scene % len(SCENES)], step, patches, data[HEADER.size :])


def patched(name: str, patches: tuple[tuple[int, int], ...], folder: Path) -> Path:
    """The binary with some bits of its code flipped, which gives CFGs that no compiler would."""
    if not patches:
        return FIXTURES / name
    original, start, size = _with_code(name)
    content = bytearray(original)
    for offset, bits in patches:
        content[start + offset % size] ^= bits
    path = folder / Path(name).name
    path.write_bytes(content)
    return path


@cache
def _with_code(name: str) -> tuple[bytes, int, int]:
    content = (FIXTURES / name).read_bytes()
    elf: Any = ELFFile(BytesIO(content))  # type: ignore[no-untyped-call, unused-ignore]
    text = elf.get_section_by_name(".text")
    return content, text["sh_offset"], text["sh_size"]


def seeds() -> Iterator[bytes]:
    """The steps take turns, because every step on every profile would take long to load."""
    step = 0
    for index, scene in enumerate(SCENES):
        for name in scene.profiles:
            content = (FIXTURES / name).read_bytes()
            for part in _parts(lzma.decompress(content) if name.endswith(".xz") else content):
                yield HEADER.pack(index, step % 256, *8 * [0]) + part
                step += 1
    whole = (FIXTURES / SCENES[0].profiles[0]).read_bytes()
    for symbol in (b"insert", b"main"):  # a function under another name is looked for in the call graph
        yield HEADER.pack(0, 0, *8 * [0]) + _stale(whole).replace(symbol, b"other")


def _parts(content: bytes) -> Iterator[bytes]:
    """The start and the middle of a long profile, each with what comes before the records."""
    if content.startswith(b"PERFILE2"):
        yield from 2 * [_thinned(content)]
        return
    if len(content) <= LONGEST_SEED:
        yield from (content, _stale(content))
        return
    head, *entries = re.split(rb"(?m)^(?=  - name:)", content)
    if not entries:
        head, *entries = content.splitlines(keepends=True)
    for first in (0, len(entries) // 2):
        part = head
        for entry in entries[first:]:
            part += entry if len(part) + len(entry) <= LONGEST_SEED else b""
        yield part


def _stale(content: bytes) -> bytes:
    return re.sub(rb"(?m)^(    hash: +0x)..", rb"\1", content)


def _thinned(recording: bytes) -> bytes:
    """perf.data with fewer samples. A table follows the records, with the place of each feature."""
    start, size = struct.unpack_from("<QQ", recording, 40)
    at, samples, records = start, 0, b""
    while at < start + size:
        kind, _, length = struct.unpack_from("<IHH", recording, at)
        samples += kind == _SAMPLE
        if kind != _SAMPLE or samples % (size // LONGEST_SEED + 1) == 0:
            records += recording[at : at + length]
        at += length
    kept, short = len(records), bytearray(recording[:start] + records + recording[start + size :])
    struct.pack_into("<Q", short, 48, kept)
    for feature in range(int.from_bytes(recording[72:104]).bit_count()):
        at = start + kept + 16 * feature
        struct.pack_into("<Q", short, at, struct.unpack_from("<Q", short, at)[0] - size + kept)
    return bytes(short)
