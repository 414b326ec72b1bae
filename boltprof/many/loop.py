"""Takes each profile of a collection to its binary, with one pair in memory at a time."""

import gc
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from boltprof._support.threads import Progress
from boltprof.errors import InputError
from boltprof.many.binaries import binaries_in
from boltprof.many.leftovers import Leftover, failed
from boltprof.many.pairing import Pairer, Partner
from boltprof.many.profiles import FoundProfile, profiles_in

Result = TypeVar("Result")


class Remainder(NamedTuple):
    leftovers: tuple[Leftover, ...]
    unpaired_entries: int
    """Of the profiles without a binary."""


def for_each_pair(
    profiles: str,
    binaries: str,
    work: Callable[[FoundProfile, Partner], Result],
    use: Callable[[Result], None],
    progress: Progress | None = None,
) -> Remainder:
    """An InputError of `work` costs only its pair, and one of `use` ends the loop, as does a side with nothing on it.

    `progress` counts the binaries that have had a profile, for an archive does not tell how many profiles will come.
    """
    leftovers: list[Leftover] = []
    taken: set[str] = set()
    entries = 0

    def visit(profile: FoundProfile) -> None:
        nonlocal entries
        store = profile.store
        try:
            partner = pairer.partner(profile)
            if isinstance(partner, str):
                leftovers.append(Leftover(store.path, "profile", partner, sum(store.weights)))
                entries += len(store)
                return
            taken.add(partner.binary.path)
            result = work(profile, partner)
        except InputError as error:
            leftovers.append(failed(error, store.path))
        else:
            use(result)

    with binaries_in(binaries) as (found, not_binaries):
        if not found:
            raise _nothing_in(binaries, "executable or shared library", not_binaries)
        pairer = Pairer(found)
        for each in profiles_in(profiles):
            if isinstance(each, Leftover):
                leftovers.append(each)
                continue
            visit(each)
            del each
            gc.collect()  # a match has cycles, which would hold its tables and its mapping
            if progress:
                progress(len(taken), len(found))
    if not taken and all(each.kind == "other" for each in leftovers):
        raise _nothing_in(profiles, "profile", leftovers)
    leftovers += (Leftover(each.path, "binary", "no profile is for it") for each in found if each.path not in taken)
    seen = {each.path for each in leftovers}  # one folder may be both sides
    leftovers += (each for each in not_binaries if each.path not in seen)
    return Remainder(tuple(sorted(leftovers, key=lambda each: each.path)), entries)


def _nothing_in(path: str, what: str, leftovers: list[Leftover]) -> InputError:
    hint = f" ({leftovers[0].path}: {leftovers[0].reason})" if leftovers else ""
    return InputError(path, f"it holds no {what}{hint}", "check the path; the profiles come first, then the binaries")
