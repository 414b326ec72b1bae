"""Compares two profiles function by function."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from boltprof.comparing.manglings import Instance, pair_instances
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.formats import GivenProfile, content_of, store_on
from boltprof.names.bolt import as_text, file_of, stem, symbol_of, version_of, versioned_stem, whole_name
from boltprof.names.rust import is_legacy_rust, is_v0_rust, path_of
from boltprof.profile import Store
from boltprof.profile.history import known_build_id

if TYPE_CHECKING:
    from boltprof.binary import GivenBinary
    from boltprof.comparing.overlap import Overlap

Status = Literal["common", "changed", "appeared", "vanished"]
STATUSES: tuple[Status, ...] = ("common", "changed", "appeared", "vanished")


class ComparedFunction(NamedTuple):
    """A function of either profile. Where it is absent, its name is None and its weight 0."""

    name_a: str | None
    name_b: str | None
    status: Status
    weight_a: int
    weight_b: int


class Diff(NamedTuple):
    """How profile B differs from profile A. `diff()` makes one."""

    similarity: float | None  # the sum of each function's smaller share of weight; None if a profile has no weight
    weight_a: int
    weight_b: int
    hashes_compared: bool  # if not, no function is `changed`
    functions: tuple[ComparedFunction, ...]  # those whose share moved most come first
    warnings: tuple[str, ...]
    overlap: Overlap | None = None  # None without a binary

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return cast("tuple[Diagnostic, ...]", self.warnings)

    def __repr__(self) -> str:
        return f"<Diff of {len(self.functions)} functions, similarity {self.similarity}>"


class _Side(NamedTuple):
    """The entries of one name in one profile."""

    name: str | None
    weight: int
    hashes: frozenset[int]
    entry: int  # the first


_ABSENT = _Side(None, 0, frozenset(), -1)
_Sides = dict[bytes, _Side]
_Pairs = Iterator[tuple[_Side, _Side]]
_Key = Callable[[bytes, _Side], Hashable]


def diff(a: GivenProfile, b: GivenProfile, *, binary: GivenBinary | None = None) -> Diff:
    """Compare two profiles, YAML or fdata, each given loaded or by path. Raises InputError for an unusable file.

    With a binary, the result also tells how well A stands in for B inside its functions.
    """
    if a == b == "-":
        raise InputError("<stdin>", "both profiles would come from standard input", "give a file for one of them")
    contents = content_of(a), content_of(b)
    program = None
    if binary is not None:
        from boltprof.binary import Binary, program_of

        program = program_of(binary)
    first, second = (store_on(each, program) for each in contents)
    one, other = first.header, second.header
    is_mixed, have_code = first.describes_code != second.describes_code, first.describes_code and second.describes_code
    compared = have_code and (one.hash_func, one.dfs_order) == (other.hash_func, other.dfs_order)
    build_id = known_build_id(one.build_id)
    is_one_build = bool(build_id) and build_id == known_build_id(other.build_id)
    sides = _sides(first, compared, is_mixed), _sides(second, compared, is_mixed)
    pairs = [(sides[0].pop(name), sides[1].pop(name)) for name in list(sides[0]) if name in sides[1]]
    if is_one_build:
        pairs += _pair_spellings(*sides)
    else:
        pairs += _pair_stems(*sides)
        pairs += _pair_manglings(*sides, first, second)
        pairs += [(old, new) for new, old in _pair_manglings(sides[1], sides[0], second, first)]
    pairs += [(side, _ABSENT) for side in sides[0].values()] + [(_ABSENT, side) for side in sides[1].values()]

    notes = [("weights-unlike", text) for text in _unlike_weights(first, second, is_mixed)]
    if have_code and not compared:
        notes.append(("code-not-compared", "code is not compared: the profiles differ in hash function or block order"))
    elif compared and any(_differ(*pair) for pair in pairs):
        if is_one_build:
            compared = False
            text = "code is not compared: the profiles are of one build, but their producers hash it unalike"
            notes.append(("code-not-compared", text))
        elif ("aggregator" in one.origin) != ("aggregator" in other.origin):
            text = "only one profile is from perf2bolt, which can give unchanged code another hash"
            notes.append(("other-producer", text))
    warnings = [*first.diagnostics, *second.diagnostics, *(about(code, second.path, text) for code, text in notes)]

    overlap = None
    if program is not None:
        from boltprof.comparing.overlap import overlap_on

        overlap, on_binary = overlap_on(Binary(program), first, second)
        warnings += on_binary

    functions = [
        ComparedFunction(old.name, new.name, _status(old, new, compared), old.weight, new.weight)
        for old, new in pairs
        if old.weight or new.weight or _ABSENT not in (old, new)
    ]
    total_a, total_b = sum(each.weight_a for each in functions), sum(each.weight_b for each in functions)
    # Shares are compared as whole numbers over a common denominator, so that a scaled profile gives exactly 1.
    functions.sort(key=lambda each: -abs(each.weight_b * (total_a or 1) - each.weight_a * (total_b or 1)))
    shared = sum(min(each.weight_a * total_b, each.weight_b * total_a) for each in functions)
    similarity = shared / (total_a * total_b) if total_a and total_b else None
    return Diff(similarity, total_a, total_b, compared, tuple(functions), tuple(dict.fromkeys(warnings)), overlap)


def _unlike_weights(a: Store, b: Store, is_mixed: bool) -> Iterator[str]:
    if a.is_sample != b.is_sample:
        yield "one profile counts samples and the other branches, so shares differ even for the same run"
    elif a.is_sample and is_mixed:
        yield "llvm-bolt scales samples when it writes YAML, so shares can differ from those of the same run's fdata"
    elif a.is_sample and a.header.events and b.header.events and a.header.events != b.header.events:
        yield f"the profiles sample different events, {' and '.join(sorted((a.header.events, b.header.events)))}"


def _sides(profile: Store, with_hashes: bool, is_mixed: bool) -> _Sides:
    sides: _Sides = {}
    for entry, weight in enumerate(profile.inner_weights if is_mixed else profile.weights):
        name = profile.raw_name(entry)
        key = whole_name(name)
        earlier = sides.get(key, _ABSENT)
        hashes = earlier.hashes
        if with_hashes and profile.hashes[entry] and profile.nblocks[entry]:
            hashes |= {profile.hashes[entry]}
        sides[key] = _Side(
            earlier.name or as_text(name),
            earlier.weight + weight,
            hashes,
            entry if earlier is _ABSENT else earlier.entry,
        )
    return sides


def _pair_spellings(first: _Sides, second: _Sides) -> _Pairs:
    """Within one build, a function's name can only gain or lose its source file."""
    candidates = _groups(second, lambda name, _: symbol_of(name))
    for symbol, (name, *others) in _groups(first, lambda name, _: symbol_of(name)).items():
        found = candidates.get(symbol, [])
        if not others and len(found) == 1 and bool(file_of(name)) != bool(file_of(found[0])):
            yield first.pop(name), second.pop(found[0])


def _pair_stems(first: _Sides, second: _Sides) -> _Pairs:
    """By ever looser keys, each of which must leave one candidate on either side."""
    keys: tuple[_Key, ...] = (
        lambda name, side: (versioned_stem(name), file_of(name)),
        lambda name, side: (_lasting_name(name), file_of(name)),
        lambda name, side: (_lasting_name(name), side.hashes),
        lambda name, side: _lasting_name(name),
    )
    for key in keys:
        yield from _pair_unique(first, second, key)


def _lasting_name(name: bytes) -> bytes:
    """A version that is not the default exists beside the others, so it is none of them."""
    version = version_of(name)
    return stem(name) + (b"" if version.startswith(b"@@") else version)


def _pair_manglings(legacy: _Sides, v0: _Sides, legacy_profile: Store, v0_profile: Store) -> _Pairs:
    if any(map(is_legacy_rust, legacy)) and any(map(is_v0_rust, v0)):
        olds = _instances(legacy, legacy_profile, is_legacy_rust)
        for old, new in pair_instances(olds, _instances(v0, v0_profile, is_v0_rust)):
            yield legacy.pop(old), v0.pop(new)


def _instances(sides: _Sides, profile: Store, is_wanted: Callable[[bytes], bool]) -> list[Instance]:
    heaviest_first = sorted(filter(is_wanted, sides), key=lambda name: -sides[name].weight)
    return [
        Instance(name, path_of(name), sides[name].hashes or profile.branch_offsets(sides[name].entry))
        for name in heaviest_first
    ]


def _pair_unique(first: _Sides, second: _Sides, key: _Key) -> _Pairs:
    candidates = _groups(second, key)
    for found, names in _groups(first, key).items():
        if len(names) == len(candidates.get(found, ())) == 1:
            yield first.pop(names[0]), second.pop(candidates[found][0])


def _groups(sides: _Sides, key: _Key) -> dict[Hashable, list[bytes]]:
    groups: dict[Hashable, list[bytes]] = {}
    for name, side in sides.items():
        groups.setdefault(key(name, side), []).append(name)
    return groups


def _differ(old: _Side, new: _Side) -> bool:
    return bool(old.hashes and new.hashes) and old.hashes.isdisjoint(new.hashes)


def _status(old: _Side, new: _Side, hashes_compared: bool) -> Status:
    if old.name is None:
        return "appeared"
    if new.name is None:
        return "vanished"
    return "changed" if hashes_compared and _differ(old, new) else "common"
