"""A record store's outcome, with the reasons for its verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from boltprof._support.plurals import and_more
from boltprof.binary.placing import Fault, Fit
from boltprof.diagnostics import Diagnostic, about
from boltprof.matching.counts import Counts
from boltprof.matching.listing import Listing
from boltprof.matching.outcome import Outcome
from boltprof.matching.records.counts import attach, calls_to
from boltprof.matching.records.listing import listing
from boltprof.matching.records.pairing import RecordPairing
from boltprof.matching.records.renames import RecordRenames
from boltprof.matching.summary import MatchedBy, Verdict
from boltprof.names.bolt import common_name
from boltprof.names.demangling import demangle
from boltprof.profile import RecordStore

if TYPE_CHECKING:
    from boltprof.matching.costs import CostFinder

_FAULTS = {
    Fault.OUTSIDE: "lies beyond the function's {size:#x} bytes",
    Fault.MID_BLOCK: "ends inside a block",
    Fault.NOT_A_BRANCH: "starts where nothing branches",
    Fault.NO_EDGE: "is no edge",
    Fault.MID_INSTRUCTION: "lies inside an instruction",
}


class RecordOutcome(Outcome):
    profile: RecordStore

    def __init__(self, pairing: RecordPairing) -> None:
        super().__init__(
            pairing.profile, pairing.program, pairing.links, pairing.code, pairing.entry_of, pairing.function_of
        )
        self.pairing, self._renames = pairing, RecordRenames(pairing, self.fits)
        for entry, function in enumerate(self.target):
            if function is not None:
                fit = pairing.fit_of[function]
                self._judge(entry, function, fit.obstacle, not fit.misfits if fit.nblocks else None)
                if fit.fault and not fit.misfits:
                    self.astray.append(entry)

    def entry_diagnostics(self) -> Iterator[Diagnostic]:
        weights = self.profile.weights
        weight, total = sum(weights[entry] for entry in self.astray), sum(weights)
        if weight and 100 * weight >= total:
            text = (
                f"the samples seem to be of another build: {100 * weight // total}% of them are in functions, led by "
                f"{self._name(self.heaviest_first(self.astray)[0])}, where some lie inside an instruction or past the "
                "end; llvm-bolt would use them all the same, so repair them with --old-binary, or record again"
            )
            yield about("samples-astray", self.profile.path, text)

    def counts(self, entry: int) -> Counts:
        return attach(self.pairing, entry, self.verdict[entry])

    def _calls_to(self, entries: set[int], function: int | None) -> Iterator[tuple[int, int]]:
        return (call for entry in entries for call in calls_to(self.pairing, entry, function))

    def listing(self, entry: int) -> Listing:
        return listing(self.pairing, entry)

    def has_addresses(self, entry: int) -> bool:
        return self.usable[entry] if self.profile.is_sample else super().has_addresses(entry)

    def cost_finder(self) -> "CostFinder":
        from boltprof.matching.records.costs import RecordCosts

        return RecordCosts(self.pairing)

    def samples(self, function: int, entries: Sequence[int]) -> Iterator[tuple[int, int]]:
        rows = self.profile.branches
        for entry, offset in self.pairing.claim(function)[1]:
            yield from ((offset + rows.source_offset[row], rows.counts[row]) for row in self.profile.leaving(entry))

    def matched_by(self, entry: int) -> MatchedBy | None:
        if self.target[entry] is None:
            return None
        return "name" if self.target[entry] == self.links.function_of[entry] else "lto-name"

    def _bolt_counts(self) -> tuple[Counter[Verdict], Counter[Verdict], int]:
        pairing, profile = self.pairing, self.profile
        functions: Counter[Verdict] = Counter()
        samples: Counter[Verdict] = Counter()
        weights, named = profile.weights, pairing.links.holder_of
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
        return functions, samples, 0 if profile.is_sample else self.target.count(None) + profile.outside_names

    def reasons(self, entry: int) -> tuple[str, ...]:
        function = self.target[entry]
        if function is None:
            return self._why_unmatched(entry)
        fit = self.pairing.fit_of[function]
        found = [self._why_misfit(function, fit)] if fit.fault else []
        if fit.misfits and (moved := self._renames.for_misfit(entry, function)):
            found.insert(0, moved)
        return (*found, *self._remarks(entry, fit.obstacle))

    def _why_misfit(self, function: int, fit: Fit) -> str:
        if patch := self.program.patches.of(function):
            return patch.reason
        rows = self.profile.branches
        fault = _FAULTS[Fault(fit.fault)].format(size=self.table.size(function))
        if self.profile.is_sample:
            return f"recorded on other code: the sample at {rows.source_offset[fit.row]:#x} {fault}"
        target = f"{rows.target_offset[fit.row]:#x}"
        if rows.target[fit.row] != rows.source[fit.row]:
            target = self._name(rows.target[fit.row])
        return f"the record from {rows.source_offset[fit.row]:#x} to {target} {fault}{and_more(fit.misfits)}"

    def _why_unmatched(self, entry: int) -> tuple[str, ...]:
        pairing = self.pairing
        name, function = pairing.profile.raw_name(entry), pairing.links.function_of[entry]
        if function is None:
            group = pairing.links.lto_groups.get(common_name(name) or b"")
            if group and group.functions:
                plain = "no such symbol, and no free function of its LTO name fits its records"
            else:
                plain = self._why_no_symbol(name)
            renamed = self._renames.for_missing(entry)
            return (renamed, plain) if renamed else (plain,)
        if not pairing.links.own_name[entry]:
            inside = demangle(pairing.table.primary_name(function))
            return (f"only a label or an entry point of {inside}: its counts are dropped",)
        taken = self._name(pairing.entry_of[function])
        if pairing.links.holder_of[function] == entry:
            return (f"its records do not fit, and its function went to {taken}: its counts are dropped",)
        return (f"folded with {taken}: its counts are dropped",)

    def _name(self, number: int) -> str:
        return demangle(self.profile.name(number))
