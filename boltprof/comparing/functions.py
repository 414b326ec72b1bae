"""Compares two profiles function by function, with no binary."""

from collections.abc import Callable, Hashable, Iterator
from typing import Literal, NamedTuple, cast

from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.formats import GivenProfile, store_of
from boltprof.names.bolt import as_text, is_local, lookup_name, stem
from boltprof.profile import Store
from boltprof.profile.history import known_build_id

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


_ABSENT = _Side(None, 0, frozenset())
_Sides = dict[bytes, _Side]


def diff(a: GivenProfile, b: GivenProfile) -> Diff:
    """Compare two profiles, YAML or fdata, each given loaded or by path. Raises InputError for an unusable file."""
    if a == b == "-":
        raise InputError("<stdin>", "both profiles would come from standard input", "give a file for one of them")
    first, second = store_of(a), store_of(b)
    one, other = first.header, second.header
    is_mixed, have_code = first.describes_code != second.describes_code, first.describes_code and second.describes_code
    compared = have_code and (one.hash_func, one.dfs_order) == (other.hash_func, other.dfs_order)
    pairs = list(_pair(_sides(first, compared, is_mixed), _sides(second, compared, is_mixed)))

    notes = [("weights-unlike", text) for text in _unlike_weights(first, second, is_mixed)]
    if have_code and not compared:
        notes.append(("code-not-compared", "code is not compared: the profiles differ in hash function or block order"))
    elif compared and any(_differ(*pair) for pair in pairs):
        if (build_id := known_build_id(one.build_id)) and build_id == known_build_id(other.build_id):
            compared = False
            text = "code is not compared: the profiles are of one build, but their producers hash it unalike"
            notes.append(("code-not-compared", text))
        elif ("aggregator" in one.origin) != ("aggregator" in other.origin):
            text = "only one profile is from perf2bolt, which can give unchanged code another hash"
            notes.append(("other-producer", text))
    warnings = [*first.diagnostics, *second.diagnostics, *(about(code, second.path, text) for code, text in notes)]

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
    return Diff(similarity, total_a, total_b, compared, tuple(functions), tuple(dict.fromkeys(warnings)))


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
        key = lookup_name(name)
        earlier = sides.get(key, _ABSENT)
        hashes = earlier.hashes
        if with_hashes and profile.hashes[entry] and profile.nblocks[entry]:
            hashes |= {profile.hashes[entry]}
        sides[key] = _Side(earlier.name or as_text(name), earlier.weight + weight, hashes)
    return sides


def _pair(first: _Sides, second: _Sides) -> Iterator[tuple[_Side, _Side]]:
    """By name, and then by ever looser keys, each of which must leave one candidate on either side."""
    for name in [name for name in first if name in second]:
        yield first.pop(name), second.pop(name)
    keys: tuple[Callable[[bytes, _Side], Hashable], ...] = (
        lambda name, side: (stem(name), _source_file(name)),
        lambda name, side: (stem(name), side.hashes),
        lambda name, side: stem(name),
    )
    for key in keys:
        candidates = _unique(second, key)
        for found, name in _unique(first, key).items():
            if found in candidates:
                yield first.pop(name), second.pop(candidates[found])
    yield from ((side, _ABSENT) for side in first.values())
    yield from ((_ABSENT, side) for side in second.values())


def _source_file(name: bytes) -> bytes:
    """FILE of `symbol/FILE/N`."""
    return name.partition(b"/")[2].rpartition(b"/")[0] if is_local(name) else b""


def _unique(sides: _Sides, key: Callable[[bytes, _Side], Hashable]) -> dict[Hashable, bytes]:
    groups: dict[Hashable, list[bytes]] = {}
    for name, side in sides.items():
        groups.setdefault(key(name, side), []).append(name)
    return {found: names[0] for found, names in groups.items() if len(names) == 1}


def _differ(old: _Side, new: _Side) -> bool:
    return bool(old.hashes and new.hashes) and old.hashes.isdisjoint(new.hashes)


def _status(old: _Side, new: _Side, hashes_compared: bool) -> Status:
    if old.name is None:
        return "appeared"
    if new.name is None:
        return "vanished"
    return "changed" if hashes_compared and _differ(old, new) else "common"
