"""Takes each profile of a collection to its binary, with one pair in memory at a time."""

import gc
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from boltprof._support.threads import Progress
from boltprof.errors import InputError
from boltprof.many.binaries import FoundBinary, binaries_in
from boltprof.many.leftovers import Leftover, failed
from boltprof.many.pairing import Pairer, Partner
from boltprof.many.profiles import FoundProfile, FoundRecording, profiles_in

if TYPE_CHECKING:
    from boltprof.perf_io.recording import Recording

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
    recorded_on: "Callable[[Recording, Sequence[FoundBinary]], Sequence[FoundBinary]] | None" = None,
) -> Remainder:
    """An InputError of `work` costs only its pair, and one of `use` ends the loop, as does a side with nothing on it.

    `progress` counts the binaries that have had a profile, for an archive does not tell how many profiles will come.
    `recorded_on` gives the binaries that a recording was made on, if they are not `binaries`.
    """
    leftovers: list[Leftover] = []
    taken: set[str] = set()
    entries = 0

    def visit(profile: FoundProfile) -> None:
        nonlocal entries
        store = profile.store
        try:
            if (ran := profile.recorded) and not recorded_on:
                partner: Partner | str = Partner(ran.binary, ran.program, "build-id" if ran.has_id else "name")
            else:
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

    def each_profile() -> Iterator[FoundProfile | Leftover]:
        for each in profiles_in(profiles):
            if isinstance(each, FoundRecording):
                yield from _shared_out(each, recorded_on(each.recording, found) if recorded_on else found)
            else:
                yield each
            del each  # before the next is read

    with binaries_in(binaries) as (found, not_binaries):
        if not found:
            raise _nothing_in(binaries, "executable or shared library", not_binaries)
        pairer = Pairer(found)
        for each in each_profile():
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


def _shared_out(found: FoundRecording, binaries: Sequence[FoundBinary]) -> Iterator[FoundProfile | Leftover]:
    """Among other profiles, a recording of other binaries is left over as any of them would be."""
    from boltprof.many.recordings import profiles_of

    for each in profiles_of(found, binaries):
        if not isinstance(each, InputError):
            yield each
        elif found.name and each.path == found.recording.path:
            yield failed(each)._replace(kind="profile")
        else:
            yield failed(each, found.recording.path)


def _nothing_in(path: str, what: str, leftovers: list[Leftover]) -> InputError:
    hint = f" ({leftovers[0].path}: {leftovers[0].reason})" if leftovers else ""
    return InputError(path, f"it holds no {what}{hint}", "check the path; the profiles come first, then the binaries")
