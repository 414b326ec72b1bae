"""The verdicts on an fdata profile, their reasons, and llvm-bolt's figures."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

from boltprof.binary.obstacles import DESCRIPTIONS, Obstacle
from boltprof.binary.placing import Fault, Fit
from boltprof.matching.blocks.pairing import MatchedBy
from boltprof.matching.blocks.verdicts import Verdict
from boltprof.matching.file_checks import and_more
from boltprof.matching.records.pairing import FdataPairing
from boltprof.matching.summary import BoltFigures
from boltprof.names.bolt import common_name
from boltprof.names.demangling import demangle

if TYPE_CHECKING:
    from boltprof.matching.records.renames import FdataRenames

_FAULTS = {
    Fault.OUTSIDE: "lies beyond the function's {size:#x} bytes",
    Fault.MID_BLOCK: "ends inside a block",
    Fault.NOT_A_BRANCH: "starts where nothing branches",
    Fault.NO_EDGE: "is no edge",
}


class FdataVerdicts:
    """The outcome of an fdata pairing, as lists with an item per entry. `Match` reads it as it does `Verdicts`."""

    def __init__(self, pairing: FdataPairing) -> None:
        self.pairing = pairing
        self.target = pairing.function_of
        count = len(self.target)
        self.verdict: list[Verdict] = ["unmatched"] * count
        self.fits: list[bool | None] = [None] * count
        self.usable: list[bool] = [False] * count
        for entry, function in enumerate(self.target):
            if function is None:
                continue
            fit = pairing.fit_of[function]
            self.usable[entry] = not fit.misfits
            if fit.nblocks:
                self.fits[entry] = not fit.misfits
                self.verdict[entry] = "non-simple" if fit.obstacle else "stale" if fit.misfits else "valid"
            elif fit.obstacle == Obstacle.NO_DECODER:
                self.verdict[entry] = "unchecked"
            else:
                self.verdict[entry] = "plt" if pairing.table.is_plt(function) else "non-simple"

    def function(self, entry: int) -> int | None:
        return self.target[entry]

    def matched_by(self, entry: int) -> MatchedBy | None:
        if self.target[entry] is None:
            return None
        return "name" if self.target[entry] == self.pairing.links.function_of[entry] else "lto-name"

    def owner(self, function: int) -> int | None:
        return self.pairing.entry_of.get(function)

    def bolt_figures(self) -> BoltFigures:
        pairing, profile = self.pairing, self.pairing.profile
        functions: Counter[Verdict] = Counter()
        samples: Counter[Verdict] = Counter()
        weights, named = profile._weights(), pairing.links.holder_of
        for function, entry in pairing.entry_of.items():
            if not profile.is_sample:
                functions[self.verdict[entry]] += 1
                # llvm-bolt counts the samples under a function's name, even if it then takes a namesake's records.
                samples[self.verdict[entry]] += weights[named[function]] if function in named else 0
            elif pairing.fit_of[function].nblocks:  # without blocks to land on, samples are no profile
                functions[self.verdict[entry]] += 1
        for parts in pairing.secondary.values():
            for entry, _ in parts:
                samples[self.verdict[entry]] += weights[entry]
        return BoltFigures(
            functions=len(pairing.table) - pairing.table.plt_count,
            profiled=functions["valid"] + functions["stale"],
            stale=functions["stale"],
            non_simple=functions["non-simple"],
            ignored=0 if profile.is_sample else self.target.count(None) + pairing.records.outside_names,
            samples=samples["valid"] + samples["stale"],
            stale_samples=samples["stale"],
        )

    def reasons(self, entry: int) -> tuple[str, ...]:
        """The most telling first. A valid entry has none."""
        verdict, function = self.verdict[entry], self.target[entry]
        if function is None:
            return self._why_unmatched(entry)
        fit = self.pairing.fit_of[function]
        found = [self._why_misfit(function, fit)] if fit.misfits else []
        if fit.misfits and (moved := self._renames.for_misfit(entry, function)):
            found.insert(0, moved)
        if verdict == "plt":
            found.append("a PLT stub, which llvm-bolt leaves as it is")
        elif verdict == "unchecked":
            found.append("matched by name: nothing else was checked")
        elif verdict == "non-simple":
            found.append(f"not optimized: {DESCRIPTIONS[fit.obstacle]}")
        return tuple(found)

    def _why_misfit(self, function: int, fit: Fit) -> str:
        rows = self.pairing.records.branches
        target = f"{rows.target_offset[fit.row]:#x}"
        if rows.target[fit.row] != rows.source[fit.row]:
            target = self._name(rows.target[fit.row])
        fault = _FAULTS[Fault(fit.fault)].format(size=self.pairing.table.size(function))
        return f"the record from {rows.source_offset[fit.row]:#x} to {target} {fault}{and_more(fit.misfits)}"

    def _why_unmatched(self, entry: int) -> tuple[str, ...]:
        pairing = self.pairing
        name, function = pairing.records.name(entry), pairing.links.function_of[entry]
        if function is None:
            group = pairing.links.lto_groups.get(common_name(name) or b"")
            if group and group.functions:
                plain = "no such symbol, and no free function of its LTO name fits its records"
            elif not pairing.binary._elf.decodable and name.endswith(b"@PLT"):
                plain = "PLT stubs are not read for this architecture"
            else:
                plain = "no such symbol" if pairing.table.has_symbols else "no such symbol: the binary is stripped"
            renamed = self._renames.for_missing(entry)
            return (renamed, plain) if renamed else (plain,)
        if not pairing.links.own_name[entry]:
            inside = demangle(pairing.table.primary_name(function))
            return (f"only a label or an entry point of {inside}: its counts are dropped",)
        taken = self._name(pairing.entry_of[function])
        if pairing.links.holder_of[function] == entry:
            return (f"its records do not fit, and its function went to {taken}: its counts are dropped",)
        return (f"folded with {taken}: its counts are dropped",)

    @cached_property
    def _renames(self) -> FdataRenames:
        from boltprof.matching.records.renames import FdataRenames

        return FdataRenames(self.pairing, self.fits)

    def _name(self, number: int) -> str:
        return demangle(self.pairing.records.name(number).decode("utf-8", "surrogateescape"))
