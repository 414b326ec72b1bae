"""What a recording holds once it is read: sums by address for each file that ran. No binary is needed for that."""

from array import array
from typing import NamedTuple

from boltprof.diagnostics import Diagnostic

OUTSIDE = 2**64 - 2  # an address that is not in this file
NO_END = 2**64 - 1  # the end of the newest branch's trace
NO_BRANCH = 2**64 - 3  # the source of a trace that is given alone

# The flags of a trace.
FROM_RETURN = 1  # the recording says that its branch is a return
AMONG_NEWEST = 2  # its branch is one of a stack's two newest, in or after the first stack of exactly 32
ENDS_AMONG_NEWEST = 4  # the same of the branch that ends it
FROM_OUTSIDE = 8  # with NO_BRANCH: it was reached from another function, as the records `f` and `r` say


class Traces(NamedTuple):
    """Columns. Each row is a branch, and the straight run from its target to the source of the next branch."""

    source: "array[int]"  # Q
    target: "array[int]"  # Q
    end: "array[int]"  # Q
    flags: "array[int]"  # Q
    count: "array[int]"  # type: ignore[assignment]  # Q; it hides tuple.count
    mispredicted: "array[int]"  # Q


class Samples(NamedTuple):
    """Columns, of plain samples."""

    address: "array[int]"  # Q
    count: "array[int]"  # type: ignore[assignment]  # Q; it hides tuple.count


class Module(NamedTuple):
    """One build of one file. Two builds of one name are two modules."""

    path: bytes  # empty if the recording does not say
    build_id: str | None
    in_file_offsets: bool  # or else the addresses are those that the binary was linked at
    traces: Traces
    samples: Samples
    sample_count: int  # of the samples that were taken in this file


class Recording(NamedTuple):
    path: str
    modules: tuple[Module, ...]
    events: tuple[str, ...]
    has_stacks: bool
    sample_count: int
    kernel_count: int
    unmapped_count: int  # of samples in no file
    diagnostics: tuple[Diagnostic, ...]
    is_aggregated: bool = False  # then each count of a branch or a trace is one of its samples
