"""Tells an entry whose code changed from one that another producer wrote for the same code."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from boltprof.binary import Code, HashScheme
from boltprof.binary.cfg import Cfg
from boltprof.diagnostics import Diagnostic, about
from boltprof.matching.blocks.verdicts import Verdicts
from boltprof.releases import CURRENT, TRAITS, Dialect, releases_for

# What a header means when it names neither, as those of release 17 and older do.
_OLD_SCHEME = HashScheme(dfs_order=True, hash_func="std-hash")
_LEAST_SHARE_WARNED_OF = 0.05
_CONVERT = "give llvm-bolt 22 the fdata instead, which has no hashes"


class Origin(NamedTuple):
    """The view of a function that an entry fits in full: hash, blocks, calls and edges."""

    dialect: Dialect
    code: Code
    function: int
    dfs_order: bool

    @property
    def cfg(self) -> Cfg:
        """As the producer built it."""
        cfg = self.code.cfg(self.function, self.dialect)
        assert cfg is not None
        return cfg

    @property
    def blocks(self) -> Sequence[int]:
        """From the entry's `bid` to a block of `cfg`."""
        return self.cfg.order(self.dfs_order)


class Producers:
    """Tries every entry that does not fit against the other dialects, a batch for each."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self._profile = profile = verdicts.pairing.profile
        self._scheme = verdicts.pairing.scheme
        self._origins: dict[int, Origin] = {}
        self._knows_a_hash = False
        self._other_blocks: set[int] = set()  # the hash fits, but not the number of blocks
        self._same_shape: set[int] = set()  # all fits but the hash
        self.is_same_build = bool(verdicts.summary.build_ids_agree) and not verdicts.program.elf.rewritten_by_bolt
        self._unknown = "old release" if self._scheme == _OLD_SCHEME else "producer"
        nblocks = profile.columns.entry_nblocks
        misfits = {
            entry: function
            for entry, (fits, function) in enumerate(zip(verdicts.fits, verdicts.target, strict=True))
            if fits is False and function is not None and nblocks[entry] and not verdicts.program.patches.of(function)
        }
        self._search(misfits)
        # A hash that nothing confirms is no evidence that the code changed.
        if not (self.is_same_build or self._scheme == _OLD_SCHEME) or self._knows_a_hash or any(verdicts.fits):
            self._same_shape.clear()

    def origin(self, entry: int) -> Origin | None:
        """For an entry that does not fit llvm-bolt 22's view of its function, the view that it does fit."""
        return self._origins.get(entry)

    def has_unknown_hash(self, entry: int) -> bool:
        """Whether all of an entry fits but its hash, which is of a producer that is not modelled."""
        return entry in self._same_shape

    def explain(self, entry: int) -> str | None:
        """The reason for a misfit that is not known to come from changed code."""
        if patch := self._verdicts.program.patches.of(self._verdicts.target[entry]):
            return patch.reason
        if entry in self._origins:
            return f"same code, hashed {_manner(self._origins[entry].dialect)}"
        if entry in self._same_shape:
            return f"same blocks, hashed by an unknown {self._unknown}"
        if not self._profile.columns.entry_nblocks[entry]:
            return "no blocks to compare: the profile's producer did not decode it"
        return None

    def diagnostics(self) -> list[Diagnostic]:
        """A line, if much of the weight is lost for no fault of the code."""
        weights, usable = self._profile.weights, self._verdicts.usable
        by_dialect: dict[Dialect | None, int] = {}
        for entry in (*self._origins, *self._same_shape):
            if not usable[entry]:
                dialect = self._origins[entry].dialect if entry in self._origins else None
                by_dialect[dialect] = by_dialect.get(dialect, 0) + weights[entry]
        lost, total = sum(by_dialect.values()), sum(weights)
        if not lost or lost < _LEAST_SHARE_WARNED_OF * total:
            return []
        share = f"{100 * lost // total}% of the weight"
        dialect = max(by_dialect, key=by_dialect.__getitem__)
        if dialect is None:
            text = f"{share} has this binary's blocks, but the hashes of an unknown {self._unknown}; {_CONVERT}"
            return [about("unknown-producer", self._profile.path, text)]
        release = min(known.release for known in by_dialect if known)
        remedy = "run llvm-bolt with --strict" if release == CURRENT.release else f"use llvm-bolt {release}"
        manner = _manner(Dialect(release, dialect.strict))
        text = f"{share} is for unchanged code, but was hashed {manner}; {remedy}, or {_CONVERT}"
        return [about("other-producer", self._profile.path, text)]

    def _search(self, misfits: dict[int, int]) -> None:
        pairing, header = self._verdicts.pairing, self._profile.header
        self._try_dialects(pairing.code, misfits)

        # Strict mode and --lite=0 decode every function, which moves the ends of some jump tables. A second scan is
        # costly, so it waits for a sign of another producer, and for an entry that other blocks would explain.
        if self._origins or self._scheme == _OLD_SCHEME or "aggregator" in header.origin:
            if not header.dfs_order:  # in address order, blocks leave no trace in the hash
                misfits = {entry: function for entry, function in misfits.items() if entry in self._other_blocks}
            self._try_dialects(pairing.program.code(), misfits)

    def _try_dialects(self, code: Code, misfits: dict[int, int]) -> None:
        has_strict_mode = self._verdicts.program.elf.has_relocations
        for release in sorted(releases_for(*self._scheme), key=lambda each: not TRAITS[each].old_scheme_only):
            alike = set() if release == CURRENT.release else self._try(code, Dialect(release), misfits)
            # What a release sees just as 22 does, it also sees alike in strict mode.
            if has_strict_mode:
                self._try(code, Dialect(release, strict=True), misfits, skipped=alike)

    def _try(self, code: Code, dialect: Dialect, misfits: dict[int, int], skipped: Container[int] = ()) -> set[int]:
        """Moves the entries that fit from `misfits` to the origins. Gives those that look as they do to release 22."""
        profile, columns = self._profile, self._profile.columns
        entries = [entry for entry in misfits if entry not in skipped]
        functions = [misfits[entry] for entry in entries]
        examined = code.examine(functions, self._scheme, columns, entries, sample=profile.is_sample, dialect=dialect)
        alike = set()
        for entry, function, found in zip(entries, functions, examined, strict=True):
            same_hash = found.hash == columns.entry_hash[entry]
            same_count = found.nblocks == columns.entry_nblocks[entry]
            self._knows_a_hash |= same_hash
            if same_hash and not same_count:
                self._other_blocks.add(entry)
            elif same_hash and found.misfit is None:
                self._origins[entry] = Origin(dialect, code, function, self._scheme.dfs_order)
                del misfits[entry]
            elif same_count and found.misfit is None:
                self._same_shape.add(entry)
            if found == self._verdicts.examination[entry]:
                alike.add(entry)
        return alike


def _manner(dialect: Dialect) -> str:
    if dialect.release == CURRENT.release:
        return "in perf2bolt's strict mode"
    return f"by release {dialect.release}" + " in strict mode" * dialect.strict
