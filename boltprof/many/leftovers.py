"""What is in no pair."""

from typing import Literal, NamedTuple

from boltprof.diagnostics import Diagnostic, located
from boltprof.errors import InputError


class Leftover(NamedTuple):
    """A file that is in no pair, and why."""

    path: str
    kind: Literal["profile", "binary", "failed", "other"]
    """A profile without a binary, a binary without a profile, a file that gave an error, or one that is neither."""
    reason: str
    weight: int = 0
    """Of a profile without a binary."""


def failed(error: InputError, path: str | None = None) -> Leftover:
    """`path` is the profile that is lost through an error, which may be another file's."""
    if path not in (None, error.path):
        return Leftover(path or "", "failed", str(error))
    line = "" if error.line is None else f"line {error.line}: "
    return Leftover(error.path, "failed", f"{line}{error.cause}; {error.advice}")


def warnings_of(leftovers: tuple[Leftover, ...]) -> list[Diagnostic]:
    return [located("profile-unpaired", each.path, each.reason) for each in leftovers if each.kind == "profile"]
