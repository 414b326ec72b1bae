"""Writes the decoders' tables. Needs a C++ compiler and LLVM's headers (Debian's llvm-22-dev)."""

import argparse
from pathlib import Path

from tools.tables import aarch64, riscv, x86
from tools.tables.llvm import Llvm, is_installed

GENERATED = Path(__file__).parents[2] / "boltprof/_native/generated"
ARCHITECTURES = {
    "x86": (x86.TRIPLE, x86.generate),
    "aarch64": (aarch64.TRIPLE, aarch64.generate),
    "riscv": (riscv.TRIPLE, riscv.generate),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.tables", description=__doc__)
    parser.add_argument("--llvm", type=int, default=22, metavar="VERSION", help="LLVM's major version (default: 22)")
    parser.add_argument("--output", type=Path, default=GENERATED, metavar="DIRECTORY")
    parser.add_argument("--only", choices=list(ARCHITECTURES), help="one architecture")
    arguments = parser.parse_args()
    if not is_installed(arguments.llvm):
        parser.error(f"install a C++ compiler and llvm-{arguments.llvm}-dev")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for triple, generate in [ARCHITECTURES[arguments.only]] if arguments.only else ARCHITECTURES.values():
        for name, text in generate(Llvm(arguments.llvm, triple)).items():
            (arguments.output / name).write_text(text)


if __name__ == "__main__":
    main()
