"""Finds where the code of a function went when only a thin wrapper still has its name."""

from collections.abc import Callable
from itertools import islice

from boltprof.profile import BlockStore
from boltprof.repairing.function_pairs.outlines import Outlines

_LEAST_BLOCKS = 8
_THIN = 3  # a wrapper has this many times fewer blocks than ran in the old function
_LEAST_WORK = 32  # edges for each call
_MOST_DEPTH = 3
_MOST_CALLEES = 32  # at each depth
_LEAST_LIKENESS = 0.15


def is_busy(profile: BlockStore, entry: int) -> bool:
    """The wrapper loses its own counts, which is worth it only if each call did much more work than a wrapper does."""
    return profile.weights[entry] >= _LEAST_WORK * max(profile.columns.entry_exec[entry], 1)


def is_thin(outlines: Outlines, entry: int, nblocks: int) -> bool:
    return nblocks > 0 and outlines.old_block_count(entry) >= max(_THIN * nblocks, _LEAST_BLOCKS)


def find_body(outlines: Outlines, entry: int, wrapper: int, is_free: Callable[[int], bool]) -> int | None:
    """Of the free functions below the wrapper, the one most like the entry, if it is more so than the wrapper."""
    below, level = {wrapper}, [wrapper]
    for _ in range(_MOST_DEPTH):
        callees = (callee for function in level for callee in sorted(outlines.callees(function)))
        level = list(islice((callee for callee in callees if callee not in below and is_free(callee)), _MOST_CALLEES))
        below.update(level)
    outlines.survey(below)
    roomy = sorted(function for function in below if not is_thin(outlines, entry, outlines.shape(function)[1]))
    body = max(roomy, key=lambda function: outlines.likeness(entry, function), default=None)
    if body is None or outlines.likeness(entry, body) < max(_LEAST_LIKENESS, outlines.likeness(entry, wrapper)):
        return None
    return body
