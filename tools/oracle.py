"""Asks llvm-bolt what it makes of a binary and a profile.

    python -m tools.oracle verdicts BINARY PROFILE      the verdicts and summary figures, as JSON
    python -m tools.oracle listing BINARY OUTPUT.yaml   every block of every function, as a `sample` profile

Nothing here imports boltprof: an oracle that shared code with it could share its mistakes.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

RELEASE = 22

_TITLE = re.compile(r'Binary Function "(.*?)(?:\(\*\d+\))?" after (.*) \{')
_FIELD = re.compile(r"  (\w[\w ]*?) *: (.*)")
_BLOCK = re.compile(r"(\S+) \(\d+ instructions, align")
_INSTRUCTION = re.compile(r"    ([0-9a-f]{8}): \t(?!!CFI)(.*)")
_SITE = re.compile(r"(^|\s)(call\w?\t|jmp\w?\t\*)|^(bl|blr|br|jalr?)\t|^jr\t(?!(\S*\()?(ra|t0)\b)|# TAILCALL")
_NEIGHBOURS = re.compile(r"  (Successors|Landing Pads): (.*)")
_FIGURES = {
    "profiled": r"(\d+) out of \d+ functions in the binary",
    "functions": r"\d+ out of (\d+) functions in the binary",
    "non_simple": r"(\d+) functions? with profile could not be optimized",
    "stale": r"(\d+) \([\d.]+% of all profiled\) functions? ha\w+ invalid",
    "stale_samples": r"(\d+) out of \d+ samples in the binary",
    "samples": r"\d+ out of (\d+) samples in the binary",
    "ignored": r"profile for (\d+) objects was ignored",
}


class OracleError(Exception):
    """llvm-bolt failed, or gave no answer."""


@dataclass
class PrintedBlock:
    label: str
    is_entry: bool = False
    sites: list[int] = field(default_factory=list)  # offsets of calls, tail calls and indirect jumps
    successors: list[str] = field(default_factory=list)
    landing_pads: list[str] = field(default_factory=list)


@dataclass
class Printed:
    """One function as llvm-bolt prints it."""

    name: str
    fields: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    instruction_offsets: list[int] = field(default_factory=list)
    blocks: list[PrintedBlock] = field(default_factory=list)

    @property
    def address(self) -> int:
        return int(self.fields["Address"], 16)

    @property
    def simple(self) -> bool:
        return self.fields["IsSimple"] == "1"


@dataclass(frozen=True)
class Verdicts:
    """llvm-bolt's view of a profile at the moment it is attached.

    An entry in neither `functions` nor `unmatched` was paired with a function that has no CFG.
    A figure that llvm-bolt does not print is 0: it gives `samples` only when something is stale.
    """

    functions: dict[int, str]  # address: valid, stale or non-simple
    unmatched: list[str]
    summary: dict[str, int]

    def to_json(self) -> str:
        functions = {hex(address): verdict for address, verdict in sorted(self.functions.items())}
        return json.dumps({**asdict(self), "functions": functions}, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Verdicts":
        data = json.loads(text)
        functions = {int(address, 16): verdict for address, verdict in data["functions"].items()}
        return cls(functions, data["unmatched"], data["summary"])


@dataclass(frozen=True)
class Bolt:
    """One release of llvm-bolt, under the name that Debian gives it."""

    release: int = RELEASE

    @property
    def command(self) -> str:
        return f"llvm-bolt-{self.release}"

    def run(self, binary: Path, *flags: str | Path) -> tuple[list[Printed], str]:
        """Returns the functions that llvm-bolt printed, and its messages.

        It runs in the binary's folder, so that a profile it writes names the binary without a path.
        """
        words = [str(flag.resolve()) if isinstance(flag, Path) else flag for flag in flags]
        if "-o" not in words:
            words += ["-o", "/dev/null"]
        messages: list[str] = []
        with (
            tempfile.TemporaryFile("w+", errors="surrogateescape") as errors,
            subprocess.Popen(
                [self.command, binary.name, *words],
                cwd=binary.parent,
                stdout=subprocess.PIPE,
                stderr=errors,
                errors="surrogateescape",
            ) as process,
        ):
            assert process.stdout is not None
            functions = list(_read_functions(process.stdout, messages))
            status = process.wait()
            errors.seek(0)
            log = "".join(messages) + errors.read()
        if status:
            raise OracleError(f"{self.command} failed on {binary} with status {status}:\n{log[-1500:]}")
        return functions, log

    def verdicts(self, binary: Path, profile: Path, *flags: str) -> Verdicts:
        printed, log = self.run(binary, "-data", profile, "-v=1", "--print-profile", *flags)
        functions = {}
        for function in printed:
            if "Exec Count" in function.fields:
                fit = "valid" if function.fields["Profile Acc"] == "100.0%" else "stale"
                functions[function.address] = fit if function.simple else "non-simple"
        found = {name: re.search(pattern, log) for name, pattern in _FIGURES.items()}
        if not found["functions"]:
            raise OracleError(f"{self.command} printed no summary for {profile}")
        summary = {name: int(match[1]) if match else 0 for name, match in found.items()}
        return Verdicts(functions, re.findall(r"profile ignored for function (.*)", log), summary)

    def convert(self, binary: Path, profile: Path, output: Path, *flags: str) -> list[Printed]:
        """Writes `profile` as YAML."""
        return self.run(binary, "-data", profile, "-w", output, *flags)[0]

    def write_listing(self, binary: Path, output: Path, *, dfs: bool = False) -> list[Printed]:
        """Writes a profile that lists every block of every function, and returns those functions.

        llvm-bolt writes only the blocks that have a count, so each instruction gets a sample. No code runs.
        """
        disassembled, _ = self.run(binary, "--lite=0", "--print-disasm")
        printed = self._write_sampled(binary, disassembled, output, dfs)
        # A veneer without a symbol is found after disassembly, so it is printed only now.
        known = {function.address for function in disassembled}
        if veneers := [function for function in printed if function.address not in known]:
            return self._write_sampled(binary, disassembled + veneers, output, dfs)
        return printed

    def _write_sampled(self, binary: Path, functions: list[Printed], output: Path, dfs: bool) -> list[Printed]:
        with tempfile.NamedTemporaryFile("w", suffix=".fdata", errors="surrogateescape") as samples:
            samples.write("no_lbr\n")
            for function in functions:
                name = fdata_name(function.name)
                samples.writelines(f"1 {name} {offset:x} 1\n" for offset in function.instruction_offsets)
            samples.flush()
            order = ["--profile-use-dfs"] if dfs else []
            return self.convert(binary, Path(samples.name), output, "--lite=0", "--print-profile", *order)


def fdata_name(name: str) -> str:
    """A function's name as fdata spells it: escaped, and without the prefix that BOLT gives a label such as `.L1`."""
    return re.sub(r"([ \\])", r"\\\1", re.sub(r"^PG\.", ".", name))


def _read_functions(lines: Iterator[str], messages: list[str]) -> Iterator[Printed]:
    """Parses llvm-bolt's standard output; the BOLT-INFO lines and their like go to `messages`."""
    for line in lines:
        if title := _TITLE.match(line):
            yield _read_function(title[1], lines)
        elif line.startswith("BOLT-"):
            messages.append(line)


def _read_function(name: str, lines: Iterator[str]) -> Printed:
    function = Printed(name)
    for line in lines:
        if line.startswith("}"):
            break
        if pair := _FIELD.match(line):
            function.fields[pair[1]] = pair[2]
            if pair[1] == "All names":
                function.names.append(pair[2])
        elif next(reversed(function.fields), None) == "All names":
            function.names.append(line.strip())
    function.names = function.names or [name]
    _read_body(function, lines)
    return function


def _read_body(function: Printed, lines: Iterator[str]) -> None:
    block = PrintedBlock("")  # takes what is printed before a CFG exists
    for line in lines:
        if instruction := _INSTRUCTION.match(line):
            function.instruction_offsets.append(int(instruction[1], 16))
            if _SITE.search(instruction[2]):
                # The printed offsets add up re-encoded sizes; the annotation has the offset in the input.
                exact = re.search(r"# Offset: (\d+)", instruction[2])
                block.sites.append(int(exact[1]) if exact else int(instruction[1], 16))
        elif title := _BLOCK.match(line):
            block = PrintedBlock(title[1])
            function.blocks.append(block)
        elif neighbours := _NEIGHBOURS.match(line):
            labels = re.sub(r" \(.*?\)", "", neighbours[2]).strip().split(", ")
            (block.successors if neighbours[1] == "Successors" else block.landing_pads).extend(labels)
        elif line.startswith(("  Entry Point", "  Secondary Entry Point")):
            block.is_entry = True
        elif line.startswith("End of Function"):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", choices=["verdicts", "listing"])
    parser.add_argument("binary", type=Path)
    parser.add_argument("profile", type=Path, help="read for `verdicts`, written for `listing`")
    parser.add_argument("--release", type=int, default=RELEASE, help="run llvm-bolt-RELEASE")
    parser.add_argument("--dfs", action="store_true", help="list blocks in depth-first order")
    arguments = parser.parse_args()
    bolt = Bolt(arguments.release)
    try:
        if arguments.question == "verdicts":
            sys.stdout.write(bolt.verdicts(arguments.binary, arguments.profile).to_json())
        else:
            functions = bolt.write_listing(arguments.binary, arguments.profile, dfs=arguments.dfs)
            print(f"{arguments.profile}: {len(functions)} functions")
    except (OracleError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
