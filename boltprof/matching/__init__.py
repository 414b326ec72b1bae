"""Pairs a profile's entries with a binary's functions, and judges each pair as llvm-bolt 22 does."""

from boltprof.matching.blocks.outcome import BlockOutcome
from boltprof.matching.entries import MatchedFunction, entry_of
from boltprof.matching.outcome import Outcome
from boltprof.matching.placing import in_blocks, place
from boltprof.matching.views import Match, match, outcome_of

__all__ = [
    "BlockOutcome",
    "Match",
    "MatchedFunction",
    "Outcome",
    "entry_of",
    "in_blocks",
    "match",
    "outcome_of",
    "place",
]
