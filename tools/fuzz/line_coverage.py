"""Replays each target's corpus, and prints the lines that it reaches. `make fuzz-coverage` builds what this runs."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

NATIVE = "boltprof/_native/"
_RUNS = 4  # the field of a region in llvm-cov's JSON

# The files that each target is for, by how their paths start below core/.
SUBJECTS = {
    "aarch64": ("arch/aarch64/", "elf/veneers."),
    "bat": ("elf/bat.",),
    "commands": (
        "counts/",
        "samples/",
        "profile/",
        "tables/tally.",
        "fdata/placing.",
        "fdata/writer.",
        "cfg/call_graph.",
    ),
    "dwarf": ("source/dwarf", "source/lines."),
    "elf": (
        "elf/cursor.",
        "elf/discovery.",
        "elf/frames.",
        "elf/functions.",
        "elf/image.",
        "elf/lsda.",
        "elf/names.",
        "elf/plt.",
        "elf/relocations.",
        "elf/symbols.",
    ),
    "fdata": ("fdata/scanner.", "fdata/store."),
    "perf_data": ("perf/records.", "perf/rounds.", "perf/processes.", "perf/recording."),
    "perf_script": ("perf/script.", "perf/text."),
    "pre_aggregated": ("perf/aggregated.",),
    "probes": ("source/probes.",),
    "repair": ("repair/", "source/probe_"),
    "riscv": ("arch/riscv/",),
    "x86": ("arch/x86/",),
    "yaml": ("yaml/",),
}


def _output(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return done.stdout


def _report(programs: list[Path], scratch: Path) -> Any:
    merged = scratch / "merged"
    _output("llvm-profdata-22", "merge", *(scratch / f"{each.parent.name}.raw" for each in programs), "-o", merged)
    objects = (f"--object={each}" for each in programs)
    exported = _output("llvm-cov-22", "export", "--skip-expansions", f"--instr-profile={merged}", *objects)
    return json.loads(exported)["data"][0]


def _print_row(title: str, covered: int, count: int) -> None:
    print(f"{title:<16}{covered:>6} of{count:>6} lines{covered / count:>8.1%}", flush=True)


def _print_native(title: str, report: Any, starts: tuple[str, ...]) -> None:
    files = (each for each in report["files"] if each["filename"].partition(NATIVE)[2].startswith(starts))
    lines = [each["summary"]["lines"] for each in files]
    _print_row(title, sum(each["covered"] for each in lines), sum(each["count"] for each in lines))


def _print_archives(corpus: Path, scratch: Path) -> None:
    coverage, data = (sys.executable, "-m", "coverage"), f"--data-file={scratch / 'python'}"
    runs = f"-atheris_runs={len(os.listdir(corpus)) + 2}"  # with -runs, atheris would exit before the lines are saved
    files = "--include=boltprof/files/archives.py"
    _output(*coverage, "run", data, files, "-m", "tools.fuzz.archives", corpus, runs, FUZZ_SCRATCH=str(scratch))
    totals = json.loads(_output(*coverage, "json", data, "--quiet", "-o", "-"))["totals"]
    _print_row("archives", totals["covered_lines"], totals["num_statements"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="+")
    arguments = parser.parse_args()
    programs = []
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for target in arguments.targets:
            corpus = arguments.folder / target / "corpus"
            if not corpus.is_dir():
                sys.exit(f"{target} has no corpus: run `make fuzz` first")
            if target == "archives":
                _print_archives(corpus, scratch)
                continue
            programs.append(arguments.folder / "counting" / target / "fuzzer")
            counts = str(scratch / f"{target}.raw")
            _output(programs[-1], corpus, "-runs=0", LLVM_PROFILE_FILE=counts, FUZZ_SCRATCH=name)
            _print_native(target, _report(programs[-1:], scratch), tuple(f"core/{each}" for each in SUBJECTS[target]))
        if not programs:
            return
        report = _report(programs, scratch)
    _print_native("all of core/", report, ("core/",))
    ours = [
        each for each in report["functions"] if NATIVE in each["filenames"][0] and each["filenames"][0].endswith(".c")
    ]
    missed = {each["name"] for each in ours} - {
        each["name"] for each in ours if any(region[_RUNS] for region in each["regions"])
    }
    print("never called:", *sorted(missed))


if __name__ == "__main__":
    main()
