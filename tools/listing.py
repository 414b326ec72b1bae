"""llvm-bolt's account of every function that has a CFG, in the form that is recorded and compared."""

import json
import re
from pathlib import Path
from typing import NamedTuple, TypedDict

from elftools.elf.elffile import ELFFile

from tools.oracle import Bolt, OracleError, Printed


class ListedBlock(NamedTuple):
    bid: int
    insns: int
    hash: int


class ListedFunction(NamedTuple):
    name: str
    fid: int
    hash: int
    nblocks: int
    blocks: list[ListedBlock]


class Listing(NamedTuple):
    """The YAML of `Bolt.write_listing`."""

    dfs_order: bool
    functions: list[ListedFunction]


class Facts(TypedDict):
    """What llvm-bolt prints about a function but does not write to a profile. Blocks are numbered by address."""

    names: list[str]
    address: int
    size: int
    simple: bool
    entries: list[int]
    successors: list[list[int]]
    landing_pads: list[list[int]]
    sites: list[int]


class Survey(NamedTuple):
    """All that is recorded about one binary."""

    listing: Listing
    dfs_listing: Listing | None
    facts: list[Facts]


def read_listing(path: Path) -> Listing:
    """Reads only the layout that llvm-bolt writes: a YAML library would take minutes on a large program."""
    head, *entries = path.read_text(errors="surrogateescape").split("\n  - name:")
    functions = []
    for entry in entries:
        name, _, rest = entry.partition("\n")
        own, *blocks = (_numbers(part) for part in rest.split("\n      - "))
        listed = [ListedBlock(block["bid"], block["insns"], block.get("hash", 0)) for block in blocks]
        functions.append(ListedFunction(_unquote(name.strip()), own["fid"], own["hash"], own["nblocks"], listed))
    return Listing(re.search(r"dfs-order: +false", head) is None, functions)


def _numbers(text: str) -> dict[str, int]:
    return {key: int(value, 0) for key, value in re.findall(r"^ *(\w+): +(\d\w*)$", text, re.MULTILINE)}


def _unquote(scalar: str) -> str:
    if scalar.startswith("'"):
        return scalar[1:-1].replace("''", "'")
    return str(json.loads(scalar)) if scalar.startswith('"') else scalar


def _survey_files(folder: Path, name: str) -> tuple[Path, Path, Path]:
    return folder / f"{name}.blocks.yaml", folder / f"{name}.dfs.yaml", folder / f"{name}.functions.json"


def can_order_depth_first(binary: Path) -> bool:
    """llvm-bolt crashes when it is asked to on RISC-V."""
    with binary.open("rb") as file:
        return str(ELFFile(file)["e_machine"]) != "EM_RISCV"


def record_survey(bolt: Bolt, binary: Path, folder: Path) -> None:
    listing, dfs_listing, facts = _survey_files(folder, binary.name)
    printed = bolt.write_listing(binary, listing)
    if not printed:
        raise OracleError(f"{bolt.command} built no CFG in {binary}")
    if can_order_depth_first(binary):
        bolt.convert(binary, listing, dfs_listing, "--lite=0", "--profile-use-dfs")
    rows = (json.dumps(_facts(function), separators=(",", ":")) for function in printed)
    facts.write_text("[\n" + ",\n".join(rows) + "\n]\n")


def read_survey(folder: Path, name: str) -> Survey:
    listing, dfs_listing, facts = _survey_files(folder, name)
    depth_first = read_listing(dfs_listing) if dfs_listing.exists() else None
    return Survey(read_listing(listing), depth_first, json.loads(facts.read_text()))


def _facts(function: Printed) -> Facts:
    number = {block.label: index for index, block in enumerate(function.blocks)}
    return Facts(
        names=function.names,
        address=function.address,
        size=int(function.fields["Size"], 16),
        simple=function.simple,
        entries=[number[block.label] for block in function.blocks if block.is_entry],
        successors=[[number[label] for label in block.successors] for block in function.blocks],
        landing_pads=[[number[label] for label in block.landing_pads] for block in function.blocks],
        sites=[offset for block in function.blocks for offset in block.sites],
    )
