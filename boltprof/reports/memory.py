"""A footprint as one screen of text, and as JSON."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from boltprof.diagnostics import Diagnostic
from boltprof.reports.json_document import document, warnings
from boltprof.reports.text import Line, Span, align, heading
from boltprof.reports.wording import percent, printable

if TYPE_CHECKING:
    from boltprof.memory.footprint import Footprint, IdMapFootprint
    from boltprof.memory.recording import Recording

_COMPUTED = ("id_map.vector_bytes", "id_map.dense_map_bytes")
_UNITS = ("KiB", "MiB", "GiB")
_LONGEST_BAR = 40


def render(footprint: Footprint, recording: Recording | None, width: int) -> list[Line]:
    lines = [*_headline(footprint, recording), [], *_structures(footprint), [], *_id_map(footprint.id_map, width)]
    return lines if recording is None else [*lines, [], *_memray(recording, footprint.total_bytes)]


def render_json(footprint: Footprint, recording: Recording | None, found: Sequence[Diagnostic]) -> Iterator[str]:
    return document({**warnings(found), **footprint._asdict(), "computed": _COMPUTED, "memray": recording})


def size(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    scaled = ((count / 1024**power, unit) for power, unit in enumerate(_UNITS, 1))
    return next(f"{number:.1f} {unit}" for number, unit in scaled if round(number, 1) < 1024 or unit == _UNITS[-1])


def _headline(footprint: Footprint, recording: Recording | None) -> list[Line]:
    others = "Python and memray" if recording else "Python"
    lines = [
        [Span(f"The structures hold {size(footprint.total_bytes)}", "bold"), Span(" of heap.")],
        [Span(f"The process peaked at {size(footprint.peak_resident_bytes)} resident, {others} included.")],
    ]
    if footprint.mapped_bytes:
        lines.append([Span(f"The binary's {size(footprint.mapped_bytes)} are mapped from its file, and are not heap.")])
    return lines


def _structures(footprint: Footprint) -> list[Line]:
    def row(part: str, name: str, count: int, style: str = "") -> Line:
        cells = part, name, f"{count:,}", size(count), percent(count, footprint.total_bytes)
        return [Span(cell, style) for cell in cells]

    rows = [heading("Part", "Structure (measured)", "Bytes", "Size", "Share"), *(row(*each) for each in footprint.rows)]
    return align([*rows, row("total", "", footprint.total_bytes, "bold")], "<<>>>")


def _id_map(ids: IdMapFootprint, width: int) -> list[Line]:
    title = Span("Id map", "bold")
    if ids.highest_id is None:
        return [[title, Span(": empty.")]]
    unused = percent(ids.highest_id + 1 - ids.entries, ids.highest_id + 1)
    containers = (
        ("id map's slots", ids.bytes, "measured"),
        ("vector of pointers", ids.vector_bytes, "computed"),
        ("LLVM DenseMap", ids.dense_map_bytes, "computed"),
        ("Python dict", ids.dict_bytes, "measured"),
    )
    rows = [heading("The same ids in", "Bytes", "Size", "Figure")]
    rows += [[Span(name), Span(f"{count:,}"), Span(size(count)), Span(basis)] for name, count, basis in containers]
    table = align(rows, "<>><")
    room = min(_LONGEST_BAR, width - sum(len(span.text) for span in table[-1]) - 2)
    largest = max(count for _, count, _ in containers)
    if room > 0:
        for line, (_, count, _) in zip(table[1:], containers, strict=True):
            bar = "#" * round(room * count / largest) or "."
            line.append(Span(f"  {bar}", "green" if line is table[1] else "blue"))
    entries = "entry" if ids.entries == 1 else "entries"
    load = percent(ids.entries, ids.capacity)
    return [
        [title, Span(f": {ids.entries:,} {entries}, highest id {ids.highest_id:,}, sparsity {unused}.")],
        [Span(f"{ids.capacity:,} slots, load {load}, mean probe {ids.mean_probe:.2f}, longest {ids.longest_probe:,}.")],
        [],
        *table,
    ]


def _memray(recording: Recording, total: int) -> list[Line]:
    rows = [heading("memray (measured)", "At the end", "At its peak")]
    for name, live, peak in zip(("heap", "imports", "file mappings"), recording.live, recording.peak, strict=True):
        rows.append([Span(name), Span(size(live)), Span(size(peak))])
    share = percent(total, recording.live.heap_bytes)
    path = f"./{recording.path}" if recording.path.startswith("-") else recording.path
    return [
        *align(rows, "<>>"),
        [],
        [Span(f"The structures' {size(total)} are {share} of memray's heap at the end.", "bold")],
        [Span(f"For a flame graph: memray flamegraph {printable(shlex.quote(path))}")],
    ]
