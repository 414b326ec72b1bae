"""`match_all()`: every profile of a collection on its binary, and the totals."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from boltprof._support.threads import Progress
from boltprof.binary import Binary
from boltprof.errors import InputError
from boltprof.files.paths import input_path
from boltprof.many.leftovers import Leftover
from boltprof.many.loop import Remainder, for_each_pair
from boltprof.many.pairing import PairedBy, Partner
from boltprof.many.profiles import FoundProfile
from boltprof.matching import Match, outcome_of, place
from boltprof.matching.options import Options
from boltprof.matching.summary import VERDICTS, BoltFigures, Summary, VerdictTally, usable_percent
from boltprof.profile import Profile


class Pair(NamedTuple):
    """A profile and its binary, by their paths, and the summary of their match."""

    profile: str
    binary: str
    paired_by: PairedBy
    rank: int
    """Among the profiles of this binary: 1 has the largest trusted share, and then the largest coverage."""
    refused: bool
    """Whether llvm-bolt would stop at the binary."""
    summary: Summary


class Matches(NamedTuple):
    """What `match_all()` found."""

    pairs: tuple[Pair, ...]
    """In the order in which the profiles were read."""
    leftovers: tuple[Leftover, ...]
    summary: Summary
    """Of all profiles: one without a binary is unmatched. A paired binary's code counts once, as rank 1 covers it."""


def match_all(
    profiles: str | os.PathLike[str],
    binaries: str | os.PathLike[str],
    *,
    each: Callable[[Match], object] | None = None,
    keep_going: bool = False,
    profile_ignore_hash: bool = False,
    match_profile_with_function_hash: bool = False,
    match_with_call_graph: bool = False,
    name_similarity_function_matching_threshold: int = 0,
    progress: Progress | None = None,
) -> Matches:
    """Pair the profiles of a folder, an archive or a file with the binaries of another, and match each pair.

    `each(match)` is called for every pair, and only the summary is kept. A damaged file raises InputError, or with
    `keep_going` becomes a leftover that no total counts. The other options are those of `match()`.
    """
    options = Options(
        profile_ignore_hash,
        match_profile_with_function_hash,
        match_with_call_graph,
        name_similarity_function_matching_threshold,
    )
    options.check()
    pairs: list[Pair] = []

    def work(profile: FoundProfile, partner: Partner) -> tuple[Match, PairedBy]:
        outcome = place(profile.store, partner.program, options)
        return Match(outcome, Profile(profile.store), Binary(partner.program)), partner.paired_by

    def use(found: tuple[Match, PairedBy]) -> None:
        result, paired_by = found
        refused = bool(outcome_of(result).refusals)
        pairs.append(Pair(result.profile.path, result.binary.path, paired_by, 1, refused, result.summary))
        if each:
            each(result)

    remainder = for_each_pair(input_path(profiles), input_path(binaries), work, use, progress)
    for leftover in remainder.leftovers:
        if leftover.kind == "failed" and not keep_going:
            raise InputError(leftover.path, leftover.reason, "keep_going=True gives the other pairs")
    ranked = _ranked(pairs)
    return Matches(ranked, remainder.leftovers, _total(ranked, remainder))


def _ranked(pairs: list[Pair]) -> tuple[Pair, ...]:
    def merit(at: int) -> tuple[Fraction, int, int]:
        summary = pairs[at].summary
        return Fraction(summary.trusted_weight, summary.weight or 1), summary.covered_bytes, summary.weight

    ranked, seen = list(pairs), Counter[str]()
    for at in sorted(range(len(pairs)), key=merit, reverse=True):
        seen[pairs[at].binary] += 1
        ranked[at] = pairs[at]._replace(rank=seen[pairs[at].binary])
    return tuple(ranked)


def _total(pairs: Sequence[Pair], remainder: Remainder) -> Summary:
    parts = [pair.summary for pair in pairs]
    tallies = {verdict: [part.verdicts[verdict] for part in parts] for verdict in VERDICTS}
    unpaired = VerdictTally(remainder.unpaired_entries, sum(each.weight for each in remainder.leftovers), 0)
    tallies["unmatched"].append(unpaired)
    verdicts = {verdict: VerdictTally(*_sums(rows, len(unpaired))) for verdict, rows in tallies.items()}
    entries, weight, usable = _sums(list(verdicts.values()), len(unpaired))
    best = [pair.summary for pair in pairs if pair.rank == 1]
    covered, code = _sums([(part.covered_bytes, part.code_bytes) for part in best], 2)
    agreements = {part.build_ids_agree for part in parts}
    return Summary(
        usable_percent=usable_percent(usable, weight),
        entries=entries,
        usable_entries=sum(part.usable_entries for part in parts),
        weight=weight,
        usable_weight=usable,
        build_ids_agree=False if False in agreements else True if agreements == {True} else None,
        verdicts=verdicts,
        llvm_bolt=BoltFigures(*_sums([part.llvm_bolt for part in parts], len(BoltFigures._fields))),
        trusted_weight=sum(part.trusted_weight for part in parts),
        coverage_percent=usable_percent(covered, code),
        covered_bytes=covered,
        code_bytes=code,
    )


def _sums(rows: Sequence[Sequence[int]], width: int) -> list[int]:
    return [sum(row[column] for row in rows) for column in range(width)]
