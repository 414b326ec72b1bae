"""Takes the profile or recording through one of the library's other jobs, on the scene's old build."""

from contextlib import suppress
from io import BytesIO
from itertools import pairwise

import boltprof
from boltprof import Binary, Profile
from boltprof.converting import Format, write_converted
from boltprof.formats import store_of
from boltprof.inspecting.details import details_of
from boltprof.matching import outcome_of
from boltprof.reports import function_json
from tools.fuzz.embedded.common import FOLDER, Refused, loaded, or_refused, reread, text_of, weight_of
from tools.fuzz.embedded.mutation import mutate
from tools.fuzz.embedded.scenes import parsed, patched

__all__ = ["check", "mutate"]

_UNCAPPED = 2**61  # no count of a profile that is lighter than this is cut when it is doubled


def check(data: bytes) -> None:
    given = parsed(data)
    binary = boltprof.open_binary(patched(given.scene.old, given.patches, FOLDER))
    choice, step = divmod(given.step, len(_STEPS))
    with suppress(Refused):
        _STEPS[step](loaded(given.profile, binary), binary, choice)


def _match(profile: Profile, binary: Binary, choice: int) -> None:
    result = or_refused(
        boltprof.match,
        profile,
        binary,
        match_with_call_graph=not choice & 1,
        match_profile_with_function_hash=not choice & 2,
        profile_ignore_hash=choice % 5 == 4,
        name_similarity_function_matching_threshold=choice % 3,
    )
    assert sum(each.weight for each in result) == result.summary.weight == weight_of(profile)
    assert 0 <= result.summary.usable_weight <= result.summary.weight
    for each in list(result)[choice % 3 :: 3]:
        function_json.render(details_of(outcome_of(result), each), [])


def _converted(profile: Profile, binary: Binary, to: Format, release: int = 22) -> bytes:
    stream = BytesIO()
    or_refused(write_converted, store_of(profile), stream, to, binary, release)
    return stream.getvalue()


def _convert(profile: Profile, binary: Binary, choice: int) -> None:
    release = 19 if choice % 4 == 3 else 22
    if text := _converted(profile, binary, "yaml" if profile.format == "fdata" else "fdata", release):
        other = boltprof.load_profile(BytesIO(text))
        assert other.format != profile.format
        if other.format == "yaml" and release == 22 and not store_of(profile).bolted:
            before, after = (or_refused(boltprof.match, each, binary) for each in (profile, other))
            # In lite mode, a function that is left out can change its neighbours' blocks, as with `llvm-bolt -w`.
            assert not after.summary.verdicts["stale"].entries or _functions(before) - _functions(after)


def _functions(result: boltprof.Match) -> set[int]:
    return {each.function.address for each in result if each.function}


def _callgrind(profile: Profile, binary: Binary, choice: int) -> None:
    """The costs on the lines add up to the stated total. The line after a call has the callee's cost."""
    lines = _converted(profile, binary, "callgrind").splitlines()
    own = (line for before, line in pairwise(lines) if not before.startswith(b"calls="))
    costs = [int(words[2]) for line in own if line[:1] in b"0+-*" and len(words := line.split()) > 2]
    (total,) = {int(line.split()[1]) for line in lines if line.startswith((b"summary:", b"totals:"))}
    assert sum(costs) == total or weight_of(profile) >= 2**48


def _merge(profile: Profile, binary: Binary, choice: int) -> None:
    once = or_refused(boltprof.merge, [profile]).profile
    twice = or_refused(boltprof.merge, [profile, profile]).profile
    assert text_of(twice) == text_of(boltprof.merge([(profile, 2)]).profile)
    if weight_of(once) < _UNCAPPED:
        assert weight_of(reread(twice)) == 2 * weight_of(once)


def _edit(profile: Profile, binary: Binary, choice: int) -> None:
    assert weight_of(profile.filter(lambda _: True)) == weight_of(profile)
    kept = profile.filter(lambda entry: (len(entry.name) + choice) % 3, keep_names=choice % 2 == 1)
    assert weight_of(kept) <= weight_of(profile)
    if weight_of(profile) < _UNCAPPED:
        assert weight_of(profile.scale(2)) == 2 * weight_of(profile)
    assert len(or_refused(profile.rename, lambda name: f"x{name}")) == len(profile)
    reread(kept)
    or_refused(boltprof.diff, profile, kept, binary=binary if choice % 2 else None)


def _save(profile: Profile, binary: Binary, choice: int) -> None:
    again = reread(profile)
    assert text_of(again) == text_of(profile)
    assert weight_of(again) == weight_of(profile) or weight_of(profile) >= _UNCAPPED
    if text := text_of(profile, 19):
        assert len(boltprof.load_profile(BytesIO(text))) == len(again)


def _merge_unlike(profile: Profile, binary: Binary, choice: int) -> None:
    """The order of the inputs changes no sum."""
    part = profile.filter(lambda entry: (len(entry.name) + choice) % 2).scale(0.3)
    one, other = (or_refused(boltprof.merge, inputs).profile for inputs in ([profile, part], [part, profile]))
    assert weight_of(one) == weight_of(other) and len(one) == len(other)


_STEPS = (_match, _convert, _callgrind, _merge, _edit, _save, _merge_unlike)
