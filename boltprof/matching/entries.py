"""The public view of one entry's outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING

from boltprof.binary import Function
from boltprof.binary.source_lines import first_lines
from boltprof.matching.outcome import Outcome
from boltprof.matching.summary import Verdict

if TYPE_CHECKING:
    from boltprof.matching.counts import Counts, MatchedBlock


class MatchedFunction:
    """One entry of the profile, and what became of it."""

    __slots__ = ("_blocks", "_counts", "_entry", "_outcome")

    def __init__(self, outcome: Outcome, entry: int) -> None:
        self._outcome, self._entry = outcome, entry
        self._counts: Counts | None = None
        self._blocks: tuple[MatchedBlock, ...] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MatchedFunction) and self._outcome is other._outcome and self._entry == other._entry

    def __hash__(self) -> int:
        return hash((self._outcome, self._entry))

    def __repr__(self) -> str:
        return f"<MatchedFunction {self.name!r}: {self.verdict}>"

    @property
    def name(self) -> str:
        """The entry's name, as in the profile."""
        return self._outcome.profile.name(self._entry)

    @property
    def fid(self) -> int | None:
        """The entry's id in the profile; None in fdata."""
        return fids[self._entry] if (fids := self._outcome.profile.fids) else None

    @property
    def verdict(self) -> Verdict:
        """`valid`, `stale`, `non-simple`, `plt` or `unmatched`; `unchecked` if the code cannot be decoded."""
        return self._outcome.verdict[self._entry]

    @property
    def address(self) -> int | None:
        """Where the function begins; None when unmatched."""
        function = self._outcome.function(self._entry)
        return None if function is None else self._outcome.table.address(function)

    @property
    def fits(self) -> bool | None:
        """Whether the entry agrees with the function's code; None when there is no CFG to compare it with."""
        return self._outcome.fits[self._entry]

    @property
    def usable(self) -> bool:
        """Whether the entry's weight counts towards the usable share."""
        return self._outcome.usable[self._entry]

    @property
    def matched_by(self) -> str | None:
        """What led to the function: a stage, such as `name` or `lto-name`, or a repeated `id`; None when unmatched."""
        return self._outcome.matched_by(self._entry)

    @property
    def weight(self) -> int:
        """The entry's `exec` plus its edge and call counts; in a `sample` profile, its `events`.

        In fdata, the counts of the records that start in the function.
        """
        return self._outcome.profile.weights[self._entry]

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the entry is not plainly valid, the most telling first."""
        return self._outcome.reasons(self._entry)

    @property
    def function(self) -> Function | None:
        """The function in the binary; None when unmatched."""
        function = self._outcome.function(self._entry)
        return None if function is None else Function(self._outcome.program, function)

    @property
    def exec_count(self) -> int | None:
        """The execution count that llvm-bolt gives the function; None when unmatched."""
        return self._attached().exec_count

    @property
    def blocks(self) -> tuple[MatchedBlock, ...]:
        """The function's blocks with their counts, by address. Empty when unmatched or without a CFG."""
        if self._blocks is None:
            blocks = self._attached().blocks
            lines = first_lines(self._outcome.program, [(block.address, block.size) for block in blocks])
            self._blocks = tuple(
                block._replace(source_file=file, source_line=line) if line else block
                for block, (file, line) in zip(blocks, lines, strict=True)
            )
        return self._blocks

    def _attached(self) -> Counts:
        if self._counts is None:
            self._counts = self._outcome.counts(self._entry)
        return self._counts


def entry_of(view: MatchedFunction) -> int:
    return view._entry  # noqa: SLF001
