"""The bytes that a Profile or a Match holds, and what its ids would cost in other containers."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple

from boltprof.formats import store_of
from boltprof.matching import Match
from boltprof.memory.census import Census
from boltprof.profile import Profile
from boltprof.profile.id_map import IdIndex

_PARTS = ("profile", "binary", "code", "match")

_POINTER_BYTES = 8
_DENSE_MAP_BUCKET_BYTES = 16  # a 32-bit key, padding and a pointer
_DENSE_MAP_FEWEST_BUCKETS = 64


class FootprintRow(NamedTuple):
    """The heap that one structure holds."""

    part: str  # "profile", "binary", "code" or "match"
    name: str
    bytes: int


class IdMapFootprint(NamedTuple):
    """The id map's shape and size, beside the same ids in other containers."""

    entries: int
    highest_id: int | None
    sparsity: float  # the share of the ids up to the highest that are unused
    capacity: int
    load: float
    mean_probe: float  # slots examined to find an id that is present
    longest_probe: int
    bytes: int  # of the slots
    vector_bytes: int  # computed: a pointer for every id up to the highest
    dense_map_bytes: int  # computed: LLVM's DenseMap from id to pointer
    dict_bytes: int  # measured on a real dict, with its integers


class Footprint(NamedTuple):
    """Where the bytes go. `footprint()` makes one."""

    rows: tuple[FootprintRow, ...]
    total_bytes: int  # the sum of the rows
    mapped_bytes: int  # files mapped into memory, which are not heap
    peak_resident_bytes: int  # of the whole process, so far
    id_map: IdMapFootprint


def footprint(subject: Profile | Match | str | os.PathLike[str]) -> Footprint:
    """Measure what a profile, or a match with its profile and binary, holds now. A path is loaded as a profile."""
    if not isinstance(subject, Profile | Match | str | os.PathLike):
        raise TypeError(f"expected a Profile, a Match or a path, not {type(subject).__name__}")
    profile = store_of(subject.profile if isinstance(subject, Match) else subject)
    peak, census = _peak_resident_bytes(), Census()  # first, because counting takes memory too
    for name, part in (("id map", profile.ids), *profile.parts(), ("Python objects", profile)):
        census.add("profile", name, part)
    if isinstance(subject, Match):
        census.add("binary", "Python objects", subject.binary)
        census.add("match", "pairs and verdicts", subject)

    found = (FootprintRow(part, name, size) for (part, name), size in census.rows.items() if size)
    rows = tuple(sorted(found, key=lambda row: (_PARTS.index(row.part), -row.bytes)))
    return Footprint(rows, sum(row.bytes for row in rows), census.mapped_bytes, peak, _measure_ids(profile.ids))


def _measure_ids(ids: IdIndex) -> IdMapFootprint:
    statistics = ids.statistics()
    highest = max(ids, default=None)
    span = 0 if highest is None else highest + 1
    as_dict = Census()
    as_dict.add("", "", dict(ids.items()))
    return IdMapFootprint(
        entries=len(ids),
        highest_id=highest,
        sparsity=(span - len(ids)) / max(span, 1),
        capacity=statistics.capacity,
        load=len(ids) / max(statistics.capacity, 1),
        mean_probe=statistics.mean_probes,
        longest_probe=statistics.longest_probe,
        bytes=statistics.slot_bytes,
        vector_bytes=span * _POINTER_BYTES,
        dense_map_bytes=_dense_map_buckets(len(ids)) * _DENSE_MAP_BUCKET_BYTES,
        dict_bytes=as_dict.rows.total(),
    )


def _dense_map_buckets(entries: int) -> int:
    """After that many insertions: the smallest power of two that stays under 3/4 full."""
    return max(_DENSE_MAP_FEWEST_BUCKETS, 1 << (entries * 4 // 3).bit_length()) if entries else 0


def _peak_resident_bytes() -> int:
    # On Linux, getrusage also counts the program that this process was before its exec, such as a large parent.
    with suppress(OSError), open("/proc/self/status", "rb") as status:
        for line in status:
            if line.startswith(b"VmHWM:"):
                return int(line.split()[1]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
