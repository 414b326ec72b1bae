"""Has other releases of BOLT, and perf2bolt, write profiles of a binary.

    python -m tools.producers      rebuilds fixtures/producers/

Needs gcc, clang-22, lld-22, llvm-objdump-22, and Debian's bolt-16, bolt-19 and bolt-22. No code is run, and no hardware
records anything: perf2bolt is handed every direct branch as pre-aggregated input.
"""

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "fixtures/producers"
_LINK = "-Wl,--emit-relocs,--build-id=none,--strip-debug,-z,noseparate-code,-z,max-page-size=4096"
_DIRECT_BRANCH = re.compile(r"^ *([0-9a-f]+):\s+(?:j\w+|call\w*|bl?|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <", re.MULTILINE)
_FUNCTION = re.compile(r"^([0-9a-f]+) <", re.MULTILINE)
_PROBE_SECONDS = 20


class Producer(NamedTuple):
    tool: str
    release: int

    def __str__(self) -> str:
        return f"{self.tool}-{self.release}"

    def write(self, binary: Path, output: Path, *flags: str, timeout: float | None = None) -> None:
        """Writes a YAML profile in which every function was called, and every direct branch taken."""
        # Before release 22 the program is perf2bolt only under that very name, which Debian's link does not have.
        program = Path(shutil.which(f"llvm-bolt-{self.release}") or "").resolve().with_name(self.tool)
        with tempfile.NamedTemporaryFile("w") as branches:
            branches.write(_every_branch(binary))
            branches.flush()
            words = ["--pa", "-p", branches.name, "-o", "/dev/null", "-w", str(output.resolve()), *flags]
            subprocess.run(
                [program, binary.name, *words], cwd=binary.parent, check=True, capture_output=True, timeout=timeout
            )


PRODUCERS = [Producer(tool, release) for release in (16, 19, 22) for tool in ("llvm-bolt", "perf2bolt")]


def _every_branch(binary: Path) -> str:
    text = subprocess.check_output(["llvm-objdump-22", "-d", "--no-show-raw-insn", binary], text=True, errors="replace")
    branches = [*_DIRECT_BRANCH.findall(text), *(("X:0", start) for start in _FUNCTION.findall(text))]
    return "".join(f"B {source} {target} 1 0\n" for source, target in branches)


def write_with_probes(release: int, binary: Path, output: Path) -> None:
    """Release 22 can crash or hang after it has written the whole file."""
    flags = ["--profile-write-pseudo-probes"] * (release > 19)
    output.unlink(missing_ok=True)
    with suppress(subprocess.SubprocessError):
        Producer("perf2bolt", release).write(binary, output, *flags, timeout=_PROBE_SECONDS)
    if not output.read_text().endswith("...\n"):
        raise RuntimeError(f"perf2bolt-{release} left {output} unfinished")


def _compile(command: str, name: str) -> Path:
    subprocess.run([*command.split(), _LINK, "-o", name], cwd=FOLDER, check=True)
    return FOLDER / name


def main() -> None:
    binary = _compile("gcc -O2 -fPIE -pie -DVERSION=1 dialects.c", "v1")
    _compile("gcc -O2 -fPIE -pie -DVERSION=2 dialects.c", "v2")
    for producer in PRODUCERS:
        producer.write(binary, FOLDER / f"v1.{producer}.yaml")
    binary = _compile("clang-22 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -static aarch64.S", "aarch64")
    for release in (16, 19):
        Producer("llvm-bolt", release).write(binary, FOLDER / f"aarch64.llvm-bolt-{release}.yaml")
    _compile("clang-22 -fuse-ld=lld -O2 -g -fpseudo-probe-for-profiling probes.c", "probes-g")  # calls need -g
    probed = _compile("clang-22 -fuse-ld=lld -O2 -fpseudo-probe-for-profiling probes.c", "probes")
    for release in (19, 22):
        write_with_probes(release, probed, FOLDER / f"probes.{release}.yaml")


if __name__ == "__main__":
    main()
