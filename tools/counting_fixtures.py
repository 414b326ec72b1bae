"""Rebuilds fixtures/counted: recordings of the other fixtures, and the fdata that perf2bolt makes of each.

    python -m tools.counting_fixtures

Needs perf2bolt and llvm-bolt of the oracle's release, perf and qemu-user.
"""

import lzma
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.oracle import RELEASE, Bolt
from tools.record import record

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FOLDER = FIXTURES / "counted"
PERF2BOLT = f"perf2bolt-{RELEASE}"

RECORDED = ("demo/v1", "demo/v1-norelocs", "demo/v1-aarch64", "shapes/gcc-relinked", "exceptions/clang")
PROBED = (
    *("rules/pie", "rules/nopie", "rules/norelocs", "aarch64/pie", "shapes/gcc", "shapes/gcc-norelocs"),
    *("exceptions/gcc", "exceptions/clang-icf", "exceptions/aarch64", "demo/v1.so"),
)
FLAGS = {"stacks": (), "plain": ("-ba",), "traces": ("-pa",), "samples": ("-pa", "-ba")}
CASES = [
    *((binary, kind) for binary in RECORDED for kind in ("stacks", "plain")),
    *((binary, "traces") for binary in PROBED),
    *((binary, "samples") for binary in ("rules/pie", "rules/norelocs", "aarch64/pie")),
]
_PROBES = 500
_FAR = 0x7F00_0000_0000


def paths(binary: str, kind: str) -> tuple[Path, Path]:
    """Of the recording and of perf2bolt's answer."""
    stem = f"{binary.replace('/', '-')}.{kind}"
    return FOLDER / f"{stem}.xz", FOLDER / f"{stem}.fdata.xz"


def perf2bolt(binary: Path, recording: Path, kind: str) -> tuple[bytes, str]:
    """Its fdata and its messages."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "fdata")
        command: list[str | Path] = [PERF2BOLT, binary, "-p", recording, "-o", output, *FLAGS[kind]]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return output.read_bytes(), log


def probes(binary: Path, kind: str, seed: int = 0, count: int = _PROBES) -> str:
    """Pre-aggregated records of every kind, between instructions, with some in padding, in no function or backwards."""
    printed = Bolt().run(binary, "--lite=0", "--print-disasm")[0]
    functions = [[one.address + at for at in one.instruction_offsets] for one in printed if one.instruction_offsets]
    low, high = functions[0][0] - 256, functions[-1][-1] + 64
    choose = random.Random(seed)

    def anywhere() -> int:
        return choose.choices([choose.choice(choose.choice(functions)), choose.randrange(low, high), _FAR], [6, 1, 2])[
            0
        ]

    def lines() -> Iterator[str]:
        for _ in range(count):
            code, times = choose.choice(functions), choose.randrange(9)
            first = choose.randrange(len(code))
            start, end = code[first], code[min(first + int(choose.expovariate(0.15)), len(code) - 1)]
            source = choose.choice(code) if choose.random() < 0.3 else anywhere()
            start, end = (anywhere() if choose.random() < 0.08 else address for address in (start, end))
            if choose.random() < 0.08:
                start = choose.randrange(low, high)
                end = start + choose.randrange(12)
            match "S" if kind == "samples" else choose.choice("TTTTTRBBFfr"):
                case "S":
                    yield f"S {source:x} {times}"
                case "B":
                    yield f"B {source:x} {start:x} {times} {times // 2}"
                case "T" | "R" as letter:
                    yield f"{letter} {source:x} {start:x} {choose.choice([end] * 9 + [2**64 - 1]):x} {times}"
                case letter:
                    yield f"{letter} {start:x} {end:x} {times}"

    return "E cycles\n" * (kind == "samples") + "".join(f"{line}\n" for line in lines())


def make(name: str, kind: str, folder: Path) -> tuple[Path, Path]:
    """A copy of the binary in `folder`, and a recording of it."""
    binary, recording = Path(shutil.copy(FIXTURES / name, folder)), folder / kind
    if "-pa" in FLAGS[kind]:
        recording.write_text(probes(binary, kind))
    else:
        is_plain = kind == "plain"
        period, samples = (1009, 4000) if is_plain else (499, 800)
        record([binary], recording, plain=is_plain, period=period, depth=12, samples=samples, folder=folder)
    return binary, recording


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name, kind in CASES:
        with tempfile.TemporaryDirectory() as folder:
            binary, recording = make(name, kind, Path(folder))
            contents = recording.read_bytes(), perf2bolt(binary, recording, kind)[0]
        for path, content in zip(paths(name, kind), contents, strict=True):
            path.write_bytes(lzma.compress(content))


if __name__ == "__main__":
    main()
