"""A user's program, for strict mypy. Each `type: ignore` marks a mistake that mypy must go on finding."""

from collections.abc import Mapping
from pathlib import Path
from typing import assert_type

import boltprof as bp


def report(done: int, total: int) -> None:
    assert done <= total


def inspect(profile: bp.Profile, binary: bp.Binary) -> bp.Match:
    assert_type(profile.header, bp.Header)
    for entry in profile:
        assert_type(entry, bp.Entry)
        for recorded in entry.blocks:
            assert_type(recorded, bp.EntryBlock)
            assert_type(recorded.edges, tuple[bp.EntryEdge, ...])
            assert_type(recorded.calls, tuple[bp.EntryCall, ...])
    if function := binary.function("main"):
        assert_type(function.blocks, tuple[bp.Block, ...])

    result = bp.match(profile, binary, match_with_call_graph=True, progress=report)
    assert_type(result.summary, bp.Summary)
    assert_type(result.summary.verdicts, dict[bp.Verdict, bp.VerdictTally])
    assert_type(result.summary.llvm_bolt, bp.BoltFigures)
    assert_type(result.find("main"), list[bp.MatchedFunction | bp.Function])
    for matched in result:
        assert_type(matched.verdict, bp.Verdict)
        assert_type(result.callers(matched), dict[bp.MatchedFunction, int])
        for block in matched.blocks:
            assert_type(block, bp.MatchedBlock)
            assert_type(block.edges, tuple[bp.MatchedEdge, ...])
            assert_type(block.calls, tuple[bp.MatchedCall, ...])
    return result


def carry(demo: Path, output: Path, bolt_version: int) -> None:
    """Matches, repairs, merges and compares the demo's profiles, and writes the sum to `output` as fdata."""
    old, new = demo / "v1.yaml", bp.open_binary(demo / "v2")
    held = bp.footprint(inspect(bp.load_profile(old), new))
    assert_type(held.rows, tuple[bp.FootprintRow, ...])
    assert_type(held.id_map, bp.IdMapFootprint)

    repaired = bp.repair(old, new, bolt_version=bolt_version, progress=report)
    assert_type(repaired.functions, tuple[bp.RepairedFunction, ...])
    assert_type(repaired.summary.after, bp.Usability)
    assert_type(repaired.summary.actions, dict[bp.Action, bp.ActionTally])
    assert_type(bp.save_profile(repaired.profile, output, bolt_version=bolt_version), tuple[str, ...])

    total = bp.merge([repaired.profile, output, (str(output), 3)], bolt_version=bolt_version, progress=report)
    assert_type(total.skipped, tuple[bp.InputError, ...])
    for compared in bp.diff(old, total.profile).functions:
        assert_type(compared.status, bp.Status)
    assert_type(bp.convert(total.profile, output, to="fdata", binary=new, progress=report), tuple[str, ...])

    ids: Mapping[int, int] = bp.IdMap({7: 0})
    assert_type(ids.get(8), int | None)


def mistakes(profile: bp.Profile, binary: bp.Binary, result: bp.Match) -> None:
    bp.match(binary, profile)  # type: ignore[arg-type]
    bp.convert(profile, "out", to="json")  # type: ignore[arg-type]
    bp.load("profile.yaml")  # type: ignore[attr-defined]
    print(result.by_id(1).name)  # type: ignore[union-attr]
    print(result.summary.verdicts["fresh"])  # type: ignore[index]
