"""Decides from their headers whether profiles may be added up, and makes the header of the sum."""

from collections import Counter

from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError
from boltprof.profile.history import (
    History,
    history_of,
    history_of_sum,
    known_build_id,
    origins,
    same_build,
    with_history,
)
from boltprof.profile.rows import Header
from boltprof.profile.store import Store

RENUMBERED = "ids by name"
"""In the origin of a sum whose ids are no longer the build's, so that a later merge does not trust them."""

ONTO_ONE_BUILD = "name the build to merge onto with --binary, and each input is repaired onto it first"
_APART = "merge each kind on its own"
_FLAGS = ("lbr", "sample", "memevent")


class Headers:
    def __init__(self) -> None:
        self._traits: dict[str, tuple[str, str]] = {}  # each with the first input that showed it
        self._first: Header | None = None
        self._flags: set[str] = set()
        self._origins: set[str] = set()
        self._histories: Counter[History] = Counter()  # with the weight that has each
        self._eventless: str | None = None  # a sample profile that names no event
        self._binary_name = self._build_id = self._events = ""

    @property
    def is_renumbered(self) -> bool:
        return RENUMBERED in self._origins

    def check_counts(self, profile: Store) -> None:
        """Refuses a profile that counts something else than those before it, which no repair can help."""
        header = profile.header
        if len(profile) or header.flags:
            self._agree(profile, "kind", "holds samples" if profile.is_sample else "holds branch counts", _APART)
        # The event's name decides how llvm-bolt scales samples. To branch counts it is only a label.
        if header.events:
            events = f"counts the event {header.events!r}"
            self._agree(profile, "events", events, "merge the profiles of each event on their own")
        elif profile.is_sample:  # as merge-fdata writes a sum
            self._eventless = self._eventless or profile.path

    def add(self, profile: Store, weight: int) -> None:
        """Refuses a profile that describes code in other terms than those before it."""
        header = profile.header
        self._agree(profile, "format", f"is {profile.format.replace('yaml', 'YAML')}", ONTO_ONE_BUILD)
        where = "an optimised binary (boltedcollection)" if profile.bolted else "an original binary"
        self._agree(profile, "binary", f"was recorded on {where}", ONTO_ONE_BUILD)
        if build_id := known_build_id(header.build_id):
            known = known_build_id(self._build_id)
            is_known = known is not None and same_build(known, build_id)
            self._build_id = min(self._build_id, build_id) if is_known else build_id
            if not is_known:
                self._agree(profile, "build", f"is of build {build_id}", ONTO_ONE_BUILD)
        order = "depth-first" if header.dfs_order else "layout"
        self._agree(profile, "hashes", f"has {header.hash_func} hashes in {order} order", ONTO_ONE_BUILD)

        # Nothing here depends on which input came first.
        self._first = self._first or header
        self._flags.update(header.flags)
        self._origins |= origins(header)
        self._binary_name = min(filter(None, (self._binary_name, header.binary_name)), default="")
        self._build_id = self._build_id or header.build_id
        self._histories[history_of(header)] += weight * sum(profile.weights)
        self._events = self._events or header.events

    def merged(self, *, renumbered: bool = False) -> Header:
        assert self._first is not None
        header = self._first._replace(
            binary_name=self._binary_name,
            build_id=self._build_id,
            flags=tuple(flag for flag in _FLAGS if flag in self._flags),
            origin="; ".join(sorted(self._origins | {RENUMBERED} if renumbered else self._origins)),
            events=self._events,
        )
        return with_history(header, history_of_sum(self._histories.items()))

    def diagnostics(self) -> list[Diagnostic]:
        if self._eventless is None or not self._events:
            return []
        text = f"its samples name no event, and are taken to be of {self._events!r} like the others"
        return [located("event-assumed", self._eventless, text)]

    def _agree(self, profile: Store, trait: str, described: str, advice: str) -> None:
        known, path = self._traits.setdefault(trait, (described, profile.path))
        if known != described:
            raise InputError(profile.path, f"it {described}, but {path} {known}", advice)
