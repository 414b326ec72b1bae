"""What became of the samples of the recording that a profile was made from."""

from collections import Counter
from typing import NamedTuple


class SampledFile(NamedTuple):
    """One build of a file that ran during a recording."""

    path: str
    """Empty if the recording does not say."""
    build_id: str | None
    samples: int


class SampleAccount(NamedTuple):
    """Each sample is in one of the `files`, in the kernel or unmapped."""

    total: int
    in_binary: int
    """In those of the `files` that the profile is for."""
    in_kernel: int
    unmapped: int
    files: tuple[SampledFile, ...]
    """With the most samples first."""
    checked: int
    """What was held against the binary's code: the runs between two branches, or else the plain samples."""
    unfit: int
    """Those of the `checked` that the code cannot have given. They are not in the profile."""


def added(first: SampleAccount | None, second: SampleAccount) -> SampleAccount:
    if first is None:
        return second
    totals = Counter[tuple[str, str | None]]()
    for each in (*first.files, *second.files):
        totals[each.path, each.build_id] += each.samples
    sums = {name: getattr(first, name) + getattr(second, name) for name in first._fields if name != "files"}
    return SampleAccount(files=tuple(SampledFile(*file, count) for file, count in totals.most_common()), **sums)
