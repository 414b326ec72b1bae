"""Rebuilds the binaries, profiles and recorded answers under fixtures/.

    python -m tools.fixtures [FOLDER ...]

Needs gcc and g++, also for AArch64, gcc for RISC-V, and clang, lld and llvm-bolt with its runtime library, all of the
oracle's release.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import boltprof
from boltprof.binary import HashScheme, program_of
from tools.damage import damage, with_empty_entries
from tools.listing import read_listing, record_survey
from tools.oracle import RELEASE, Bolt, fdata_name
from tools.stages import PAIRS

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"

CLANG = f"clang-{RELEASE} -fuse-ld=lld"
CLANGXX = f"clang++-{RELEASE} -fuse-ld=lld"
ARM_GCC = "aarch64-linux-gnu-gcc"
ARM_TARGET = "--target=aarch64-linux-gnu"
RISCV_GCC = "riscv64-linux-gnu-gcc"
RISCV_TARGET = "--target=riscv64-linux-gnu"
RELOCS = "-Wl,--emit-relocs"
PIE = "-fPIE -pie"
NO_PIE = "-fno-pie -no-pie"
SHAPES = "shapes.c left.c right.c"
RULES = "-nostdlib blocks.S entries.S refused.S indirect.S"
SMALL = "-Wl,--build-id,--strip-debug,-z,noseparate-code,-z,max-page-size=4096"


@dataclass(frozen=True)
class Program:
    folder: str
    name: str
    command: str  # run among the folder's sources
    runs: bool = True  # profiled by running it; otherwise each function is given one call
    sampled: bool = False  # also gets a `sample` profile
    schemes: bool = False  # also gets profiles in depth-first order and with std::hash
    other_profiles: tuple[str, ...] = ()  # of earlier programs in the folder
    other_names: tuple[str, ...] = ()  # that llvm-bolt never writes, but that a profile can hold

    @property
    def fresh_profiles(self) -> list[str]:
        kinds = [""] + [".sample"] * self.sampled + [".dfs", ".std-hash", ".std-hash-dfs"] * self.schemes
        return [f"{self.name}{kind}.yaml" for kind in kinds]

    @property
    def profiles(self) -> list[str]:
        """Those on which llvm-bolt's verdicts are recorded."""
        edited = [f"{self.name}.damaged.yaml"] + [f"{self.name}.names.yaml"] * bool(self.other_names)
        return [*self.fresh_profiles, *edited, *self.other_profiles]

    def binary(self, root: Path) -> Path:
        return root / self.folder / self.name

    def answers(self, root: Path) -> Path:
        return root / self.folder / "answers"

    def verdicts(self, root: Path, profile: str) -> Path:
        return self.answers(root) / f"{profile.removesuffix('.yaml')}-on-{self.name}.json"


_SHAPES_NAMES = ("printf@PLT", "__BOLT_PSEUDO_.plt", "global_alias", "helper/right.c/1", "helper", "sink")
_RULES_NAMES = (
    *("undecodable", "uses_jrcxz", "uses_loop", "branch_into_instruction", "object_inside", "bad_padding"),
    *("refused_and_enters", "global_entry", "local_entry/1", "label_at_start/1", "global_name", "object"),
)
_RISCV_RULES = "-march=rv64gc_zba -nostdlib rules.S"
_V1 = ("v1.yaml",)

PROGRAMS = [
    Program("demo", "v1", f"gcc -O2 {PIE} {RELOCS} -DVERSION=1 words.c", sampled=True, schemes=True),
    Program("demo", "v2", f"gcc -O2 {PIE} {RELOCS} -DVERSION=2 words.c", other_profiles=(*_V1, "v1.sample.yaml")),
    Program("demo", "v1-nopie", f"gcc -O2 {NO_PIE} {RELOCS} -DVERSION=1 words.c", other_profiles=_V1),
    Program("demo", "v1-norelocs", f"gcc -O2 {PIE} -DVERSION=1 words.c", runs=False, other_profiles=_V1),
    Program("demo", "v1.so", f"gcc -O2 -fPIC -shared {RELOCS} -DVERSION=1 words.c", other_profiles=_V1),
    Program("shapes", "gcc", f"gcc -O2 {PIE} {RELOCS} {SHAPES}", other_names=_SHAPES_NAMES),
    Program(
        "shapes",
        "gcc-relinked",
        f'gcc -O2 {NO_PIE} {RELOCS} -DSUFFIX="222" shapes.c right.c left.c',
        other_profiles=("gcc.yaml",),
    ),
    Program("shapes", "gcc-norelocs", f"gcc -O2 {PIE} {SHAPES}", runs=False, other_profiles=("gcc.yaml",)),
    Program("shapes", "clang", f"{CLANG} -Os {NO_PIE} {RELOCS} {SHAPES}", other_profiles=("gcc.yaml",)),
    Program("exceptions", "gcc", f"g++ -O2 {PIE} {RELOCS} -DVERSION=1 ledger.cpp", schemes=True),
    Program("exceptions", "clang", f"{CLANGXX} -O2 {NO_PIE} {RELOCS} -DVERSION=1 ledger.cpp"),
    Program(
        "exceptions",
        "clang-icf",
        f"{CLANGXX} -O2 {NO_PIE} {RELOCS} -ffunction-sections -Wl,--icf=all -DVERSION=2 ledger.cpp",
        other_profiles=("clang.yaml",),
    ),
    Program("demo", "v1-aarch64", f"{ARM_GCC} -O2 {PIE} {RELOCS} -DVERSION=1 words.c", runs=False),
    Program("exceptions", "aarch64", f"{CLANGXX} {ARM_TARGET} -O2 {PIE} {RELOCS} -DVERSION=1 ledger.cpp", runs=False),
    Program("aarch64", "nopie", f"{ARM_GCC} {NO_PIE} {RELOCS} -nostdlib rules.S", runs=False),
    Program("aarch64", "pie", f"{ARM_GCC} {PIE} {RELOCS} -nostdlib rules.S", runs=False),
    Program("riscv", "pie", f"{RISCV_GCC} {PIE} {RELOCS} {_RISCV_RULES}", runs=False),
    Program("riscv", "nopie", f"{RISCV_GCC} {NO_PIE} {RELOCS} {_RISCV_RULES}", runs=False),
    Program("riscv", "norelocs", f"{RISCV_GCC} {NO_PIE} {_RISCV_RULES}", runs=False, other_profiles=("nopie.yaml",)),
    Program("rules", "nopie", f"gcc {NO_PIE} {RELOCS} {RULES}", runs=False, schemes=True, other_names=_RULES_NAMES),
    Program("rules", "pie", f"gcc {PIE} {RELOCS} {RULES}", runs=False, other_profiles=("nopie.yaml",)),
    Program("rules", "norelocs", f"gcc {NO_PIE} {RULES}", runs=False, other_profiles=("nopie.yaml",)),
]


def build(program: Program, root: Path, bolt: Bolt) -> None:
    """Compiles and profiles a program under `root`, and records what llvm-bolt says about it."""
    binary, answers = program.binary(root), program.answers(root)
    answers.mkdir(parents=True, exist_ok=True)
    _compile(program, binary)
    record_survey(bolt, binary, answers)

    fdata, profile = Path(f"{binary}.fdata"), Path(f"{binary}.yaml")
    if program.runs:
        fdata.write_text(_instrumented_run(binary, bolt))
    else:
        listing = read_listing(answers / f"{program.name}.blocks.yaml")
        fdata.write_text("".join(f"0 [unknown] 0 1 {fdata_name(each.name)} 0 0 1\n" for each in listing.functions))
    bolt.convert(binary, fdata, profile)
    Path(f"{binary}.damaged.yaml").write_text(damage(profile.read_text(), seed=program.command))
    if program.sampled:
        samples = Path(f"{binary}.sample.fdata")
        samples.write_text("".join(_samples(fdata.read_text())))
        bolt.convert(binary, samples, samples.with_suffix(".yaml"))
    if program.schemes:
        bolt.convert(binary, fdata, Path(f"{binary}.dfs.yaml"), "--profile-use-dfs")
        Path(f"{binary}.std-hash.yaml").write_text(_with_std_hash(binary, profile, dfs=False))
        Path(f"{binary}.std-hash-dfs.yaml").write_text(_with_std_hash(binary, Path(f"{binary}.dfs.yaml"), dfs=True))
    if program.other_names:
        Path(f"{binary}.names.yaml").write_text(with_empty_entries(profile.read_text(), program.other_names))

    for name in program.profiles:
        program.verdicts(root, name).write_text(bolt.verdicts(binary, binary.parent / name).to_json())


def _compile(program: Program, binary: Path) -> None:
    words = program.command.split()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(FIXTURES / program.folder, scratch, dirs_exist_ok=True)
        # The linker names an assembly file's locals after its object, which must not have a random name.
        stable = ["-save-temps=obj"] if any(word.endswith(".S") for word in words) else []
        subprocess.run([*words, *stable, SMALL, "-o", program.name], cwd=scratch, check=True)
        shutil.copy(Path(scratch, program.name), binary)


def _instrumented_run(binary: Path, bolt: Bolt) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        instrumented, counts = Path(scratch, binary.name), Path(scratch, "counts.fdata")
        bolt.run(binary, "-instrument", f"-instrumentation-file={counts}", "-o", instrumented)
        runner = instrumented
        if binary.suffix == ".so":  # the library holds main
            runner = Path(scratch, "runner")
            shutil.copy(binary, Path(scratch, "plain.so"))
            subprocess.run(["gcc", "-L.", "-l:plain.so", "-o", runner.name], cwd=scratch, check=True)
            os.replace(instrumented, Path(scratch, "plain.so"))
        subprocess.run([runner], env={"LD_LIBRARY_PATH": scratch}, check=True, capture_output=True)
        return "".join(sorted(counts.read_text().splitlines(keepends=True)))  # its order varies from run to run


def _with_std_hash(binary: Path, profile: Path, *, dfs: bool) -> str:
    """llvm-bolt reads std::hash but never writes it. So boltprof proposes the hashes, and llvm-bolt judges them."""
    opened = boltprof.open_binary(binary)
    table = program_of(opened).table
    shapes = program_of(opened).code().examine(range(len(table)), HashScheme(dfs, "std-hash"))
    hashes = {table.fid(index): shape.hash for index, shape in enumerate(shapes)}
    text = re.sub(r"(hash-func: +)xxh3", r"\1std-hash", profile.read_text())
    return re.sub(r"(fid: +(\d+)\n    hash: +)\w+", lambda entry: f"{entry[1]}0x{hashes[int(entry[2])]:X}", text)


def _samples(fdata: str) -> Iterator[str]:
    """Stands in for `perf record` without branch records: a sample for about every tenth branch to a place."""
    arrivals: dict[tuple[str, str], int] = {}
    for record in fdata.splitlines():
        *_, kind, name, offset, _, count = record.split()
        if kind != "0":
            arrivals[name, offset] = arrivals.get((name, offset), 0) + int(count)
    yield "no_lbr cycles\n"
    for (name, offset), total in arrivals.items():
        yield f"1 {name} {offset} {total // 10 + 1}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="default: all")
    folders = {program.folder for program in PROGRAMS}
    wanted = set(parser.parse_args().folders) or folders
    if not wanted <= folders:
        parser.error("the folders are " + ", ".join(sorted(folders)))
    for program in PROGRAMS:
        if program.folder in wanted:
            build(program, FIXTURES, Bolt())
            print(f"fixtures/{program.folder}/{program.name}", flush=True)
    for pair in PAIRS:
        if pair.folder in wanted:
            pair.record(FIXTURES, Bolt())


if __name__ == "__main__":
    main()
