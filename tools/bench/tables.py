"""Each choice in the hash tables, against its alternative. The C loops are in tables.c."""

import ctypes
import ctypes.util
import os
import random
import shlex
import subprocess
import sys
import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_bool, c_int, c_size_t, c_uint64, c_void_p
from functools import partial
from pathlib import Path

import boltprof
from boltprof.binary import HashScheme, program_of
from boltprof.binary.code import Code
from boltprof.profile.id_map import IdIndex
from tools.bench import page
from tools.bench.context import Context
from tools.bench.generated_inputs import many_functions
from tools.bench.measure import ROOT, BenchError

IDS, FUNCTIONS = 15_000, 600_000
KEY_STEPS = {"sequential": 1, "stride 40": 40, "aligned to 16": 16, "aligned to 4,096": 4096}
# Whether the key is mixed, and whether it is masked. Ours is first.
SLOT_CHOICES = {
    "mix, mask (ours)": (True, True),
    "mix, modulo": (True, False),
    "mask only": (False, True),
    "modulo only": (False, False),
}
NAME_SIZES = (16, 64, 256)
CLEARINGS = ("end the scope (ours)", "wipe the table", "free the table")  # as `clearing` in tables.c
_SHORTEST_TIMING = 0.02  # seconds


class _IdMap(ctypes.Structure):
    _fields_ = (("slots", c_void_p), ("count", c_size_t), ("capacity", c_size_t))


def run(context: Context) -> str:
    loops = compile_loops(context.scratch)
    sections = {
        "Finding a slot": _slots(loops, context.repeat),
        "Hashing a name": _names(loops, context),
        "Lazy hashing": _laziness(context),
        "Clearing between functions": _clearing(loops, context.repeat),
        "The id map against `dict`": _against_dict(context.repeat),
    }
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items())


def compile_loops(folder: Path) -> ctypes.CDLL:
    """Builds tables.c with the product's tables, optimised as setup.py does."""
    native, library = ROOT / "boltprof/_native", folder / "tables.so"
    sources = [Path(__file__).with_suffix(".c"), native / "core/base.c", *sorted(native.glob("core/tables/*.c"))]
    flags = ["-std=c11", "-O2", "-D_DEFAULT_SOURCE", "-shared", "-fPIC", "-fno-semantic-interposition", f"-I{native}"]
    compiler = shlex.split(os.environ.get("CC", "cc"))
    done = subprocess.run([*compiler, *flags, *sources, "-o", library], capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"cannot compile {sources[0]}:\n{done.stderr}")
    loops = ctypes.CDLL(str(library))
    for function in (loops.fill_ids, loops.look_up_ids):
        function.argtypes, function.restype = (c_void_p, c_void_p, c_size_t, c_bool, c_bool), c_uint64
    loops.hash_names.argtypes = (c_void_p, c_size_t, c_size_t, c_void_p)
    loops.md5_names.argtypes = (*loops.hash_names.argtypes, c_void_p, c_void_p, c_void_p)
    loops.visit_functions.argtypes, loops.visit_functions.restype = (c_void_p, c_size_t, c_int), c_uint64
    return loops


def _race(rivals: Sequence[Callable[[], object]], repeat: int, expected: int | None = None) -> list[float]:
    """Each rival's least CPU time for one call. They take turns, so a busy moment does not fall on one alone."""

    def timed(rival: Callable[[], object]) -> float:
        start, calls = time.process_time(), 0
        while (elapsed := time.process_time() - start) < _SHORTEST_TIMING or not calls:
            answer, calls = rival(), calls + 1
            if expected is not None and answer != expected:
                raise BenchError(f"{rival} gave {answer}, not {expected}")
        return elapsed / calls

    rounds = [[timed(rival) for rival in rivals] for _ in range(repeat)]
    return [min(timings) for timings in zip(*rounds, strict=True)]


def _cells(timings: Sequence[float], operations: int) -> list[str]:
    """Nanoseconds an operation, and each one's ratio to the first."""
    ours, *others = (timing / operations * 1e9 for timing in timings)
    return [f"{page.figure(ours)} ns", *(f"{page.figure(other)} ns ({page.times(other / ours)})" for other in others)]


def _words(values: Sequence[int]) -> bytes:
    return array("I", values).tobytes()


def _slots(loops: ctypes.CDLL, repeat: int) -> str:
    rows = []
    patterns: dict[str, Sequence[int]] = {name: range(step, step * (IDS + 1), step) for name, step in KEY_STEPS.items()}
    patterns[f"random, up to {FUNCTIONS:,}"] = random.Random(1).sample(range(FUNCTIONS), IDS)
    for pattern, ids in patterns.items():
        shuffled = _words(random.Random(0).sample(ids, IDS))
        maps = {choice: ctypes.pointer(_IdMap()) for choice in SLOT_CHOICES.values()}
        probes = [loops.fill_ids(id_map, _words(ids), IDS, *choice) / IDS for choice, id_map in maps.items()]
        rivals = [partial(loops.look_up_ids, id_map, shuffled, IDS, *choice) for choice, id_map in maps.items()]
        rows.append([pattern, "time", *_cells(_race(rivals, repeat, sum(range(IDS))), IDS)])
        rows.append(["", "probes", *map(page.figure, probes)])
        for id_map in maps.values():
            loops.bp_id_map_deinit(id_map)
    return (
        f"A look-up among {IDS:,} keys, in random order. Modulo divides 32 bits by a prime number of slots.\n\n"
        + page.table(["keys", "", *SLOT_CHOICES], rows, labels=2)
    )


def _names(loops: ctypes.CDLL, context: Context) -> str:
    library = ctypes.util.find_library("crypto")
    if library is None:
        raise BenchError("the comparison with MD5 needs OpenSSL's libcrypto: apt-get install openssl")
    crypto = ctypes.CDLL(library)
    crypto.OpenSSL_version.restype = ctypes.c_char_p
    context.peers["OpenSSL"] = crypto.OpenSSL_version(0).decode().split()[1]
    md5 = (crypto.MD5_Init, crypto.MD5_Update, crypto.MD5_Final)
    rows = []
    for size in NAME_SIZES:
        names = b"".join((b"%dEv" % number).rjust(size, b"N") for number in range(FUNCTIONS))
        ours, theirs = ((ctypes.c_uint32 * FUNCTIONS)() for _ in range(2))
        rivals = [
            partial(loops.hash_names, names, size, FUNCTIONS, ours),
            partial(loops.md5_names, names, size, FUNCTIONS, theirs, *md5),
        ]
        cells = _cells(_race(rivals, context.repeat), FUNCTIONS)
        rows.append([f"{size} bytes", *cells, *(FUNCTIONS - len(set(hashes)) for hashes in (ours, theirs))])
    return (
        f"{FUNCTIONS:,} names that differ only in a number near their end. A collision is a repeat of the 32 bits\n"
        f"that the table stores; chance alone gives about {FUNCTIONS**2 / 2**33:.0f}.\n\n"
        + page.table(["name", "ours", "OpenSSL's MD5", "our collisions", "MD5's collisions"], rows)
    )


def _laziness(context: Context) -> str:
    inputs = many_functions(context.scratch / "lazy", FUNCTIONS, IDS)
    binary = boltprof.open_binary(inputs.binary)
    named = range(0, FUNCTIONS, FUNCTIONS // IDS)

    def hash_functions(functions: Sequence[int], blocks_of: Sequence[int] = ()) -> None:
        code = Code(program_of(binary).elf, program_of(binary).table)
        code.examine(functions, HashScheme())
        for function in blocks_of:
            if cfg := code.cfg(function):
                cfg.block_hashes()

    rivals: dict[str, Callable[[], None]] = {
        "the functions that the profile names (ours)": partial(hash_functions, named),
        "those, and their blocks": partial(hash_functions, named, named),
        "all functions": partial(hash_functions, range(FUNCTIONS)),
    }
    timings = _race(list(rivals.values()), min(context.repeat, 3))
    rows = [
        [what, page.seconds(timing), page.times(timing / timings[0])]
        for what, timing in zip(rivals, timings, strict=True)
    ]
    return (
        f"A generated binary of {FUNCTIONS:,} four-block functions, with {IDS:,} in the profile. Each row includes\n"
        "the scan of all code. No verdict needs a block's hash.\n\n" + page.table(["hashed", "time", "ratio"], rows)
    )


def _clearing(loops: ctypes.CDLL, repeat: int) -> str:
    rows = []
    for first in (20, 1_000, 100_000):
        blocks = [first] + [20] * IDS
        rivals = [partial(loops.visit_functions, _words(blocks), len(blocks), how) for how in range(len(CLEARINGS))]
        rows.append([f"{first:,} blocks", *_cells(_race(rivals, repeat, sum(blocks)), len(blocks))])
    return (
        f"Time per function to add, find and forget its blocks: one function, then {IDS:,} of 20 blocks.\n\n"
        + page.table(["first function", *CLEARINGS], rows)
    )


def _against_dict(repeat: int) -> str:
    def as_dict(ids: memoryview) -> dict[int, int]:
        return dict(zip(ids, range(len(ids)), strict=True))

    def look_up(mapping: Mapping[int, int], ids: list[int]) -> int:
        return sum(mapping[key] for key in ids)

    rows = []
    for count in (IDS, 10 * IDS):
        ids = random.Random(0).sample(range(1, count * (FUNCTIONS // IDS) + 1), count)
        column = memoryview(array("I", ids))
        ours, theirs = IdIndex(column), as_dict(column)
        building = _race([partial(IdIndex, column), partial(as_dict, column)], repeat)
        finding = _race([partial(look_up, ours, ids), partial(look_up, theirs, ids)], repeat, sum(range(count)))
        integers = {id(number): number for pair in theirs.items() for number in pair}.values()
        size, table = sys.getsizeof(ours), sys.getsizeof(theirs)
        sizes = [
            f"{other / 1024:,.0f} KiB ({page.times(other / size)})"
            for other in (table, table + sum(map(sys.getsizeof, integers)))
        ]
        rows += [
            [f"{count:,}", "filling from a column, per id", *_cells(building, count)],
            ["", "a look-up from Python", *_cells(finding, count)],
            ["", "the table", f"{size / 1024:,.0f} KiB", sizes[0]],
            ["", "with its integer objects", f"{size / 1024:,.0f} KiB", sizes[1]],
        ]
    return f"Random ids, one in {FUNCTIONS // IDS}. Sizes are `sys.getsizeof`.\n\n" + page.table(
        ["ids", "", "`IdMap` (ours)", "`dict`"], rows, labels=2
    )
