"""Check, repair and edit LLVM BOLT profiles. The names exported here are the whole public API."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from boltprof._support.version import __version__
from boltprof.diagnostics import Diagnostic
from boltprof.errors import BoltprofError, InputError

# The rest is imported on first use, so that a command pays only for what it runs. A test keeps the lists in step.
_HOMES = {
    "boltprof.binary.views": ("Binary", "Block", "Function", "open_binary"),
    "boltprof.comparing.functions": ("ComparedFunction", "Diff", "Status", "diff"),
    "boltprof.comparing.overlap": ("FunctionOverlap", "Overlap"),
    "boltprof.converting": ("convert",),
    "boltprof.profile.id_map": ("IdMap",),
    "boltprof.formats": ("load_profile", "save_profile"),
    "boltprof.many.leftovers": ("Leftover",),
    "boltprof.many.matches": ("Matches", "Pair", "match_all"),
    "boltprof.matching": ("Match", "MatchedFunction", "match"),
    "boltprof.matching.counts": ("MatchedBlock", "MatchedCall", "MatchedEdge"),
    "boltprof.matching.summary": ("BoltFigures", "Summary", "Verdict", "VerdictTally"),
    "boltprof.memory.footprint": ("Footprint", "FootprintRow", "IdMapFootprint", "footprint"),
    "boltprof.merging.steps": ("Merge", "merge"),
    "boltprof.profile.views": ("Entry", "EntryBlock", "Profile"),
    "boltprof.profile.rows": ("EntryCall", "EntryEdge", "Header", "Record"),
    "boltprof.profile.samples": ("SampleAccount", "SampledFile"),
    "boltprof.repairing.result": (
        "Action",
        "ActionTally",
        "Estimate",
        "Repair",
        "RepairSummary",
        "RepairedFunction",
        "Usability",
    ),
    "boltprof.repairing.steps": ("repair",),
}

if TYPE_CHECKING:
    from boltprof.binary.views import Binary, Block, Function, open_binary
    from boltprof.comparing.functions import ComparedFunction, Diff, Status, diff
    from boltprof.comparing.overlap import FunctionOverlap, Overlap
    from boltprof.converting import convert
    from boltprof.formats import load_profile, save_profile
    from boltprof.many.leftovers import Leftover
    from boltprof.many.matches import Matches, Pair, match_all
    from boltprof.matching import Match, MatchedFunction, match
    from boltprof.matching.counts import MatchedBlock, MatchedCall, MatchedEdge
    from boltprof.matching.summary import BoltFigures, Summary, Verdict, VerdictTally
    from boltprof.memory.footprint import Footprint, FootprintRow, IdMapFootprint, footprint
    from boltprof.merging.steps import Merge, merge
    from boltprof.profile.id_map import IdMap
    from boltprof.profile.rows import EntryCall, EntryEdge, Header, Record
    from boltprof.profile.samples import SampleAccount, SampledFile
    from boltprof.profile.views import Entry, EntryBlock, Profile
    from boltprof.repairing.result import (
        Action,
        ActionTally,
        Estimate,
        Repair,
        RepairedFunction,
        RepairSummary,
        Usability,
    )
    from boltprof.repairing.steps import repair
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(_import_module(module), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)


__all__ = [
    "Action",
    "ActionTally",
    "Binary",
    "Block",
    "BoltFigures",
    "BoltprofError",
    "ComparedFunction",
    "Diagnostic",
    "Diff",
    "Entry",
    "EntryBlock",
    "EntryCall",
    "EntryEdge",
    "Estimate",
    "Footprint",
    "FootprintRow",
    "Function",
    "FunctionOverlap",
    "Header",
    "IdMap",
    "IdMapFootprint",
    "InputError",
    "Leftover",
    "Match",
    "MatchedBlock",
    "MatchedCall",
    "MatchedEdge",
    "MatchedFunction",
    "Matches",
    "Merge",
    "Overlap",
    "Pair",
    "Profile",
    "Record",
    "Repair",
    "RepairSummary",
    "RepairedFunction",
    "SampleAccount",
    "SampledFile",
    "Status",
    "Summary",
    "Usability",
    "Verdict",
    "VerdictTally",
    "__version__",
    "convert",
    "diff",
    "footprint",
    "load_profile",
    "match",
    "match_all",
    "merge",
    "open_binary",
    "repair",
    "save_profile",
]
