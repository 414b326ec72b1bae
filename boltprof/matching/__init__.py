"""Pairs a profile's entries with a binary's functions, and judges each pair as llvm-bolt 22 does."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

from boltprof.binary import Binary, open_binary
from boltprof.loading import load_profile
from boltprof.matching.result import Match
from boltprof.matching.stages import pair
from boltprof.matching.verdicts import Verdicts
from boltprof.profile import Profile


def match(
    profile: Profile | str | os.PathLike[str],
    binary: Binary | str | os.PathLike[str],
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Match:
    """Match a profile to a binary, each given loaded or by path. Raises InputError for a file that cannot be used.

    `progress(done, total)` is called now and then while functions are checked.
    """
    if isinstance(binary, Binary):
        profile = profile if isinstance(profile, Profile) else load_profile(profile)
    elif isinstance(profile, Profile):
        binary = open_binary(binary)
    else:
        profile, binary = _open_both(profile, binary)
    return Match(profile, binary, Verdicts(pair(profile, binary, progress)))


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
