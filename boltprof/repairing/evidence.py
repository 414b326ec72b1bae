"""Finds what tells more of the old code than hashes do: the old binary, its DWARF, and pseudo probes."""

from array import array
from typing import NamedTuple

from boltprof.binary import Program
from boltprof.binary.probes import Probes
from boltprof.diagnostics import Diagnostic, about
from boltprof.errors import InputError
from boltprof.matching import BlockOutcome
from boltprof.profile.probes import probe_source
from boltprof.releases import CURRENT
from boltprof.repairing.function_pairs.former import Former
from boltprof.repairing.output.engine import NONE, View, Witnesses


class Evidence(NamedTuple):
    witnesses: Witnesses
    old_functions: "array[int]"  # by entry: the function of the old binary that it fits
    with_dwarf: tuple[Program, ...]  # the binaries whose DWARF is read
    former: Former | None

    def warnings(self) -> list[Diagnostic]:
        """Of what has been read so far."""
        return [
            about("dwarf-unreadable", program.path, f"{faults[0]}; blocks are paired without those source lines")
            for program in self.with_dwarf
            if program.dwarf and (faults := program.dwarf.faults)
        ]


def gather(stale: BlockOutcome, old: BlockOutcome | None) -> Evidence:
    """`old` is the same profile on the binary that it was recorded on."""
    profile, program = stale.profile, stale.program
    old_functions = array("I", [NONE]) * len(profile)
    for entry, function in enumerate(old.target if old else ()):
        if old and function is not None and old.fits[entry]:
            old_functions[entry] = function
    view, former = (View(old.code, CURRENT), Former(old, program)) if old else (None, None)
    if (recorded := probe_source(profile)) and (probes := probes_of(program)):
        return Evidence(Witnesses(view, (probes.source, recorded)), old_functions, (), former)
    if old and program.dwarf and old.program.dwarf:
        sources = program.dwarf.source, old.program.dwarf.source
        return Evidence(Witnesses(view, sources), old_functions, (old.program, program), former)
    return Evidence(Witnesses(view), old_functions, (), former)


def probes_of(program: Program) -> Probes | None:
    """A repair goes on without damaged probes, and warns that it left out the profile's."""
    try:
        if program.probes:
            program.probes.checksums()
    except InputError:
        return None
    return program.probes
