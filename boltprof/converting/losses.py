"""Words for what a conversion leaves out."""

from collections.abc import Iterable

from boltprof._support.plurals import counted
from boltprof.diagnostics import Diagnostic, about
from boltprof.matching import Outcome
from boltprof.profile.history import History, thousandths
from boltprof.reports.wording import percent, shorten

_NAME_WIDTH = 60
_REPAIR = "boltprof repair can carry them over"
_PATCHED = "llvm-bolt patches their code, so give it the profile as it is"
_NO_CFG = "llvm-bolt builds no CFG for them"


def history_after(outcome: Outcome, left_out: Iterable[int]) -> History:
    """A little does not fit in most sampled recordings, and is not worth a warning ever after."""
    weights = outcome.profile.weights
    unfit = sum(weights[entry] for entry in {*outcome.astray, *(each for each in left_out if not outcome.usable[each])})
    return outcome.history.then(History(thousandths(unfit, sum(weights)) if 100 * unfit >= sum(weights) else 0))


def entries_left_out(outcome: Outcome, entries: Iterable[int]) -> list[Diagnostic]:
    """A line for each cause."""
    weights = outcome.profile.weights
    by_cause: dict[tuple[str, str], list[int]] = {}
    for entry in entries:
        if outcome.program.patches.of(outcome.function(entry)):
            cause = "kernel", _PATCHED
        elif outcome.fits[entry] is False:
            cause = "stale", _REPAIR
        elif not outcome.usable[entry]:
            cause = "unmatched", "boltprof match says why"
        else:
            cause = "PLT" if outcome.verdict[entry] == "plt" else "undecoded", _NO_CFG
        by_cause.setdefault(cause, []).append(entry)
    lines = []
    for (kind, remark), lost in sorted(by_cause.items()):
        share = percent(sum(weights[entry] for entry in lost), sum(weights) or 1)
        heaviest = shorten(outcome.profile.name(max(lost, key=weights.__getitem__)), _NAME_WIDTH)
        what = counted(len(lost), f"{kind} entry", f"{kind} entries")
        text = f"left out: {what} with {share} of the weight, led by {heaviest}; {remark}"
        lines.append(about("entries-left-out", outcome.profile.path, text))
    return lines
