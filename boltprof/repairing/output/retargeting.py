"""Moves counts after calls that changed their callee. A hash leaves out operands, so the caller still fits."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence

from boltprof.profile import BlockRow, BlockStore, EntryCall, EntryEdge
from boltprof.profile.block_builder import BlockBuilder

_NEGLIGIBLE = 20  # a function keeps its counts while its calls change by less than one in this many


def follow_calls(profile: BlockStore, moved: Mapping[int, int]) -> tuple[BlockStore, set[int]]:
    """`moved` has, by id, how many more calls a function gets. Its callees follow. Also gives the entries scaled."""
    gains, pending = Counter(moved), deque(sorted(moved))
    scales: dict[int, tuple[int, int]] = {}
    while pending:
        entry = profile.ids.get(fid := pending.popleft())
        if (
            entry is None
            or entry in scales
            or not 0 < (before := profile.exec_count(entry)) <= _NEGLIGIBLE * abs(gains[fid])
        ):
            continue
        scales[entry] = after, _ = max(before + gains[fid], 0), before
        for call in (call for block in profile.blocks(entry) for call in block.calls):
            gains[call.fid] += call.call_count * after // before - call.call_count
            pending.append(call.fid)
    if not scales:
        return profile, set()
    builder = BlockBuilder(profile.header)
    for entry in range(len(profile)):
        head = profile.head(entry)
        if entry in scales:
            head = head._replace(exec_count=scales[entry][0], extern_count=min(head.extern_count, scales[entry][0]))
            builder.add_with_probes(head, _scaled(profile.blocks(entry), *scales[entry]), profile, entry)
        else:
            builder.copy(profile, entry, head, int)
    return builder.finish(), set(scales)


def _scaled(rows: Sequence[BlockRow], after: int, before: int) -> list[BlockRow]:
    def scale(count: int) -> int:
        return (2 * count * after + before) // (2 * before)

    return [
        row._replace(
            exec_count=scale(row.exec_count),
            edges=[EntryEdge(bid, scale(count), scale(missed)) for bid, count, missed in row.edges],
            calls=[EntryCall(*call[:3], scale(call.call_count), scale(call.mispredicted)) for call in row.calls],
        )
        for row in rows
    ]
