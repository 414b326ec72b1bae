"""The ways in which the programs that write profiles see one and the same code. The table is `core/releases.h`."""

from typing import NamedTuple

from boltprof._native._core import RELEASES


class Traits(NamedTuple):
    release: int
    writable: bool
    lacks_extern: bool  # it refuses the YAML key
    lacks_inline_trees: bool  # it refuses these, and the pseudo probes that came with them
    old_scheme_only: bool  # it always orders blocks depth first, and hashes with std::hash
    needs_own_scan: bool


TRAITS = {number: Traits(number, *map(bool, traits)) for number, *traits in RELEASES}
"""By release, newest first."""

BOLT_VERSIONS = tuple(sorted(release for release, traits in TRAITS.items() if traits.writable))
"""The releases that a profile can be written for."""


class Dialect(NamedTuple):
    """A release of BOLT, and whether it ran in strict mode, as perf2bolt does on a binary with relocations."""

    release: int = max(TRAITS)
    strict: bool = False


CURRENT = Dialect()
"""What the newest llvm-bolt sees, and so what every verdict rests on."""


def check_bolt_version(bolt_version: int) -> int:
    if bolt_version not in BOLT_VERSIONS:
        raise ValueError(f"bolt_version must be {' or '.join(map(str, BOLT_VERSIONS))}, not {bolt_version!r}")
    return int(bolt_version)


def releases_for(dfs_order: bool, hash_func: str) -> list[int]:
    """The releases that can have written a profile with this hash scheme, newest first."""
    is_old = dfs_order and hash_func == "std-hash"
    return [release for release, traits in TRAITS.items() if is_old or not traits.old_scheme_only]
