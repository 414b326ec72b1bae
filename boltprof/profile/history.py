"""What happened to a profile's counts since they were recorded, and which build they are of.

A profile keeps its history as a note among the origins in its header, where every llvm-bolt accepts any text. fdata has
no header for it, so there the note is the name in a record between two unknown places, which llvm-bolt passes over.
"""

from collections.abc import Iterable
from typing import NamedTuple

from boltprof._support.patterns import lazy_pattern
from boltprof.diagnostics import Diagnostic, about
from boltprof.profile.rows import Header

NOTE_PREFIX = "boltprof:"
WHOLE = 1000
_SHARES = ("unfit", "dropped", "inferred", "error")
_FIELD = lazy_pattern(r"(unfit|dropped|inferred|error)=([0-9]{1,3})\.([0-9])%|repaired-from=([0-9a-z]{1,128})")


class History(NamedTuple):
    """Shares are in thousandths."""

    unfit: int = 0  # of the recorded weight: it did not fit the binary that it was converted with
    dropped: int = 0  # of the recorded weight: a repair found no place for it
    inferred: int = 0  # of the present weight
    error: int = 0  # the overlap with a fresh profile that repairs are expected to have cost
    repaired_from: str = ""  # the id of the build that was recorded, or "unknown"; empty if it was never repaired

    @property
    def note(self) -> str:
        shares = (f"{name}={share / 10}%" for name, share in zip(_SHARES, self[:4], strict=True) if share)
        fields = [*shares, f"repaired-from={self.repaired_from}"] if self.repaired_from else list(shares)
        return NOTE_PREFIX + ",".join(fields) if fields else ""

    def then(self, later: "History") -> "History":
        """Two repairs may have inferred different functions, so their shares add up."""
        shares = zip(self[:4], later[:4], strict=True)
        unfit, dropped, _, error = (WHOLE - (WHOLE - a) * (WHOLE - b) // WHOLE for a, b in shares)
        inferred = min(self.inferred + later.inferred, WHOLE)
        return History(unfit, dropped, inferred, error, self.repaired_from or later.repaired_from)

    def diagnostics(self, path: str) -> list[Diagnostic]:
        found = []
        if self.unfit:
            text = (
                f"{self.unfit / 10}% of the weight that was recorded for {path} did not fit the binary that it was "
                "converted with, so the rest only looks fresh; convert it with the binary that it was recorded on"
            )
            found.append(about("counts-lost-earlier", path, text))
        if self.repaired_from:
            build = "another build" if self.repaired_from == "unknown" else f"build {self.repaired_from[:16]}"
            text = (
                f"{path} was recorded on {build} and repaired: {self.inferred / 10}% of its weight is inferred, "
                f"not measured, and {self.dropped / 10}% of the recorded weight was dropped"
            )
            found.append(about("repaired-profile", path, text))
        return found


def thousandths(part: int, whole: int) -> int:
    """Rounded up, so that some is never none."""
    return min(-(-WHOLE * part // whole), WHOLE) if whole else 0


def origins(header: Header) -> set[str]:
    """Without the history."""
    return {each for each in header.origin.split("; ") if each and not each.startswith(NOTE_PREFIX)}


def history_of(header: Header) -> History:
    """merge-fdata keeps the notes of all its inputs. Their weights are not known, so the worst counts."""
    shares, build = dict.fromkeys(_SHARES, 0), ""
    for note in (each for each in header.origin.split("; ") if each.startswith(NOTE_PREFIX)):
        for name, whole, tenth, build_id in _FIELD.findall(note):
            build = build or build_id
            if name:
                shares[name] = max(shares[name], min(int(whole + tenth), WHOLE))
    return History(shares["unfit"], shares["dropped"], shares["inferred"], shares["error"], build)


def with_history(header: Header, history: History) -> Header:
    kept = [each for each in header.origin.split("; ") if not each.startswith(NOTE_PREFIX)]
    return header._replace(origin="; ".join(filter(None, (*kept, history.note))))


def history_of_sum(parts: Iterable[tuple[History, int]]) -> History:
    """Each history comes with the weight of the profiles that have it."""
    parts = [(history, max(weight, 1)) for history, weight in parts]
    total = sum(weight for _, weight in parts)

    def lost(shares: list[int]) -> int:
        recorded = sum(w * WHOLE // max(WHOLE - share, 1) for share, (_, w) in zip(shares, parts, strict=True))
        return min(max(shares), thousandths(recorded - total, recorded))

    return History(
        lost([history.unfit for history, _ in parts]),
        lost([history.dropped for history, _ in parts]),
        thousandths(sum(history.inferred * weight for history, weight in parts), WHOLE * total),
        thousandths(sum(history.error * weight for history, weight in parts), WHOLE * total),
        min((history.repaired_from for history, _ in parts if history.repaired_from), default=""),
    )


def known_build_id(text: str | None) -> str | None:
    """A build id in lower case, or None for the ways in which a file says that it has none."""
    return text.lower() if text and text != "<unknown>" else None


def same_build(first: str, second: str) -> bool:
    """Of two known build ids. BOLT flips the last bit in its output, and perf2bolt writes that id into a profile."""
    flipped = "1032547698badcfe"["0123456789abcdef".find(first[-1])]
    return second in (first, first[:-1] + flipped)
