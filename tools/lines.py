"""Rebuilds fixtures/lines: one program in each kind of DWARF, with its profiles. Needs llvm-bolt."""

import subprocess

from tools.fixtures import CLANG, FIXTURES, RELOCS, _instrumented_run
from tools.oracle import Bolt

FOLDER = FIXTURES / "lines"
COMPILERS = {
    "gcc-4-zdebug": "gcc -gdwarf-4 -Wl,--compress-debug-sections=zlib-gnu",
    "gcc-5-zlib": "gcc -gdwarf-5 -Wl,--compress-debug-sections=zlib",
    "clang-4": f"{CLANG} -gdwarf-4",
    "clang-5-zstd": f"{CLANG} -gdwarf-5 -Wl,--compress-debug-sections=zstd",
}
_FLAGS = f"-O2 -ffunction-sections {RELOCS} -Wl,--gc-sections,--build-id,-z,noseparate-code,-z,max-page-size=4096"


def main() -> None:
    bolt = Bolt()
    for name, compiler in COMPILERS.items():
        command = [*f"{compiler} {_FLAGS} main.c steps.c -o {name}".split(), f"-ffile-prefix-map={FOLDER}=."]
        subprocess.run(command, cwd=FOLDER, check=True)
        binary = FOLDER / name
        binary.with_suffix(".fdata").write_text(_instrumented_run(binary, bolt))
        bolt.convert(binary, binary.with_suffix(".fdata"), binary.with_suffix(".yaml"))


if __name__ == "__main__":
    main()
