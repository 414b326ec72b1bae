"""Decides how much of each draft the result takes, as inlining and changed calls move counts between functions."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

from boltprof._native._core import Note
from boltprof.repairing import weights
from boltprof.repairing.output.engine import Job

_DEEPEST_INLINING = 8


def take_out_inlined(jobs: Sequence[Job]) -> dict[int, tuple[float, int]]:
    """By entry: the share of its counts that callers now hold, and the function that holds most."""
    hosts: dict[int, list[tuple[Job, float]]] = defaultdict(list)
    for job in jobs:
        for kind, entry, share in job.notes:
            if kind == Note.INLINED and share:
                hosts[entry].append((job, share))
    guests = [job for job in jobs if job.entry in hosts]

    def taken(entry: int) -> float:
        return min(sum(host.scale * share for host, share in hosts[entry]), 1.0)

    # A host that was itself inlined has handed its share on.
    for _ in range(_DEEPEST_INLINING):
        for job in guests:
            job.scale = max(1 - taken(job.entry), weights.LEAST_SCALE)
    return {entry: (taken(entry), max(found, key=lambda host: host[1])[0].function) for entry, found in hosts.items()}


def amounts(jobs: Sequence[Job], wanted: Note) -> dict[int, float]:
    """By subject, at the scale of the jobs."""
    found: dict[int, float] = defaultdict(float)
    for job in jobs:
        for kind, subject, amount in job.notes:
            if kind == wanted:
                found[subject] += amount * job.scale
    return found


def share_with_clones(jobs: Sequence[Job], lost: Mapping[int, float], function_of_fid: Mapping[int, int]) -> None:
    """A function gives up the calls that went to its new clones, but not those that still go to itself."""
    kept: dict[int, float] = defaultdict(float)
    fids = {fid for fid, function in function_of_fid.items() if function in lost}
    own: dict[int, list[Job]] = defaultdict(list)
    for job in jobs if lost else ():
        own[job.function].append(job)
        for fid, count in (call for draft in job.drafts for call in draft.calls() if call[0] in fids):
            kept[function_of_fid[fid]] += count * job.scale
    for function, calls in lost.items():
        before = sum(job.drafts[0].entered * job.scale for job in own[function])
        for job in own[function] if before else ():
            job.scale *= min(max(1 - calls / before, kept[function] / before, weights.LEAST_SCALE), 1)


def follow_calls(jobs: Sequence[Job], function_of_fid: Mapping[int, int]) -> None:
    """Scales the functions that are now called more or less often. Their callees follow."""
    gains = amounts(jobs, Note.GAINED)
    own: dict[int, list[Job]] = defaultdict(list)
    for job in jobs if gains else ():
        own[job.function].append(job)
    pending = deque(sorted(gains, key=lambda function: -abs(gains[function])))
    while pending:
        function = pending.popleft()
        before = sum(job.drafts[0].entered * job.scale for job in own.get(function, ()))
        if not 0 < before * weights.NEGLIGIBLE_CHANGE <= abs(gains[function]):
            continue
        factor = max(1 + gains[function] / before, 0)
        for job in own.pop(function):
            inner = {draft.function for draft in job.drafts}
            for fid, count in (call for draft in job.drafts for call in draft.calls()):
                if (callee := function_of_fid.get(fid)) in own and callee not in inner:
                    gains[callee] += count * job.scale * (factor - 1)
                    pending.append(callee)
            job.scale *= factor
