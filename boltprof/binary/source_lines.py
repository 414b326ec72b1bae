"""The source line that stands for a block or an instruction."""

from collections.abc import Sequence

from boltprof.binary.program import Program

SourceLine = tuple[str, int] | tuple[None, None]
NO_LINE: SourceLine = (None, None)


def first_lines(program: Program, spans: Sequence[tuple[int, int]]) -> list[SourceLine]:
    """For each address and size, the first file and line that DWARF gives there."""
    dwarf = program.dwarf if spans else None
    if dwarf is None:
        return [NO_LINE] * len(spans)
    found = []
    for (address, size), (file, line) in zip(spans, dwarf.places(address for address, _ in spans), strict=True):
        places = [(file, line)]
        if file and not line:  # code of the compiler's own, such as a reload, often opens a block
            places = dwarf.places(range(address, address + size))
        found.append(next((place for place in places if place[1]), NO_LINE))
    return found
