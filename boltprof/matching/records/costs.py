"""The costs of a record store's entries."""

from collections.abc import Sequence

from boltprof.binary.placing import claim_columns
from boltprof.matching.costs import UNKNOWN_CALLEE, CostColumns, CostFinder, column
from boltprof.matching.records.counts import named_callee
from boltprof.matching.records.pairing import RecordPairing


class RecordCosts(CostFinder):
    def __init__(self, pairing: RecordPairing) -> None:
        self._pairing = pairing
        callees = [named_callee(pairing, number) for number in range(len(pairing.profile.by_entry.name_start) - 1)]
        rank = {name: at for at, name in enumerate(sorted({b"", *(callee.name for callee in callees)}))}
        functions = (UNKNOWN_CALLEE if callee.function is None else callee.function for callee in callees)
        self._by_name = column(functions), column(rank[callee.name] for callee in callees)

    def entered(self, function: int, entry: int) -> int:
        return sum(self._pairing.profile.exec_count(part) for part, _ in self._pairing.claim(function)[1])

    def find(self, functions: Sequence[int], entries: Sequence[int], derivations: bytes) -> CostColumns:
        pairing, records, rows = self._pairing, self._pairing.profile, self._pairing.profile.branches
        columns = *claim_columns(records, list(map(pairing.claim, functions))), rows.counts, rows.mispredicted
        return pairing.code.scanned().record_costs(derivations, columns, records.bolted, self._by_name)
