"""Shows how far boltprof agrees with llvm-bolt, and exits 1 when it falls short.

    python -m tools.compare BINARY            every function's CFG and hashes
    python -m tools.compare BINARY PROFILE    the verdicts on a profile

With a profile, `--listing FILE` adds the CFGs. FILE comes from `python -m tools.oracle listing`.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import boltprof
from boltprof.binary import HashScheme, program_of
from tools.listing import Facts, Listing, Survey, read_listing, read_survey, record_survey
from tools.oracle import RELEASE, Bolt, OracleError, Verdicts

# Operands that refer to data inside code, or to linker-made symbols, can spoil the strong part of a block's hash.
_FULL_HASH_SHARE = 0.999
_FULL_HASHES = "full block hashes"
_WITHOUT_STRONG_PART = 0xFFFF_0000_FFFF_FFFF


@dataclass
class Check:
    total: int = 0
    disagreements: list[str] = field(default_factory=list)


class Comparison:
    """Counts agreements under the name of each check."""

    def __init__(self) -> None:
        self.checks: dict[str, Check] = {}

    def expect(self, check: str, subject: str, bolt: object, ours: object) -> bool:
        tally = self.checks.setdefault(check, Check())
        tally.total += 1
        if bolt != ours:
            tally.disagreements.append(f"{subject}: llvm-bolt {_show(bolt)}, boltprof {_show(ours)}")
        return bolt == ours

    @property
    def passed(self) -> bool:
        """Everything agrees, but for one full block hash in a thousand. Having compared nothing is no pass."""
        return bool(self.checks) and all(
            len(check.disagreements) <= (check.total * (1 - _FULL_HASH_SHARE) if name == _FULL_HASHES else 0)
            for name, check in self.checks.items()
        )

    def report(self, show: int = 5) -> str:
        lines = []
        for name, check in self.checks.items():
            lines.append(f"{name:32}{check.total - len(check.disagreements):>9,} of {check.total:,} agree")
            lines.extend(f"    {disagreement}" for disagreement in check.disagreements[:show])
        return "\n".join(lines)


def _show(value: object) -> str:
    text = hex(value) if isinstance(value, int) and value > 0xFFFF else str(value)
    return text if len(text) <= 200 else text[:200] + " ..."


def compare_verdicts(match: boltprof.Match, theirs: Verdicts, comparison: Comparison) -> None:
    ours: dict[int, set[str]] = {}
    names: dict[int, str] = {}
    for entry in match:
        if entry.address is not None and entry.verdict != "unmatched":
            ours.setdefault(entry.address, set()).add(entry.verdict)
            names[entry.address] = entry.name
    for address in sorted(theirs.functions.keys() | ours.keys()):
        subject, verdict = f"{names.get(address, '')} at {address:#x}", "/".join(sorted(ours.get(address, ["nothing"])))
        if address in theirs.functions:
            comparison.expect("verdicts", subject, theirs.functions[address], verdict)
        else:  # llvm-bolt prints no function that lacks a CFG
            comparison.expect("verdicts without a CFG", subject, "plt" if verdict == "plt" else "non-simple", verdict)

    _compare_summary(match.summary.llvm_bolt._asdict(), theirs, comparison)
    if match.profile.format == "fdata":  # llvm-bolt counts the names that it ignores, but does not list them
        return
    # llvm-bolt may report an entry as ignored and still apply it, when another entry has its id.
    ids = Counter(entry.fid for entry in match)
    unsure = {entry.name for entry in match if ids[entry.fid] > 1}
    ignored = Counter(theirs.unmatched)
    unmatched = Counter(entry.name for entry in match if entry.verdict == "unmatched")
    for name in sorted((ignored.keys() | unmatched.keys()) - unsure):
        comparison.expect("unmatched entries", name, ignored[name], unmatched[name])


def _compare_summary(ours: dict[str, int], theirs: Verdicts, comparison: Comparison) -> None:
    printed = theirs.summary
    figures = ["functions", "ignored"]
    # Between attaching the profile and printing its summary, llvm-bolt makes some functions with fragments non-simple.
    if printed["profiled"] == sum(verdict != "non-simple" for verdict in theirs.functions.values()):
        figures += ["profiled", "non_simple", "stale"] + ["samples", "stale_samples"] * bool(printed["stale"])
    else:
        totals = [summary["profiled"] + summary["non_simple"] for summary in (printed, ours)]
        comparison.expect("summary figures", "profiled + non_simple", *totals)
    for figure in figures:
        comparison.expect("summary figures", figure, printed[figure], ours[figure])


def compare_listing(binary: boltprof.Binary, listing: Listing, comparison: Comparison) -> None:
    table, code = program_of(binary).table, program_of(binary).code()
    shapes = code.examine(range(len(table)), HashScheme(listing.dfs_order, "xxh3"))
    listed = set()
    for function in listing.functions:
        name = function.name
        link = table.find(name.encode(errors="surrogateescape"))
        comparison.expect("primary names", name, name, link and table.primary_name(link.function))
        if link is None:
            continue
        listed.add(link.function)
        comparison.expect("function ids", name, function.fid, table.fid(link.function))
        shape, cfg = shapes[link.function], code.cfg(link.function)
        comparison.expect("has a CFG", name, True, shape.has_cfg and cfg is not None)
        if cfg is None:
            continue
        comparison.expect("function hashes", name, function.hash, shape.hash)
        if not comparison.expect("nblocks", name, (function.nblocks,) * 2, (shape.nblocks, len(cfg))):
            continue
        order, hashes = cfg.order(listing.dfs_order), cfg.block_hashes()
        if not comparison.expect("numbered blocks", name, len(function.blocks), len(order)):
            continue
        for bid, insns, full_hash in function.blocks:
            block, subject = order[bid], f"{name} block {bid}"
            comparison.expect("insns", subject, insns, cfg.instruction_count(block))
            comparison.expect("block offsets", subject, full_hash & 0xFFFF, cfg.offset(block) & 0xFFFF)
            weak = [value & _WITHOUT_STRONG_PART for value in (full_hash, hashes[block])]
            comparison.expect("loose and neighbour hashes", subject, *weak)
            comparison.expect(_FULL_HASHES, subject, full_hash, hashes[block])
    for index, shape in enumerate(shapes):
        if index not in listed:
            comparison.expect("has no CFG", table.primary_name(index), "none", "a CFG" if shape.has_cfg else "none")


def compare_facts(binary: boltprof.Binary, facts: Sequence[Facts], comparison: Comparison) -> None:
    table, code = program_of(binary).table, program_of(binary).code()
    indexes = {table.address(index): index for index in range(len(table))}
    shapes = code.examine(range(len(table)), HashScheme(False, "xxh3"))
    for function in facts:
        name, index = function["names"][0], indexes.get(function["address"])
        comparison.expect("addresses", name, function["address"], None if index is None else table.address(index))
        if index is None:
            continue
        comparison.expect("all names", name, function["names"], table.names(index))
        comparison.expect("sizes", name, function["size"], table.size(index))
        comparison.expect("simple", name, function["simple"], not shapes[index].obstacle)
        cfg = code.cfg(index)
        if cfg is None:
            continue
        blocks = range(len(cfg))
        comparison.expect("entry blocks", name, function["entries"], [b for b in blocks if cfg.is_entry(b)])
        comparison.expect("edges", name, function["successors"], [list(cfg.successors(b)) for b in blocks])
        comparison.expect("landing pads", name, function["landing_pads"], [list(cfg.landing_pads(b)) for b in blocks])
        comparison.expect("call sites", name, function["sites"], [s.offset for b in blocks for s in cfg.sites(b)])


def _survey(bolt: Bolt, binary: Path) -> Survey:
    with tempfile.TemporaryDirectory() as scratch:
        record_survey(bolt, binary, Path(scratch))
        return read_survey(Path(scratch), binary.name)


def compare(bolt: Bolt, binary: Path, profile: Path | None = None, listing: Path | None = None) -> Comparison:
    comparison = Comparison()
    if profile:
        match = boltprof.match(boltprof.load_profile(profile), boltprof.open_binary(binary))
        compare_verdicts(match, bolt.verdicts(binary, profile), comparison)
    if listing:
        compare_listing(boltprof.open_binary(binary), read_listing(listing), comparison)
    elif not profile:
        survey, opened = _survey(bolt, binary), boltprof.open_binary(binary)
        compare_listing(opened, survey.listing, comparison)
        compare_facts(opened, survey.facts, comparison)
        if survey.dfs_listing:
            compare_listing(opened, survey.dfs_listing, depth_first := Comparison())
            for name in ("function hashes", "block offsets"):
                comparison.checks[f"{name}, DFS"] = depth_first.checks.get(name, Check())
    return comparison


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("profile", type=Path, nargs="?")
    parser.add_argument("--listing", type=Path, metavar="FILE", help="compare CFGs with this listing")
    parser.add_argument("--release", type=int, default=RELEASE, help="run llvm-bolt-RELEASE")
    parser.add_argument("--show", type=int, default=5, metavar="N", help="disagreements to show for each check")
    arguments = parser.parse_args()
    try:
        comparison = compare(Bolt(arguments.release), arguments.binary, arguments.profile, arguments.listing)
    except (boltprof.InputError, OracleError, OSError) as error:
        parser.exit(2, f"{error}\n")
    print(comparison.report(arguments.show))
    sys.exit(0 if comparison.passed else 1)


if __name__ == "__main__":
    main()
