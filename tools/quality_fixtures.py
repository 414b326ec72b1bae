"""Rebuilds fixtures/quality: several builds of one program in two versions, with their profiles. Needs llvm-bolt."""

import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.fixtures import CLANG, FIXTURES, NO_PIE, RELOCS, _instrumented_run
from tools.oracle import Bolt

FOLDER = FIXTURES / "quality"
_DWARF = "-g -Wl,--compress-debug-sections=zlib"
COMPILERS = {
    "gcc-O2": f"gcc -O2 {_DWARF} -fno-var-tracking",
    "gcc-O3": f"gcc -O3 {_DWARF} -fno-var-tracking",
    "gcc-frames": "gcc -O2 -fno-omit-frame-pointer",
    "gcc-Os": "gcc -Os",
    "clang-O2": f"{CLANG} -O2 {_DWARF}",
    "clang-lto": f"{CLANG} -O2 -flto",
}
# In a PIE, llvm-bolt counts nothing inside the interpreter.
_FLAGS = f"{NO_PIE} {RELOCS} -Wl,--build-id,-z,noseparate-code,-z,max-page-size=4096"
_CHOICE = re.compile(r"^#if LATER\n(?P<v2>.*?)^(?:#else\n(?P<v1>.*?)^)?#endif\n", re.MULTILINE | re.DOTALL)


def build(version: str, name: str, bolt: Bolt) -> None:
    binary = FOLDER / f"{version}-{name}"
    with tempfile.TemporaryDirectory() as scratch:
        for source in (FOLDER / "src").iterdir():
            Path(scratch, source.name).write_text(_CHOICE.sub(rf"\g<{version}>", source.read_text()))
        sources = sorted(path.name for path in Path(scratch).glob("*.c"))
        command = [*f"{COMPILERS[name]} {_FLAGS} -o {binary.name}".split(), f"-ffile-prefix-map={scratch}=.", *sources]
        subprocess.run(command, cwd=scratch, check=True)
        shutil.copy(Path(scratch, binary.name), binary)

        fdata, profile = Path(scratch, "counts.fdata"), Path(scratch, "counts.yaml")
        fdata.write_text(_instrumented_run(binary, bolt))
        bolt.convert(binary, fdata, profile)
        for path in (fdata, profile):
            Path(f"{binary}{path.suffix}.xz").write_bytes(lzma.compress(path.read_bytes()))


def main() -> None:
    bolt = Bolt()
    for version in ("v1", "v2"):
        for name in COMPILERS:
            build(version, name, bolt)


if __name__ == "__main__":
    main()
