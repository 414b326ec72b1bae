"""One `boltprof match` of twelve pairs against twelve commands."""

import json
import shutil
import tarfile
import zipfile
from pathlib import Path

from tools.bench.context import Context
from tools.bench.measure import BenchError, boltprof, measure, typical
from tools.bench.page import mebibytes, seconds, table, times

CASES = (
    "brotli-1.0.7-gcc-O2",
    "cmark-gcc-O2",
    "expat-gcc-O2",
    "json-3.11.3-gcc-O2",
    "lua-5.3",
    "lua-5.4",
    "lz4-1.9.2-gcc-O2",
    "protobuf-3.11.4",
    "re2-2022-gcc-O2",
    "sqlite-3.30.1",
    "stb-gcc-O2",
    "zstd-1.5.7",
)


def run(context: Context) -> str:
    profiles, binaries = _lay_out(context)
    pairs = [(profiles / f"{name}.yaml", binaries / name) for name in CASES]
    context.say("one command each")
    singles = [typical(boltprof("match", *pair), context.repeat) for pair in pairs]
    expected = [json.loads(measure(boltprof("match", *pair, "--json")).output) for pair in pairs]
    time, cpu_time = sum(cost.seconds for cost in singles), sum(cost.cpu_seconds for cost in singles)
    peak = max(cost.peak_bytes for cost in singles)
    rows = [[f"{len(pairs)} commands", seconds(time), "", seconds(cpu_time), mebibytes(peak), ""]]
    for label, sides in (("two folders", (profiles, binaries)), ("a `.tar.gz` and a wheel", _pack(profiles, binaries))):
        context.say(label)
        printed = measure(boltprof("match", *sides, "--json")).output
        for side, folder in zip(sides, (profiles, binaries), strict=True):
            printed = printed.replace(f"{side}/", f"{folder}/")
        if json.loads(printed)["pairs"] != expected:
            raise BenchError(f"with {label}, the pairs' results are not those of the single commands")
        cost = typical(boltprof("match", *sides), context.repeat)
        figures = seconds(cost.seconds), times(cost.seconds / time), seconds(cost.cpu_seconds)
        rows.append([f"one, of {label}", *figures, mebibytes(cost.peak_bytes), times(cost.peak_bytes / peak)])
    cases = ", ".join(f"`{name}`" for name in CASES)
    return f"{table(['', 'time', 'ratio', 'CPU time', 'peak memory', 'ratio'], rows)}\n\nThe cases are {cases}."


def _lay_out(context: Context) -> tuple[Path, Path]:
    profiles, binaries = context.scratch / "profiles", context.scratch / "binaries"
    profiles.mkdir()
    binaries.mkdir()
    for case in context.corpus.cases(*CASES):
        shutil.copyfile(case.yaml, profiles / f"{case.name}.yaml")
        shutil.copyfile(case.binary, binaries / case.name)
    return profiles, binaries


def _pack(profiles: Path, binaries: Path) -> tuple[Path, Path]:
    packed = profiles.with_suffix(".tar.gz"), binaries.with_suffix(".whl")
    with tarfile.open(packed[0], "w:gz") as tar, zipfile.ZipFile(packed[1], "w", zipfile.ZIP_DEFLATED) as wheel:
        for name in CASES:
            tar.add(profiles / f"{name}.yaml", f"{name}.yaml")
            wheel.write(binaries / name, name)
    return packed
