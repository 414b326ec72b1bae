"""Records llvm-bolt's verdicts on the fixtures' fdata, and on made-up records that probe its rules.

python -m tools.fdata_fixtures
"""

import json
import random
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import boltprof
from boltprof.binary import Function, program_of
from tools.fixtures import FIXTURES, PROGRAMS, Program
from tools.oracle import Bolt, Verdicts

_PROBES = ("probes", "bolted-probes", "named-probes", "sample-probes")


def profiles(program: Program) -> list[str]:
    """The files in the program's folder, and the kinds of probes, on which verdicts are recorded."""
    others = [name.removesuffix(".yaml") + ".fdata" for name in program.other_profiles]
    files = [f"{program.name}.fdata", *[f"{program.name}.sample.fdata"] * program.sampled, *others]
    return [*(name for name in files if (FIXTURES / program.folder / name).exists()), *_PROBES]


def text(program: Program, profile: str, seed: int = 0) -> str:
    binary = program.binary(FIXTURES)
    if profile not in _PROBES:
        return (binary.parent / profile).read_text()
    chance = random.Random(f"{program.folder} {program.name} {profile} {seed}")
    return "".join(_probes(boltprof.open_binary(binary), profile, program.other_names, chance))


def _probes(binary: boltprof.Binary, kind: str, other_names: tuple[str, ...], chance: random.Random) -> Iterator[str]:
    """One record for each name, so that a verdict tells about that record. Many are a few bytes from a real one."""
    yield {"bolted-probes": "boltedcollection\n", "sample-probes": "no_lbr\n"}.get(kind, "")
    for function in (Function(program_of(binary), index) for index in range(len(program_of(binary).table))):
        names = [function.name]
        if kind == "named-probes":
            names = [name.removeprefix("PG") for name in function.names if chance.random() < 0.7]
            names += [re.sub(r"(\.(?:llvm|lto_priv|constprop)\.)", r"\g<1>9", name) for name in function.names]
        for name in dict.fromkeys(names):
            source, target = _offsets(function, chance)
            if kind == "sample-probes":
                yield f"1 {name} {source:x} 3\n"
            elif kind == "named-probes" and chance.random() < 0.5:
                yield f"1 {name} 0 1 {name} 0 0 {chance.randrange(100)}\n"
            else:
                place = f"1 {name} {target:x}" if chance.random() < 0.8 else "0 [unknown] 0"
                yield f"1 {name} {source:x} {place} 0 {chance.randrange(100)}\n"
    if kind == "named-probes":
        yield from (f"0 [unknown] 0 1 {name} 0 0 7\n" for name in other_names)


def _offsets(function: boltprof.Function, chance: random.Random) -> tuple[int, int]:
    if not function.blocks:
        return 0, 0
    block = chance.choice(function.blocks)
    source = chance.choice([block.address, *(block.address + block.size - back for back in (1, 2, 2, 2, 3, 4, 5, 6))])
    near = block.successors if block.successors and chance.random() < 0.7 else None
    target = chance.choice(near) if near else chance.choice(function.blocks).address
    target += chance.choice([0, 0, 0, 0, 0, -1, -2, 1, 3])
    return max(source - function.address, 0), max(target - function.address, 0)


def ask(bolt: Bolt, program: Program, fdata: str) -> Verdicts:
    with tempfile.NamedTemporaryFile("w", suffix=".fdata") as file:
        file.write(fdata)
        file.flush()
        return bolt.verdicts(program.binary(FIXTURES), Path(file.name))


def _answers(program: Program) -> Path:
    return program.answers(FIXTURES) / f"fdata-on-{program.name}.jsonl"


def record(program: Program, bolt: Bolt) -> None:
    """A line for each profile. The checksum tells when made-up records are no longer those that llvm-bolt saw."""
    with _answers(program).open("w") as answers:
        for profile in profiles(program):
            fdata = text(program, profile)
            found = json.loads(ask(bolt, program, fdata).to_json())
            print(json.dumps({"profile": profile, "crc32": zlib.crc32(fdata.encode()), **found}), file=answers)


def recorded(program: Program, profile: str) -> tuple[str, Verdicts]:
    """A profile's text, and what llvm-bolt said about it."""
    fdata = text(program, profile)
    for line in _answers(program).read_text().splitlines():
        answer = json.loads(line)
        if (answer["profile"], answer["crc32"]) == (profile, zlib.crc32(fdata.encode())):
            return fdata, Verdicts.from_json(line)
    raise LookupError(f"no answer is recorded for this {profile}: run python -m tools.fdata_fixtures")


def main() -> None:
    for program in PROGRAMS:
        record(program, Bolt())


if __name__ == "__main__":
    main()
