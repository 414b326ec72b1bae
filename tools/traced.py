"""Rebuilds fixtures/traced: both versions of the demo program for AArch64, with the profiles of real runs.

    python -m tools.traced

qemu logs every instruction that the program executes, and each step from one block to another becomes an fdata record.
Needs qemu-user, GCC for AArch64 and llvm-bolt.
"""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tools.fixtures import ARM_GCC, FIXTURES, NO_PIE, RELOCS, SMALL
from tools.oracle import Bolt

FOLDER = FIXTURES / "traced"
_WIDTH = 4
_OUTSIDE = "0 [unknown] 0"
_LINE = re.compile(r"^(?:\w+ <(?P<label>.+)>:| *(?P<address>\w+):\t(?P<mnemonic>\S+)(?:.*?(?P<target>\w+) <)?)", re.M)
_BRANCH = re.compile(r"b|br|b\..*|[ct]bn?z")


class Instruction(NamedTuple):
    function: str
    offset: int
    mnemonic: str
    target: int | None = None

    @property
    def place(self) -> str:
        return f"1 {self.function} {self.offset:x}"


def disassemble(binary: Path, bolt: Bolt) -> dict[int, Instruction]:
    """By address, under llvm-bolt's names for the functions."""
    names = {function.address: function.name for function in bolt.run(binary, "--lite=0", "--print-disasm")[0]}
    listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", binary], text=True)
    code, name, start = {}, "", 0
    for line in _LINE.finditer(listing):
        if line["label"]:
            start = int(line[0].split()[0], 16)
            name = names.get(start, line["label"].replace("@plt", "@PLT"))
        else:
            address, target = int(line["address"], 16), int(line["target"], 16) if line["target"] else None
            code[address] = Instruction(name, address - start, line["mnemonic"], target)
    return code


def trace(binary: Path, first: int, last: int) -> list[int]:
    """The addresses that a run executes, of those from `first` to `last`."""
    with tempfile.NamedTemporaryFile("r") as log:
        logging = ["-singlestep", "-d", "exec,nochain", "-dfilter", f"{first:#x}..{last:#x}", "-D", log.name]
        subprocess.check_output(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *logging, binary])
        return [int(line.split("/")[1], 16) for line in log]


def records(code: Mapping[int, Instruction], executed: Iterable[int]) -> list[str]:
    """What instrumentation would write: branches, fall-throughs and calls, but no returns."""
    steps = Counter(pairwise(executed))
    starts = {at + _WIDTH for at, instruction in code.items() if _BRANCH.fullmatch(instruction.mnemonic)}
    starts |= {each.target for each in code.values() if each.target and _BRANCH.fullmatch(each.mnemonic)}
    starts |= {
        to for at, to in steps if _BRANCH.fullmatch(code[at].mnemonic) and code[at].function == code[to].function
    }
    counts: Counter[str] = Counter()
    for (at, to), count in steps.items():
        source, target = code[at], code[to]
        if target.function == ".plt":
            continue  # lazy binding
        if source.mnemonic == "ret" or source.function.endswith(("@PLT", ".plt")):
            if not target.offset:
                counts[f"{_OUTSIDE} {target.place}"] += count
            elif to in starts:  # a return to a call that ends its block
                counts[f"{code[to - _WIDTH].place} {target.place}"] += count
        elif to in starts or not target.offset:
            counts[f"{source.place} {target.place}"] += count
    return [f"{step} 0 {count}\n" for step, count in sorted(counts.items())]


def build(version: int, bolt: Bolt) -> None:
    binary = FOLDER / f"v{version}"
    flags = ["-O2", *NO_PIE.split(), RELOCS, SMALL, f"-DVERSION={version}"]
    subprocess.run([ARM_GCC, *flags, "words.c", "-o", binary], cwd=FIXTURES / "demo", check=True)
    code = disassemble(binary, bolt)
    fdata = binary.with_suffix(".fdata")
    fdata.write_text("".join(records(code, trace(binary, min(code), max(code)))))
    bolt.convert(binary, fdata, binary.with_suffix(".yaml"))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for version in (1, 2):
        build(version, Bolt())


if __name__ == "__main__":
    main()
