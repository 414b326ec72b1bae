"""What `match` and `repair` share when they are given many pairs."""

from collections.abc import Sequence

from boltprof.cli import output
from boltprof.diagnostics import Diagnostic
from boltprof.many.leftovers import Leftover

_GATE_FAILED = 1
_BAD_INPUT = 2


def with_place(warning: Diagnostic, profile: str) -> str:
    """Among many, "the profile" and "the binary" do not tell which."""
    place = warning.path or profile
    return warning if warning.startswith(f"{place}:") else f"{place}: {warning}"


def conclude(failures: Sequence[str], leftovers: Sequence[Leftover]) -> int:
    """Says what went wrong, and gives the exit status. A file that failed outranks a gate."""
    errors = [f"error: {each.path}: {each.reason}" for each in leftovers if each.kind == "failed"]
    for line in (*failures, *errors):
        output.note(line)
    return _BAD_INPUT if errors else _GATE_FAILED if failures else 0
