"""How earlier releases of LLVM number and name the opcodes of release 22. `core/cfg/dialect.c` reads the result.

    python -m tools.tables.releases      needs a C++ compiler, llvm-16-dev, llvm-19-dev and llvm-22-dev

Release 22 gives a few encodings of each opcode, and each earlier release decodes the same bytes.
"""

import argparse
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from tools.tables import aarch64, aarch64_forms, c_data, x86
from tools.tables.llvm import Llvm, is_installed
from tools.tables.x86_encodings import Prefixes, contexts
from tools.tables.x86_forms import MODRMS
from tools.tables.x86_recipes import IMMEDIATE, MEMORY_TAIL

GENERATED = Path(__file__).parents[2] / "boltprof/_native/generated"
CURRENT, NAMING, NUMBERING = 22, 19, 16
_SAMPLES = 8  # for each opcode

Samples = dict[int, list[bytes]]


class Answers(NamedTuple):
    """What one release makes of some encodings."""

    release: str
    names: list[str]
    opcodes: dict[bytes, tuple[int, int]]  # the opcode and its size, for the encodings that decode


def _x86_samples(llvm: Llvm) -> Samples:
    def tails(modrms: tuple[int, ...], opcode_last: bool) -> list[bytes]:
        operands = [bytes([modrm]) + (MEMORY_TAIL if modrm < 0xC0 else b"") for modrm in modrms]
        pairs = ((bytes([byte]), rest) for byte in range(256) for rest in operands)
        return [((rest + byte if opcode_last else byte + rest) + IMMEDIATE).ljust(size, b"\0") for byte, rest in pairs]

    size = 2 + len(MEMORY_TAIL) + len(IMMEDIATE)
    legacy, amd, vector = tails(MODRMS, False), tails(MODRMS, True), tails(MODRMS[:8] + MODRMS[8::8], False)
    samples: Samples = {}
    for context in contexts():
        head = context.head()
        if not head or context.encoding == "rex2" or (context.is_vector and context.prefixes != Prefixes()):
            continue
        tried = vector if context.is_vector else amd if context.is_3dnow else legacy
        answers = array("I", llvm.scan(head, b"".join(tried), size))
        for answer in sorted(set(answers) - {0}):
            samples.setdefault(answer & 0xFFFF, []).append(head + tried[answers.index(answer)][: answer >> 16])
    return {opcode: sorted(found, key=len)[:_SAMPLES] for opcode, found in samples.items()}


def _aarch64_samples(llvm: Llvm) -> Samples:
    forms = aarch64_forms.Survey(llvm).forms
    return {form.opcode: [int(word).to_bytes(4, "little") for word in form.examples[:_SAMPLES]] for form in forms}


ARCHITECTURES: dict[str, tuple[str, Callable[[Llvm], Samples]]] = {
    "x86": (x86.TRIPLE, _x86_samples),
    "aarch64": (aarch64.TRIPLE, _aarch64_samples),
}


def _sample(architecture: str) -> tuple[Answers, Samples]:
    triple, find_samples = ARCHITECTURES[architecture]
    llvm = Llvm(CURRENT, triple)
    return Answers(llvm.release, [opcode.name for opcode in llvm.opcodes], {}), find_samples(llvm)


def _decode(version: int, architecture: str, samples: Samples) -> Answers:
    llvm = Llvm(version, ARCHITECTURES[architecture][0])
    decoded = ((code, llvm.decode(code)) for codes in samples.values() for code in codes)
    opcodes = {code: (found.opcode, found.size) for code, found in decoded if found}
    return Answers(llvm.release, [opcode.name for opcode in llvm.opcodes], opcodes)


def counterparts(names: list[str], samples: Samples, earlier: Answers) -> dict[int, int]:
    """The earlier release's opcode for each of ours that it has. Where encodings disagree, a namesake comes first.

    An opcode that no bytes decode to goes by its name: BOLT gives some of those to the branches that it rewrites.
    """
    numbers = {name: number for number, name in enumerate(earlier.names)}
    found = {}
    for opcode, name in enumerate(names):
        answers = ((earlier.opcodes.get(code, (0, 0)), len(code)) for code in samples.get(opcode, ()))
        votes = Counter(theirs for (theirs, size), our_size in answers if size == our_size)
        if name in numbers and (not votes or numbers[name] in votes):
            found[opcode] = numbers[name]
        elif votes:
            found[opcode] = votes.most_common(1)[0][0]
    return found


def _runs(numbers: dict[int, int]) -> Iterator[str]:
    """Consecutive opcodes mostly stay so: a run is our first, their first and its length."""
    runs: list[list[int]] = []
    for ours, theirs in numbers.items():
        if runs and ours - runs[-1][0] == theirs - runs[-1][1] == runs[-1][2]:
            runs[-1][2] += 1
        else:
            runs.append([ours, theirs, 1])
    return map(c_data.braces, runs)


def generate(architecture: str) -> str:
    """The text of the architecture's file."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:  # a process for each release
        current, samples = pool.submit(_sample, architecture).result()
        naming = pool.submit(_decode, NAMING, architecture, samples).result()
        numbering = pool.submit(_decode, NUMBERING, architecture, samples).result()
    renames = (
        c_data.braces([ours, f'"{naming.names[theirs]}"'])
        for ours, theirs in counterparts(current.names, samples, naming).items()
        if naming.names[theirs] != current.names[ours]
    )
    numbers = counterparts(current.names, samples, numbering)
    names, runs = f"{architecture}_names_{NAMING}", f"{architecture}_numbers_{NUMBERING}"
    tables = [f"{{{NAMING},BP_LENGTH({names}),{names},NULL}}", f"{{{NUMBERING},BP_LENGTH({runs}),NULL,{runs}}}", "{0}"]
    parts = [
        c_data.array(f"bp_renamed_opcode {names}[]", renames),
        c_data.array(f"bp_renumbered_opcodes {runs}[]", _runs(numbers)),
        c_data.array("bp_old_opcodes old_opcodes[]", tables),
    ]
    subject = f"What the bytes of each {architecture} opcode are to LLVM {naming.release} and {numbering.release}."
    return c_data.generated_file(subject, current.release, parts).replace("tools.tables`", "tools.tables.releases`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=list(ARCHITECTURES), help="one architecture")
    parser.add_argument("--output", type=Path, default=GENERATED, metavar="DIRECTORY")
    arguments = parser.parse_args()
    for version in (CURRENT, NAMING, NUMBERING):
        if not is_installed(version):
            sys.exit(f"install a C++ compiler and llvm-{version}-dev")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for architecture in [arguments.only] if arguments.only else ARCHITECTURES:
        (arguments.output / f"{architecture}_releases.inc").write_text(generate(architecture))


if __name__ == "__main__":
    main()
