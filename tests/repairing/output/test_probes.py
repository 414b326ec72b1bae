"""A binary's pseudo probes, put into profiles, against those that llvm-bolt writes."""

import subprocess
import time
from io import BytesIO

import pytest
from ruamel.yaml import YAML

from boltprof.binary.elf import open_elf
from boltprof.binary.hashes import HashScheme
from boltprof.binary.program import Program
from boltprof.formats import store_of, write_profile
from boltprof.profile.block_builder import BlockBuilder
from boltprof.profile.rows import BlockRow, EntryCall, EntryEdge, EntryHead, Header
from boltprof.repairing.output.probes import with_probes


def text_of(store):
    stream = BytesIO()
    write_profile(store, stream)
    return stream.getvalue()


def content(text):
    """The entries, with descriptors spelt out. The order of a block's probes and calls means nothing."""
    document = YAML(typ="safe").load(text)
    table = document["pseudo_probe_desc"]
    for entry in document["functions"]:
        index = 0
        for node in entry.get("inline_tree", []):
            index = node.get("g", index)
            node["g"] = table["gs"][index], table["hs"][table["gh"][index]]
        for block in entry.get("blocks", []):
            for key in block.keys() & {"probes", "calls"}:
                block[key].sort(key=repr)
    return document["functions"]


def stripped(store):
    builder = BlockBuilder(store.header)
    for entry in range(len(store)):
        rows = [row._replace(calls=tuple(call for call in row.calls if call.count)) for row in store.blocks(entry)]
        builder.add(store.head(entry), rows)
    return builder.finish()


def probed(store, binary):
    program = Program(open_elf(binary))
    return with_probes(store, [program.function(store.name(e)) for e in range(len(store))], program, program.code())


@pytest.mark.parametrize("prepare", [stripped, lambda store: store])
def test_probes_come_back(fixtures, prepare):
    path = fixtures / "producers/probes.22.yaml"
    result = probed(prepare(store_of(path)), fixtures / "producers/probes")
    assert content(text_of(result)) == content(path.read_bytes())
    assert result.columns.descriptor_guids == store_of(path).columns.descriptor_guids


def test_the_probes_of_release_19_are_replaced(fixtures):
    old, binary = store_of(fixtures / "producers/probes.19.yaml"), fixtures / "producers/probes"
    text = text_of(probed(old, binary))
    assert b"inline_tree" in text
    assert text == text_of(probed(stripped(old), binary))


def test_a_function_for_each_entry(fixtures):
    program = Program(open_elf(fixtures / "producers/probes"))
    with pytest.raises(ValueError, match="disagree"):
        with_probes(store_of(fixtures / "producers/probes.22.yaml"), [0], program, program.code())


SHARED = """
extern volatile int sink;
extern int (*volatile hook)(int);
__attribute__((noinline)) inline int in_both(int n) { return n > 3 ? sink * n : hook(n) + 1; }
static int inner(int n) { return n & 1 ? in_both(n) + 1 : hook(n) + 2; }
static int outer(int n) { for (int i = 0; i < n; i++) sink = inner(i) + inner(sink); return inner(n); }
"""
SOURCES = {
    "one.cpp": "int other(int n) { return outer(n) ? outer(sink) : in_both(n); }",
    "two.cpp": """volatile int sink; int (*volatile hook)(int); int other(int);
        extern "C" void _start() { for (;;) sink = sink > 9 ? other(outer(sink)) : inner(sink); }""",
}


def every_block(binary, flag, dfs_order):
    """A profile in which all blocks ran, with a record for every second call."""
    program = Program(open_elf(binary))
    builder, code = BlockBuilder(Header("binary", "", (flag,), "", "", dfs_order, "xxh3")), program.code()
    for function in range(len(program.table)):
        cfg, rows = code.cfg(function), []
        order = list(cfg.order(dfs_order))
        for bid, block in enumerate(order):
            edges = tuple(EntryEdge(order.index(target), 1, 0) for target in cfg.successors(block))
            calls = tuple(
                EntryCall(site.offset - cfg.offset(block), 0, 0, 1, 0) for site in cfg.sites(block)[bid % 2 :: 2]
            )
            counts = (0, 1, (), ()) if flag == "sample" else (1, 0, edges, calls)
            rows.append(BlockRow(bid, cfg.instruction_count(block), 0, *counts))
        name, digest = program.table.primary_name(function), code.hash(function, HashScheme(dfs_order, "xxh3"))
        builder.add(EntryHead(name.encode(), program.table.fid(function), digest, 1, 0, len(cfg)), rows)
    return builder.finish()


def rewritten_by_bolt(binary, store, folder, *flags):
    """It can hang or crash once the profile is written."""
    given, written, log = (folder / name for name in ("given.yaml", "written.yaml", "log"))
    given.write_bytes(text_of(store))
    written.write_bytes(b"")
    command = ["llvm-bolt-22", binary, "-data", given, "-w", written, "-o", "/dev/null", "-profile-write-pseudo-probes"]
    with log.open("w") as stream, subprocess.Popen([*command, *flags], stdout=stream, stderr=stream) as process:
        deadline = time.monotonic() + 60
        while process.poll() is None and not written.read_bytes().endswith(b"...\n") and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()
    assert written.read_bytes().endswith(b"...\n"), log.read_text()
    return written.read_bytes()


@pytest.mark.needs("clang-22", "ld.lld-22", "llvm-bolt-22")
@pytest.mark.parametrize(
    ("machine", "option", "flag", "dfs_order"),
    [
        ("x86_64", "-O2", "lbr", False),
        ("x86_64", "-O2", "sample", False),
        ("x86_64", "-flto=thin", "lbr", True),
        ("x86_64", "-mllvm=-enable-fs-discriminator", "lbr", False),
        ("x86_64", "-g0", "lbr", False),
        ("aarch64", "-O2", "lbr", False),
    ],
)
def test_llvm_bolt_writes_the_same_and_accepts_it(tmp_path, machine, option, flag, dfs_order):
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(SHARED + source)
    options = "-O2 -g -fpseudo-probe-for-profiling -fno-exceptions -nostdlib -static -fuse-ld=lld -Wl,-q -o binary"
    subprocess.run(
        ["clang-22", f"--target={machine}-linux", *options.split(), option, *SOURCES], cwd=tmp_path, check=True
    )
    binary, flags = tmp_path / "binary", ["-profile-use-dfs"] * dfs_order
    expected = rewritten_by_bolt(binary, every_block(binary, flag, dfs_order), tmp_path, *flags)
    ours = probed(stripped(store_of(tmp_path / "written.yaml")), binary)
    assert sum("inline_tree" in entry for entry in content(expected)) >= 3
    if flag == "lbr" and option != "-g0" and machine != "aarch64":  # for which Clang leaves calls without probes
        assert all(key in expected for key in (b"cnt: 0, pp:", b"cnt: 1, pp:", b"ppn:", b"ind:", b"ids:"))
    assert content(text_of(ours)) == content(expected)
    again = rewritten_by_bolt(binary, ours, tmp_path, *flags)
    assert content(again) == content(rewritten_by_bolt(binary, stripped(ours), tmp_path, *flags))
    assert len(content(again)) == len(ours)
