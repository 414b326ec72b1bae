"""Pairs a profile's entries with a binary's functions, and judges each pair as llvm-bolt 22 does."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

from boltprof.binary import Binary, open_binary
from boltprof.formats import load_profile
from boltprof.matching.blocks.stages import pair
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.matching.options import Options
from boltprof.matching.views import Match
from boltprof.profile.views import Profile


def match(
    profile: Profile | str | os.PathLike[str],
    binary: Binary | str | os.PathLike[str],
    *,
    profile_ignore_hash: bool = False,
    match_profile_with_function_hash: bool = False,
    match_with_call_graph: bool = False,
    name_similarity_function_matching_threshold: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Match:
    """Match a profile to a binary, each given loaded or by path. Raises InputError for a file that cannot be used.

    The four options are llvm-bolt's flags of the same names.
    `progress(done, total)` is called now and then while functions are checked.
    """
    options = Options(
        profile_ignore_hash,
        match_profile_with_function_hash,
        match_with_call_graph,
        name_similarity_function_matching_threshold,
    )
    options.check()
    if isinstance(binary, Binary):
        profile = profile if isinstance(profile, Profile) else load_profile(profile)
    elif isinstance(profile, Profile):
        binary = open_binary(binary)
    else:
        profile, binary = _open_both(profile, binary)
    idle = _warn_of_idle_flags(options, profile, binary)
    if profile._records:
        from boltprof.matching.records.outcome import FdataVerdicts
        from boltprof.matching.records.pairing import FdataPairing

        return Match(profile, binary, FdataVerdicts(FdataPairing(profile, profile._records, binary, progress)), idle)
    return Match(profile, binary, Verdicts(pair(profile, binary, Options() if idle else options, progress)), idle)


def _warn_of_idle_flags(options: Options, profile: Profile, binary: Binary) -> tuple[str, ...]:
    flags = ", ".join(options.flags)
    if flags and profile._records:
        return (
            f"ignoring {flags}: llvm-bolt has no optional stages for fdata; use a YAML profile, which its -w writes",
        )
    if flags and not binary._elf.decodable:
        return (f"ignoring {flags}: the optional stages need the binary's code, which cannot be decoded",)
    return ()


def _open_both(profile_path: str | os.PathLike[str], binary_path: str | os.PathLike[str]) -> tuple[Profile, Binary]:
    """Read the two files side by side: both readers release the GIL. If both are bad, the profile's error is raised."""
    loaded: list[Profile | Exception] = []

    def load() -> None:
        try:
            loaded.append(load_profile(profile_path))
        except Exception as error:
            loaded.append(error)

    def wait_for_profile() -> Profile:
        loader.join()
        if isinstance(loaded[0], Exception):
            raise loaded[0] from loaded[0].__cause__
        return loaded[0]

    # A daemon, so that Ctrl-C does not wait for a large file.
    loader = threading.Thread(target=load, name="boltprof-load", daemon=True)
    loader.start()
    try:
        binary = open_binary(binary_path)
    except Exception:
        wait_for_profile()
        raise
    return wait_for_profile(), binary
